"""Read and starred states, and labels. Reading teaches, and sweeping does not."""

from dataclasses import dataclass
from math import inf

from r4_common import clock
from r4_common.app_records import Item, Stream, Tagging
from r4_common.errors import R4Error
from r4_common.records import FeedItem
from r4_reader.apps.call import Call
from r4_reader.apps.client import AppsClient
from r4_reader.importing import sittings
from r4_reader.importing.remote import Entry

MAX_TAGGED = 20_000
_MAX_TAGS = 20
_LAST_READ = "last read in an app"
_SECONDS_OF_A_SITTING = sittings.LARGEST_SITTING * sittings.SECONDS_PER_READ
_READ, _UNREAD, _STARRED = Stream("read"), Stream("unread"), Stream("starred")


def edit_tags(call: Call) -> None:
    """Ids that are not the reader's are passed over: an app would send a refused batch again for ever."""
    added, removed = call.streams("a", _MAX_TAGS), call.streams("r", _MAX_TAGS)
    if not added and not removed:
        raise R4Error("Give a tag to add as `a`, or one to remove as `r`.")
    tagging = Tagging(
        call.item_numbers(MAX_TAGGED),
        starred=_STARRED in added if _STARRED in added + removed else None,
        add_labels=[tag.name for tag in added if tag.kind == "label" and tag.name],
        remove_labels=[tag.name for tag in removed if tag.kind == "label"],
    )
    if _READ in removed or _UNREAD in added:
        tagging.read = "unread"
    elif _READ in added or _UNREAD in removed:
        tagging.read = "open" if _were_read(call, tagging.ids) else "read"
    call.client.tag(tagging)
    if tagging.read in ("open", "read"):
        call.visit.client.save_memo(_LAST_READ, {"at": clock.now()}, _SECONDS_OF_A_SITTING)


def mark_all(call: Call) -> None:
    call.client.mark_all(call.stream(call.text("s")), call.moment("ts"))


def _were_read(call: Call, ids: list[int]) -> bool:
    """Apps send a sitting's reads together, and most send "mark all as read" the same way."""
    if len(ids) < sittings.SMALLEST_SWEEP:
        return True
    items = {item.entry: item for item in call.client.items(ids) if item.unread}
    last = call.visit.client.memo(_LAST_READ, dict[str, int])
    is_too_fast = last and clock.now() - last["at"] < len(items) * sittings.SECONDS_PER_READ
    if is_too_fast and len(items) >= sittings.SMALLEST_SWEEP:
        return False
    return not sittings.swept(list(map(_as_marked, items.values())), _Backlog(call.client, list(items)))


def _as_marked(item: Item) -> Entry:
    now = clock.now()
    return Entry(item.entry, item.feed, FeedItem(""), True, False, now, now, item.arrived_at, item.published_at)


@dataclass
class _Backlog:
    """What stays unread once these entries are marked. Feeds go by their keys."""

    client: AppsClient
    marked: list[str]

    def folders(self) -> dict[str, str]:
        return {feed.key: feed.folder for feed in self.client.feeds() if not feed.muted}

    def unread_since(self, feed_url: str, between: tuple[int, int] | None) -> float:
        return self.client.unread_since(feed_url, between, self.marked) or inf
