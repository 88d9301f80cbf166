"""One request of an app."""

from dataclasses import dataclass, field

from starlette.datastructures import MultiDict

from r4_common.app_records import Stream
from r4_common.errors import R4Error
from r4_common.urls import feed_spelling, is_web_url, without_login
from r4_reader.apps import names
from r4_reader.apps.client import AppsClient
from r4_reader.visit import Visit

_LONGEST_NUMBER = 19


@dataclass
class Call:
    visit: Visit
    values: MultiDict = field(default_factory=MultiDict)
    """Of the query and the form alike, since apps differ in where they put them."""
    upload: bytes = b""

    @property
    def client(self) -> AppsClient:
        return AppsClient(self.visit.knowledge)

    def text(self, name: str) -> str:
        return str(self.values.get(name, "")).strip()

    def texts(self, name: str) -> list[str]:
        return [value.strip() for value in self.values.getlist(name) if value.strip()]

    def number(self, name: str) -> int:
        """0 if it is missing or negative."""
        whole = self.text(name).partition(".")[0] or "0"
        if not whole.removeprefix("-").isdecimal() or len(whole) > _LONGEST_NUMBER:
            raise R4Error(f"`{name}` must be a whole number of up to {_LONGEST_NUMBER} digits.")
        return max(int(whole), 0)

    def moment(self, name: str) -> int:
        """In seconds. Apps also send milliseconds, microseconds and nanoseconds."""
        moment = self.number(name)
        while moment >= 10**11:
            moment //= 1000
        return moment

    def item_numbers(self, most: int) -> list[int]:
        if len(ids := self.texts("i")) > most:
            raise R4Error(f"Send up to {most:,} items in one request.")
        return list(map(names.item_number, ids))

    def streams(self, name: str, most: int) -> list[Stream]:
        if len(ids := self.texts(name)) > most:
            raise R4Error(f"Give `{name}` up to {most} times in one request.")
        return list(map(self.stream, ids))

    def stream(self, id: str) -> Stream:
        """With a followed feed's key in place of its address."""
        stream = names.stream(id)
        if stream.kind != "feed" or not is_web_url(stream.name):
            return stream
        wanted = feed_spelling(without_login(stream.name))
        keys = (
            feed.key for feed in self.client.feeds() if feed.url and feed_spelling(without_login(feed.url)) == wanted
        )
        return Stream("feed", next(keys, stream.name))
