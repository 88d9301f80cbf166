import numpy as np
import pytest

from r4_common.clock import DAY
from r4_common.formats.neighbours import AlsoRead
from r4_common.profile import Interest
from r4_common.records import Activity, Article, Impression
from r4_common.vectors import unit
from r4_rank.catalog import Catalog
from r4_rank.crowd import Crowd
from r4_rank.features import features
from r4_rank.history import History
from r4_rank.parameters import Parameters
from r4_rank.prior import DEFAULTS, prior_terms
from r4_rank.reasons import reasons
from r4_rank.similarity import Viewpoint
from r4_rank.wishes import LESS, MORE, NEVER_MISS
from r4_rank.wording import share_found
from support.reading import NOW, article, read, spread, topic_of, vector

SPORT_READ = read([article("sport", 900 + number) for number in range(12)])


def explain(candidates, impressions=(), interests=(), crowd=None, also_read=None, parameters=None, wish=0):
    """The reasons and the features."""
    articles = {item.url: item for item in [*(impression.article for impression in impressions), *candidates]}
    history, parameters = History(Catalog(list(articles.values())), impressions, interests), parameters or Parameters()
    rows = np.array([history.catalog.row_of[item.url] for item in candidates])
    found = features(history, crowd, rows, np.full(len(rows), NOW), parameters)
    found["feed_wish"] = np.full(len(rows), wish, np.float32)
    view = Viewpoint(history, rows, NOW, parameters)
    return reasons(view, found, prior_terms(found, DEFAULTS, parameters), also_read or {}), found


def why(*arguments, **options):
    return explain(*arguments, **options)[0]


def near(to, cosine, seed):
    other = np.random.default_rng(seed).normal(size=len(to)).astype(np.float32)
    return cosine * to + (1 - cosine**2) ** 0.5 * unit(other - other @ to * to)


def unrelated(count, dimension=100, **fields):
    """In 100 dimensions, their cosines have the deviation of chance."""
    vectors = unit(np.random.default_rng(count).normal(size=(count, dimension)).astype(np.float32))
    texts = [{"title": f"Item {number}", "summary": f"{number:x<80}"} for number in range(count)]
    return [article("money", number, vector=vectors[number], **texts[number] | fields) for number in range(count)]


AXIS = np.eye(100, dtype=np.float32)[0]


def test_without_reading_the_reason_is_the_age():
    candidates = [article("space", 1), article("law", 1, age=2 * DAY), article("cars", 1, undated=True)]
    assert [reason.kind for reason in why(candidates)] == ["fresh", "unread", "unread"]


@pytest.mark.parametrize(("act", "verb"), [("opened_at", "read"), ("starred_at", "starred")])
def test_one_act_is_named_for_its_topic_alone(act, verb):
    candidates = spread(5)
    given = why(candidates, [Impression(article("space", 77), **{act: NOW - 5})])
    named = {
        (topic_of(item.url), reason.text) for item, reason in zip(candidates, given, strict=True) if reason.article_url
    }
    assert named == {("space", f"Because you {verb} “space 77”")}


def test_likeness_is_no_reason_where_it_does_not_count():
    assert "similar" in {reason.kind for reason in why(spread(5), SPORT_READ[:1])}
    assert "similar" not in {item.kind for item in why(spread(5), SPORT_READ[:1], parameters=Parameters(time_weight=1))}


def test_the_best_of_many_unrelated_reads_is_not_named():
    articles = unrelated(900)
    given, found = explain(articles[:400], read(articles[400:]))
    assert np.median(found["nearest"]) > 0.25
    assert sum(reason.kind == "similar" for reason in given) <= 1


def test_a_modest_likeness_is_believed_where_far_more_have_it_than_chance_gives():
    finished = read([article("space", 0, title="Harbour", summary="Harbour " * 20, vector=AXIS)])
    alike = [
        article("law", seed, title=f"Violin {seed}", summary="." * 80, vector=near(AXIS, 0.41, seed))
        for seed in range(20)
    ]
    assert [why(alike[:count] + unrelated(400), finished)[0].kind for count in (1, 20)] == ["fresh", "similar"]


def test_shared_words_settle_a_doubtful_likeness():
    text = "Philae reached the surface of the comet after a flight of ten years with Rosetta."
    finished = article("space", 0, title="Lander touches down", summary=text, vector=AXIS)
    candidates = [
        article("space", 1, title="Rosetta's lander Philae wakes up on its comet", summary=text[:60] + "." * 20),
        article("law", 1, title="Opioid prescribing falls in rural clinics", summary="Doctors write fewer. " * 4),
    ]
    for seed, item in enumerate(candidates):
        item.vector = near(AXIS, 0.38, seed)
    assert [reason.article_url for reason in why(candidates + unrelated(200), read([finished]))[:2]] == [
        finished.url,
        "",
    ]


@pytest.mark.parametrize(
    "fields", [{"title": "Photo", "summary": ""}, {"language": "ko"}], ids=["hardly any text", "a rare language"]
)
def test_vectors_that_are_alike_for_their_form_give_no_reason(fields):
    def kind(**changes):
        texts = [{"title": word, "summary": f"{word} " * 20} for word in ("Harbour", "Violin")]
        pair = [article("law", seed, vector=near(AXIS, 0.85, seed), **texts[seed] | changes) for seed in (0, 1)]
        return why(pair[:1] + unrelated(200), read(pair[1:]))[0].kind

    assert (kind(), kind(**fields)) == ("similar", "fresh")


@pytest.mark.parametrize("reading", [[], read(spread(10, first=900))], ids=["alone", "beside much reading"])
def test_a_typed_interest_is_named_for_its_topic_alone(reading):
    candidates = spread(5)
    given = why(candidates, reading, [Interest("bread", 1, vector("baking"), "typed")])
    named = {
        (topic_of(item.url), reason.text) for item, reason in zip(candidates, given, strict=True) if reason.keyword
    }
    assert named == {("baking", "Matches your interest “bread”")}


@pytest.mark.parametrize(
    ("interest", "title", "other"),
    [
        ("Go programming language", "Inside Go's garbage collector", "Programma: Go Ahead Eagles tegen Utrecht"),
        ("电动汽车", "新款电动汽车下月上市", "今年春运客流创新高"),
        ("宇宙開発", "民間の宇宙開発が加速している", "今年の桜は早く咲いた"),
    ],
)
def test_an_interests_words_lift_an_article_above_one_with_a_nearer_vector(interest, title, other):
    candidates = [
        article("law", seed, title=text, summary="." * 80, vector=near(AXIS, cosine, seed))
        for seed, (text, cosine) in enumerate([(title, 0.2), (other, 0.25), (title, -0.05)])
    ]
    given, found = explain(candidates + unrelated(200), interests=[Interest(interest, 1, AXIS, "typed")])
    wanted, unwanted, in_another_sense = found["stated"][:3]
    assert wanted > unwanted + 0.05 and in_another_sense < 0.15
    assert given[1].kind == "fresh"


def test_the_wording_vouches_for_a_bare_title():
    candidates = [
        article("law", seed, title=title, summary="", vector=near(AXIS, 0.35, seed))
        for seed, title in enumerate(["Tennis today", "Browser ball"])
    ]
    given = why(candidates + unrelated(200), interests=[Interest("tennis", 1, AXIS, "typed")])
    assert [reason.kind for reason in given[:2]] == ["interest", "fresh"]


@pytest.mark.parametrize(("interest", "kind"), [("processors", "interest"), ("Intel processors", "fresh")])
def test_an_article_without_the_name_in_an_interest_must_lie_nearer(interest, kind):
    candidate = article("law", 0, title="AMD's new chips", summary="." * 80, vector=near(AXIS, 0.58, 0))
    assert why([candidate, *unrelated(200)], interests=[Interest(interest, 1, AXIS, "typed")])[0].kind == kind


def test_half_of_an_interests_wording_is_not_enough_to_name_it():
    candidates = [
        article("law", seed, title=title, summary="." * 80, vector=near(AXIS, 0.36, seed))
        for seed, title in enumerate(["The stock market falls", "A stock car wins"])
    ]
    given, found = explain(candidates + unrelated(200), interests=[Interest("stock market", 1, AXIS, "typed")])
    assert found["stated"][1] > 0.4 and [reason.kind for reason in given[:2]] == ["interest", "fresh"]


@pytest.mark.parametrize(
    ("interest", "title", "cosine", "name"),
    [
        ("Go programming language", "Go's garbage collector, pacer and all", 0.4, "Go"),
        ("Go programming language", "Go champion retires", 0.45, None),
        ("US politics", "Shoppers in the US splurge", 0.33, None),
        ("Microsoft lawsuits", "A patch from Microsoft", 0.33, None),
        ("Microsoft lawsuits", "A patch from Microsoft", 0.6, "Microsoft"),
        ("bands for Apple Watch", "The Apple Watch gets a new chip", 0.6, "Apple Watch"),
    ],
)
def test_an_article_with_only_the_name_in_an_interest_is_said_to_mention_it(interest, title, cosine, name):
    candidate = article("law", 0, title=title, summary="." * 80, vector=near(AXIS, cosine, 0))
    given, found = explain([candidate, *unrelated(200)], interests=[Interest(interest, 1, AXIS, "typed")])
    assert found["stated"][0] > 0.4 and (found["stated"][0] > 0.5) == (cosine > 0.5)
    expected = f"Mentions “{name}”, from your interest “{interest}”" if name else "New in the last day"
    assert given[0].text == expected


@pytest.mark.parametrize(
    ("interest", "title", "tags", "share"),
    [
        ("Go", "Why we rewrote it in Go", [], 1),
        ("Go", "Go 1.24 is out", [], 1),
        ("Go", "Generics at last", ["go"], 1),
        ("Go", "Go away for the summer", [], 0.5),
        ("Go", "Understanding Go's Garbage Collector", [], 1),
        ("Go", "Where to go", [], 0),
        ("Go", "New raids in Pokémon Go", [], 0),
        ("AI", "The AI Act Passes", [], 1),
        ("ai", "What AI cannot do", [], 1),
        ("electric cars", "An electric car for the city", [], 1),
        ("Apple Watch", "Straps for all Apple Watches", [], 1),
        ("Apple Watch", "What we watch on Apple TV", [], 0.5),
        ("New York", "Rents rise in New York", [], 1),
        ("Electric Cars", "An electric car for the city", [], 1),
        ("programming", "Programma van de week", [], 0),
        ("C++", "Modules in C++", [], 1),
        ("C++", "Modules in C", [], 0),
        ("猫", "我家的猫很懒", [], 1),
        ("Ökologie", "Okologie im Garten", [], 1),
        ("!?", "What!?", [], 0),
    ],
)
def test_how_much_of_an_interests_wording_is_found(interest, title, tags, share):
    assert share_found(interest, Article("https://paper.example/", title=title, keywords=tags)) == share


@pytest.mark.parametrize(("others", "is_own", "is_popular"), [(3, False, True), (2, False, False), (2, True, False)])
def test_popularity_needs_three_other_readers(others, is_own, is_popular):
    candidates = spread(2)
    clicks = [Activity(f"reader{n}", candidates[0].url, [NOW - 99], NOW - 90, 0, 0, 0) for n in range(others + is_own)]
    own = [Impression(candidates[0], [NOW - 99], NOW - 90, forgotten=True)] * is_own
    assert (why(candidates, own, crowd=Crowd(clicks))[0].kind == "popular") == is_popular


def test_a_neighbour_names_the_article_whose_readers_read_it():
    candidates, because = spread(1), SPORT_READ[0].article
    reason = why(candidates, SPORT_READ, also_read={candidates[-1].url: AlsoRead(1.0, because.url)})[-1]
    assert (reason.text, reason.article_url) == ("Readers of “sport 900” also read this", because.url)


def test_a_wish_for_a_feed_is_a_reason():
    def texts(wish):
        return [reason.text for reason in why(spread(3), read([article("sport", 77)]), wish=wish)]

    assert set(texts(NEVER_MISS)) == {"From a feed that you never want to miss"}
    assert set(texts(MORE)) == {"Because you read “sport 77”", "From a feed that you asked for more of"}
    assert texts(LESS) == texts(0)
