import pytest

from r4_common.errors import R4Error
from r4_common.records import Subscription
from r4_sync.discovery import discover, feed_links
from support.environment import shared_data
from support.web import Site

pytestmark = pytest.mark.usefixtures("parsers")


def page(*hrefs):
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="{href}">' for href in hrefs)
    return f"<!doctype html><html><head>{links}</head><body>Welcome</body></html>"


def test_a_feeds_own_address_stands(web, settings):
    url = web.add_feed("/x.xml", [], "Ex")
    assert discover(url.removeprefix("http://"), settings) == Subscription(url, feed_title="Ex")


def test_the_first_working_feed_is_chosen_and_comments_come_last(web, settings):
    web.add_feed("/comments/feed", [], "Comments")
    posts = web.add_feed("/blog/posts", [], "Posts")
    assert discover(web.add("/blog/", page("/comments/feed", "gone", "posts")), settings).url == posts


def test_the_usual_places_are_tried(web, settings):
    url = web.add_feed("/index.xml", [])
    assert discover(web.add("/about/", page()), settings).url == url


def test_a_site_without_a_feed_is_refused(web, settings):
    with pytest.raises(R4Error, match="names no feed"):
        discover(web.add("/", page()), settings)


def test_a_page_cannot_lead_to_another_private_origin(web, settings):
    with Site() as other, pytest.raises(R4Error, match="private address"):
        discover(web.add("/", page(other.add_feed("/feed", []))), settings)
    assert other.requests == []


def test_a_login_goes_with_the_discovered_feed_and_into_no_message(web, settings):
    web.add_feed("/posts", [])
    web.add("/", page(f"{web.origin}/posts"))
    origin = web.origin.replace("//", "//ann:secret@")
    assert discover(origin, settings).url == f"{origin}/posts"
    assert all(headers["Authorization"] for _, headers in web.requests)
    with pytest.raises(R4Error, match="404") as refused:
        discover(f"{origin}/missing", settings)
    assert "secret" not in str(refused.value)


def test_base_and_json_feed_links():
    head = (
        '<base href="/b/"><link rel="alternate" type="application/json" href="/wp-json/wp/v2/pages/1">'
        '<LINK REL="alternate" TYPE="application/json" HREF="feed.json">'
    )
    assert feed_links(head.encode(), "https://a.example/") == ["https://a.example/b/feed.json"]


def test_every_real_home_page_names_a_feed():
    pages = list(shared_data("data", "feeds").glob("*/*.html"))
    assert pages
    for file in pages:
        assert feed_links(file.read_bytes(), "https://site.example/"), file.name
