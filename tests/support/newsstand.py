"""Real saved article pages, published as feeds on a test's own site."""

import gzip
import json
import time
from email.utils import formatdate
from statistics import median

import lxml.html

from support.environment import shared_data
from support.services import REPOSITORY

_SPORTS_READ = {"08f793", "264dc3", "0d4612", "65ce3a", "358cc4"}
_SPORTS_UNREAD = {"8e3efa", "ecb46e", "eecd25", "921019", "9a4402", "c81e13"}
_FEEDS = 6
_SECONDS_BETWEEN_ARTICLES = 900


def add_newsstand(site):
    """Returns the addresses of the feeds, which give each page's title and nothing of its text."""
    items = []
    for number, file in enumerate(sorted(shared_data("data", "articles", "html").iterdir())):
        markup = gzip.decompress(file.read_bytes())
        title = lxml.html.document_fromstring(markup, lxml.html.HTMLParser(encoding="utf-8")).findtext(".//title", "")
        published = formatdate(time.time() - number * _SECONDS_BETWEEN_ARTICLES)
        items.append({"title": title.strip(), "link": site.add(f"/page/{file.stem}", markup), "pubDate": published})
    return [site.add_feed(f"/desk/{number}.xml", items[number::_FEEDS], f"Desk {number}") for number in range(_FEEDS)]


def sports_to_read(top):
    """The addresses of five sports pages, where `top` is a list as `r4 top --json` prints it."""
    return [entry["url"] for entry in top if _name(entry["url"]) in _SPORTS_READ]


def assert_learned_sports(before, after):
    old, new = ({_name(entry["url"]): place for place, entry in enumerate(top, 1)} for top in (before, after))
    assert old.keys() - new.keys() >= _SPORTS_READ
    assert median(new[name] for name in _SPORTS_UNREAD) <= median(old[name] for name in _SPORTS_UNREAD) / 2
    # A reason names an article only on the same subject, which another sport is not.
    named = {_name(entry["url"]): _name(entry["reason_url"]) for entry in after if entry["reason_url"]}
    labels = json.loads((REPOSITORY / "benchmarks/samples/page_labels.json").read_text())
    assert named and named.keys() <= set(labels["subjects"]["sport"].split())
    assert set(named.values()) <= _SPORTS_READ


def _name(url):
    return url.rpartition("/")[2][:6]
