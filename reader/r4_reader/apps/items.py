"""Streams and their items, as JSON and as Atom."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import Response

from r4_common import clock
from r4_common.app_records import PICK, Content, Item, Stream, StreamPage, StreamQuery
from r4_common.batches import batches
from r4_common.markup import safe_html
from r4_common.text import shortened
from r4_common.urls import hide_logins, is_web_url, without_login
from r4_reader.apps import names
from r4_reader.apps.call import Call
from r4_reader.apps.feeds import site_of
from r4_reader.atom import NOT_IN_XML

MAX_IDS = 100_000
MAX_CONTENTS = 2500
MAX_FILTERS = 10
_USUAL_COUNT = 20
_CONTENTS_AT_ONCE = 250
_READING_LIST = names.stream_id(Stream("all"))
# Articles that earlier releases stored may have taken their feed's login into their links.
_LOGIN_IN_A_LINK = re.compile(r'(="https?://)[^/?#"<>]*@')

Json = dict[str, Any]


def ids(call: Call) -> Json:
    page = _page(call, MAX_IDS)
    return {"itemRefs": [{"id": str(id)} for id in page.ids]} | _continuation(page)


def of_stream(call: Call) -> Json:
    page = _page(call, MAX_CONTENTS)
    return _listed(call, call.text("s"), page.ids) | _continuation(page)


def by_id(call: Call) -> Json:
    return _listed(call, _READING_LIST, call.item_numbers(MAX_CONTENTS))


def as_atom(call: Call) -> Response:
    """newsboat's `feedhq` mode reads this."""
    document = call.visit.site.templates.get_template("stream.atom").render(stream=of_stream(call), state=names.STATE)
    return Response(NOT_IN_XML.sub("", document), media_type="application/atom+xml; charset=utf-8")


def unread_counts(call: Call) -> Json:
    counts = call.client.unread_counts()
    return {
        "max": max(each.count for each in counts),
        "unreadcounts": [
            {
                "id": names.stream_id(each.stream),
                "count": each.count,
                "newestItemTimestampUsec": str(each.newest_at and each.newest_at * 10**6 + 999_999),
            }
            for each in counts
        ],
    }


def _page(call: Call, most: int) -> StreamPage:
    query = StreamQuery(
        call.stream(call.text("s") or _READING_LIST),
        min(call.number("n") or _USUAL_COUNT, most),
        within=call.streams("it", MAX_FILTERS),
        without=call.streams("xt", MAX_FILTERS),
        since=call.moment("ot"),
        until=call.moment("nt"),
        oldest_first=call.text("r") == "o",
        after=call.text("c"),
    )
    return call.client.page(query)


def _continuation(page: StreamPage) -> Json:
    """Left out on the last page: apps go on for as long as there is one, even an empty one."""
    return {"continuation": page.next} if page.next else {}


def _listed(call: Call, stream_id: str, numbers: list[int]) -> Json:
    contents = (each for batch in batches(numbers, _CONTENTS_AT_ONCE) for each in call.client.contents(batch))
    items = [_item(call, content) for content in contents]
    return {"direction": "ltr", "id": hide_logins(stream_id) or _READING_LIST, "updated": clock.now(), "items": items}


def _item(call: Call, content: Content) -> Json:
    item, article, origin = content.item, content.article, call.visit.origin
    link = without_login(article.link) if is_web_url(article.link) else f"{origin}/article/{article.id}"
    files = [file for file in article.enclosures if is_web_url(file.url) and file.type != "text/html"]
    body = call.visit.site.templates.get_template("app_item.html").render(
        article=article, content=content, text=safe_html(content.html, without_login(article.link or article.url))
    )
    return {
        "id": names.item_id(item.id),
        "crawlTimeMsec": str(item.arrived_at * 1000),
        "timestampUsec": str(_microseconds(item)),
        "published": item.published_at,
        "updated": item.changed_at,
        "title": names.inert(article.title or shortened(article.summary, 80) or link),
        "author": names.inert(article.author or content.source),
        "canonical": [{"href": link}],
        "alternate": [{"href": link, "type": "text/html"}],
        "categories": list(map(names.stream_id, _streams_of(content))),
        "origin": {
            "streamId": names.stream_id(Stream("feed", item.feed)),
            "title": names.inert(content.feed.title),
            "htmlUrl": site_of(call, content.feed),
        },
        "summary": {"content": _LOGIN_IN_A_LINK.sub(r"\1", body).strip(), "direction": "ltr"},
        "enclosure": [
            # FreshRSS calls the address `href`, and Miniflux `url`.
            {"href": without_login(file.url), "url": without_login(file.url), "type": file.type or file.medium}
            | ({"length": file.length} if file.length else {})
            for file in files
        ],
    }


def _microseconds(item: Item) -> int:
    """Of its arrival. Those that came in one second are in the order of their dates, for apps that sort by this."""
    if item.id >= PICK:
        return item.published_at * 10**6
    return item.arrived_at * 10**6 + min(max(999_999 - (item.arrived_at - item.published_at), 0), 999_999)


def _streams_of(content: Content) -> Iterator[Stream]:
    yield Stream("all")
    if not content.item.unread:
        yield Stream("read")
    if content.starred:
        yield Stream("starred")
    yield from (Stream("label", name) for name in (content.feed.folder, *content.labels) if name)
