"""What all requests to one application share."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from jinja2 import PackageLoader
from markupsafe import Markup

from r4_common.errors import R4Error
from r4_common.markup import safe_html
from r4_common.records import Article, Enclosure, Source
from r4_common.text import shortened
from r4_common.urls import host_of, is_web_url
from r4_common.web_records import Card, feed_key
from r4_reader.look import STATIC_FOLDER, static_path, template_environment
from r4_reader.services import Services


@dataclass(frozen=True)
class Notice:
    message: str
    undo: str = ""
    """The key of what takes it back."""
    problem: bool = False


class Site:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.pictures = services.settings.pictures
        self.public_url = services.settings.public_url.rstrip("/")
        if self.public_url and not is_web_url(self.public_url):
            raise R4Error(f"R4_PUBLIC_URL is {self.public_url!r}. Set it to an address such as https://r4.example.org.")
        self.static_path = static_path(STATIC_FOLDER)
        self.templates = template_environment(PackageLoader("r4_reader"))
        self.templates.globals |= {"static": self.static_path, "pictures": self.pictures}
        self.templates.filters |= {"site": site_of, "source": source_of, "prose": prose, "feed_key": feed_key}
        self.templates.filters |= {"length_label": length_label, "file_label": file_label}
        self.templates.tests["web_url"] = is_web_url


def site_of(url: str) -> str:
    return host_of(url).removeprefix("www.")


def source_of(item: Card | Source) -> str:
    """An untitled feed goes by its host: its address may hold a password."""
    return site_of(item.feed) or item.feed or site_of(item.url if isinstance(item, Source) else item.article.url)


def length_label(article: Article, played_seconds: int = 0) -> str:
    """Empty where the length is unknown. Show notes say nothing of an episode's."""
    if medium := next((file.medium for file in article.enclosures if file.medium), ""):
        if seconds := played_seconds or article.playing_seconds:
            return f"{_minutes(seconds)} {'listen' if medium == 'audio' else 'watch'}"
        if not article.extracted:
            return medium.capitalize()
    return f"{_minutes(article.reading_seconds)} read" if article.reading_seconds else ""


def file_label(file: Enclosure) -> str:
    name = file.medium.capitalize() or shortened(unquote(urlsplit(file.url).path.rpartition("/")[2]), 60) or "File"
    # Feeds that must give a size and know none write 0 or 1.
    size = f"{file.length / 1e6:,.1f} MB" if file.length >= 100_000 else ""
    return " · ".join(
        filter(None, (f"{name} at {site_of(file.url)}", _minutes(file.seconds) if file.seconds else "", size))
    )


def _minutes(seconds: int) -> str:
    return f"{max(round(seconds / 60), 1)} min"


def prose(card: Card) -> Markup:
    """Upstream's routes let other programs store any markup, so none is trusted."""
    markup = safe_html(card.html, card.article.link or card.article.url)
    # Without quotes, so that they stay harmless where the tag is an attribute's text.
    markup = re.sub(r"<img (?![^<>]* alt=|alt=)", "<img alt ", markup)
    # What scrolls sideways must be within a keyboard's reach.
    markup = re.sub(r"<(pre|table)>", r"<\1 tabindex=0>", markup)
    return Markup(markup.replace("<img ", "<img loading=lazy ").replace("<blockquote", "<blockquote dir=auto"))
