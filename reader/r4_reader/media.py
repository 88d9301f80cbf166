"""What an article's page can play: its enclosures, and the players that its text links to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from html import unescape
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from r4_common.embeds import frame_for, medium_of_file
from r4_common.mending import EMBED_CLASS
from r4_common.records import Article, Enclosure
from r4_common.urls import is_web_url
from r4_common.web_records import Card, Playback

_EMBED_LINK = re.compile(rf'<a href="([^"]*)" class="{EMBED_CLASS}"[^<>]*>(Audio)?')
# Text that is read in less than this share of a file's length is only its show notes.
_SHARE_OF_NOTES = 1 / 3
_SECONDS_OF_AN_UNMEASURED_EPISODE = 600


@dataclass(frozen=True)
class Player:
    file: Enclosure
    key: str
    """The `url` of its `Playback`."""
    frame: str = ""
    """Another site's player, where the address is a page and no file."""
    position: float = 0.0

    @property
    def file_name(self) -> str:
        return unquote(PurePosixPath(urlsplit(self.file.url).path).name)

    @property
    def source(self) -> str:
        """With a media fragment, which resumes without a script."""
        return f"{self.file.url.partition('#')[0]}#t={self.position:.0f}" if self.is_under_way else self.file.url

    @property
    def is_under_way(self) -> bool:
        return bool(self.position) and not self.is_played

    @property
    def is_played(self) -> bool:
        return bool(self.position) and round(self.position) == self.file.seconds

    @property
    def place(self) -> str:
        minutes, seconds = divmod(int(self.position), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"

    def at(self, place: Playback) -> "Player":
        file = replace(self.file, seconds=round(place.seconds) or self.file.seconds)
        return replace(self, file=file, position=place.position)


@dataclass(frozen=True)
class Players:
    article: Article
    attached: list[Player]
    """The main one comes first."""
    in_text: list[Player]

    @property
    def has_files(self) -> bool:
        return any(not player.frame for player in (*self.attached, *self.in_text))

    @property
    def addresses(self) -> set[str]:
        return {player.file.url for player in self.attached}

    @property
    def is_episode(self) -> bool:
        """Whether playing finishes the article, and reading its text does not."""
        if not self.attached or self.attached[0].frame:
            return False
        seconds = self.attached[0].file.seconds or _SECONDS_OF_AN_UNMEASURED_EPISODE
        return self.article.reading_seconds < seconds * _SHARE_OF_NOTES

    def at(self, places: Iterable[Playback]) -> "Players":
        place_of = {place.url: place for place in places}

        def placed(players: list[Player]) -> list[Player]:
            return [player.at(place_of.get(player.key, Playback())) for player in players]

        return Players(self.article, placed(self.attached), placed(self.in_text))


def players_of(card: Card) -> Players:
    article = card.article
    attached = [player for file in article.enclosures if (player := _player(file))]
    # A video's own feed may give nothing but its page.
    if not attached and (player := _player(Enclosure(article.link, "text/html", medium="video"))):
        attached = [player]
    if attached:
        attached[0] = replace(attached[0], key="")
    # Blogs repeat the enclosure in the text, with a query of their own.
    known = {player.frame or player.file.url.partition("?")[0] for player in attached}
    in_text = filter(None, map(_player, _embedded(card)))
    others = [player for player in in_text if (player.frame or player.file.url.partition("?")[0]) not in known]
    return Players(article, attached, others)


def _player(file: Enclosure) -> Player | None:
    if not is_web_url(file.url):
        return None
    if frame := frame_for(file.url):
        return Player(replace(file, medium=file.medium or "video"), file.url, frame)
    return Player(file, file.url) if file.medium and file.type != "text/html" else None


def _embedded(card: Card) -> list[Enclosure]:
    is_audio = {unescape(address): bool(label) for address, label in _EMBED_LINK.findall(card.html)}
    return [
        Enclosure(url, medium=medium)
        if (medium := medium_of_file(url))
        else Enclosure(url, "text/html", medium="audio" if audio else "video")
        for url, audio in is_audio.items()
        if is_web_url(url)
    ]
