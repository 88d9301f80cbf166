"""Small event logs, and ways to build and ask without files."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from r4_collab.build import Build
from r4_collab.database import connect
from r4_collab.engine import DuckDB
from r4_collab.events import to_table
from r4_collab.log import EventLog
from r4_collab.model import Event
from r4_collab.models.base import Training
from r4_collab.numbering import number_events
from r4_collab.options import BuildOptions
from r4_common.settings import Settings

PHONES = ["iphone", "ipad", "nexus", "galaxy", "surface"]
_PURCHASES = {"u1": "iphone ipad", "u2": "nexus galaxy", "u3": "surface", "u4": "iphone galaxy"}
_VIEWS = {
    "u1": "iphone ipad nexus galaxy",
    "u2": "iphone ipad nexus galaxy",
    "u3": "surface nexus",
    "u4": "iphone ipad galaxy",
}
# The example of solr-recommender's documentation.
PHONE_EVENTS = [
    Event(user, action, item)
    for action, lists in (("purchase", _PURCHASES), ("view", _VIEWS))
    for user, items in lists.items()
    for item in items.split()
]


def home_with(events, folder):
    settings = Settings.from_environment({"R4_HOME": str(folder)})
    EventLog(settings).append(to_table(events))
    return settings


def built(events, folder, **options):
    """Settings of a home in which these events are built."""
    from r4_collab.building import build

    settings = home_with(events, folder)
    build(settings, BuildOptions(**options))
    return settings


@contextmanager
def training(events, metadata=None, **options):
    table = to_table(events)
    with connect(threads="1") as database, TemporaryDirectory() as scratch:
        database.register("log", table.append_column("position", [list(range(len(table)))]))
        engine = DuckDB(database)
        data = number_events(engine, options.get("primary"), Path(scratch))
        engine.put("events", [data.table()])
        yield Training(data, engine, Path(scratch), BuildOptions(**options), metadata or {})


def fitted(module, events, folder, metadata=None, **options):
    """One model alone, with its default weights."""
    name = module.__name__.rpartition(".")[2]
    with training(events, metadata, **options) as given:
        given.data.save(folder / "events")
        module.fit(given, folder / name)
    return Build(folder).model(name)


def named_links(links, items):
    """{source: [(target, strength), ...]}"""
    return {
        items[source]: [(items[target], strength) for target, strength in zip(targets, strengths.tolist(), strict=True)]
        for source, targets, strengths in links.rows()
    }
