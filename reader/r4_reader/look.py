"""What the reader's pages share with the collaborative dashboard. It needs nothing of the `reader` extra but Jinja."""

import hashlib
import re
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import BaseLoader, Environment, StrictUndefined

from r4_common import clock
from r4_common.text import counted

STATIC_FOLDER = Path(__file__).with_name("static")
LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x20\x7f]*")
_UNITS = (("year", 365 * clock.DAY), ("month", 30 * clock.DAY), ("day", clock.DAY), ("hour", clock.HOUR))


def static_path(folder: Path) -> str:
    """It changes with the files, so browsers may keep them for good."""
    files = b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
    return f"/static/{hashlib.sha256(files).hexdigest()[:10]}"


def template_environment(loader: BaseLoader) -> Environment:
    templates = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"age": age, "instant": instant, "counted": counted}
    return templates


def age(moment: int) -> str:
    if not moment:
        return "never"
    seconds = abs(clock.now() - moment)
    span = next((counted(seconds // length, unit) for unit, length in _UNITS if seconds >= length), "")
    if moment > clock.now():
        return f"in {span or f'{seconds // 60 + 1} min'}"
    return f"{span or f'{seconds // 60} min'} ago" if seconds >= 60 else "just now"


def instant(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
