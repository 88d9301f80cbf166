import pytest
from hypothesis import given
from hypothesis import strategies as st

from r4_common.batches import batches
from r4_common.files import replacing
from r4_common.markup import plain_text, safe_html
from r4_common.preferences import Preferences
from r4_common.text import reading_seconds
from r4_common.urls import clean_url, url_key


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("http://a.example/x", "https://A.example:443/x?utm_source=feed", True),
        ("https://a.example", "https://a.example/#utm_medium=rss", True),
        ("https://a.example/é", "https://a.example/%c3%a9", True),
        ("https://a.example/?id=1", "https://a.example/?id=2", False),
        ("https://a.example/day#first", "https://a.example/day#second", False),
        ("https://a.example/X", "https://a.example/x", False),
    ],
)
def test_identity(one, other, same):
    assert (url_key(one) == url_key(other)) == same


@given(st.text("ab/?&=#%:é[", max_size=20))
def test_cleaning_a_link_keeps_its_identity(rest):
    url = f"https://a.example{rest}"
    assert url_key(clean_url(url)) == url_key(url)


def test_markup_loses_scripts_and_gains_whole_addresses():
    cleaned = safe_html(
        '<p onclick="x()">Hi<script>x()</script><a href="javascript:x()">a</a><img src="/p.png" onerror="x()"></p>',
        "https://a.example/post",
    )
    assert "x()" not in cleaned
    assert 'src="https://a.example/p.png"' in cleaned
    assert plain_text("<p>One &amp; t<b>w</b>o</p><p>three</p>") == "One & two three"


@pytest.mark.parametrize(
    ("word", "title", "muted"),
    [
        ("art", "Modern Art, again", True),
        ("art", "A party", False),
        ("c++", "Why C++ won", True),
        ("足球", "中国足球新闻", True),
    ],
)
def test_muted_words_match_whole_words_in_any_script(word, title, muted):
    assert bool(Preferences(muted_words=[word]).mute_cause(url="", feed_url="", title=title)) == muted


def test_reading_time_counts_text_without_spaces():
    assert reading_seconds("字" * 400) == reading_seconds("word " * 230) == 60


@given(st.lists(st.integers(1, 20)), st.integers(1, 30))
def test_batches_keep_order_and_limit(sizes, limit):
    made = list(batches(sizes, limit, lambda size: size))
    assert [size for batch in made for size in batch] == sizes
    assert all(sum(batch) <= limit or len(batch) == 1 for batch in made)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    target = tmp_path / "file"
    target.write_text("old")
    with pytest.raises(RuntimeError), replacing(target) as draft:
        draft.write_text("half")
        raise RuntimeError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
