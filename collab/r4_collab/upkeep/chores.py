"""The threads that do ahead of time what a request would have to wait for."""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from r4_collab.formats import JSON
from r4_collab.log import LOG
from r4_collab.service import Service
from r4_collab.upkeep.rebuilding import Rebuilder
from r4_collab.upkeep.schedule import read_built
from r4_common.console import log
from r4_common.errors import describe

if TYPE_CHECKING:
    from r4_collab.build import Build
    from r4_collab.encoding import Encoding

_SECONDS_AFTER_A_FAULT = 5
_SECONDS_TO_END = 3


@contextmanager
def kept_up(service: Service, for_readers: bool = False) -> Iterator[None]:
    """A server `for_readers` loads the models only once it is asked, or has a build of more than readers' events."""
    settings, stop = service.settings, threading.Event()
    rebuilder, models = Rebuilder(settings), _Models(service, for_readers, stop)
    # A thread each, since loading a build or the encoder takes seconds, and a build minutes.
    chores = {"writing the record of lists": (service.flush, 1.0), "following the log": (models.follow, 0.25)}
    chores["encoding new items"] = models.encode, 1.0
    if settings.collab_rebuild_seconds:
        chores["rebuilding"] = rebuilder.build_if_due, min(2.0, settings.collab_rebuild_seconds / 2)
    threads = [
        threading.Thread(target=_repeat, args=(name, *chore, stop), name=name, daemon=True)
        for name, chore in chores.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        rebuilder.close()
        for thread in threads:
            thread.join(_SECONDS_TO_END)
        service.flush()


def _repeat(name: str, chore: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """A fault is logged once for as long as it lasts."""
    fault = ""
    while not stop.is_set():
        try:
            chore()
            fault = ""
        except Exception as error:
            if fault != (fault := describe(error) or repr(error)):
                log.error("%s failed: %s", name.capitalize(), fault, exc_info=describe(error) is None)
        stop.wait(_SECONDS_AFTER_A_FAULT if fault else seconds)


class _Models:
    def __init__(self, service: Service, for_readers: bool, stop: threading.Event) -> None:
        self._service, self._stop = service, stop
        self._is_wanted, self._looked_at = not for_readers, ""
        self._warm: weakref.ref[Build] | None = None
        self._encoding: Encoding | None = None

    def follow(self) -> None:
        self._is_wanted = self._is_wanted or "recommender" in vars(self._service) or self._has_a_sites_build()
        if not self._is_wanted:
            return
        recommender = self._service.recommender
        with recommender.current() as live:
            if self._warm and self._warm() is live.build:
                return
            live.build.warm_up()
            self._warm = weakref.ref(live.build)
        # A build refers to itself, so only this gives back the memory and the files of the one before.
        gc.collect()

    def encode(self) -> None:
        if self._warm:
            from r4_collab.encoding import Encoding

            self._encoding = self._encoding or Encoding(self._service.settings)
            while not self._stop.is_set() and self._service.recommender.encode_waiting(self._encoding):
                pass

    def _has_a_sites_build(self) -> bool:
        settings = self._service.settings
        if not (built := read_built(settings)) or built.name == self._looked_at:
            return False
        self._looked_at = built.name
        return built.events > len(JSON.read_if_sound(LOG.path(settings) / "mirrored.json").get("digests", ()))
