"""Where an article stands for a reader, or at which stage and for what cause it was dropped."""

import json
import re

from r4_common import keys
from r4_common.records import Standing
from r4_common.urls import host_of, url_key
from r4_knowledge.rules import articles, config, finding, inbox, listing, origins, preferences, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Row, one_of
from r4_knowledge.tables import CANDIDATES, ENTRIES, IMPRESSIONS, LISTINGS

_ADDRESS = re.compile(r"https?://.*|[^\s/]+(\.[^\s/]{2,}|:\d+)([/?#]\S*)?", re.IGNORECASE)
_NOT_AMONG_THE_BEST = "it is not among the best matches for your interests"
_PLAINER_CAUSES = {"below the cut": _NOT_AMONG_THE_BEST, "without a usable vector": "its text could not be judged"}
_AFTER_THE_NEXT_RUN = "The next run decides whether it comes on your list."
_UNMUTED = f"No mute hides it any more. {_AFTER_THE_NEXT_RUN}"


def explain(scope: Scope, typed: str) -> Standing:
    """Takes an article's address or title."""
    listing.fresh(scope)
    typed = typed.strip().strip("<>")
    url = (typed if "://" in typed else f"https://{typed}") if _ADDRESS.fullmatch(typed) else ""
    entry_id = finding.by_address(scope, url) if url else None
    # "Node.js" may be a title too.
    entry_id = entry_id or ("://" not in typed and finding.by_title(scope, typed)) or ""
    origin = origins.of(scope, [entry_id]).get(entry_id)
    entry = scope.store.get(ENTRIES, {"id": entry_id}) if origin else None
    if not origin or not entry:
        if not url:
            return Standing("sync", "None of your articles has these words in its title. Try fewer, or its address.")
        return _recorded_drop(scope, url) or _never_seen(scope, url)
    entry["title"] = articles.titles(scope, [origin])[entry_id]
    candidate = scope.store.get(CANDIDATES, scope.own | {"entry": entry_id})
    standing = (
        _by_the_readers_choice(scope, entry, origin)
        or (_in_rank(scope, candidate) if candidate else None)
        or _recorded_drop(scope, origin["url"], is_unmuted=True)
        or _before_prerank(scope, entry_id)
    )
    standing.title, standing.page = entry["title"], _page(entry) if candidate else ""
    return standing


def _by_the_readers_choice(scope: Scope, entry: Row, origin: Row) -> Standing | None:
    impression = scope.store.get(IMPRESSIONS, scope.own | {"entry": entry["id"]}) or IMPRESSIONS.columns
    for column, deed in (("less_at", "asked for less like it"), ("starred_at", "starred it"), ("opened_at", "read it")):
        if impression[column]:
            return Standing("reader", f"Off the list: you {deed}.")
    if inbox.marked_among(scope, [entry["id"]]):
        return Standing("reader", "Off the list: you marked it read.")
    cause = preferences.read(scope).mute_cause(url=origin["url"], feed_url=origin["feed_url"], title=entry["title"])
    return Standing("reader", f"Off the list: {cause}.") if cause else None


def _in_rank(scope: Scope, candidate: Row) -> Standing:
    if not candidate["ranked"]:
        return Standing("rank", "It was picked for your list, and gets its place in the next run.")
    if candidate["method"] == "mute":
        return Standing("rank", _UNMUTED)
    if candidate["dropped"] and not candidate["story"]:
        return Standing("rank", f"Left off the list: {candidate['dropped']}.")
    order = list(listing.order(scope))
    lead = candidate["story"] or candidate["entry"]
    position = order.index(lead) + 1 if lead in order else 0
    place = f"number {position:,} of {len(order):,} on your list" if position else "no longer on your list"
    if candidate["story"]:
        title = articles.titles(scope, list(origins.of(scope, [lead]).values())).get(lead, "")
        return Standing("rank", f"Folded under the same story, “{title}”, which is {place}.", position=position)
    reason = f" {text.rstrip('.')}." if (text := candidate["reason"].get("text")) else ""
    return Standing("list", f"It is {place}.{reason}", position=position)


def _recorded_drop(scope: Scope, url: str, is_unmuted: bool = False) -> Standing | None:
    key, host = url_key(url), host_of(url)
    for stage in ("prerank", "recall"):
        stored = config.read(scope, scope.source, [keys.drops(stage)]).get(keys.drops(stage), "{}")
        for cause, urls in json.loads(stored).items():
            if any(url_key(dropped) == key for dropped in urls if host in dropped.lower()):
                if cause == "muted" and is_unmuted:
                    return Standing(stage, _UNMUTED)
                return Standing(stage, f"Left off the list: {_PLAINER_CAUSES.get(cause, cause)}.")
    return None


def _before_prerank(scope: Scope, entry_id: str) -> Standing:
    listings = scope.store.find(LISTINGS, {"entry": entry_id, "feed_url": one_of(subscriptions.urls(scope))})
    if not listings:
        return Standing("recall", "Left off the list: its feed no longer offers it to you.")
    packaged_at = min((row["packaged_at"] for row in listings if row["packaged_at"]), default=0)
    if not packaged_at:
        return Standing("sync", f"It has just arrived. {_AFTER_THE_NEXT_RUN}")
    times = config.read(scope, scope.source, [keys.last_time("recall"), keys.last_time("prerank")])
    recalled_at, preranked_at = (float(times.get(keys.last_time(stage), 0)) for stage in ("recall", "prerank"))
    if recalled_at < packaged_at:
        return Standing("recall", f"It has arrived. {_AFTER_THE_NEXT_RUN}")
    if preranked_at < recalled_at:
        return Standing("prerank", f"It is being weighed against the others. {_AFTER_THE_NEXT_RUN}")
    return Standing("recall", f"Left off the list: {_NOT_AMONG_THE_BEST}. Browse and search still have it.")


def _never_seen(scope: Scope, url: str) -> Standing:
    host = host_of(url).removeprefix("www.")
    followed = subscriptions.with_health(scope)
    for item in followed:
        hosts = {host_of(address).removeprefix("www.") for address in (item.feed.url, item.feed.site_url)}
        if host and host in hosts and item.feed.error:
            return Standing(
                "sync", f"None of your feeds has delivered it, and {item.title} is failing: {item.feed.error}"
            )
    if not all(item.polled for item in followed):
        # A provider's articles lie in packages, and knowledge hears only of those that recall keeps.
        return Standing(
            "recall",
            f"If your provider delivered it, {_NOT_AMONG_THE_BEST}."
            " Otherwise no feed has delivered this address, or it is older than R4 keeps articles.",
        )
    return Standing("sync", "None of your feeds has delivered this address, or it is older than R4 keeps articles.")


def _page(entry: Row) -> str:
    if entry["extracted"]:
        return "Its text was extracted from the page."
    if entry["page_error"]:
        retry = "" if entry["crawler"] else " R4 will try again."
        return f"It keeps the feed's text. Its page: {entry['page_error'].rstrip('.')}.{retry}"
    return (
        "Its page is fetched, and its text comes with the next run."
        if entry["crawler"]
        else "Its page has not been fetched."
    )
