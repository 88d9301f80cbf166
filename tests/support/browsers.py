"""Chromium and Firefox over WebDriver, the ways that R4 is reached, and a web that ends at this machine.

Playwright drives neither a stock Firefox nor the back/forward cache, so the tests that need those use Selenium.
"""

import io
import os
import re
import socketserver
import subprocess
import threading
import time
import wave
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.common import JavascriptException, StaleElementReferenceException
from selenium.webdriver.common.by import By

from support.services import free_port, program, running

# Browsers trust localhost as they trust HTTPS, so a server at home goes by another name.
READER_HOST, FILES_HOST = "r4.test", "files.test"
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Variant:
    browser: str
    back_cache: bool
    https: bool

    def __str__(self):
        return f"{self.browser}-{'cache' if self.back_cache else 'no_cache'}-{'https' if self.https else 'http'}"


# Any two settings meet in one of these.
VARIANTS = (
    Variant("chromium", back_cache=True, https=False),
    Variant("chromium", back_cache=False, https=True),
    Variant("firefox", back_cache=True, https=True),
    Variant("firefox", back_cache=False, https=False),
)
EACH_BROWSER = (VARIANTS[0], VARIANTS[2])


@contextmanager
def dead_end():
    """The proxy for every host but the test's own. It forwards nothing, and lists what it was asked for."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            server.asked.append(self.rfile.readline().decode(errors="replace"))
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def chromium_driver(back_cache, proxy_port, log):
    options = webdriver.ChromeOptions()
    options.binary_location, options.accept_insecure_certs = program("chromium"), True
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    names = f"MAP {READER_HOST} 127.0.0.1, MAP {FILES_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for argument in (
        *("--headless", "--disable-gpu", "--disable-quic", "--mute-audio", "--disable-dev-shm-usage"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        f"--host-resolver-rules={names}",
        f"--proxy-server=127.0.0.1:{proxy_port}",
        f"--proxy-bypass-list={READER_HOST};{FILES_HOST}",
        *(() if back_cache else ("--disable-back-forward-cache",)),
        *(("--no-sandbox",) if os.geteuid() == 0 else ()),
    ):
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"), log_output=str(log)))


def firefox_driver(proxy_port, log):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program("firefox-esr"), True
    options.add_argument("-headless")
    preferences = {
        "network.dns.localDomains": f"{READER_HOST},{FILES_HOST}",
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": proxy_port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": proxy_port,
        "network.proxy.no_proxies_on": f"{READER_HOST},{FILES_HOST}",
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "dom.ipc.processPrelaunch.enabled": False,
        # WebDriver listens for unload, which would keep every page out of the cache.
        "docshell.shistory.bfcache.allow_unload_listeners": True,
        # Silence needs no sound card.
        "media.default_volume": "0.0",
        "general.smoothScroll": False,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(
        program("geckodriver"), service_args=["--allow-system-access"], log_output=str(log)
    )
    return webdriver.Firefox(options, service)


class Browsers(ExitStack):
    """Starts each browser when it is first needed. Firefox is slow to start, so one serves both cache settings."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._started = folder, {}
        self._proxy = self.enter_context(dead_end())

    def of(self, variant):
        is_firefox = variant.browser == "firefox"
        name = "firefox" if is_firefox else f"chromium-{variant.back_cache}"
        log, port = self._folder / f"{name}.log", self._proxy.server_address[1]
        if name not in self._started:
            driver = firefox_driver(port, log) if is_firefox else chromium_driver(variant.back_cache, port, log)
            self._started[name] = self.enter_context(driver)
            driver.set_window_size(1400, 800)
        driver = self._started[name]
        if is_firefox:
            with driver.context(driver.CONTEXT_CHROME):
                kept_pages = "Services.prefs.setIntPref('browser.sessionhistory.max_total_viewers', arguments[0])"
                driver.execute_script(kept_pages, 8 if variant.back_cache else 0)
        self._proxy.asked.clear()
        return Browser(variant, driver, self._proxy.asked, log)


def make_certificate(folder):
    names = f"subjectAltName=DNS:{READER_HOST},DNS:{FILES_HOST}"
    kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={READER_HOST}"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run([program("openssl"), "req", *kind, "-addext", names, *files], check=True, capture_output=True)


@contextmanager
def nginx(folder, host, https, location):
    """Yields the origin of a server whose one location has these directives."""
    folder.mkdir()
    port = free_port()
    if https:
        make_certificate(folder)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            {scratch}
            access_log access.log;
            types {{ audio/wav wav; video/webm webm; image/svg+xml svg; text/html html; }}
            server {{
                listen 127.0.0.1:{port} {"ssl" if https else ""};
                {"ssl_certificate certificate.pem; ssl_certificate_key key.pem;" if https else ""}
                location / {{ {location} }}
            }}
        }}""")
    with running([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder / "log", port=port):
        yield f"{'https' if https else 'http'}://{host}:{port}"


@contextmanager
def reached(origin, https, folder):
    """Yields the origin at which a browser finds this loopback server."""
    if not https:
        yield f"http://{READER_HOST}:{urlsplit(origin).port}"
        return
    passing = f"proxy_pass {origin}; proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;"
    with nginx(folder / "proxy", READER_HOST, True, passing) as secure:
        yield secure


class Files:
    """Another site, with pictures and media. Below `/whole/` it does not serve ranges."""

    def __init__(self, origin, folder):
        self.origin, self._folder = origin, folder

    def add(self, path, content):
        file = self._folder / "root" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        return f"{self.origin}/{path}"

    def add_picture(self, name):
        drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360"><circle r="500" fill="teal"/></svg>'
        return self.add(f"{name}.svg", drawing.encode())

    @property
    def requested(self):
        return re.findall(r'"GET /(\S+)', (self._folder / "access.log").read_text())


@contextmanager
def file_site(folder, https):
    with nginx(folder, FILES_HOST, https, "root root; location /whole/ { max_ranges 0; }") as origin:
        yield Files(origin, folder)


class Browser:
    """One tab. Selectors are CSS, and every click and key goes through the browser's own input."""

    def __init__(self, variant, driver, asked_outside, log):
        self.variant, self.driver, self.asked_outside = variant, driver, asked_outside
        self.origin = ""
        self._log, self._log_read = log, len(log.read_text(errors="replace"))

    def open(self, path):
        self.driver.get(self.origin + path)

    def back(self):
        self.driver.back()

    def run(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        shown = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        # Between two pages, Firefox answers null.
        while (texts := self.run(f"{shown}.map((each) => each.innerText)", selector)) is None:
            time.sleep(0.1)
        return [" ".join(text.split()) for text in texts]

    def until(self, probe, expected=True):
        """Waits until `probe()` is `expected`; for True, until it is anything true."""
        deadline, found = time.monotonic() + _PATIENCE_SECONDS, None
        while time.monotonic() < deadline:
            try:
                found = probe()
            except (JavascriptException, StaleElementReferenceException) as error:  # between two pages
                found = error
            else:
                if found if expected is True else found == expected:
                    return found
            time.sleep(0.1)
        raise AssertionError(f"{found!r} is not {expected!r} at {self.driver.current_url}: {self.texts('body')}")

    def expect(self, selector, texts):
        self.until(lambda: self.texts(selector), texts)

    def expect_words(self, selector, words):
        self.until(lambda: any(words in text for text in self.texts(selector)))

    def find(self, selector, words=""):
        """The first visible match that has these words."""

        def first():
            found = self.driver.find_elements(By.CSS_SELECTOR, selector)
            return self.run(
                "arguments[0].find((each) => each.checkVisibility() && each.textContent.includes(arguments[1]))",
                found,
                words,
            )

        return self.until(first)

    def click(self, selector, words=""):
        self.until(lambda: self.find(selector, words).click() or True)

    def click_twice(self, selector, words="", seconds_apart=0.0):
        """At one spot, whatever is there by the second click."""
        element = self.find(selector, words)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.move_to_element(element).click().pause(seconds_apart).click().perform()

    def press(self, *keys):
        # A page shows before its script listens.
        self.until(lambda: self.run("document.readyState"), "complete")
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def script_errors(self):
        """Since the last call. What the content security policy blocked is among them in Chromium."""
        if self.variant.browser == "chromium":
            lines = self.driver.get_log("browser")
            return [line["message"] for line in lines if re.search("Uncaught|Content Security", line["message"])]
        written = self._log.read_text(errors="replace")
        new, self._log_read = written[self._log_read :], len(written)
        return re.findall(r"JavaScript error: https?://.*", new)


def silence(seconds):
    """A WAV file, which every browser plays."""
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8000 * seconds)
    return file.getvalue()
