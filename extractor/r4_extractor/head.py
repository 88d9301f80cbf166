"""What a page says about itself."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from html import escape, unescape

from lxml.etree import _Element as Element

_LONGEST_TITLE = 500
_HOST = re.compile(r"\s*(?:https?:)?//([^/?#:]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Head:
    titles: list[str]
    description: str
    picture: str
    base: str
    """Against which its links are resolved."""
    site: str

    def is_on_site(self, link: str) -> bool:
        """True where it is not known."""
        return not self.site or _site_of(link) in ("", self.site)


def read_head(root: Element, url: str) -> Head:
    said = {
        (meta.get("property") or meta.get("name") or "").lower(): " ".join(meta.get("content", "").split())
        for meta in root.iter("meta")
    }
    titles = (said.get("og:title"), said.get("twitter:title"), " ".join((root.findtext(".//title") or "").split()))
    canonical = next((link.get("href", "") for link in root.iter("link") if link.get("rel") == "canonical"), "")
    address = canonical if _site_of(canonical) else said.get("og:url") or url
    return Head(
        titles=[title[:_LONGEST_TITLE] for title in titles if title],
        description=said.get("og:description") or said.get("description", ""),
        picture=said.get("og:image") or said.get("twitter:image", ""),
        base=next((base.get("href", "") for base in root.iter("base") if _site_of(base.get("href", ""))), url),
        site=_site_of(address),
    )


def text_for_search_engines(root: Element) -> str:
    """As HTML. A page that scripts draw often carries its text as schema.org data."""
    bodies: list[object] = []
    for script in root.iterfind(".//script[@type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            json.loads(script.text or "", strict=False, object_hook=lambda item: bodies.append(item.get("articleBody")))
    text = next((body for body in bodies if isinstance(body, str)), "")
    # Lone surrogates, which JSON can carry, cannot be stored.
    lines = text.encode(errors="replace").decode().splitlines()
    return "".join(lines if "</p>" in text else (f"<p>{escape(unescape(line))}</p>" for line in lines if line.strip()))


def _site_of(link: str) -> str:
    """`news.example.co.uk` and `www.example.co.uk` are one site."""
    if not (host := _HOST.match(link)):
        return ""
    labels = host[1].lower().split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:])
