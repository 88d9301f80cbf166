"""Stand-ins for Miniflux and FreshRSS, with the habits of each that an importer can trip over."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from support.web import Reply

SECRET = "open sesame"
STATE = "/state/com.google/"
_LARGEST_PAGE = 4


@dataclass
class RemoteEntry:
    url: str
    title: str
    feed: int
    created_at: float
    changed_at: float
    read: bool = False
    starred: bool = False


class RemoteReader:
    """`server` is `miniflux` or `freshrss`. Both speak the Google Reader API, and Miniflux its own too."""

    def __init__(self, site, server, now):
        self.server, self.now = server, now
        self.feeds, self.entries = [], {}
        prefix = "/api/greader.php" if server == "freshrss" else ""
        self.url = site.origin + prefix
        routes = {
            "/accounts/ClientLogin": self._log_in,
            "/reader/api/0/subscription/list": self._subscriptions,
            "/reader/api/0/stream/items/ids": self._ids,
            "/reader/api/0/stream/items/contents": self._contents,
        }
        if server == "miniflux":
            routes |= {"/v1/feeds": self._rest_feeds, "/v1/entries": self._rest_entries}
        site.routes |= {prefix + path: self._route(answer) for path, answer in routes.items()}

    def add(self, title, feed="https://paper.example/feed", url=None):
        self.feeds += [] if feed in self.feeds else [feed]
        id = max(self.entries, default=1000) + 7
        url = f"https://paper.example/{title}" if url is None else url
        self.entries[id] = RemoteEntry(url, title, self.feeds.index(feed), self.now, self.now)
        return id

    def change(self, *ids, **state):
        """One action of the user's."""
        self.now += 5.000001
        for id in ids:
            vars(self.entries[id]).update(state, changed_at=self.now)

    def _route(self, answer):
        def route(request):
            body = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
            fields = parse_qs(f"{urlsplit(request.path).query}&{body}")
            if "ClientLogin" in request.path:
                allowed = fields["Passwd"] == [SECRET]
            elif "/v1/" in request.path:
                allowed = request.headers["X-Auth-Token"] == SECRET
            elif body and self.server == "miniflux":
                allowed = fields.get("T") == ["ann/auth"]
            else:
                allowed = request.headers["Authorization"] == "GoogleLogin auth=ann/auth"
            result = answer(fields) if allowed else "Unauthorized"
            return Reply(result if isinstance(result, str) else json.dumps(result), 200 if allowed else 401)

        return route

    def _log_in(self, _):
        return "SID=ann/auth\nLSID=null\nAuth=ann/auth\n"

    def _subscriptions(self, _):
        rows = [
            {"id": f"feed/{index}", "url": url, "title": "The Paper", "categories": [{"label": "News"}], "htmlUrl": ""}
            for index, url in enumerate(self.feeds)
        ]
        return {"subscriptions": rows}

    def _ids(self, fields):
        ids = [
            id
            for id, entry in sorted(self.entries.items(), reverse=True)
            if (entry.starred or not fields["s"][0].endswith("starred")) and not (entry.read and "xt" in fields)
        ]
        start = int(fields.get("c", [0])[0])
        end = start + _LARGEST_PAGE
        more = {"continuation": str(end)} if end < len(ids) else {}
        return {"itemRefs": [{"id": str(id)} for id in ids[start:end]]} | more

    def _contents(self, fields):
        return {"items": [self._item(int(id)) for id in fields["i"] if int(id) in self.entries]}

    def _item(self, id):
        entry, is_miniflux = self.entries[id], self.server == "miniflux"
        states = ["reading-list", *["read"] * entry.read, *["starred"] * entry.starred]
        return {
            "id": f"tag:google.com,2005:reader/item/{id:016x}",
            "crawlTimeMsec": str(int(entry.created_at * 1000)),
            "published": int(entry.created_at) - 60,
            "title": entry.title if is_miniflux else entry.title.replace("&", "＆"),
            "canonical": [{"href": entry.url}],
            "categories": [f"user/{1 if is_miniflux else '-'}{STATE}{state}" for state in states],
            "origin": {"streamId": f"feed/{entry.feed}"},
            "summary": {"content": "<p>Text<script>alert(1)</script></p>"},
        } | ({"updated": int(entry.changed_at)} if is_miniflux else {})

    def _rest_feeds(self, _):
        return [
            {"feed_url": url, "title": "The Paper", "site_url": "", "category": {"title": "News"}} for url in self.feeds
        ]

    def _rest_entries(self, fields):
        assert (fields["order"], fields["direction"]) == (["id"], ["asc"])
        rows = [
            {
                "id": id,
                "url": entry.url,
                "title": entry.title,
                "author": "",
                "content": "<p>Text<script>alert(1)</script></p>",
                "status": "read" if entry.read else "unread",
                "starred": entry.starred,
                "published_at": datetime.fromtimestamp(entry.created_at - 60, UTC).isoformat(),
                "changed_at": datetime.fromtimestamp(entry.changed_at, UTC).isoformat().replace("+00:00", "Z"),
                "feed": {"feed_url": self.feeds[entry.feed]},
            }
            for id, entry in sorted(self.entries.items())
            if id > int(fields["after_entry_id"][0])
            and entry.changed_at > int(fields.get("changed_after", [0])[0])
            and (entry.starred or "starred" not in fields)
            and (entry.read or fields.get("status") != ["read"])
        ]
        return {"total": len(rows), "entries": rows[:_LARGEST_PAGE]}
