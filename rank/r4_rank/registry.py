"""The stored versions of a model, and which of them is in use."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from filelock import FileLock

from r4_common.errors import R4Error
from r4_common.files import fresh
from r4_common.formats.versioned import VersionedJson
from r4_common.settings import Settings
from r4_common.storage import Place
from r4_rank import model
from r4_rank.model import Kind, Model

VERSIONS_KEPT = 10
NO_MODEL = 0
_STATE = "state.json"
_JSON = VersionedJson(1)
_FILES = (_STATE, "model-[0-9][0-9][0-9][0-9]*.json")
PERSONAL = Place("model_root", "{source}", tuple(f"*/{name}" for name in _FILES), per_reader=True)
CROWD = Place("model_root", "{source}", tuple(f"*/crowd/{name}" for name in _FILES))


class UnusableModelError(R4Error):
    pass


class RetiredModelError(UnusableModelError):
    """Of an older recipe. That is no fault: train fits its successor."""


@dataclass(frozen=True)
class State:
    in_use: int = NO_MODEL
    tried_through: int = 0
    """The time of the latest visit when a model was last fitted, promoted or not."""
    newest: int = NO_MODEL
    """A file with a higher number is left from a run that was cut short."""
    recipe: int = 1
    """That of the last fit."""


@dataclass(frozen=True)
class ModelRegistry:
    folder: Path
    kind: Kind

    @classmethod
    def personal(cls, settings: Settings, reader: str) -> "ModelRegistry":
        return cls(PERSONAL.path(settings, reader) / settings.model_name, "personal")

    @classmethod
    def crowd(cls, settings: Settings) -> "ModelRegistry":
        return cls(CROWD.path(settings) / settings.model_name / "crowd", "crowd")

    def name(self, version: int) -> str:
        return f"{self.kind} model {version}"

    def versions(self) -> list[int]:
        numbers = (path.stem.removeprefix("model-") for path in self.folder.glob("model-*.json"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def state(self) -> State:
        """Where it is damaged, no version is in use and none is written over."""
        if self.is_damaged():
            return State(newest=max(self.versions(), default=NO_MODEL))
        stored = _JSON.read(self.folder / _STATE)
        return State(**{field.name: stored[field.name] for field in fields(State) if field.name in stored})

    def tried_through(self) -> int:
        """A fit by an older recipe does not count, so that a retired model's successor need not wait for new visits."""
        state = self.state()
        return state.tried_through if state.recipe == model.RECIPE else 0

    def is_damaged(self) -> bool:
        return fresh(self.folder / _STATE).exists() and not _JSON.read_if_sound(self.folder / _STATE)

    def stamp(self) -> object:
        """For gates: it changes with the model in use, and with that model's file."""
        path = self._path(in_use := self.state().in_use)
        return (in_use, path.exists() and path.stat().st_mtime_ns, model.RECIPE) if in_use else None

    def load(self, version: int) -> Model:
        if not self._path(version).exists():
            raise UnusableModelError(f"{self.name(version)} is missing")
        try:
            stored = _JSON.read_if_sound(self._path(version))
        except R4Error as error:
            raise UnusableModelError(f"{self.name(version)} is of a later release") from error
        # LightGBM can bring the whole process down over a damaged tree.
        if not stored or stored.get("checksum") != _checksum(stored.get("model")):
            raise UnusableModelError(f"{self.name(version)} is damaged")
        if (recipe := stored["model"]["recipe"]) < model.RECIPE:
            raise RetiredModelError(
                f"{self.name(version)} is retired: it was fitted on the features of recipe {recipe}"
            )
        if recipe > model.RECIPE:
            raise UnusableModelError(f"{self.name(version)} is of a later release")
        return Model(
            **{field.name: stored["model"][field.name] for field in fields(Model) if field.name in stored["model"]}
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held by whoever calls the methods below."""
        self.folder.mkdir(parents=True, exist_ok=True)
        # Earlier releases lock this name.
        with FileLock(self.folder / "shelf.lock"):
            yield

    def record_attempt(self, tried_through: int, winner: Model | None) -> int:
        """Puts a winner in use, and returns the version in use."""
        version, newest = self.state().in_use, self.state().newest
        if winner:
            version = newest = newest + 1
            content = asdict(winner)
            _JSON.write(self._path(version), {"checksum": _checksum(content), "model": content})
        _JSON.write(self.folder / _STATE, asdict(State(version, tried_through, newest, model.RECIPE)))
        for old in self.versions()[:-VERSIONS_KEPT]:
            if old != version:
                self._path(old).unlink()
        return version

    def use(self, version: int) -> None:
        _JSON.write(self.folder / _STATE, asdict(replace(self.state(), in_use=version)))

    def _path(self, version: int) -> Path:
        return fresh(self.folder / f"model-{version:04}.json")


def is_sound(path: Path) -> bool:
    stored = _JSON.read_if_sound(path)
    return bool(stored) and (path.name == _STATE or stored.get("checksum") == _checksum(stored.get("model")))


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
