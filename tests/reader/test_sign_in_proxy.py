"""A real server behind nginx, which is set up as the manual says and connects from 127.0.0.2."""

import os
import re

import httpx
import pytest

from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_server.access import check_sign_in
from support.browsers import nginx
from support.commands import r4_serve
from support.reader import Visitor, parsed, text
from support.services import REPOSITORY

COMMON = {"R4_TOKEN": "the-service-token", "R4_PUBLIC_URL": "http://127.0.0.1"}
PROXY = COMMON | {"R4_PROXY_HEADER": "Remote-User", "R4_TRUSTED_PROXIES": "127.0.0.2, fd00::/8"}
OIDC = COMMON | {"R4_OIDC_ISSUER": "https://id.example", "R4_OIDC_CLIENT_ID": "r4"}
AS_THE_PROXY = [("Remote-User", "ann"), ("X-R4-Proxy-Secret", "SECRET")]


@pytest.fixture(scope="module")
def origins(tmp_path_factory):
    """The proxy's and the server's own. The login ann is a reader."""
    folder = tmp_path_factory.mktemp("proxied")
    variables = PROXY | {"R4_HOME": str(folder / "home"), "R4_PROXY_SECRET": "SECRET", "R4_SIGN_UP": "true"}
    (folder / "passwords").write_text("".join(f"{name}:{{PLAIN}}pw\n" for name in ("ann", "default", "Zoë")))
    manual = re.search(r"```nginx\nlocation / \{(.*?)\}\n```", (REPOSITORY / "docs/access.md").read_text(), re.DOTALL)
    with r4_serve(folder / "log", "--no-scheduler", **variables) as (_, direct):
        rules = manual[1].replace("http://127.0.0.1:3010", direct).replace("/etc/nginx", os.fspath(folder))
        with nginx(folder / "nginx", "127.0.0.1", False, f"proxy_bind 127.0.0.2; {rules}") as proxied:
            with visitor_at(proxied, "ann") as ann:
                ann.submit("/sign-in/new")
            yield proxied, direct


def visitor_at(origin, login=None, address="127.0.0.1"):
    transport = httpx.HTTPTransport(local_address=address, verify=False)
    return Visitor(
        base_url=origin, auth=login and (login, "pw"), transport=transport, follow_redirects=True, timeout=60
    )


def reader_of(visitor, headers=None):
    reply = visitor.get("/settings/export", headers=headers)
    return reply.json()["reader"] if reply.is_success and reply.url.path != "/sign-in" else None


def test_the_proxys_login_decides_and_a_name_alone_opens_no_account(origins):
    with visitor_at(origins[0], "default") as visitor:
        assert reader_of(visitor, {"Remote-User": "ann"}) is None
        visitor.submit("/sign-in/new")
        assert reader_of(visitor) == "default-2"
        visitor.auth = ("Zoë", "pw")
        assert "signed in as Zoë, which is not linked" in text(visitor.page("/"))
        visitor.submit("/sign-in", token=COMMON["R4_TOKEN"])
        assert reader_of(visitor) == "default"
        visitor.auth = ("ann", "pw")
        assert reader_of(visitor) == "ann"
        assert visitor.post("/settings/erase", data={"confirm": "ann"}).status_code == 403


@pytest.mark.parametrize(
    ("address", "headers", "reader"),
    [
        ("127.0.0.2", AS_THE_PROXY, "ann"),
        ("127.0.0.1", [*AS_THE_PROXY, ("X-Forwarded-For", "127.0.0.2")], None),
        ("127.0.0.2", [*AS_THE_PROXY, ("Host", "rebound.example")], None),
        ("127.0.0.2", [*AS_THE_PROXY, ("Remote-User", "ann")], None),
        ("127.0.0.2", AS_THE_PROXY[:1], None),
        ("127.0.0.2", AS_THE_PROXY[1:], None),
    ],
    ids=["proxy", "another peer", "another host", "twice", "no secret", "no name"],
)
def test_the_header_counts_from_the_proxy_alone(origins, address, headers, reader):
    with visitor_at(origins[1], address=address) as visitor:
        reply = visitor.get("/settings/export", headers=headers, follow_redirects=False)
    assert (reply.json()["reader"] if reply.is_success else reply.status_code) == (reader or 303)


def test_apps_and_the_api_pass_the_proxy_with_a_token_made_in_settings(origins):
    with visitor_at(origins[0], "ann") as ann, visitor_at(origins[0]) as app:
        assert "Sign out" not in text(ann.page("/settings"))
        token = parsed(ann.submit("/settings/token", once="1")).get_element_by_id("token").value
        hello = app.get("/knowledge/v1/hello", headers={"Authorization": f"Bearer {token}"})
        assert hello.json()["data"]["reader"] == "ann"
        assert "Auth=" in app.post("/accounts/ClientLogin", data={"Email": "ann", "Passwd": token}).text
        for path in ("/settings", "/knowledge/v1/hello", "/reader/api/0/user-info"):
            assert app.get(path, headers=AS_THE_PROXY).status_code == 401
    with visitor_at(origins[1], address="127.0.0.2") as proxy:
        for path in ("/knowledge/v1/hello", "/reader/api/0/user-info"):
            assert proxy.get(path, headers=AS_THE_PROXY).status_code == 401


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        (PROXY | {"R4_TRUSTED_PROXIES": "", "R4_TOKEN": ""}, "needs R4_TRUSTED_PROXIES, R4_TOKEN"),
        (PROXY | {"R4_TRUSTED_PROXIES": "0.0.0.0/0"}, "any address"),
        (PROXY | {"R4_TRUSTED_PROXIES": "nginx"}, "such as 10.0.0.0/8"),
        (PROXY | {"R4_PROXY_HEADER": "Remote-User:"}, "a header's name"),
        (PROXY | OIDC, "not both"),
        (OIDC | {"R4_OPEN_ACCESS": "true"}, "past signing in"),
        (OIDC | {"R4_OIDC_ISSUER": "id.example"}, "such as https://"),
        ({"R4_OIDC_CLIENT_ID": "r4"}, "needs R4_OIDC_ISSUER, R4_PUBLIC_URL, R4_TOKEN"),
    ],
)
def test_settings_that_would_leave_the_server_open_are_refused(variables, complaint):
    with pytest.raises(R4Error, match=complaint):
        check_sign_in(Settings.from_environment(variables))


def test_the_server_does_not_start_token_free_with_a_provider(r4, monkeypatch):
    for name in OIDC.keys() - {"R4_TOKEN"}:
        monkeypatch.setenv(name, OIDC[name])
    assert "needs R4_TOKEN" in r4("serve", "--port", "0", status=1)
