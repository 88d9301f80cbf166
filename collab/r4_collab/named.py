"""A small file of named things that all servers share, such as the rules."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from r4_collab.formats import JSON
from r4_common.errors import NotFoundError, R4Error
from r4_common.files import Stamp, stamp_of

Thing = TypeVar("Thing", bound=BaseModel)


class NamedFile(Generic[Thing]):
    def __init__(self, path: Path, kind: type[Thing], noun: str, most: int) -> None:
        self._path, self._kind, self._noun, self._most = path, kind, noun, most
        self._read: tuple[Stamp, dict[str, Thing]] = None, {}

    def all(self) -> dict[str, Thing]:
        """In the order in which they were first stored. The file is parsed only when it has changed."""
        if (stamp := stamp_of(self._path)) != self._read[0]:
            stored = JSON.read(self._path).get("named", {})
            self._read = stamp, {name: self._kind.model_validate(value) for name, value in stored.items()}
        return self._read[1]

    def get(self, name: str) -> Thing:
        if (found := self.all().get(name)) is None:
            raise NotFoundError(f"There is no {self._noun} called {name!r}.")
        return found

    def put(self, name: str, thing: Thing) -> None:
        self.change(lambda held: held | {name: thing})

    def delete(self, name: str) -> None:
        self.get(name)
        self.change(lambda held: {other: thing for other, thing in held.items() if other != name})

    def change(self, changed: Callable[[dict[str, Thing]], dict[str, Thing]]) -> None:
        """Writers take turns, so `changed` sees what it replaces."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._path.with_suffix(".lock")):
            if len(things := changed(self.all())) > self._most:
                raise R4Error(f"There may be {self._most} {self._noun}s. Delete one first.")
            stored = {name: thing.model_dump(exclude_defaults=True) for name, thing in things.items()}
            JSON.write(self._path, {"named": stored})
