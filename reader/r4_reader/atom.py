"""The outgoing feed as an Atom document."""

import re
import uuid
from collections.abc import Sequence

from r4_common.web_records import Card, Outlet
from r4_reader.outlet_links import entry_address, feed_address
from r4_reader.site import Site

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_atom(site: Site, origin: str, outlet: Outlet, cards: Sequence[Card]) -> bytes:
    def stable_id(name: str) -> str:
        # Neither the server's address nor the secret is in it, so both can change.
        return uuid.uuid5(uuid.NAMESPACE_URL, f"r4/{outlet.source}/{outlet.reader}/{name}").urn

    document = site.templates.get_template("outgoing.atom").render(
        origin=origin,
        address=feed_address(origin, outlet),
        updated=max((card.delivered_at for card in cards), default=outlet.opened_at),
        entries=[(card, entry_address(origin, outlet, card.article.id)) for card in cards],
        stable_id=stable_id,
    )
    return NOT_IN_XML.sub("", document).encode()
