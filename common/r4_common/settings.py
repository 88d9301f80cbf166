"""The variables that every run needs, checked at its start. An empty value counts as unset."""

import json
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from platformdirs import user_data_path

from r4_common.encoders import EARLIER_DEFAULT_ENCODER, ENCODER_ALIASES, default_encoder, name_for
from r4_common.errors import R4Error
from r4_common.variables import Variables, parse_whole_number

DEFAULT_READER = "default"
SYNC_USER = "sync"
_SETTING_PREFIXES = (
    *("R4_", "KNOWLEDGE_", "TERMINUS_", "BFL_", "JUICEFS_", "NFS_", "APP_DATA_", "SYNC_", "SUPPORT_"),
    *("EMBEDDING_", "MODEL_", "RECALL_", "ALGORITHM_"),
)
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")


@dataclass(frozen=True)
class Channel:
    """One folder of entry packages: `entry/<provider>/<feed_name>/`."""

    provider: str
    feed_name: str


OWN_CHANNEL = Channel("local", "subscriptions")


@dataclass(frozen=True)
class Provider:
    """One item of an Olares `syncProvider` list."""

    channel: Channel
    feed_url: str
    entry_url: str
    sync_days: int


@dataclass(frozen=True)
class Settings(Variables):
    home: Path
    juicefs_root: Path
    nfs_root: Path
    model_root: Path
    algorithm_config: Path | None
    knowledge_url: str | None
    token: str | None = field(repr=False)
    mongodb_uri: str | None = field(repr=False)
    source: str
    default_reader: str
    encoder: str
    """An alias, a model's name on the hub, or a folder."""
    model_name: str
    """Names the encoder in package paths and beside stored vectors."""
    named_channels: tuple[Channel, ...]
    providers: tuple[Provider, ...]
    languages: tuple[str, ...]
    """Empty keeps every language."""
    max_age_seconds: int
    """0 sets no limit."""
    recall_version: str
    retention_days: int
    """0 keeps everything."""
    shard: tuple[int, int]
    """This process's index, and the number of shards."""
    environment: Mapping[str, str] = field(repr=False, compare=False)
    """The variables that are set."""
    by_hand: bool = False
    """A person waits for this run, so it sits out no back-off that a site did not ask for."""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] | None = None) -> "Settings":
        given = os.environ if environment is None else environment
        env = {name: value.strip() for name, value in given.items() if value.strip()}

        def folder(*names: str) -> Path | None:
            return next((Path(env[name]).expanduser().absolute() for name in names if name in env), None)

        home = folder("R4_HOME") or user_data_path("r4")
        juicefs_root = folder("JUICEFS_ROOT_DIRECTORY", "JUICEFS_ROOT_DIRECTOR", "APP_DATA_DIRECTORY")
        juicefs_root = juicefs_root or home / "juicefs"
        nfs_root = folder("NFS_ROOT_DIRECTORY", "APP_DATA_DIRECTORY") or home / "nfs"
        config_folder = folder("ALGORITHM_FILE_CONFIG_PATH")
        provider = safe_name(env.get("SYNC_PROVIDER", OWN_CHANNEL.provider), "SYNC_PROVIDER")
        providers = _providers(env.get("R4_SYNC_PROVIDERS", "[]"))
        encoder, model_name = _encoder(env, juicefs_root, bool(providers) or provider != OWN_CHANNEL.provider)
        feed_names = _comma_list(env.get("SYNC_FEED_NAME", "")) or (OWN_CHANNEL.feed_name,)
        timeliness = env.get("SUPPORT_TIMELINESS", "")
        return cls(
            home=home,
            juicefs_root=juicefs_root,
            nfs_root=nfs_root,
            model_root=folder("MODEL_PATH_ROOT") or nfs_root / "rank_model",
            algorithm_config=config_folder / "algorithm.config" if config_folder else None,
            knowledge_url=env.get("KNOWLEDGE_BASE_API_URL", "").rstrip("/") or None,
            token=env.get("R4_TOKEN"),
            mongodb_uri=env.get("R4_MONGODB_URI"),
            source=safe_name(env.get("TERMINUS_RECOMMEND_SOURCE_NAME", "r4"), "TERMINUS_RECOMMEND_SOURCE_NAME"),
            default_reader=reader_name(env.get("BFL_USER", DEFAULT_READER)),
            encoder=encoder,
            model_name=model_name,
            named_channels=tuple(Channel(provider, safe_name(name, "SYNC_FEED_NAME")) for name in feed_names),
            providers=providers,
            languages=tuple(
                safe_name(language.lower(), "SUPPORT_LANGUAGE")
                for language in _comma_list(env.get("SUPPORT_LANGUAGE", ""))
            ),
            max_age_seconds=int(timeliness) if timeliness.isdecimal() else 0,
            recall_version=env.get("RECALL_VERSION", ""),
            retention_days=parse_whole_number(env, "R4_RETENTION_DAYS", 60),
            shard=_shard(env.get("R4_SHARD", "0/1")),
            environment=env,
        )

    @property
    def own_channel(self) -> Channel:
        """Where sync writes the articles of polled feeds: never among a provider's packages."""
        named = self.named_channels[0]
        return OWN_CHANNEL if any(provider.channel == named for provider in self.providers) else named

    @property
    def channels(self) -> tuple[Channel, ...]:
        """Every folder that recall reads."""
        supplied = (provider.channel for provider in self.providers)
        return tuple(dict.fromkeys((*self.named_channels, *supplied, self.own_channel)))

    @property
    def collab_root(self) -> Path:
        return self.nfs_root / "collab"

    def beside_server(self, its_model_name: str | None) -> "Settings":
        """A client may not see the packages that keep its server on the earlier default. An old server names none."""
        is_chosen = self.environment.keys() & {"EMBEDDING_METHOD", "SYNC_MODEL_NAME"}
        if is_chosen or its_model_name not in (None, EARLIER_DEFAULT_ENCODER):
            return self
        return replace(self, encoder=EARLIER_DEFAULT_ENCODER, model_name=EARLIER_DEFAULT_ENCODER)

    def reader_root(self, root: Path, reader: str) -> Path:
        """The default reader keeps upstream's paths; the others get a folder of their own below the same root."""
        return root if reader == self.default_reader else root / "users" / reader_name(reader)

    def in_shard(self, reader: str) -> bool:
        index, count = self.shard
        return zlib.crc32(reader.encode()) % count == index


def is_setting(variable: str) -> bool:
    return variable.startswith(_SETTING_PREFIXES)


def safe_name(name: str, what: str) -> str:
    """Checks a name that goes into paths, addresses and headers."""
    if not _SAFE_NAME.fullmatch(name):
        raise R4Error(
            f"{what} {name!r} is not allowed. Use up to 64 letters, digits and . _ @ -, a letter or digit first."
        )
    return name


def reader_name(name: str) -> str:
    if name == SYNC_USER:
        raise R4Error(f"The reader name {SYNC_USER!r} is reserved. Choose another.")
    return safe_name(name, "The reader name")


def _comma_list(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


def _encoder(env: Mapping[str, str], juicefs_root: Path, has_provider: bool) -> tuple[str, str]:
    alias_of = {spelling: alias for alias, name in ENCODER_ALIASES.items() for spelling in (name, Path(name).name)}
    named = env.get("SYNC_MODEL_NAME")
    encoder = env.get("EMBEDDING_METHOD") or named or default_encoder(juicefs_root, has_provider)
    encoder = alias_of.get(encoder, encoder)
    named = alias_of.get(named or "", named or encoder)
    if named != encoder and {named, encoder} <= ENCODER_ALIASES.keys():
        raise R4Error(
            f"EMBEDDING_METHOD is {encoder} but SYNC_MODEL_NAME is {named}, and vectors of two models cannot be"
            " compared. Set both to the same."
        )
    return encoder, named if _SAFE_NAME.fullmatch(named) else name_for(named)


def _providers(text: str) -> tuple[Provider, ...]:
    try:
        providers = tuple(
            Provider(
                Channel(safe_name(item["provider"], "provider"), safe_name(item["feedName"], "feedName")),
                item["feedProvider"]["url"],
                item["entryProvider"]["url"],
                int(item["entryProvider"].get("syncDate", 15)),
            )
            for item in json.loads(text)
        )
    except (ValueError, KeyError, TypeError) as error:
        raise R4Error(
            f"R4_SYNC_PROVIDERS cannot be read ({error!r}). Set it to a JSON list of objects with provider, feedName,"
            " feedProvider.url and entryProvider.url."
        ) from error
    if len({provider.channel for provider in providers}) < len(providers):
        raise R4Error("R4_SYNC_PROVIDERS has two items with the same provider and feedName. Remove or rename one.")
    return providers


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise R4Error(f"R4_SHARD is {text!r}. Set it to INDEX/COUNT, counting from 0, such as 0/4.")
    return int(match[1]), int(match[2])
