"""What sync remembers of a provider: `feed/<provider>/<feed_name>/state.json`, beside the packages it describes."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.files import write_atomically
from r4_common.settings import Channel, Settings

FORMAT = 1
Feeds = dict[str, dict[str, str]]
"""Each feed's fields, by its address."""


@dataclass
class State:
    feeds: Feeds = field(default_factory=dict)
    feeds_until: int = 0
    """Increments are asked for from here. 0 asks for the full packages."""
    md5_by_package: dict[str, str] = field(default_factory=dict)
    """By `<feed_name>/<model>/<start>`."""
    retry_from: int = 0
    """The start of the earliest package that was corrupt."""
    md5_is_checksum: bool = False

    @classmethod
    def load(cls, settings: Settings, channel: Channel) -> "State":
        return cls(**read_record(_path(settings, channel)))

    def save(self, settings: Settings, channel: Channel) -> None:
        write_record(_path(settings, channel), asdict(self))


def read_record(path: Path) -> dict[str, Any]:
    """Empty for a missing or damaged file: all of it can be fetched again."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = int(record.pop("format"))
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        log.warning("%s is damaged, and is built again.", path)
        return {}
    if version > FORMAT:
        raise R4Error(f"{path} has format {version}, and this R4 reads up to {FORMAT}. Upgrade R4.")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **record}).encode())


def _path(settings: Settings, channel: Channel) -> Path:
    return settings.juicefs_root / "feed" / channel.provider / channel.feed_name / "state.json"
