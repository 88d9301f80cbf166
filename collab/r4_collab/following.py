"""Keeps one process up with what every other has stored: builds, events, items and users."""

import json
import threading

from r4_collab.build import Build
from r4_collab.build_files import pointer_path
from r4_collab.builds import current_build
from r4_collab.descriptions import Descriptions, ItemLog, UserLog
from r4_collab.filters import Filters
from r4_collab.live import Live
from r4_collab.log import EventLog, Revision
from r4_common.files import Stamp, stamp_of
from r4_common.settings import Settings


class Follower:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._log = settings, EventLog(settings)
        self.items, self.users = Descriptions(ItemLog(settings)), Descriptions(UserLog(settings))
        self._filters = Filters(self.items)
        self._live: Live | None = None
        self._stamp: Stamp = None
        self._opening = threading.Lock()
        self._opened: tuple[Stamp, Build, Revision] | None = None

    def open_new_build(self) -> None:
        """It needs no lock, so other requests are answered from the build before while this one loads."""
        if self._live and not self._opened and self._opening.acquire(blocking=False):
            try:
                if stamp_of(pointer_path(self._settings)) != self._stamp:
                    opened = self._open()
                    opened[1].warm_up()
                    self._opened = opened
            finally:
                self._opening.release()

    def catch_up(self) -> Live:
        """For one thread at a time."""
        # Set aside while it changes, so that a failure leaves nothing half done.
        live, self._live = self._live, None
        self.users.catch_up()
        before = self.items.catch_up()
        if before is None or not live:
            live, self._filters = None, Filters(self.items)
        elif before:
            facts = {item: json.loads(held.text) for item, held in before.items() if held and held.text}
            after = {item: self.items[item] for item in before if item in self.items}
            self._filters.change(facts, after)
            live.describe(before, after)
        revision = self._log.revision()
        if not live or self._opened or revision.erasures != live.revision.erasures:
            self._stamp, build, built = self._opened or self._open()
            self._opened = None
            live = Live(self._log, build, built, self.items, self._filters)
        if revision.end > live.revision.end:
            live.catch_up()
        self._live = live
        return live

    def _open(self) -> tuple[Stamp, Build, Revision]:
        if not (stamp := stamp_of(pointer_path(self._settings))):
            return stamp, Build.nothing(), Revision()
        manifest, build = current_build(self._settings)
        return stamp, build, manifest.revision
