import io
import json
import sys
from types import SimpleNamespace

import pytest

from r4_cli.main import main
from r4_reader.outlet_links import feed_address

pytestmark = pytest.mark.usefixtures("parsers")


@pytest.fixture
def r4(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exited:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert exited.value.code == status, output.err
        return output.err if status else output.out

    return run


def listed(r4, *options):
    return {feed["url"]: feed for feed in json.loads(r4("feeds", "list", "--json", *options))}


def test_add_by_site_sync_list_and_remove_by_site(r4, web, encoder):
    url = web.add("/feed", f"<rss><channel><title>[b]Tea</title><link>{web.origin}</link><item><link>/1</link></item>")
    web.add("/", "<html><body>Welcome</body></html>")
    assert r4("feeds", "add", web.origin, "--folder", "Drinks") == f"Added [b]Tea ({url})\n"
    assert r4("feeds", "add", url).startswith("You already follow")
    assert listed(r4)[url]["status"] == "new"
    r4("sync")
    assert [listed(r4)[url][name] for name in ("title", "folder", "status", "articles")] == [
        "[b]Tea",
        "Drinks",
        "ok",
        1,
    ]
    assert "[b]Tea" in r4("feeds", "list")
    r4("feeds", "remove", web.origin)
    assert listed(r4) == {}
    assert "You follow no feed" in r4("feeds", "remove", url, status=1)


def test_add_keeps_the_good_addresses_and_names_the_bad(r4, web):
    good = web.add_feed("/good", [])
    own = web.add("/own", "<rss><channel><generator>R4</generator></channel></rss>")
    errors = r4("feeds", "add", "no address", f"{web.origin}/missing", own, good, status=1).splitlines()
    for line, cause in zip(errors, ("not a web address", "HTTP 404", "R4's own feed"), strict=True):
        assert cause in line
    assert list(listed(r4)) == [good]


def test_an_unchecked_feed_shows_its_health_after_a_sync(r4, web):
    url = web.add("/down", b"", status=503).replace("//", "//ann:secret@")
    assert "--no-check" in r4("feeds", "add", url, status=1)
    web.requests.clear()
    r4("feeds", "add", "--no-check", url)
    assert web.requests == []
    r4("sync")
    assert "failing: HTTP 503" in r4("feeds", "list")
    assert "secret" not in r4("feeds", "list")


def test_import_asks_no_server_and_export_moves_everything_to_another_reader(r4, web, tmp_path, monkeypatch):
    file = tmp_path / "mine.opml"
    file.write_text(f'<opml><outline text="News"><outline text="Q&A" xmlUrl="{web.origin}/?a=1&b=2"/></outline></opml>')
    assert r4("feeds", "import", file).startswith("Imported 1 feed, 1 new")
    assert r4("feeds", "import", file).startswith("Imported 1 feed, 0 new")
    assert listed(r4, "--user", "bea") == {}
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(r4("feeds", "export").encode())))
    r4("feeds", "import", "-", "--user", "bea")
    assert listed(r4, "--user", "bea") == listed(r4)
    assert [(feed["title"], feed["folder"]) for feed in listed(r4).values()] == [("Q&A", "News")]
    assert web.requests == []


def test_our_outgoing_feed_is_neither_subscribed_to_nor_asked(r4, web, tmp_path):
    own, other = feed_address(web.origin, SimpleNamespace(handle="a" * 16, secret="b" * 32)), f"{web.origin}/feed"
    for options in ([], ["--no-check"]):
        assert "R4's own feed" in r4("feeds", "add", own, *options, status=1)
    file = tmp_path / "mine.opml"
    file.write_text(f'<opml><outline xmlUrl="{own}"/></opml>')
    assert "Left out R4's own feed" in r4("feeds", "import", file, status=1)
    file.write_text(f'<opml><outline xmlUrl="{own}"/><outline xmlUrl="{other}"/></opml>')
    assert r4("feeds", "import", file).startswith("Imported 1 feed")
    assert (list(listed(r4)), web.requests) == ([other], [])


def test_import_of_a_missing_or_empty_list(r4, tmp_path):
    assert "No such file" in r4("feeds", "import", tmp_path / "none.opml", status=1)
    (tmp_path / "empty.opml").write_text("<opml><body/></opml>")
    assert "lists no feeds" in r4("feeds", "import", tmp_path / "empty.opml", status=1)
