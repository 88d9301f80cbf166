"""The Google Reader API, request by request."""

import random

import feedparser
import httpx
import pytest

from r4_common import clock
from r4_common.app_records import PICK
from r4_common.records import Enclosure, Feed, FeedItem, Placement, Poll, Subscription
from r4_common.web_records import feed_key
from r4_knowledge.rules.articles import packed
from r4_knowledge.tables import BODIES, SESSIONS
from r4_reader.client import ReaderClient
from support.apps import ALL, FOR_YOU, LONG, PICKS, READ, STARRED, STATE, App, deliver, taught
from support.reader import ANN, BOB, SERVICE_TOKEN, offer, stories

LABEL = "user/-/label/"


@pytest.fixture
def app(server):
    return App(server)


def login(server, name, token, path="/accounts/ClientLogin"):
    http = httpx.Client(transport=server.transport)
    return http.post(f"http://localhost{path}", data={"Email": name, "Passwd": token})


def test_a_login_needs_the_name_and_its_token_and_ends_with_the_token(shared):
    default = shared.knowledge.settings.default_reader
    wrong = [("ann", BOB), ("ann", ""), ("", ANN), ("", ""), ("ann", SERVICE_TOKEN), (default, "any")]
    assert {login(shared, *pair).status_code for pair in wrong} == {401}
    assert App(shared, default, SERVICE_TOKEN).get("user-info").json()["userName"] == default
    for root in ("/", "/api/greader.php"):
        assert login(shared, "ann", ANN, f"{root}/accounts/ClientLogin").status_code == 200
    ann, bob = App(shared, "Ann ", f"{ANN}\n"), App(shared, "bob", BOB)
    assert ann.get("user-info").json()["userName"] == "ann"
    assert shared.store.count(SESSIONS, {"reader": "ann"}) == 1

    ReaderClient(shared.knowledge.as_reader("ann")).set_token("c" * 40, replace=True)

    assert ann.get("user-info", 401).headers["X-Reader-Google-Bad-Token"] == "true"
    bob.get("user-info")


def test_wrong_logins_are_throttled_together_with_the_sign_in_page(shared):
    ann = App(shared, "ann", ANN)
    assert [login(shared, "ann", f"guess {number}").status_code for number in range(11)] == [401] * 10 + [429]
    assert login(shared, "ann", ANN).status_code == shared.visitor().submit("/sign-in", token=ANN).status_code == 429
    ann.get("user-info")
    with clock.set_to(clock.now() + 61):
        assert login(shared, "ann", ANN).status_code == 200


def test_only_an_apps_own_header_opens_the_api(shared):
    browser, secret = shared.visitor(ANN), App(shared, "ann", ANN).http.headers["Authorization"].partition("=")[2]
    claims = ["", "app-local", "app-", ANN, SERVICE_TOKEN, browser.cookies["r4_session"]]
    for path in ("/reader/api/0/subscription/list", "/reader/api/0/edit-tag", "/reader/atom/feed/for-you"):
        replies = [browser.get(path, headers={"Authorization": f"GoogleLogin auth={claim}"}) for claim in claims]
        assert {reply.status_code for reply in (*replies, browser.get(path))} == {401}
    stranger = shared.visitor()
    assert stranger.get("/feeds", headers={"Cookie": f"r4_session={secret}"}).url.path == "/sign-in"
    assert stranger.get("/knowledge/v1/list", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_without_a_token_the_default_reader_takes_any_password_and_others_their_own(server):
    default = server.knowledge.settings.default_reader
    ReaderClient(server.knowledge.as_reader("ann")).set_token(ANN, replace=False)
    assert App(server, default, "").get("user-info").json()["userName"] == default
    assert App(server, "ann", ANN).get("user-info").json()["userName"] == "ann"
    assert f"The name {default} takes any password" in login(server, "ann", "mistyped").text
    assert server.visitor().get("/reader/api/0/mark-all-as-read", params={"s": ALL}).status_code == 401


def test_no_id_stream_or_continuation_reaches_another_readers_items(either_store, shared):
    hers, his = shared.knowledge.as_reader("ann"), shared.knowledge.as_reader("bob")
    private = deliver(hers, "diary", "secret 1", "secret 2", "secret 3", folder="Private")
    offer(hers, stories("secret 4", "secret 5"), feed="https://ranked.example/feed")
    common = deliver(hers, "common", "public")
    deliver(his, "common", "public")
    ann, bob = App(shared, "ann", ANN), App(shared, "bob", BOB)
    ann.tag(private, "secret 1", a=[STARRED, f"{LABEL}Keep"])
    ann.tag(PICKS, "secret 4", a=STARRED)
    streams = [ALL, READ, STARRED, PICKS, FOR_YOU, private, "feed/https://diary.example/feed", "feed/elsewhere"]
    streams += [f"{LABEL}Private", f"{LABEL}Keep", "user/ann/label/Private", "user/ann/state/com.google/starred"]

    def her_world():
        return [ann.items(stream) for stream in streams], ann.counts(), ann.folders(), taught(hers)

    before, ids = her_world(), [str(base + number) for base in (0, PICK) for number in range(1, 12)]
    bob.http.headers["X-Bfl-User"] = "ann"
    answers = [bob.post("stream/items/contents", i=ids).text]
    for stream in streams:
        following = ann.get("stream/items/ids", s=stream, n=1).json().get("continuation", "")
        for query in ({}, {"c": following}, {"it": private}):
            answers.append(bob.get("stream/contents", s=stream, **query).text)
            assert set(bob.ids(stream, **query)) <= set(bob.ids(common))
        answers.append(bob.http.get(f"/reader/atom/{stream}").raise_for_status().text)
        bob.post("mark-all-as-read", s=stream)
    for tags in ({"a": [READ, STARRED, f"{LABEL}Mine"]}, {"r": [READ, f"{LABEL}Keep"]}):
        bob.post("edit-tag", i=ids, **tags)
        answers += [bob.post("stream/items/contents", i=ids).text, bob.get("stream/contents", s=STARRED).text]
    bob.post("edit-tag", i=ids, r=STARRED)
    bob.post("subscription/edit", 404, ac="edit", s=private, t="Taken")
    bob.post("subscription/edit", ac="unsubscribe", s=private)
    bob.post("rename-tag", s=f"{LABEL}Private", dest=f"{LABEL}Open")
    bob.post("disable-tag", s=[f"{LABEL}Private", f"{LABEL}Keep"])
    answers += [bob.get(path).text for path in ("subscription/list", "subscription/export", "tag/list", "unread-count")]

    assert "public" in answers[0]
    assert not [word for word in ("secret", "Diary", "ranked") for answer in answers if word in answer]
    assert her_world() == before


def test_pages_of_any_size_give_each_stream_whole_and_in_order(either_store, server, app):
    chance, now, world = random.Random(0), clock.now(), {}
    for site in "abc":
        for batch in range(2):
            arrived = now - chance.randrange(1, 5) * 1000 - 9000 * (1 - batch)
            names, published = [f"{site}{batch}{number}" for number in range(4)], now - chance.randrange(20, 23) * 1000
            with clock.set_to(arrived):
                feed = deliver(server.knowledge, site, *names, folder="F" * (site != "c"), published_at=published)
            world |= dict.fromkeys(names, (feed, site, arrived, published))
    read, starred = set(chance.sample(sorted(world), 9)), set(chance.sample(sorted(world), 7))
    app.tag(ALL, *read, a=READ)
    app.tag(ALL, *starred, a=STARRED)
    members = {ALL: set(world), READ: read, STARRED: starred, f"{STATE}broadcast": set()}
    members |= {f"{LABEL}F": {name for name in world if name < "c"}, feed: {name for name in world if name > "c"}}
    members[f"{STATE}kept-unread"] = set(world) - read
    name_of = {str(int(item["id"].removeprefix(LONG), 16)): item["title"] for item in app.items()}

    for _ in range(40):
        stream, query = chance.choice([ALL, *members]), {"n": chance.choice([2, 5, 100]), "r": chance.choice("no")}
        expected = members[stream]
        if chance.random() < 0.4:
            query["xt"] = chance.choice(list(members)[1:])
            expected = expected - members[query["xt"]]
        if chance.random() < 0.4:
            query["it"] = chance.choice(list(members))
            expected = expected & members[query["it"]]
        if chance.random() < 0.3:
            query["nt"] = now - 3000
            expected = {name for name in expected if world[name][2] <= query["nt"]}
        elif chance.random() < 0.4 and READ not in (stream, query.get("it")) and "unread" not in query.get("xt", ""):
            query["ot"] = now - 3000
            expected = {name for name in expected if world[name][2] >= query["ot"]}
        names = [name_of[id] for id in app.ids(stream, **query)]
        assert sorted(names) == sorted(expected), (stream, query)
        dates = [world[name][3] for name in names]
        assert dates == sorted(dates, reverse=query["r"] == "n")
    counted = (ALL, f"{LABEL}F", feed)
    assert [app.counts()[stream] for stream in counted] == [len(members[stream] - read) for stream in counted]


@pytest.mark.parametrize("stream", [ALL, FOR_YOU])
def test_reading_between_two_pages_skips_nothing(server, app, stream):
    offer(server.knowledge, stories(*range(7)))
    seen = []
    for page in app.pages("stream/contents", s=stream, xt=[READ, *[PICKS] * (stream == ALL)], n=2):
        seen += [item["title"] for item in page["items"]]
        app.post("edit-tag", i=[item["id"] for item in page["items"]], a=READ)
    assert sorted(seen) == list("0123456")


def test_an_article_of_two_feeds_is_one_item_and_a_muted_feed_stands_apart(server, app):
    knowledge = server.knowledge
    first, second = deliver(knowledge, "first", "both", "own"), deliver(knowledge, "second")
    app.counts()
    knowledge.record_polls(
        [Poll(Feed("https://second.example/feed"), [FeedItem("https://first.example/both", "both")])]
    )
    assert (app.titles(), app.titles(second), app.counts()[ALL]) == (["both", "own"], ["both"], 2)
    assert app.items(second)[0]["origin"]["streamId"] == first

    knowledge.add_preference("muted_feeds", "https://first.example/feed")

    assert (app.titles(), app.titles(first)) == (["both"], ["both", "own"])
    assert app.items()[0]["origin"]["streamId"] == second


def test_items_answer_to_every_form_of_id_in_the_order_asked(server, app):
    deliver(server.knowledge, "paper", *range(30))
    number_of = {item["title"]: int(item["id"].removeprefix(LONG), 16) for item in app.items()}
    forms = {"25": LONG + "{:016x}", "11": LONG + "{:x}", "15": "{:016x}", "28": "{:016X}", "17": "{}"}
    ids = [form.format(number_of[title]) for title, form in forms.items()]
    for reply in (app.post, app.get):
        items = reply("stream/items/contents", i=[*ids, "999", "-5", "f" * 16, "9" * 20]).json()["items"]
        assert [item["title"] for item in items] == list(forms)


def test_an_item_is_sanitised_and_carries_its_files_but_no_login(server, app):
    knowledge, login = server.knowledge, "ann:hunter2@"
    (feed,) = knowledge.follow([Subscription(f"https://{login}radio.example/feed")])
    episode = Enclosure(f"https://{login}radio.example/1.mp3", "audio/mpeg", 5_000_000, 600, "audio")
    item = FeedItem(
        "https://radio.example/1", "A\x08 <b> & c", content="-", enclosures=[episode, Enclosure("javascript:alert(1)")]
    )
    knowledge.record_polls([Poll(Feed(feed.url, site_url=f"https://{login}radio.example/"), [item])])
    markup = f'<p onclick="alert(1)">Hi <img src="/a.png"><a href="https://{login}radio.example/2">2</a></p><script>alert(1)</script>'
    server.store.update(BODIES, {}, {"feed_content": packed(markup)})

    (sent,) = app.items()
    atom = app.http.get(f"/reader/atom/{ALL}").text
    parsed = feedparser.parse(atom)

    address = "https://radio.example/1.mp3"
    assert sent["enclosure"] == [{"href": address, "url": address, "type": "audio/mpeg", "length": 5_000_000}]
    assert f'<audio controls preload="none" src="{address}">' in sent["summary"]["content"]
    assert '<img src="https://radio.example/a.png">' in sent["summary"]["content"]
    assert not parsed.bozo and [file.href for file in parsed.entries[0].enclosures] == [address]
    answers = [app.get(path).text for path in ("subscription/list", "subscription/export", "unread-count")]
    answers += [str(sent), atom, app.get(f"stream/contents/feed/https://{login}radio.example/feed").text]
    assert "Hi" in answers[-1]
    assert not [word for word in ("hunter2", "login-", "alert") for answer in answers if word in answer]


def test_for_you_follows_the_ranking_and_withdraws_only_what_sank_far(either_store, server, app):
    knowledge, names = server.knowledge, list(map(str, range(120)))
    ids = offer(knowledge, stories(*names), reason="Because of chess")
    assert app.titles(FOR_YOU, n=20) == names[:50]
    assert "The Paper · Because of chess" in app.items(PICKS)[0]["summary"]["content"]
    assert app.titles("user/1/label/For you") == [
        each["title"] for each in app.get("stream/contents/user/-/label/For+you", n=50).json()["items"]
    ]

    order = [110, *range(2, 70), 1, *range(70, 110), *range(111, 120), 0]
    knowledge.place([Placement(ids[at], -place, "test") for place, at in enumerate(order)])
    with clock.set_to(clock.now() + 600):
        assert app.titles(FOR_YOU) == ["110", *names[2:51], "1"]

    assert app.titles(ALL, it=PICKS, xt=READ)[:3] == ["110", "1", "2"]
    assert app.titles(PICKS, it=READ) == ["0"]
    assert app.counts() | {PICKS: 51, FOR_YOU: 51, ALL: 171} == app.counts()
    app.tag(PICKS, 0, r=READ)
    assert app.titles(FOR_YOU)[-1] == "0"

    app.post("mark-all-as-read", s=FOR_YOU)

    assert app.titles(FOR_YOU)[:2] == ["51", "52"]
    assert len(app.ids(ALL, xt=[READ, PICKS])) == 120 - 52
    assert not taught(knowledge)


def test_by_date_new_picks_stand_at_their_rank_among_the_earlier_ones(server, app):
    knowledge, chance, now = server.knowledge, random.Random(0), clock.now()
    ids = offer(knowledge, stories(*range(90)))
    order, coming = list(range(70)), list(range(70, 90))
    for turn in range(8):
        places = {ids[at]: -place for place, at in enumerate(order)}
        knowledge.place(
            [Placement(id, places.get(id, 0), "test", dropped="" if id in places else "later") for id in ids]
        )
        with clock.set_to(now + 3600 * turn):
            items = app.items(PICKS, xt=READ)
            for field in ("published", "timestampUsec"):
                by_date = sorted(items, key=lambda item, field=field: -int(item[field]))
                assert [int(item["title"]) for item in by_date] == order[: len(items)]
            app.post("edit-tag", i=[item["id"] for item in items[:2]], a=READ)
        del order[:2]
        order.insert(chance.choice([0, chance.randrange(40)]), coming.pop())

    app.post("mark-all-as-read", s=PICKS, ts=items[2]["timestampUsec"])
    assert not {item["id"] for item in items} & {item["id"] for item in app.items(FOR_YOU)}


def test_for_you_can_be_left_out_and_brought_back(server, app, visitor):
    offer(server.knowledge, stories("one"))
    assert app.titles() == ["one", "one"]
    app.post("subscription/edit", 400, ac="edit", s=PICKS, t="Mine")
    app.post("rename-tag", 400, s=FOR_YOU, dest=f"{LABEL}Mine")

    app.post("subscription/edit", ac="unsubscribe", s=PICKS)
    assert (app.titles(), app.folders(), app.counts()[ALL]) == (["one"], {"The Paper": ""}, 1)

    (form,) = visitor.page("/settings").xpath("//section[@id='apps']//form")
    visitor.post(form.action, data=dict(form.fields))
    assert app.titles(FOR_YOU) == ["one"]


def test_reads_and_stars_teach_and_can_be_taken_back(either_store, server, app):
    knowledge, feed = server.knowledge, deliver(server.knowledge, "paper", "a", "b", "c")
    app.tag(feed, "a", a=READ, r=f"{STATE}kept-unread")
    app.tag(feed, "b", a=STARRED)
    assert taught(knowledge) == {"a": "open", "b": "star"}
    assert (app.titles(xt=READ), app.titles(STARRED)) == (["b", "c"], ["b"])

    app.tag(feed, "a", a=[f"{STATE}kept-unread", f"{STATE}tracking-kept-unread"])
    app.tag(feed, "b", r=STARRED)
    assert (taught(knowledge), app.titles(xt=READ)) == ({}, ["a", "b", "c"])

    # What an app sends again after a sweep is no reading.
    app.post("mark-all-as-read", s=feed)
    app.tag(feed, "c", a=READ)
    assert (taught(knowledge), app.titles(xt=READ)) == ({}, [])


@pytest.mark.parametrize(
    ("marked", "teaches"),
    [([0, 1], True), ([1, 4, 6], True), (range(0, 16, 2), True), (range(8), False), (range(0, 50, 2), False)],
    ids=["two", "three", "eight chosen", "eight from the top", "too many"],
)
def test_a_batch_teaches_only_if_it_shows_a_choice(server, app, marked, teaches):
    feed = deliver(server.knowledge, "paper", *range(60))
    app.tag(feed, *marked, a=READ)
    assert len(app.ids(READ)) == len(marked)
    assert len(taught(server.knowledge)) == len(marked) * teaches


def test_a_batch_that_empties_its_feed_or_comes_faster_than_reading_teaches_nothing(either_store, server, app):
    small, long = deliver(server.knowledge, "small", *"abc"), deliver(server.knowledge, "long", *range(20))
    now = clock.now()
    for seconds, feed, titles in ((0, small, "abc"), (100, long, "012"), (104, long, "345"), (200, long, "678")):
        with clock.set_to(now + seconds):
            app.tag(feed, *titles, a=READ)
    assert sorted(taught(server.knowledge)) == list("012678")
    assert len(app.ids(READ)) == 12


def test_mark_all_spares_what_arrived_after_the_app_looked_and_can_take_only_the_old(either_store, server, app):
    knowledge, now = server.knowledge, clock.now()
    with clock.set_to(now - 600):
        deliver(knowledge, "paper", *range(30), folder="News")
        deliver(knowledge, "other", "apart")
        newest = app.items(f"{LABEL}News")[0]["timestampUsec"]
    deliver(knowledge, "paper", "late", published_at=now - 9000)

    app.post("mark-all-as-read", s=f"{LABEL}News", ts=(now - clock.DAY) * 10**6)
    assert app.titles(READ) == list(map(str, range(23, 30)))
    app.post("mark-all-as-read", s=f"{LABEL}News", ts=newest)
    assert app.titles(xt=READ) == ["apart", "late"]
    app.post("mark-all-as-read", s=ALL)
    assert app.counts()[ALL] == 0 and not knowledge.impressions()


def test_a_star_outlives_its_feed_and_can_be_given_back_after_a_slip(server, app):
    feed = deliver(server.knowledge, "paper", "a", "b")
    app.tag(feed, "a", a=STARRED)
    app.post("subscription/edit", ac="unsubscribe", s=feed)
    ids = app.ids(STARRED)
    app.post("edit-tag", i=ids, r=STARRED)
    assert app.titles(STARRED) == []
    app.post("edit-tag", i=ids, a=STARRED)
    assert app.titles(STARRED) == app.titles("feed/elsewhere") == ["a"]


def test_labels_and_folders_are_made_renamed_and_removed(either_store, server, app):
    knowledge = server.knowledge
    feed = deliver(knowledge, "paper", "a", "b", folder="News")
    app.tag(feed, "a", "b", a=f"{LABEL}To do/1")
    app.tag(feed, "b", r=f"{LABEL}To do/1")
    assert "folder" in app.post("edit-tag", 400, i=app.ids(), a=f"{LABEL}News").text
    app.post("rename-tag", s=f"{LABEL}To do/1", dest=f"{LABEL}Später")
    app.post("rename-tag", s=f"{LABEL}News", dest=f"{LABEL}Daily")
    kinds = {tag["id"]: tag.get("type") for tag in app.get("tag/list").json()["tags"]}
    assert kinds == {STARRED: None, FOR_YOU: "folder", f"{LABEL}Daily": "folder", f"{LABEL}Später": "tag"}
    assert app.items(f"{LABEL}Später")[0]["categories"] == [ALL, f"{LABEL}Daily", f"{LABEL}Später"]
    assert app.counts()[f"{LABEL}Später"] == 1
    app.post("disable-tag", s=f"{LABEL}Daily")
    assert app.folders()["Paper"] == ""

    app.post("subscription/edit", ac="unsubscribe", s=feed)
    with clock.set_to(clock.now() + 400 * clock.DAY):
        knowledge.prune()
    assert app.titles(f"{LABEL}Später") == app.titles("feed/elsewhere") == ["a"]

    app.post("disable-tag", s=f"{LABEL}Später")
    assert list(app.folders()) == ["For you"]


def test_feeds_are_added_edited_and_carried_as_opml(server, app, web):
    url = web.add_feed("/feed", [], title="Own title")
    app.post("subscription/edit", ac="subscribe", s=f"feed/{url}", a=f"{LABEL}One")
    again = app.post("subscription/quickadd", quickadd=f" {url}#top ").json()
    feed = f"feed/{feed_key(url)}"
    assert (again["numResults"], again["streamId"]) == (1, feed)
    failed = app.post("subscription/quickadd", quickadd=web.origin.replace("//", "//ann:hunter2@") + "/none")
    assert failed.json()["numResults"] == 0 and "404" in failed.json()["error"] and "hunter2" not in failed.text

    for edit, expected in [
        ({"t": "Mine"}, "One"),
        ({"r": f"{LABEL}Other"}, "One"),
        ({"r": f"{LABEL}One"}, ""),
        ({"a": f"{LABEL}read_you_app_default_group"}, ""),
        ({"a": f"{LABEL}Two", "r": f"{LABEL}One"}, "Two"),
    ]:
        app.post("subscription/edit", ac="edit", s=feed, **edit)
        assert app.folders()["Mine"] == expected

    opml, before = app.get("subscription/export").content, app.folders()
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for upload in ({"content": opml}, {"content": opml, "headers": form}, {"files": {"file": ("my.opml", opml)}}):
        app.post("subscription/edit", ac="unsubscribe", s=f"feed/{url}")
        assert "Mine" not in app.folders()
        assert app.http.post("/reader/api/0/subscription/import", **upload).text == "OK"
        assert app.folders() == before


@pytest.mark.parametrize(
    ("path", "values", "status", "says"),
    [
        ("stream/items/ids", {"s": "reading-list"}, 400, "not a stream's id"),
        ("stream/items/ids", {"n": "many"}, 400, "`n` must be a whole number"),
        ("stream/items/ids", {"ot": "9" * 5000}, 400, "`ot` must be a whole number"),
        ("stream/items/ids", {"c": "12"}, 400, "continuation"),
        ("stream/items/ids", {"s": FOR_YOU, "c": "é"}, 400, "continuation"),
        ("stream/items/ids", {"s": "feed/\x00'", "n": "-1", "ot": "1.5", "c": ""}, 200, '"itemRefs":[]'),
        ("stream/items/contents", {"i": "one"}, 400, "not an item's id"),
        ("stream/items/contents", {"i": ["1"] * 2501}, 400, "up to 2,500 items"),
        ("stream/items/contents", {}, 200, '"items":[]'),
        ("edit-tag", {"i": "1"}, 400, "Give a tag"),
        ("edit-tag", {"i": "1", "a": f"{STATE}broadcast"}, 200, "OK"),
        ("edit-tag", {"i": "1", "a": LABEL + "x" * 201}, 400, "up to 200 characters"),
        ("mark-all-as-read", {}, 400, "not a stream's id"),
        ("rename-tag", {"s": f"{LABEL}A", "dest": LABEL}, 400, "Name a folder"),
        ("subscription/edit", {"ac": "delete", "s": "feed/1"}, 400, "Give `ac`"),
        ("subscription/import", {"not": "opml"}, 400, "OPML"),
        ("subscription/quickadd", {}, 200, '"numResults":0'),
        ("preference/list", {}, 404, "does not have"),
    ],
)
def test_odd_requests_get_an_answer_that_names_the_cause(server, app, path, values, status, says):
    assert says in app.post(path, status, **values).text
