"""A feed that answers each login in its own words, and a search for secrets in all that R4 stores."""

import subprocess
import tarfile
from base64 import b64decode
from contextlib import closing
from urllib.parse import quote

from r4_knowledge.opening import connect_store
from r4_knowledge.rules.articles import unpacked
from r4_knowledge.tables import BODIES, TABLES, VERSIONS
from support.web import Reply


class PrivateFeed:
    """`passwords` is by name. Without a login it answers 401, unless it `has_public_edition`."""

    def __init__(self, web, has_public_edition=False, **passwords):
        self.url, self.passwords, self.has_public_edition = f"{web.origin}/feed", passwords, has_public_edition
        self.issue = 1
        web.routes["/feed"] = self._answer

    def address(self, name, password=None):
        return self.url.replace("//", f"//{name}:{password or self.passwords[name]}@")

    def _answer(self, handler):
        login = b64decode(handler.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        name, _, password = login.partition(":")
        if self.passwords.get(name) != password and (login or not self.has_public_edition):
            return Reply(status=401, headers={"WWW-Authenticate": "Basic"})
        own = name or "everyone"
        # As private podcasts do, it repeats the login in its links.
        file = (self.address(name, quote(password, safe="")) if name else self.url) + ".mp3"
        items = (
            f"<item><link>/common</link><title>Common, told to {own}</title></item>"
            f"<item><title>Notice</title><description>A word for {own}</description></item>"
            f"<item><link>/{own}-{self.issue}</link><title>Issue {self.issue} for {own}</title>"
            f'<description>&lt;a href="{file}"&gt;Listen&lt;/a&gt;</description>'
            f'<enclosure url="{file}" type="audio/mpeg"/></item>'
        )
        return Reply(f"<rss><channel><title>Post for {own}</title>{items}</channel></rss>", headers={})


def places_with(secret, settings, *more_folders):
    """Files and tables. Another process reads the files, as closing one here would drop SQLite's locks on it."""
    folders = [folder for folder in (settings.home, *more_folders) if folder.exists()]
    found = subprocess.run(["grep", "-rlaF", secret, *folders, "/dev/null"], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    places = found.stdout.split()
    with closing(connect_store(settings)) as store:
        for table in filter(store.has, TABLES):
            rows = store.find(table, {})
            texts = [unpacked(row["feed_content"]) for row in rows] if table in (BODIES, VERSIONS) else []
            places += [table.name] if secret in repr([rows, texts]) else []
    return places


def archive_content(path):
    with tarfile.open(path) as archive:
        return b"".join(archive.extractfile(member).read() for member in archive if member.isfile())
