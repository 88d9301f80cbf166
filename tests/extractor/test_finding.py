"""Which words of a page are the article."""

import json

import pytest

from r4_extractor.article import extract_article
from support.pages import page, paragraphs, prose, sentence

URL = "https://www.paper.example/2026/harbour"
TEXT = prose()
BODY = paragraphs(TEXT)


def found(markup):
    extraction = extract_article(URL, markup)
    assert not extraction.error
    return extraction.text.split("\n\n")


def teasers(site=""):
    card = '<div class="c4"><a href="{}/{}">Another story that may interest you</a><p>{}</p></div>'
    return "".join(card.format(site, number, sentence("teaser")) for number in range(6))


def test_a_hashtag_is_text_and_a_permalink_sign_is_not():
    post = 'Back on the water with <a href="/tags/sailing">#<span>sailing</span></a> friends.<a href="#top">#</a>'
    assert found(page(f"<p>{post}</p>")) == ["Back on the water with #sailing friends."]


def test_menu_headline_and_footer_are_left_out():
    assert found(page(BODY)) == TEXT


@pytest.mark.parametrize(
    "after",
    [
        f'<section id="comments">{paragraphs(prose(25))}</section>',
        f'<div class="userComments">{paragraphs(prose(25))}</div>',
        f'<div role="dialog">{paragraphs(prose(12))}</div>',
        f'<div style="display: none">{paragraphs(prose(8))}</div>',
        f"<aside>{paragraphs(prose(6))}</aside>",
        f"<div>{teasers()}</div>",
    ],
    ids=["comments", "camel case", "dialog", "hidden", "aside", "teasers"],
)
def test_longer_prose_elsewhere_on_the_page_does_not_win(after):
    assert found(page(BODY, after=after)) == TEXT


@pytest.mark.parametrize(
    "clutter",
    [
        f'<div class="share-bar">{sentence("share")}</div>',
        f"<div><p>{sentence('letter')}</p><input type=email></div>",
        "<p>Advertisement</p>",
        '<p>Read more: <a href="https://other.example/a">The ferry is late once more</a></p>',
        '<p><a href="https://news.paper.example/a">The ferry is late once more</a></p>',
        '<ul><li><a href="/a">The ferry is late</a></li><li><a href="/b">The bridge is shut</a></li></ul>',
        "<p>Sign up for our morning newsletter, which is free.</p>",
        "<p>（责任编辑：小王）</p>",
        "<script>var words = 'One, two, three, and many more words than that.'</script>",
    ],
)
def test_clutter_between_paragraphs_is_dropped(clutter):
    assert found(page(paragraphs(TEXT[:2]) + clutter + paragraphs(TEXT[2:]))) == TEXT


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ('<ul><li><a href="https://other.example/">A paper on tides</a></li></ul>', "A paper on tides"),
        ('<h2 id="related-work"><a href="#related-work">Earlier work</a></h2>', "Earlier work"),
        ('<h2>Tides <a href="#tides">¶</a></h2>', "Tides"),
        ('<section id="cookies"><p>They are baked for ten minutes.</p></section>', "They are baked for ten minutes."),
        ('<div class="code-toolbar"><pre>make install</pre></div>', "make install"),
        ('<div class="social-embed"><blockquote><p>We are open!</p></blockquote></div>', "We are open!"),
        ('<p class="hidden md:block">Wide screens show this.</p>', "Wide screens show this."),
        ('<table><tr><td class="date">1 May</td></tr></table>', "1 May"),
        ("<p>Skippers must sign up for a berth by Friday.</p>", "Skippers must sign up for a berth by Friday."),
    ],
)
def test_what_only_resembles_clutter_stays(markup, words):
    assert found(page(paragraphs(TEXT[:2]) + markup + paragraphs(TEXT[2:]))) == [*TEXT[:2], words, *TEXT[2:]]


def test_bylines_and_orphaned_headings_go_from_the_edges():
    content = f"<div>By A. Writer</div><div>3 May 2026</div>{BODY}<h3>More from the coast</h3>"
    assert found(page(content)) == TEXT


def test_a_text_dealt_out_over_boxes_is_whole():
    parts = [prose(1), prose(9), prose(2)]
    boxes = (f'<div class="row"><div class="column">{paragraphs(part)}</div></div>' for part in parts)
    assert found(page('<div class="ad">Buy a boat</div>'.join(boxes))) == [text for part in parts for text in part]


@pytest.mark.parametrize("name", ["has-sidebar", "sidebar-layout", "share-enabled", "tag-comments"])
def test_a_misleading_name_on_the_text_does_not_lose_it(name):
    assert found(page(BODY, box=f'div class="{name}"')) == TEXT


def test_paragraphs_made_with_line_breaks_in_a_layout_table():
    cells = f'<td><a href="/">Home</a></td><td><font>{"<br><br>".join(TEXT)}</font></td>'
    assert found(f"<html><body><table><tr>{cells}</tr></table></body></html>") == TEXT


def test_text_after_a_stray_end_of_the_document():
    assert found(f"<html><body><h1>Harbour</h1></body></html><div>{BODY}</div>") == TEXT


def test_a_round_up_of_other_sites_is_no_row_of_teasers():
    assert len(found(page(paragraphs(prose(1)) + teasers("https://other.example")))) == 13


def test_a_standfirst_opens_the_text_unless_the_text_repeats_it():
    def with_standfirst(words):
        return page(BODY, box="div itemprop=articleBody").replace("</h1>", f'</h1><p class="lead">{words}</p>')

    lead = "In short: " + sentence("quay")
    assert found(with_standfirst(lead)) == [lead, *TEXT]
    assert found(with_standfirst(TEXT[0])) == TEXT


def test_a_caption_is_text_if_it_is_a_sentence_and_not_if_it_is_a_credit():
    told, credit = "The quay at dawn, an hour before the first ferry came in for the season.", "Photo: The Paper"
    figures = "".join(f'<figure><img src="/{len(c)}.jpg"><figcaption>{c}</figcaption></figure>' for c in (told, credit))
    assert found(page(BODY + figures)) == [*TEXT, told]


@pytest.mark.parametrize(
    "post",
    [
        ["Gone fishing."],
        ["港口今天重新开放，第一班渡轮于早上六点抵达。", "市长表示，修复工程比计划提前了两个月。"],
        ["港は今日、再び開かれました。", "最初のフェリーは朝六時に着きました。"],
        ["ท่าเรือเปิดให้บริการอีกครั้งในวันนี้ เรือข้ามฟากลำแรกมาถึงตอนหกโมงเช้า"],
    ],
)
def test_short_posts_and_scripts_without_spaces_are_kept(post):
    assert found(page(paragraphs(post))) == post


def test_a_post_that_is_its_own_title_is_kept():
    post = "The harbour is open again, at last."
    assert found(f"<html><head><title>{post}</title></head><body><p>{post}</p></body></html>") == [post]


def test_the_same_page_gives_the_same_text_every_time():
    assert [found(page(BODY)) for _ in range(6)] == [TEXT] * 6


def test_a_text_that_only_scripts_would_show_is_read_from_the_page_s_data():
    data = json.dumps({"@context": "https://schema.org", "@type": "NewsArticle", "articleBody": " ".join(TEXT)})
    shell = (
        f'<html><head><script type="application/ld+json">{data}</script></head><body><div id=app></div></body></html>'
    )
    assert found(shell) == [" ".join(TEXT)]


def test_trafilatura_settles_a_page_of_short_rivals_and_does_so_every_time():
    steps = [prose(2) for _ in range(4)]
    boxes = (
        f'<div class="c{name}"><div class="d{name}">{paragraphs(step)}</div></div>'
        for name, step in zip("abcd", steps, strict=True)
    )
    markup = page(
        f'<div class="post-text">{BODY[: BODY.index("</p>") + 4] * 2}</div><article>{"".join(boxes)}</article>'
    )
    readings = [found(markup) for _ in range(6)]
    assert {text for step in steps for text in step} <= set(readings[0])
    assert readings == [readings[0]] * 6


def test_comments_in_the_article_s_own_box_are_dropped_however_long():
    assert found(page(f'{BODY}<div class="comment-list">{paragraphs(prose(25))}</div>')) == TEXT


def test_a_short_post_in_a_box_called_the_body_wins_over_a_sidebar():
    poem = ["The tide is out", "the boats lie down", "a gull walks by", "and that is all"]
    sidebar = f'<div class="sidebar"><p>{sentence("author")}</p></div>'
    assert found(page(paragraphs(poem), after=sidebar, box='div class="entry-content"')) == poem
