from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from selenium.webdriver import Keys

from r4_cli.main import main
from r4_common.settings import Settings
from r4_reader.client import ReaderClient
from support.audit import Audit
from support.browsers import VARIANTS, Browsers, file_site, reached
from support.knowledge import serving
from support.reader import ANN, BOB, SERVICE_TOKEN, reader_server
from support.services import program


@pytest.fixture
def server(settings):
    with reader_server(settings) as server:
        yield server


@pytest.fixture
def shared(home, monkeypatch):
    """A server with a token, and two readers."""
    monkeypatch.setenv("R4_TOKEN", SERVICE_TOKEN)
    with reader_server(Settings.from_environment()) as server:
        for name, token in (("ann", ANN), ("bob", BOB)):
            ReaderClient(server.knowledge.as_reader(name)).set_token(token, replace=False)
        yield server


@pytest.fixture
def visitor(server):
    return server.visitor()


@pytest.fixture
def r4(capsys):
    """The command in this process. It gives what was printed: results if it succeeds, else the complaint."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.err
        return (printed.err if status else printed.out).strip()

    return run


@pytest.fixture
def origin(server):
    with serving(server.app) as origin:
        yield origin


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=arguments)


@pytest.fixture
def tab(chromium):
    """Fails the test on a script error, a dialog, or a request beyond loopback."""
    troubles = []
    with chromium.new_context(viewport={"width": 1100, "height": 700}) as context:
        context.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        tab = context.new_page()
        tab.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or troubles.append(request.url))
        tab.on("pageerror", lambda error: troubles.append(error))
        tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda line: "Content Security Policy" in line.text and troubles.append(line.text))
        yield tab
    assert not troubles


@pytest.fixture
def audit(tab):
    return Audit(tab)


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    with Browsers(tmp_path_factory.mktemp("browsers")) as browsers:
        yield browsers


@pytest.fixture(params=VARIANTS, ids=str)
def variant(request):
    return request.param


@pytest.fixture
def token(home, monkeypatch):
    """Ask for it, or for `browser`, before `server`."""
    monkeypatch.setenv("R4_TOKEN", "token-for-the-browser-tests")
    return "token-for-the-browser-tests"


@pytest.fixture
def browser(browsers, variant, token, origin, tmp_path):
    """Each variant in turn, signed in. Fails the test on a script error."""
    browser = browsers.of(variant)
    with reached(origin, variant.https, tmp_path) as browser.origin:
        browser.open("/sign-in?back=/starred")
        browser.find("[name=token]").send_keys(token + Keys.ENTER)
        browser.expect("h1", ["Starred"])
        yield browser
        errors = browser.script_errors()
        # A secure cookie that stayed would keep a later test over plain HTTP from setting its own.
        browser.open("/sign-in")
        browser.driver.delete_all_cookies()
        browser.driver.get("about:blank")
    assert not errors


@pytest.fixture
def files(variant, tmp_path):
    with file_site(tmp_path / "files", variant.https) as files:
        yield files
