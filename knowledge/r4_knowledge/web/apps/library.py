"""A reader's feeds and items as apps see them. Every id and stream is looked up here, among that reader's own rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from r4_common.app_records import ELSEWHERE, FOR_YOU, FOR_YOU_FOLDER, PICK, AppFeed, Content, Item
from r4_common.web_records import feed_key
from r4_knowledge.rules import articles, inbox, preferences, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Where, one_of
from r4_knowledge.tables import ENTRIES, FEEDS, IMPRESSIONS, INBOX, LABELS, PICKS, SUBSCRIPTIONS
from r4_knowledge.web.apps import picks

INBOX_COLUMNS = ["number", "entry", "feed_url", "repeats", "unread", "published_at", "arrived_at", "changed_at"]
_OWN_FEEDS = {
    FOR_YOU: AppFeed(FOR_YOU, FOR_YOU_FOLDER, FOR_YOU_FOLDER),
    ELSEWHERE: AppFeed(ELSEWHERE, "Saved from other feeds"),
}


class Library:
    """Serves one request. Not within a snapshot."""

    def __init__(self, scope: Scope) -> None:
        inbox.catch_up(scope)
        self.scope, self._store = scope, scope.store
        self.followed = scope.store.by(SUBSCRIPTIONS, "feed_url", scope.own, ["folder", "site_url"])
        self.key_of = {url: feed_key(url) for url in self.followed}
        self.url_of = {key: url for url, key in self.key_of.items()}
        self.heard = self.followed.keys() - set(preferences.read(scope).muted_feeds)
        self.has_picks = picks.are_offered(scope)

    def feeds(self) -> list[AppFeed]:
        own = [key for key, is_shown in ((FOR_YOU, self.has_picks), (ELSEWHERE, self.elsewhere())) if is_shown]
        followed = sorted(self._described(self.url_of).values(), key=lambda feed: (feed.title.casefold(), feed.key))
        return [*(_OWN_FEEDS[key] for key in own), *followed]

    def in_folder(self, name: str) -> set[str]:
        return {url for url, row in self.followed.items() if row["folder"] == name}

    @cached_property
    def ranked(self) -> list[str]:
        """The entries of the offered picks, best first. Asking for them renews the picks."""
        return picks.renew(self.scope, self.followed) if self.has_picks else []

    def item(self, row: Row) -> Item:
        """Of a row of the inbox."""
        times = row["published_at"], row["arrived_at"], row["changed_at"]
        return Item(row["number"], row["entry"], self.key_of[row["feed_url"]], row["unread"], *times)

    def items(self, ids: Collection[int]) -> list[Item]:
        """In the order given. Those that are not this reader's are left out."""
        numbers = one_of({id % PICK for id in ids})
        entries = self._store.values(ENTRIES, "id", {"integer_id": numbers})
        found = self.originals(entries)
        if any(id >= PICK for id in ids):
            found += self.picked({"entry": one_of(entries)})
        item_of = {item.id: item for item in found}
        return [item_of[id] for id in dict.fromkeys(ids) if id in item_of]

    def originals(self, entries: Collection[str]) -> list[Item]:
        """An article of several feeds is filed under the first that listed it and is not muted."""
        rows = [row for row in self._filed(entries) if row["feed_url"] in self.followed]
        rows.sort(key=lambda row: (row["feed_url"] not in self.heard, row["repeats"], row["feed_url"]), reverse=True)
        found = {row["entry"]: self.item(row) for row in rows}
        return [*found.values(), *self._strays(set(entries) - found.keys())]

    def picked(self, where: Where) -> list[Item]:
        rows = self._store.find(PICKS, self.scope.own | dict(where)) if self.has_picks else []
        filed = {row["entry"]: row for row in self._filed([row["entry"] for row in rows])}
        return [
            Item(
                PICK + row["number"],
                row["entry"],
                FOR_YOU,
                original["unread"] and (row["offered"] or row["kept"]),
                row["published_at"],
                row["arrived_at"],
                max(row["changed_at"], original["changed_at"]),
            )
            for row in rows
            if (original := filed.get(row["entry"]))
        ]

    def unread_picks(self) -> list[Item]:
        """Best first, and then those that are only kept."""
        place_of = {entry: place for place, entry in enumerate(self.ranked)}
        found = self.picked({"offered": True}) + self.picked({"offered": False, "kept": True})
        found.sort(key=lambda item: (place_of.get(item.entry, len(place_of)), -item.published_at))
        return [item for item in found if item.unread]

    def starred(self, among: Collection[str] | None = None) -> list[Item]:
        """A star shows where it was given, on the pick or on the original, so that Starred lists an article once."""
        these = {} if among is None else {"entry": one_of(among)}
        entries = self._store.values(IMPRESSIONS, "entry", self.scope.own | these | {"starred_at": Is(">", 0)})
        copies = self.picked({"entry": one_of(entries), "starred": True})
        return [*copies, *self.originals(entries - {item.entry for item in copies})]

    def labelled(self, label: str) -> list[Item]:
        return self.originals(self._store.values(LABELS, "entry", self.scope.own | {"label": label}))

    def labels(self) -> list[str]:
        return sorted(self._store.count_by(LABELS, "label", self.scope.own), key=str.casefold)

    def elsewhere(self) -> list[Item]:
        saved = self._store.values(IMPRESSIONS, "entry", self.scope.own | {"closed": True, "starred_at": Is(">", 0)})
        saved |= self._store.values(LABELS, "entry", self.scope.own)
        return [item for item in self.originals(saved) if item.feed == ELSEWHERE]

    def sources(self, entries: Collection[str]) -> dict[str, Row]:
        """The `entry` and `feed_url` under which the reader knows each article."""
        found = {row["entry"]: row for row in self._filed(entries)} | self._held(entries)
        for item in self.originals(entries):
            if item.feed != ELSEWHERE:
                found[item.entry] = {"entry": item.entry, "feed_url": self.url_of[item.feed]}
        return found

    def contents(self, ids: Collection[int]) -> list[Content]:
        scope, items = self.scope, self.items(ids)
        entries = {item.entry for item in items}
        these, sources = scope.own | {"entry": one_of(entries)}, list(self.sources(entries).values())
        article_of = {article.id: article for _, article in articles.described(scope, sources)}
        text_of = articles.texts(scope, sources)
        feed_of = self._described({item.feed for item in items} & self.url_of.keys()) | _OWN_FEEDS
        starred, labels = {item.id for item in self.starred(entries)}, defaultdict(list)
        for row in self._store.find(LABELS, these, ["entry", "label"]):
            labels[row["entry"]].append(row["label"])
        copies = {item.entry for item in items if item.id >= PICK} & article_of.keys()
        pick_of = self._store.by(PICKS, "entry", scope.own | {"entry": one_of(copies)}, ["reason"])
        title_of = subscriptions.titles(scope, {article_of[entry].feed_url for entry in copies})
        contents = []
        for item in items:
            if article := article_of.get(item.entry):
                content = Content(item, article, text_of.get(item.entry, ""), feed_of[item.feed], item.id in starred)
                if item.id < PICK:
                    content.labels = sorted(labels[item.entry])
                else:
                    content.source = title_of[article.feed_url]
                    content.reason = pick_of.get(item.entry, PICKS.columns)["reason"]
                contents.append(content)
        return contents

    def _described(self, keys: Iterable[str]) -> dict[str, AppFeed]:
        urls = [self.url_of[key] for key in keys]
        title_of = subscriptions.titles(self.scope, urls)
        polled = self._store.by(FEEDS, "url", {"url": one_of(urls)}, ["site_url"])
        return {
            self.key_of[url]: AppFeed(
                self.key_of[url],
                title_of[url],
                self.followed[url]["folder"],
                url,
                polled.get(url, FEEDS.columns)["site_url"] or self.followed[url]["site_url"],
                url not in self.heard,
            )
            for url in urls
        }

    def _filed(self, entries: Collection[str]) -> list[Row]:
        return self._store.find(INBOX, self.scope.own | {"entry": one_of(entries)}, INBOX_COLUMNS) if entries else []

    def _held(self, entries: Collection[str]) -> dict[str, Row]:
        """Those that are the reader's though their feed is gone. One that has just lost its star can get it back."""
        these, columns = self.scope.own | {"entry": one_of(entries)}, ["url", "feed_url"]
        labelled = self._store.by(LABELS, "entry", these, columns)
        return labelled | self._store.by(IMPRESSIONS, "entry", these, columns)

    def _strays(self, entries: Collection[str]) -> list[Item]:
        if not entries:
            return []
        rows = self._store.find(
            ENTRIES, {"id": one_of(self._held(entries))}, ["id", "integer_id", "published_at", "created_at"]
        )
        strays = []
        for row in rows:
            at = row["created_at"]
            strays.append(Item(row["integer_id"], row["id"], ELSEWHERE, False, row["published_at"] or at, at, at))
        return strays
