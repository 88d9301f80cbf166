"""Exports and erases all that R4 holds about one reader."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from r4_common import keys
from r4_common.profile import load_profile
from r4_common.recall_files import recall_folder
from r4_common.settings import Settings
from r4_common.stage import stages_paused
from r4_reader.client import Reading


def export(reading: Reading) -> bytes:
    data = reading.export()
    profile = load_profile(reading.knowledge)
    data["learned_interests"] = [
        {"label": interest.label, "weight": interest.weight, "urls": [article.url for article in interest.articles]}
        for interest in (profile.interests if profile else [])
        if interest.articles
    ]
    return json.dumps(data, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def erase(reading: Reading, forget_events: Callable[[str], object]) -> None:
    """Leaves the account, so an erasure that was cut short can be repeated."""
    settings, reader = reading.knowledge.settings, reading.knowledge.reader
    # A stage in mid-run would write back what it had read. The crawler, which is slow, only fills in what exists.
    with stages_paused(settings, [stage for stage in keys.STAGES if stage != "crawler"]):
        reading.erase()
        for path in _files(settings, reader):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    forget_events(reader)


def _files(settings: Settings, reader: str) -> list[Path]:
    supplied_feeds = list(settings.juicefs_root.glob(f"feed/_attached/*/{reader}.json"))
    if reader != settings.default_reader:
        roots = (settings.nfs_root, settings.model_root)
        return [*supplied_feeds, *(settings.reader_root(root, reader) for root in roots)]
    # This reader's roots also hold the other readers' folders, and the model that they share.
    models = settings.model_root.glob(f"{settings.source}/*/*")
    own_models = [path for path in models if path.name != "crowd"]
    title_vectors = settings.nfs_root / "embedding" / settings.source
    return [*supplied_feeds, recall_folder(settings, reader), title_vectors, *own_models]
