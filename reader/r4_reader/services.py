"""What the server's assembly hands to the pages."""

from collections.abc import Callable
from dataclasses import dataclass

from r4_common.knowledge import NativeKnowledge
from r4_common.records import Subscription
from r4_common.settings import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    knowledge: NativeKnowledge
    """With service rights. A page narrows it to one reader."""
    sign_in_required: bool
    """False in token-free loopback mode, where every visitor is the default reader."""
    parse_opml: Callable[[bytes, Callable[[str], object]], list[Subscription]]
    """Takes the file, and what to tell of each loss."""
    write_opml: Callable[[list[Subscription]], bytes]
    discover: Callable[[str], Subscription]
    run_now: Callable[[], None]
    """Asks for a run of the stages and returns at once. It does nothing where Argo runs them."""
    current_step: Callable[[], str | None]
    next_fetch: Callable[[], int] = lambda: 0
    """When the feeds are next polled; 0 where this server does not schedule that."""
