"""The follower's state on disk. It is a shortcut: the event log can always teach it again."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from r4_collab.log import Revision
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.files import replacing
from r4_stream.model import Model
from r4_stream.parameters import Parameters

FORMAT = 1
KINDS = ("given", "implied")


@dataclass
class Learned:
    parameters: Parameters
    revision: Revision
    models: dict[str, Model]
    """Scores and plain events are on different scales, so each kind has a model."""

    @classmethod
    def nothing(cls, parameters: Parameters, erasures: int = 0) -> "Learned":
        return cls(parameters, Revision(0, erasures), {kind: Model.empty(parameters.rank) for kind in KINDS})


def save(learned: Learned, path: Path) -> None:
    ids: dict[str, list[str]] = {}
    arrays: dict[str, Any] = {}
    for kind, model in learned.models.items():
        arrays[f"{kind}_tally"] = model.tally
        for table in (model.users, model.products):
            ids[f"{kind}_{table.side}"], arrays[f"{kind}_{table.side}"] = table.ids, table.rows
    about = {"format": FORMAT, "parameters": asdict(learned.parameters), "log": asdict(learned.revision), "ids": ids}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


def load(path: Path, parameters: Parameters) -> Learned:
    """Nothing, if the file is absent, damaged or from other parameters."""
    learned = Learned.nothing(parameters)
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            about = json.loads(arrays["about"].tobytes())
            if about["format"] > FORMAT:
                raise R4Error(f"{path} has format {about['format']}; this R4 reads {FORMAT}. Upgrade R4, or delete it.")
            if about["parameters"] != asdict(parameters):
                return learned
            for kind, model in learned.models.items():
                model.tally = arrays[f"{kind}_tally"]
                for table in (model.users, model.products):
                    table.add(about["ids"][f"{kind}_{table.side}"])
                    table.rows[:] = arrays[f"{kind}_{table.side}"]
            learned.revision = Revision(**about["log"])
    except FileNotFoundError:
        pass
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError):
        log.warning("%s is damaged. Learning the event log again.", path)
        return Learned.nothing(parameters)
    return learned
