"""Turns a click log into what the product would have stored: a catalog, impressions and everyone's activity."""

from collections import defaultdict
from collections.abc import Iterator

from r4_common.records import Activity, Impression
from r4_rank.catalog import Catalog
from r4_replay.log import ClickLog, Visit


class World:
    def __init__(self, log: ClickLog) -> None:
        self.log = log
        self.visits: list[dict[str, list[Visit]]] = []
        """By period and reader, in time order."""
        for period in log.periods:
            self.visits.append(defaultdict(list))
            for visit in sorted(period.visits, key=lambda visit: visit.at):
                self.visits[-1][visit.reader].append(visit)
        self.catalog = Catalog(list(log.articles.values()))
        self.readers = sorted({reader for visits in self.visits for reader in visits})

    def impressions(self, reader: str, period: int, with_history: bool = True) -> list[Impression]:
        """At the end of a period."""
        found: dict[str, Impression] = {}

        def impression_of(key: str) -> Impression:
            if key not in found:
                found[key] = Impression(self.catalog.articles[self.catalog.row_of[key]])
            return found[key]

        def open_at(key: str, moment: int) -> Impression:
            impression = impression_of(key)
            impression.opened_at = min(impression.opened_at or moment, moment)
            return impression

        for number in range(period + 1):
            for read in self.log.periods[number].histories.get(reader, []) if with_history else []:
                impression = open_at(read.article, read.at)
                impression.read_seconds = max(impression.read_seconds, read.seconds)
                impression.finished_at = impression.finished_at or read.at * read.finished
            for visit in self.visits[number].get(reader, []):
                if visit.reading:
                    open_at(visit.reading, visit.at - 1)
                for key in visit.shown:
                    impression_of(key).shown_at.append(visit.at)
                for key in visit.clicked:
                    open_at(key, visit.at)
        return list(found.values())

    def activity(self, period: int) -> Iterator[Activity]:
        """Histories are left out: they are known only of those who go on to visit, which tells of the future."""
        for reader in self.readers:
            for item in self.impressions(reader, period, with_history=False):
                yield Activity(reader, item.article.url, item.shown_at, item.opened_at, 0, 0, 0)
