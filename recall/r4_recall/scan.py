"""One pass over the packages, a block of entries at a time, shared by all readers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np

from r4_common.console import log, progress
from r4_common.entry_columns import OTHER_LANGUAGE, TOO_OLD, EntryColumns
from r4_common.packages import CorruptPackageError, read_pieces
from r4_common.recall_files import language_file
from r4_common.selection import Integers, Mask
from r4_common.settings import Settings
from r4_protobuf_entity.entry_pb2 import Entry
from r4_recall.listing import Package
from r4_recall.pool import ROW, Rows
from r4_recall.spool import Spool

UNKNOWN_FEED = 0
LANGUAGE_LEFT_OUT = -1


def keys_of(urls: Iterable[str]) -> Integers:
    """Numbers that stand for addresses, within this process only."""
    return np.fromiter(map(hash, urls), np.int64)


class Scan:
    def __init__(self, settings: Settings, now: int, feed_urls: Iterable[str], spool: Spool) -> None:
        self.settings = settings
        self.now = now
        self.spool = spool
        self.feed_codes = {url: code for code, url in enumerate(dict.fromkeys(feed_urls), UNKNOWN_FEED + 1)}
        self.language_codes: dict[str, int] = {}
        self.set_aside: list[str] = []
        """The paths of corrupt packages."""

    def blocks(self, packages: dict[int, Package], size: int) -> Iterator[tuple["Block", Integers]]:
        """Each block comes with the number of the package that each entry is from."""
        entries: list[Entry] = []
        numbers: list[int] = []
        # An entry without a sound time of its own is aged from its package's.
        starts = np.full(max(packages, default=0) + 1, self.now)
        starts[list(packages)] = [min(package.start or self.now, self.now) for package in packages.values()]

        def block() -> tuple[Block, Integers]:
            origins = np.array(numbers)
            return Block(entries, self, starts[origins]), origins

        with progress("Reading packages", len(packages)) as advance:
            for number, package in packages.items():
                for entry_list in self._pieces(package):
                    for start in range(0, len(entry_list), size):
                        entries += entry_list[start : start + size]
                        numbers += [number] * (len(entries) - len(numbers))
                        if len(entries) >= size:
                            yield block()
                            entries, numbers = [], []
                advance(1)
        if entries:
            yield block()

    def language_code(self, language: str) -> int:
        name = language_file(language, self.settings.languages)
        return LANGUAGE_LEFT_OUT if name is None else self.language_codes.setdefault(name, len(self.language_codes))

    def _pieces(self, package: Package) -> Iterator[Sequence[Entry]]:
        try:
            for piece in read_pieces(Path(package.path), self.settings.model_name):
                yield piece.entries
        except FileNotFoundError:
            pass  # Pruned since the listing.
        except CorruptPackageError as error:
            # It is not moved: upstream's sync writes in place, so this may be a package that is still arriving.
            log.warning("%s is set aside until it changes: %s", package.path, error)
            self.set_aside.append(package.path)


class Block(EntryColumns):
    def __init__(self, entries: Sequence[Entry], scan: Scan, first_seen: Integers | int) -> None:
        super().__init__(entries, scan.now, scan.settings.max_age_seconds, first_seen)
        for index in np.flatnonzero(self.lacks_created_at).tolist():
            entries[index].created_at = int(self.created_at[index])
        self._entries = entries
        self._spool = scan.spool
        count = len(entries)
        self._feed_urls = [entry.feed_url for entry in entries]
        languages = [entry.language for entry in entries]
        code_of = {language: scan.language_code(language) for language in set(languages)}
        self.feeds = np.fromiter(map(scan.feed_codes.get, self._feed_urls, repeat(UNKNOWN_FEED)), np.intp, count)
        self.languages = np.fromiter(map(code_of.get, languages), np.intp, count)
        self.keys = keys_of(self.urls)
        self.newest_created_at = int(self.created_at.max(initial=0))
        flaws = (
            ("without an address", self.keys == hash("")),
            (OTHER_LANGUAGE, self.languages == LANGUAGE_LEFT_OUT),
            (TOO_OLD, self.too_old),
        )
        self.flaws = [(cause, fails) for cause, fails in flaws if fails.any()]
        """What keeps entries from every reader."""
        self._rows = np.zeros(count, ROW)
        self._rows["key"], self._rows["feed"], self._rows["language"] = self.keys, self.feeds, self.languages

    @cached_property
    def identities(self) -> Integers:
        """Like `keys`, but they tell an article's entries in two feeds apart."""
        return self.keys ^ keys_of(self._feed_urls)

    def holds(self, keys: Integers) -> Mask:
        """Marks the entries that have one of these keys."""
        marked = np.zeros(len(self.keys), bool)
        if len(keys):
            order, ordered = self._ordered_keys
            starts, ends = (np.searchsorted(ordered, keys, side) for side in ("left", "right"))
            for start, end in zip(starts[starts < ends], ends[starts < ends], strict=True):
                marked[order[start:end]] = True
        return marked

    @cached_property
    def _ordered_keys(self) -> tuple[Integers, Integers]:
        order = np.argsort(self.keys)
        return order, self.keys[order]

    def rows(self, indices: Integers) -> Rows:
        """Spools the entries that no reader has asked for yet."""
        new = indices[self._rows["length"][indices] == 0]
        if len(new):
            stored = self._spool.store(map(self._entries.__getitem__, new.tolist()))
            self._rows["offset"][new], self._rows["length"][new] = stored
        return self._rows.take(indices)
