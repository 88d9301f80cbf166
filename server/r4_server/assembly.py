"""Puts the modules' applications together."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from fastapi import FastAPI

from r4_collab.upkeep.chores import kept_up
from r4_common.envelope import refusal
from r4_common.knowledge import NativeKnowledge, connect
from r4_common.settings import Settings
from r4_knowledge.opening import open_store
from r4_knowledge.rules.readers import anyone_lacks_a_list
from r4_knowledge.store.base import Store
from r4_reader import app as reader
from r4_server.access import is_open
from r4_server.app import knowledge_app
from r4_server.collab.mounting import mount_collab
from r4_server.extra_models import following_event_log
from r4_server.in_process import InProcessTransport
from r4_server.live.refreshers import InBackground
from r4_sync.discovery import discover
from r4_sync.opml import parse_opml, write_opml

if TYPE_CHECKING:
    from r4_workflows.scheduler import Scheduler


@contextmanager
def assembled(settings: Settings, origin: str, scheduled: bool) -> Iterator[FastAPI]:
    """`origin` is where this machine's own processes reach the application."""
    settings = replace(settings, knowledge_url=None)
    with ExitStack() as exits:
        store = exits.enter_context(open_store(settings))
        app = knowledge_app(settings, store)
        # Before the first call below, after which no middleware can be added.
        service = mount_collab(app)
        app.state.refresher = refresher = exits.enter_context(closing(InBackground()))
        knowledge = connect(settings, transport=exits.enter_context(InProcessTransport(app)))
        assert isinstance(knowledge, NativeKnowledge)
        knowledge.call("PUT", "/feeds/configured", settings.first_feeds.split())
        exits.enter_context(following_event_log(settings))
        scheduler = exits.enter_context(_scheduling(knowledge, store, origin)) if scheduled else None
        services = reader.Services(
            settings=settings,
            knowledge=knowledge,
            sign_in_required=not is_open(settings),
            parse_opml=parse_opml,
            write_opml=write_opml,
            discover=partial(discover, settings=settings),
            run_now=lambda: scheduler.run_now() if scheduler else None,
            current_step=lambda: scheduler.current_step if scheduler else None,
            next_fetch=lambda: scheduler.next_fetch if scheduler else 0,
        )
        # Or a client of the API would be answered with a page.
        app.mount("/knowledge", refusal(404, "There is no such route and method. /docs lists them."))
        app.mount("/", reader.create_app(services))
        # A laptop's server is off for hours, and its reader should not wait for the next scheduled minute.
        if scheduler and settings.run_at_start and knowledge.polled_feeds():
            scheduler.run_now()
        # Ranking makes enough objects to set off full collections, which would each walk all that is loaded by now.
        gc.freeze()
        refresher.warm_up(settings)
        exits.enter_context(kept_up(service, for_readers=True))
        yield app


@contextmanager
def _scheduling(knowledge: NativeKnowledge, store: Store, origin: str) -> Iterator["Scheduler"]:
    from r4_server.steps import ChildSteps
    from r4_workflows.scheduler import Scheduler

    def take_first_look() -> bool:
        return anyone_lacks_a_list(store, knowledge.source) and steps.run("sync", R4_SYNC_FIRST_LOOK="1")

    steps = ChildSteps(knowledge, origin)
    with closing(steps), Scheduler(knowledge.settings, steps.run, take_first_look) as scheduler:
        yield scheduler
