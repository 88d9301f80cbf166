"""The collaborative dashboard, and a shop front, in Chromium."""

from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from r4_collab.experiments import experiment_file
from r4_collab.log import EventLog
from r4_collab.rules import Rule, rule_file
from r4_server.collab import dashboard
from r4_server.collab.dashboard.visit import Visit
from r4_server.single import collab_app
from support.dashboard import ODD_ITEM, ODD_USER, TOKEN, stocked
from support.knowledge import serving
from support.services import wait_until

TEMPLATES = Path(dashboard.__file__).with_name("templates")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    settings, _ = stocked(tmp_path_factory.mktemp("shop"))
    with serving(collab_app(settings)) as origin:
        yield settings, origin


def enter(tab, text=""):
    tab.keyboard.type(text)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


def sign_in(tab):
    # Autofocus comes a moment after the page has loaded.
    expect(tab.get_by_label("The service token")).to_be_focused()
    enter(tab, TOKEN)


def test_no_page_has_a_serious_fault_or_is_wider_than_a_phone(shop, tab, audit, monkeypatch):
    rendered, page = set(), Visit.page
    monkeypatch.setattr(Visit, "page", lambda visit, name, *a, **k: rendered.add(name) or page(visit, name, *a, **k))

    def check(path):
        tab.goto(f"{shop[1]}/dashboard/{path}")
        tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        audit.check(path, [(1400, "dark"), (360, "light")])
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, path

    check("nowhere")
    check("rules")
    sign_in(tab)
    for path in ("", "builds", "users", f"users?user={quote(ODD_USER)}", "items", f"items?item={quote(ODD_ITEM)}"):
        check(path)
    for path in ("rules", "rules/new?kind=limit", "experiments", "experiments?name=first", "experiments/new"):
        check(path)
    assert not audit.found
    assert rendered == {path.stem for path in TEMPLATES.glob("*.html") if "{% extends" in path.read_text()}


def test_a_rule_and_an_experiment_by_keyboard_and_with_back(shop, tab):
    settings, origin = shop

    def press(role, name):
        tab.get_by_role(role, name=name, exact=True).focus()
        enter(tab)

    def confirm(words):
        tab.locator("summary", has_text=words).press("Enter")
        tab.keyboard.press("Tab")
        enter(tab)

    tab.goto(f"{origin}/dashboard/items?item=ipad")
    sign_in(tab)
    press("link", "Boost…")
    tab.locator("#where").fill("no sign")
    tab.get_by_label("On trial").press("Space")
    tab.locator("#name").focus()
    enter(tab, "tablets")
    expect(tab.get_by_role("alert")).to_contain_text("no sign")
    tab.locator("#where").fill("")
    press("button", "Store the rule")
    assert rule_file(settings).get("tablets") == Rule(name="tablets", kind="boost", items=["ipad"], on_trial=True)
    tab.go_back()
    expect(tab.locator("#name")).to_have_value("tablets")
    expect(tab.get_by_role("alert")).to_have_count(0)

    tab.goto(f"{origin}/dashboard/experiments/new")
    tab.locator("#name").fill("second")
    tab.locator("#model1").select_option("vav")
    press("button", "Add an arm")
    tab.locator("[name=rules2][value=tablets]").press("Space")
    tab.locator("#name").focus()
    enter(tab)
    arms = experiment_file(settings).get("second").arms
    assert [(arm.name, arm.model, arm.rules) for arm in arms] == [
        ("A", None, []),
        ("B", "vav", []),
        ("C", None, ["tablets"]),
    ]
    confirm("Stop")
    expect(tab.get_by_role("status")).to_contain_text("Stopped second")
    confirm("Delete")
    press("link", "Rules")
    confirm("Delete tablets")
    assert (list(experiment_file(settings).all()), list(rule_file(settings).all())) == (["first"], ["tried"])

    press("link", "Builds")
    press("button", "Sign out")
    tab.go_back()
    expect(tab.get_by_label("The service token")).to_be_visible()


def test_a_page_of_another_origin_gets_lists_and_sends_beacons(shop, tab, web):
    settings, origin = shop
    cursor = EventLog(settings).revision().end
    tab.goto(web.add("/", "<title>A shop</title>"))
    script = """async (r4) => {
        const headers = { Authorization: "Bearer public", "Content-Type": "application/json" };
        const reply = await fetch(`${r4}/collab/recommendations`, { method: "POST", headers, body: '{"user": "u1"}' });
        const { items, request_id } = (await reply.json()).data;
        const event = { user: "u1", item: items[0].item, request_id };
        navigator.sendBeacon(`${r4}/collab/events?key=public`, JSON.stringify([event]));
        return [event, await fetch(`${r4}/collab/users?user=u1&key=public`).then(() => "read", () => "refused")];
    }"""
    event, other_route = tab.evaluate(script, origin)
    (stored,) = wait_until(lambda: EventLog(settings).follow_whole(cursor)[0].to_pylist(), "the beacon")
    assert ({name: stored[name] for name in event}, other_route) == (event, "refused")
