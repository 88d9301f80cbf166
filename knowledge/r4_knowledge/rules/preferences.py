"""Typed interests, mutes, feeds' priorities and freshness."""

from collections import Counter, defaultdict
from typing import get_args

from r4_common import clock, keys, words
from r4_common.errors import NotFoundError, R4Error
from r4_common.preferences import (
    FEED_KINDS,
    KIND_OF_PRIORITY,
    Freshness,
    PreferenceKind,
    Preferences,
    Priority,
    word_mute,
)
from r4_common.urls import hide_logins, host_of
from r4_knowledge.rules import config, readers, subscriptions
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Where, one_of
from r4_knowledge.tables import CANDIDATES, PREFERENCES

MAX_LENGTH = 500
MAX_PER_KIND = 1000
_SITES_SUGGESTED = 3
_NAMES: dict[PreferenceKind, str] = {
    "more_feeds": "feeds to see more of",
    "less_feeds": "feeds to see less of",
    "never_miss_feeds": "feeds never to miss",
}


def read(scope: Scope) -> Preferences:
    stored = defaultdict(list)
    for row in scope.store.find(PREFERENCES, scope.own, order=["added_at", "value"]):
        stored[row["kind"]].append(row["value"])
    lists = {kind: stored[kind] for kind in get_args(PreferenceKind)}
    return Preferences(**lists, freshness=next(iter(stored["freshness"]), "default"))


def add(scope: Scope, kind: PreferenceKind, typed: str) -> str:
    """Returns it as stored. Commas part several words or sites. Another spelling of a stored value adds nothing."""
    values, of_kind = _normalised(scope, kind, typed), scope.own | {"kind": kind}
    with scope.store.transaction():
        stored = scope.store.values(PREFERENCES, "value", of_kind)
        spelled = {_meaning(kind, value): value for value in sorted(stored)}
        values = list(dict.fromkeys(spelled.setdefault(_meaning(kind, value), value) for value in values))
        if new := [value for value in values if value not in stored]:
            if len(stored) + len(new) > MAX_PER_KIND:
                raise R4Error(f"There can be up to {MAX_PER_KIND:,} {_name(kind)}. Remove some first.")
            readers.register(scope)
            with config.changing(scope, keys.PREFERENCES):
                if kind in KIND_OF_PRIORITY.values():
                    scope.store.delete(PREFERENCES, _priorities_of(scope, new))
                scope.store.put(PREFERENCES, (of_kind | {"value": value, "added_at": clock.now()} for value in new))
    return ", ".join(values)


def remove(scope: Scope, kind: PreferenceKind, typed: str) -> None:
    of_kind = scope.own | {"kind": kind}
    with scope.store.transaction():
        stored = scope.store.values(PREFERENCES, "value", of_kind)
        if typed in stored:
            values = [typed]
        else:
            meant = {_meaning(kind, value) for value in _normalised(scope, kind, typed)}
            values = [value for value in stored if _meaning(kind, value) in meant]
        if not values:
            raise NotFoundError(f"{hide_logins(typed)!r} is not among your {_name(kind)}.")
        with config.changing(scope, keys.PREFERENCES):
            scope.store.delete(PREFERENCES, of_kind | {"value": one_of(values)})


def set_priority(scope: Scope, typed: str, priority: Priority) -> str:
    """Returns the feed's address."""
    if priority != "normal":
        return add(scope, KIND_OF_PRIORITY[priority], typed)
    with scope.store.transaction():
        url = subscriptions.resolve(scope, typed)
        if scope.store.get(PREFERENCES, where := _priorities_of(scope, [url])):
            with config.changing(scope, keys.PREFERENCES):
                scope.store.delete(PREFERENCES, where)
    return url


def set_freshness(scope: Scope, freshness: Freshness) -> None:
    of_kind = scope.own | {"kind": "freshness"}
    with scope.store.transaction():
        if read(scope).freshness == freshness:
            return
        readers.register(scope)
        with config.changing(scope, keys.PREFERENCES):
            scope.store.delete(PREFERENCES, of_kind)
            if freshness != "default":
                scope.store.put(PREFERENCES, [of_kind | {"value": freshness, "added_at": clock.now()}])


def _priorities_of(scope: Scope, feed_urls: list[str]) -> Where:
    return scope.own | {"kind": one_of(KIND_OF_PRIORITY.values()), "value": one_of(feed_urls)}


def _name(kind: PreferenceKind) -> str:
    return _NAMES.get(kind, kind.replace("_", " "))


def _meaning(kind: PreferenceKind, value: str) -> object:
    """The same for all spellings of a value."""
    if kind == "muted_words":
        return word_mute(value)
    return words.folded(value) if kind == "interests" else value


def _normalised(scope: Scope, kind: PreferenceKind, typed: str) -> list[str]:
    text = " ".join(typed.split())
    if kind in FEED_KINDS:
        return [subscriptions.resolve(scope, text)]
    # A pasted address may hold commas of its own.
    is_one = kind == "interests" or (kind == "muted_domains" and text.count("://") == 1 and " " not in text)
    values = [text] if is_one else words.listed(text)
    if not values or not all(map(words.folded, values)):
        raise R4Error(f"Type between 1 and {MAX_LENGTH} characters.")
    if (longest := max(map(len, values))) > MAX_LENGTH:
        raise R4Error(f"That is {longest:,} characters. Type between 1 and {MAX_LENGTH} characters.")
    if kind == "muted_domains":
        return [_domain(scope, value) for value in values]
    return [value.casefold() for value in values] if kind == "muted_words" else values


def _domain(scope: Scope, text: str) -> str:
    host = host_of(text if "://" in text else f"https://{text}").removeprefix("*.").removeprefix("www.").strip(".")
    if not host or " " in host:
        raise R4Error(f"{hide_logins(text)!r} is not a domain. Give one such as example.com.")
    # With a dot before it, a single label means a whole top-level domain.
    if "." in host or text.startswith((".", "*.")):
        return host
    urls = subscriptions.urls(scope) + list(scope.store.values(CANDIDATES, "url", scope.own))
    hosts = Counter(host_of(url).removeprefix("www.") for url in urls)
    if host in hosts:
        return host
    alike = [name for name, _ in hosts.most_common() if host in name][:_SITES_SUGGESTED]
    raise R4Error(f"“{host}” is not a site's whole name. Give one such as {' or '.join(alike) or f'{host}.com'}.")
