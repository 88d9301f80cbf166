"""`r4 feeds`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from r4_cli.output import age, print_json, print_table
from r4_cli.session import JsonOption, UserOption, open_knowledge
from r4_common.console import log, printable, progress
from r4_common.errors import R4Error
from r4_common.fetch.advice import with_advice
from r4_common.fetch.errors import FetchError
from r4_common.knowledge import UnavailableError
from r4_common.preferences import Priority
from r4_common.records import Followed, SubscribedFeed, Subscription
from r4_common.text import counted
from r4_common.urls import has_clear_login, has_login, hide_logins, shown_url, without_login

app = typer.Typer()
feeds = typer.Typer(
    no_args_is_help=True, help="Add, import, export, list, rename, move, prioritise and remove subscriptions."
)
app.add_typer(feeds, name="feeds")

FeedArgument = Annotated[str, typer.Argument(metavar="URL", help="The feed's address, its site's, or its title.")]

_OWN_FEED = "R4's own feed, which would make it recommend its own output"


@feeds.command()
def add(
    addresses: Annotated[list[str], typer.Argument(metavar="URL...", help="Of a feed, or of a site that has one.")],
    folder: Annotated[str, typer.Option(metavar="NAME", help="File them here.")] = "",
    no_check: Annotated[bool, typer.Option("--no-check", help="Ask no server now; sync looks for the feed.")] = False,
    user: UserOption = None,
) -> None:
    """Subscribe. Adding a feed again revives it if it is retired or backing off, and takes a new password."""
    from r4_reader.outlet_links import is_outgoing_feed
    from r4_sync.addresses import checked_url
    from r4_sync.discovery import discover

    failed = False
    with open_knowledge(user) as knowledge, progress("Looking for feeds", len(addresses)) as advance:
        for address in addresses:
            try:
                if is_outgoing_feed(url := checked_url(address)):
                    raise R4Error(f"That address is {_OWN_FEED}. Add it to your feed reader instead.")
                is_masked = has_login(url) and not has_clear_login(url)
                found = Subscription(url) if no_check or is_masked else discover(url, knowledge.settings)
                # Without a title of its own, a subscription follows the feed's.
                (followed,) = knowledge.follow([replace(found, folder=folder, feed_title="")])
            except UnavailableError:
                raise
            except R4Error as error:
                may_pass = isinstance(error.__cause__, FetchError) and error.__cause__.transient
                log.error("%s%s", error, " Try again later, or add it with --no-check." if may_pass else "")
                failed = True
            else:
                print(printable(_outcome(followed, found.feed_title)))
            advance(1)
    raise typer.Exit(int(failed))


@feeds.command("import")
def import_opml(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An OPML file, or - for standard input.")],
    user: UserOption = None,
) -> None:
    """Subscribe to every feed of an OPML file. No server is asked until the next sync."""
    from r4_reader.outlet_links import is_outgoing_feed
    from r4_sync.opml import MAX_OPML_BYTES, parse_opml

    with sys.stdin.buffer if file == Path("-") else file.open("rb") as stream:
        listed = parse_opml(stream.read(MAX_OPML_BYTES + 1))
    # Sync would refuse it too, but only after a request that counts as a delivery to the reader.
    subscriptions = [item for item in listed if not is_outgoing_feed(item.url)]
    if len(subscriptions) < len(listed):
        log.warning("Left out %s.", _OWN_FEED)
    if not subscriptions:
        raise R4Error(f"{file} lists no feeds to follow. Export your subscriptions as OPML again.")
    with open_knowledge(user) as knowledge:
        new = knowledge.subscribe(subscriptions)
    known = f" You already follow {len(subscriptions) - new:,}." if new < len(subscriptions) else ""
    print(f"Imported {counted(len(subscriptions), 'feed')}, {new:,} new.{known} `r4 run` fetches them.")


@feeds.command()
def export(
    with_logins: Annotated[bool, typer.Option("--with-logins", help="Include feeds' passwords, in clear.")] = False,
    user: UserOption = None,
) -> None:
    """Print your subscriptions as OPML."""
    from r4_reader.personal_data import feeds_to_export
    from r4_sync.opml import write_opml

    with open_knowledge(user) as knowledge:
        sys.stdout.buffer.write(write_opml(feeds_to_export(knowledge, with_logins)))
        if not with_logins and (private := sum(map(has_login, knowledge.feed_urls()))):
            log.warning("The logins of %s are left out. Add --with-logins to include them.", counted(private, "feed"))


@feeds.command("list")
def list_feeds(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show each feed and its health."""
    with open_knowledge(user) as knowledge:
        subscribed, priorities = knowledge.subscriptions(), knowledge.preferences().priorities()
    if as_json:
        print_json([_described(item, priorities.get(item.feed.url, "normal")) for item in subscribed])
    elif subscribed:
        rows = [
            (
                item.title + (f" ({priorities[item.feed.url]})" if item.feed.url in priorities else ""),
                item.folder,
                shown_url(item.feed.url),
                item.articles,
                item.read,
                age(item.feed.succeeded_at),
                _health(item),
            )
            for item in subscribed
        ]
        print_table(["Feed", "Folder", "Address", "Articles", "Read", "Last success", "Health"], rows)
    else:
        log.info("There are no feeds yet. Add some with `r4 feeds import FILE` or `r4 feeds add URL`.")


@feeds.command()
def rename(
    address: FeedArgument,
    title: Annotated[str, typer.Argument(metavar="TITLE", help='"" brings back the feed\'s own.')],
    user: UserOption = None,
) -> None:
    """Give a feed a title of your own."""
    with open_knowledge(user) as knowledge:
        knowledge.change_subscription(address, title=title)
    name = hide_logins(address)
    print(printable(f"Renamed {name} to {title}" if title.strip() else f"{name} has its own title again"))


@feeds.command()
def move(
    address: FeedArgument,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help='Such as News or News/Local; "" is none.')],
    user: UserOption = None,
) -> None:
    """File a feed in a folder."""
    with open_knowledge(user) as knowledge:
        knowledge.change_subscription(address, folder=folder)
    print(printable(f"Moved {hide_logins(address)} {f'to {folder}' if folder.strip() else 'out of its folder'}"))


@feeds.command("priority")
def prioritise(address: FeedArgument, priority: Annotated[Priority, typer.Argument()], user: UserOption = None) -> None:
    """Ask for more or less of a feed, or never to miss it."""
    with open_knowledge(user) as knowledge:
        url = knowledge.set_priority(address, priority)
        if url in knowledge.preferences().muted_feeds:
            log.warning("It stays muted until `r4 mute remove feed URL`.")
    print(printable(f"The priority of {shown_url(url)} is {priority}"))


@feeds.command()
def remove(address: FeedArgument, user: UserOption = None) -> None:
    """Unsubscribe. What you read or starred stays."""
    with open_knowledge(user) as knowledge:
        knowledge.unsubscribe(address)
    print(printable(f"Removed {hide_logins(address)}"))


def _outcome(followed: Followed, feed_title: str) -> str:
    title = feed_title if followed.title == without_login(followed.url) else followed.title
    name = f"{title} ({shown_url(followed.url)})" if title else shown_url(followed.url)
    if followed.is_new:
        return f"Added {name}"
    return f"You already follow {name}{', and it now has this login' if followed.has_new_login else ''}"


def _status(item: SubscribedFeed) -> str:
    if not item.polled:
        return "provider"
    if item.feed.error:
        return "retired" if item.feed.retired else "failing"
    return "ok" if item.feed.succeeded_at else "new"


def _health(item: SubscribedFeed) -> str:
    return f"{_status(item)}: {with_advice(item.feed.error)}" if item.feed.error else _status(item)


def _described(item: SubscribedFeed, priority: Priority) -> dict[str, object]:
    shown = ("site_url", "location", "language", "error", "failures", "checked_at", "succeeded_at", "next_poll_at")
    return {
        "url": item.feed.url,
        "title": item.title,
        "folder": item.folder,
        "priority": priority,
        "status": _status(item),
        "articles": item.articles,
        "read": item.read,
        **{name: getattr(item.feed, name) for name in shown},
    }
