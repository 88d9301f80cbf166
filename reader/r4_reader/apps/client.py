"""The knowledge routes that only the Google Reader API calls."""

from dataclasses import dataclass
from typing import Any

from r4_common import wire
from r4_common.app_records import AppFeed, Content, Item, Stream, StreamPage, StreamQuery, Tagging, UnreadCount
from r4_common.knowledge import NativeKnowledge


@dataclass(frozen=True)
class AppsClient:
    """For the reader whom `knowledge` speaks for."""

    knowledge: NativeKnowledge

    def feeds(self) -> list[AppFeed]:
        return wire.decode(self._call("GET", "feeds"), list[AppFeed])

    def labels(self) -> list[str]:
        return list(self._call("GET", "labels"))

    def rename(self, name: str, new_name: str) -> None:
        self._call("PUT", "labels", name=name, new_name=new_name)

    def unread_counts(self) -> list[UnreadCount]:
        return wire.decode(self._call("GET", "counts"), list[UnreadCount])

    def page(self, query: StreamQuery) -> StreamPage:
        return wire.decode(self._call("POST", "page", query), StreamPage)

    def items(self, ids: list[int]) -> list[Item]:
        return wire.decode(self._call("POST", "items", ids), list[Item])

    def contents(self, ids: list[int]) -> list[Content]:
        return wire.decode(self._call("POST", "contents", ids), list[Content])

    def unread_since(self, feed: str, between: tuple[int, int] | None, but: list[str]) -> int | None:
        moment: int | None = self._call("POST", "unread-since", {"between": between, "but": but}, feed=feed)
        return moment

    def tag(self, tagging: Tagging) -> None:
        self._call("POST", "tags", tagging)

    def mark_all(self, stream: Stream, before: int) -> None:
        self._call("POST", "marks", stream, before=before)

    def offers_picks(self) -> bool:
        return bool(self._call("GET", "picks"))

    def switch_picks(self, on: bool) -> None:
        self._call("PUT", "picks", on=on)

    def _call(self, method: str, route: str, body: object = None, /, **query: str | int) -> Any:
        return self.knowledge.call(method, f"/reading/streams/{route}", body, **query)
