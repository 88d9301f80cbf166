"""What a page says about itself."""

import re
from dataclasses import dataclass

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


def _site_of(link: str) -> str:
    """`news.example.co.uk` and `www.example.co.uk` are one site."""
    if not (host := _HOST.match(link)):
        return ""
    labels = host[1].lower().split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:])
