"""The logins behind masked addresses, and the keys of imports. Both are stored encrypted."""

from collections.abc import Iterable, Iterator, Mapping

from r4_common import clock
from r4_common.errors import R4Error
from r4_common.records import Login
from r4_common.settings import Settings
from r4_common.text import counted
from r4_common.urls import HIDDEN_LOGIN, has_clear_login, has_login, login_of, shown_url
from r4_knowledge.keyring import Keyring
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Store, Table, Where, one_of
from r4_knowledge.tables import CONNECTIONS, LOGINS, SUBSCRIPTIONS

_AGAIN = "add the feed again with its name and password"


def typed_in(scope: Scope, urls: Iterable[str]) -> dict[str, str]:
    """The logins of those addresses that have one in clear. A masked one must be one of the reader's own."""
    given = [url for url in urls if has_login(url)]
    typed = {url: login_of(url) for url in given if has_clear_login(url) and login_of(url) != HIDDEN_LOGIN}
    held = scope.store.values(LOGINS, "feed_url", {"reader": scope.reader}) if given else set()
    for url in given:
        if url not in typed and url not in held:
            raise R4Error(f"The login in {shown_url(url)} is hidden. Type it again: https://name:password@host/feed.")
    return typed


def save(scope: Scope, login_by_url: Mapping[str, str]) -> set[str]:
    """Takes masked addresses, and returns those whose login is not what it was."""
    if not login_by_url:
        return set()
    keyring, stored = Keyring(scope.settings), scope.store.by(LOGINS, "feed_url", {"feed_url": one_of(login_by_url)})
    changed = {
        url: login
        for url, login in login_by_url.items()
        if url not in stored or keyring.decrypt(stored[url]["login"]) != login
    }
    rows = [{"feed_url": url, "reader": scope.reader, "login": keyring.encrypt(text)} for url, text in changed.items()]
    scope.store.put(LOGINS, rows)
    return set(changed)


def of_feeds(scope: Scope, whose: Where) -> dict[str, Login]:
    """Of the polled subscriptions that `whose` selects."""
    urls = list(filter(has_login, scope.store.count_by(SUBSCRIPTIONS, "feed_url", {**whose, "polled": True})))
    if not urls:
        return {}
    keyring, stored = Keyring(scope.settings), scope.store.by(LOGINS, "feed_url", {"feed_url": one_of(urls)})
    lost = Login(problem=f"the secret key is lost or wrong. {keyring.advice} Or {_AGAIN}")
    texts = {url: keyring.decrypt(row["login"]) for url, row in stored.items()}
    return {url: Login(text) if (text := texts.get(url)) else lost for url in urls}


def note_use(scope: Scope, feed_urls: Iterable[str]) -> None:
    """Call it when these were subscribed to or unsubscribed from."""
    if urls := set(filter(has_login, feed_urls)):
        followed = scope.store.values(SUBSCRIPTIONS, "feed_url", {"feed_url": one_of(urls)})
        scope.store.update(LOGINS, {"feed_url": one_of(followed)}, {"removed_at": 0})
        scope.store.update(LOGINS, {"feed_url": one_of(urls - followed), "removed_at": 0}, {"removed_at": clock.now()})


def tidy(scope: Scope) -> None:
    """Drops the logins of feeds that were removed a day ago, and brings all secrets under the newest key."""
    store, keyring = scope.store, Keyring(scope.settings)
    with store.transaction():
        note_use(scope, store.values(LOGINS, "feed_url", {}))
        removed = store.find(LOGINS, {"removed_at": Is(">", 0)})
        expired = (row["feed_url"] for row in removed if row["removed_at"] <= clock.now() - clock.DAY)
        store.delete(LOGINS, {"feed_url": one_of(expired)})
        for table, column, row in () if keyring.problem else _stored(store):
            if not keyring.is_under_first_key(row[column]) and (secret := keyring.decrypt(row[column])):
                store.amend(table, [{name: row[name] for name in table.key} | {column: keyring.encrypt(secret)}])


def count_secrets(store: Store) -> int:
    return store.count(LOGINS, {"removed_at": 0}) + store.count(CONNECTIONS, {})


def unreadable(store: Store, settings: Settings) -> str:
    """Names the secrets in use that no key opens, and says what to do. Empty if there are none."""
    keyring = Keyring(settings)
    lost = [
        f"{shown_url(row['feed_url'] if table is LOGINS else row['url'])} ({row['reader']})"
        for table, column, row in _stored(store)
        if not row.get("removed_at") and keyring.decrypt(row[column]) is None
    ]
    if not lost:
        return ""
    return (
        f"The secret key is lost or wrong, so {counted(len(lost), 'stored login')} cannot be read:"
        f" {', '.join(lost[:10])}{', ...' if len(lost) > 10 else ''}. {keyring.advice}"
        f" Or {_AGAIN}, and run `r4 import` again for a server. Nothing else is affected."
    )


def _stored(store: Store) -> Iterator[tuple[Table, str, Row]]:
    for table, column in ((LOGINS, "login"), (CONNECTIONS, "token")):
        for row in store.find(table, {}, order=table.key):
            yield table, column, row
