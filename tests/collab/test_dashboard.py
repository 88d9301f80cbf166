"""The dashboard without a browser. tests/reader/test_dashboard_browser.py uses one."""

import re
from dataclasses import replace

import lxml.html
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from r4_collab.rules import Rule, rule_file
from r4_collab.served import ServedLog
from r4_common import clock
from r4_server.collab.dashboard.charts import lay_out
from r4_server.collab.dashboard.visit import SESSION_SECONDS
from r4_server.single import collab_app
from support.dashboard import ODD_ITEM, ODD_TITLE, ODD_USER, TOKEN, settings_in, stocked

PAGES = ("", "builds", "users", "items", "rules", "rules/new", "experiments", "experiments/new")
FORMS = ("rules", "rules/delete", "experiments", "experiments/stop", "experiments/delete", "sign-out")


def signed_in(settings):
    client = TestClient(collab_app(settings), "http://localhost/dashboard/")
    assert client.post("sign-in", data={"token": TOKEN, "back": "/dashboard/rules"}).url.path == "/dashboard/rules"
    return client


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return stocked(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def client(shop):
    return signed_in(shop[0])


def texts(reply, path="//main"):
    return [" ".join(" ".join(part.itertext()).split()) for part in lxml.html.fromstring(reply.text).xpath(path)]


def csrf_of(client):
    return re.search(r'name="csrf" value="(\w+)"', client.get("rules/new").text)[1]


def test_only_the_service_token_opens_it(client):
    stranger = TestClient(client.app, client.base_url)
    session = client.cookies["r4_dashboard"]
    for token in ("", "public", "sécret", session):
        assert "not this server’s" in stranger.post("sign-in", data={"token": token}).text
    assert {stranger.get(page).status_code for page in PAGES} == {401}
    assert all("nothing was changed" in stranger.post(form, data={"csrf": ""}).text for form in FORMS)
    for altered in ("9" + session[1:], session[:-1], "..", "9" * 5000):
        assert stranger.get("rules", headers={"Cookie": f"r4_dashboard={altered}"}).status_code == 401
    as_cookie = {"Cookie": f"r4_dashboard={session}"}
    assert stranger.get("http://localhost/collab/status", headers=as_cookie).status_code == 401
    with clock.set_to(clock.now() + SESSION_SECONDS + 1):
        assert stranger.get("rules", headers=as_cookie).status_code == 401
    assert stranger.get("rules", headers=as_cookie).status_code == 200


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 200), ("another", 401)])
def test_a_session_holds_on_every_server_with_the_same_token(client, settings, token, status):
    other = TestClient(collab_app(replace(settings, token=token)), client.base_url, cookies=client.cookies)
    assert other.get("rules").status_code == status


def test_a_session_from_a_time_of_open_access_ends_with_it(client, settings):
    opened = replace(settings, token=TOKEN, environment={"R4_OPEN_ACCESS": "true"})
    cookies = TestClient(collab_app(opened), client.base_url).get("rules").cookies
    assert cookies and TestClient(client.app, client.base_url, cookies=cookies).get("rules").status_code == 401


def test_forms_from_other_sites_and_ways_out_are_refused(client):
    csrf = csrf_of(client)
    for form in FORMS:
        assert client.post(form, data={"name": "tried", "csrf": "0" * 64}).status_code == 403
        assert client.post(form, data={"csrf": csrf}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    for back in ("//elsewhere.example", "https://elsewhere.example/dashboard/", "/dashboard/\r\nX: y"):
        reply = client.post("sign-in", data={"token": TOKEN, "back": back}, follow_redirects=False)
        assert reply.headers["location"] == "/dashboard/"
    assert "default-src 'none'" in client.get("rules").headers["content-security-policy"]


def test_an_empty_home_without_a_token_says_what_to_do(settings):
    client = TestClient(collab_app(settings), "http://localhost/dashboard/")
    assert "r4 collab import" in texts(client.get("http://localhost/"))[0]
    assert {client.get(page).status_code for page in (*PAGES, "users?user=a", "items?q=a")} == {200}
    assert "Stored" in client.post("rules", data={"csrf": csrf_of(client), "name": "a", "kind": "repeat"}).text
    assert TestClient(client.app, "http://elsewhere.example").get("/dashboard/").status_code == 403


def test_traffic_builds_and_results(client, shop):
    clicks = shop[1]
    stats = texts(client.get("", params={"span": "day", "converts": "View"}), "//dl/div")
    assert stats[:3] == [
        "Lists 80 for 80 users",
        *(f"{name} {clicks / 80:.1%} {clicks} of 80 lists" for name in ("Click-through", "Conversion")),
    ]
    builds = client.get("builds")
    assert texts(builds, "//*[contains(@class, 'warning')]/h2") == [
        "The latest 2 builds failed",
        "The blend lost to llr",
    ]
    assert "The disk is full: <here>." in texts(builds)[0] and "llr 0.250 blend 0.210 als 0.100" in texts(builds)[0]
    assert re.search(r"other 100.0% \+100.00 points , between \+\d", texts(client.get("experiments?name=first"))[0])


def test_a_user_and_an_item_are_shown_with_titles_and_as_text(client, shop):
    lists = ServedLog(shop[0]).revision()
    user = client.get("users", params={"user": ODD_USER, "model": "llr"})
    assert texts(user, "//h1") == [f"User {ODD_USER}"] and "<k> <v>" in texts(user)[0]
    history = [text.partition(" ·")[0] for text in texts(user, "//*[@id='history']//li")]
    assert history == [f"{ODD_TITLE} <a> , 2 times", "The iPad purchase"]
    assert texts(user, "//*[@id='list']//li")[0].startswith("The iPhone often goes with your purchase of The iPad llr")
    assert "viewed together with this item by" in texts(client.get("items?item=ipad&model=vav"), "//li")[0]
    assert texts(client.get("items", params={"q": ODD_ITEM}), "//h1") == [ODD_TITLE]
    assert texts(client.get("items?q=IP+the"), "//li") == ["The iPhone iphone", "The iPad ipad"]
    assert texts(client.get("items?q=שלום"), "//li/div/a") == [ODD_TITLE]
    client.app.state.collab.flush()
    assert ServedLog(shop[0]).revision() == lists


@pytest.mark.parametrize(
    ("page", "status", "words"),
    [
        ("users?user=nobody", 200, "Nothing is known"),
        ("users?user=u1&model=als", 200, "not in the latest build"),
        ("users?user=u1&page=0", 400, "“page” is not valid"),
        ("items?item=nothing", 404, "no such item"),
        ("builds?build=x", 404, "no longer among"),
        ("?span=year", 400, "“span” is not valid"),
        ("?converts=impression", 400, "cannot be a conversion"),
        ("rules/new?change=x", 404, "no rule called"),
        ("experiments?name=x", 404, "no experiment called"),
        ("nowhere", 404, "no page at this address"),
    ],
)
def test_odd_addresses(client, page, status, words):
    reply = client.get(page)
    assert (reply.status_code, words in texts(reply)[0]) == (status, True)


def test_every_kind_of_rule_comes_back_from_its_form_unchanged(home):
    client, file = signed_in(settings_in(home)), rule_file(settings_in(home))
    common = {"items": [ODD_ITEM, "b c"], "where": ["price<20", "a=b|c"], "starts_at": 1_700_000_001, "on_trial": True}
    own = {"expire": {"days": 0.5, "field": "ends"}, "boost": {"factor": 0.25}, "pin": {"position": 2}}
    own |= {
        "limit": {"most": 2, "field": "brand"},
        "repeat": {"days": 30},
        "hide": {"ends_at": 1_800_000_000},
        "bury": {},
    }
    for kind, values in own.items():
        rule = Rule(name=kind, kind=kind, **common | values)
        file.put(kind, rule)
        form = dict(lxml.html.fromstring(client.get(f"rules/new?change={kind}").text).forms[-1].form_values())
        file.put(kind, Rule(name=kind, kind="repeat"))
        assert "already" in texts(client.post("rules", data=form | {"replaces": ""}), "//*[@role='alert']")[0]
        assert f"Stored the rule {kind}." in client.post("rules", data=form).text and file.get(kind) == rule
    too_long = client.post("rules", data=form | {"items": "a\n" * 10_001})
    assert too_long.status_code == 400 and "Go back" in too_long.text


@given(st.lists(st.none() | st.floats(0, 1e9), min_size=1, max_size=30), st.sampled_from([1, 0.001]))
def test_a_chart_holds_its_marks_in_proportion(values, least):
    chart = lay_out(list(map(str, range(len(values)))), values, repr, least)
    top = float(chart.levels[-1].label)
    assert 2 <= len(chart.levels) <= 6 and (chart.levels[0].y, chart.levels[-1].y) == (100, 0)
    for mark, value in zip(chart.marks, values, strict=True):
        assert mark is value or (0 <= mark.y <= 100 and mark.y == pytest.approx(100 - 100 * value / top, abs=1e-3))
