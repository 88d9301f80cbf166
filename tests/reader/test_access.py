import json

import httpx
from playwright.sync_api import expect

from r4_common import clock
from r4_common.records import Feedback
from r4_common.settings import Settings
from r4_reader import pages
from r4_reader.client import ReaderClient
from support.knowledge import serving
from support.reader import ANN, BOB, SERVICE_TOKEN, notice, offer, parsed, reader_server, stories


def guarded_paths(method):
    modules = (module for name, module in vars(pages).items() if hasattr(module, "router") and name != "outgoing")
    paths = {route.path for module in modules for route in module.router.routes if method in route.methods}
    assert len(paths) > 10
    return sorted(path for path in paths if not path.startswith("/sign-in"))


def test_every_page_and_form_needs_signing_in(shared):
    stranger = shared.visitor()
    replies = [*map(stranger.get, guarded_paths("GET")), *map(stranger.submit, guarded_paths("POST"))]
    assert {reply.url.path for reply in replies} == {"/sign-in"}


def test_every_form_needs_its_own_browsers_csrf_token(shared):
    ann = shared.visitor(ANN)
    another = shared.visitor(ANN).page("/feeds").body.get("data-csrf")
    for path in [*guarded_paths("POST"), "/sign-in"]:
        replies = [ann.post(path), ann.post(path, data={"csrf": another})]
        assert [reply.status_code for reply in replies] == [403, 403], path
    assert ann.submit("/run", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


def test_signing_in_returns_to_the_page_and_signing_out_ends_the_session(either_store, shared):
    visitor = shared.visitor()
    form = parsed(visitor.get("/history?q=a+b")).forms[0]
    before = visitor.cookies["r4_session"]

    reply = visitor.post("/sign-in", data={**form.fields, "token": f" {ANN}\n"}, headers={"X-Forwarded-Proto": "http"})

    assert str(reply.url) == "http://localhost/history?q=a+b"
    assert (
        "HttpOnly" in reply.history[0].headers["set-cookie"]
        and "SameSite=lax" in reply.history[0].headers["set-cookie"]
    )
    session = visitor.cookies["r4_session"]
    assert session != before
    visitor.submit("/sign-out")
    assert shared.visitor().get("/feeds", headers={"Cookie": f"r4_session={session}"}).url.path == "/sign-in"


def test_a_double_click_on_sign_in_counts_as_one(shared):
    visitor = shared.visitor()
    fields = {**parsed(visitor.get("/feeds")).forms[0].fields, "token": ANN}
    assert [visitor.post("/sign-in", data=fields).url.path for _ in range(2)] == ["/feeds", "/feeds"]
    # The outdated form still changes nothing.
    assert visitor.post("/sign-in", data=fields | {"token": BOB}).status_code == 403
    assert "Reading as ann" in visitor.get("/settings").text


def test_a_reader_replaces_their_token_and_stays_signed_in(either_store, shared):
    here, elsewhere, operator = map(shared.visitor, (ANN, ANN, SERVICE_TOKEN))

    def made_tokens(visitor, clicks):
        (form,) = visitor.page("/settings").xpath("//form[@action='/settings/token']")
        replies = [visitor.post(form.action, data=form.fields) for _ in range(clicks)]
        return {parsed(reply).get_element_by_id("token").value for reply in replies}

    (first,), (second,), (operators,) = made_tokens(here, 2), made_tokens(here, 1), made_tokens(operator, 1)

    assert [each.get("/feeds").url.path for each in (here, elsewhere, operator)] == ["/feeds", "/sign-in", "/feeds"]
    greetings = [
        shared.visitor().get("/knowledge/v1/hello", headers={"Authorization": f"Bearer {token}"}).json().get("data")
        for token in (ANN, first, second, operators)
    ]
    assert [each and each["reader"] for each in greetings] == [None, None, "ann", "default"]
    assert second not in here.get("/settings").text


def test_signing_in_never_leads_to_another_site(shared):
    for back in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert shared.visitor().submit("/sign-in", token=ANN, back=back).history[0].headers["location"] == "/"


def test_the_cookie_is_secure_behind_https(shared):
    assert "Secure" in shared.visitor().get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_a_session_ends_with_its_token_or_after_ninety_days(shared):
    ann, bob, operator = map(shared.visitor, (ANN, BOB, SERVICE_TOKEN))
    assert "Reading as default" in operator.get("/settings").text

    ReaderClient(shared.knowledge.as_reader("ann")).set_token("c" * 40, replace=True)

    assert [visitor.get("/feeds").url.path for visitor in (ann, bob)] == ["/sign-in", "/feeds"]
    with clock.set_to(clock.now() + 91 * clock.DAY):
        assert bob.get("/feeds").url.path == "/sign-in"


def test_guessing_tokens_is_slowed(shared):
    visitor = shared.visitor()
    with clock.set_to(clock.now()):
        statuses = [visitor.submit("/sign-in", token=token).status_code for token in ["", *"wrongness", ANN]]
        assert statuses == [401] * 10 + [429]
        with clock.set_to(clock.now() + 61):
            assert visitor.submit("/sign-in", token=ANN).url.path == "/welcome"


def test_one_reader_never_sees_anothers_feeds_or_reading(either_store, shared):
    annes = shared.knowledge.as_reader("ann")
    ids = offer(annes, stories("Private0", "Private1", *range(25)), "https://private.example/feed", "Private")
    annes.give_feedback([Feedback("https://paper.example/Private0", "star")])
    annes.add_preference("interests", "Private")
    offer(shared.knowledge.as_reader("bob"), stories("Own"))
    ann, bob = shared.visitor(ANN), shared.visitor(BOB)
    bob.headers["X-Bfl-User"] = "ann"
    annes_undo = ann.submit("/act", id=ids[2], action="less")
    annes_next_page = parsed(annes_undo).xpath("//a[@rel='next']/@href")[0]

    for path in [*guarded_paths("GET"), f"/article/{ids[1]}", annes_next_page]:
        assert "Private" not in bob.get(path).text, path
    assert "None of your feeds" in bob.get("/interests", params={"why": "https://paper.example/Private1"}).text
    assert bob.get("/article", params={"url": "https://paper.example/Private1"}).status_code == 404
    assert bob.submit("/act", id=ids[1], action="star").status_code == 404
    assert "no longer be undone" in notice(bob.undo(annes_undo))


def test_a_readers_token_cannot_manage_accounts(shared):
    calls = ["GET accounts", "PUT account", "DELETE account", "DELETE data", "GET outlets", "POST session"]
    calls += ["PUT session", "POST token", "PATCH account/quota", "PUT account/identity", "PUT identity"]
    for method, route in map(str.split, calls):
        headers = {"Authorization": f"Bearer {BOB}"}
        assert shared.visitor().request(method, f"/knowledge/v1/reading/{route}", headers=headers).status_code == 403


def test_without_a_token_only_loopback_names_are_answered(visitor):
    statuses = {
        host: visitor.get("/feeds", headers={"Host": host}).status_code
        for host in ("localhost:3010", "127.0.0.1", "[::1]:3010", "rebound.example", "localhost.rebound.example")
    }
    assert list(statuses.values()) == [200, 200, 200, 403, 403]


def test_every_answer_carries_the_policy(visitor):
    stylesheet = visitor.page("/").xpath("//link[@rel='stylesheet']/@href")[0]
    for path in ("/", "/nowhere", "/settings/export", stylesheet):
        policy = visitor.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy


def test_pictures_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("R4_PICTURES", "false")
    monkeypatch.setattr("support.reader._applications", {})
    with reader_server(Settings.from_environment()) as server:
        (item,) = stories("a")
        item.image_url = "https://paper.example/a.jpg"
        offer(server.knowledge, [item])
        reply = server.visitor().get("/")
    assert "a.jpg" not in reply.text and reply.headers["Content-Security-Policy"].endswith("img-src 'self'")


def test_users_are_added_rotated_and_removed(shared, r4):
    first = r4("users", "add", "cyd")
    assert "Reading as cyd" in shared.visitor(first).get("/settings").text
    second = r4("users", "rotate", "cyd")
    assert shared.visitor().submit("/sign-in", token=first).status_code == 401
    cyd = shared.visitor(second)
    (listed,) = (account for account in json.loads(r4("users", "list", "--json")) if account["name"] == "cyd")
    assert {"has_token": True, "feeds": 0, "read": 0}.items() <= listed.items()

    r4("users", "remove", "cyd", "--yes")

    assert cyd.get("/").url.path == "/sign-in"
    assert "cyd" not in r4("users", "list")


def test_users_says_what_is_wrong(shared, r4):
    complaints = {
        "add ann": "r4 users rotate ann",
        "add Ann": "in case alone",
        "add sync": "reserved",
        "add ../x": "not allowed",
        "rotate nobody": "no reader nobody",
        "remove nobody --yes": "no reader nobody",
        "remove ann": "--yes",
        "link ann ann": "Set R4_OIDC_ISSUER or R4_PROXY_HEADER",
        "quota nobody --feeds 1": "no reader nobody",
        "remove default --yes": "r4 users erase default",
    }
    for arguments, complaint in complaints.items():
        assert complaint in r4("users", *arguments.split(), status=1)


def test_the_files_of_the_api_docs_need_no_token(shared):
    with serving(shared.app) as origin, httpx.Client(base_url=origin, trust_env=False) as stranger:
        files = parsed(stranger.get("/docs")).xpath("//script/@src | //link/@href")
        assert len(files) == 3
        assert all(stranger.get(path).raise_for_status().content for path in files)


def test_the_api_docs_work_with_nothing_from_another_site(tab, origin):
    """`tab` fails the test on any request beyond loopback."""
    tab.goto(f"{origin}/docs")
    tab.locator(".opblock-summary-path[data-path='/knowledge/v1/hello']").click()
    tab.get_by_role("button", name="Try it out").click()
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".live-responses-table")).to_contain_text('"reader": "default"')
    assert tab.goto(f"{origin}/redoc").status == 404
