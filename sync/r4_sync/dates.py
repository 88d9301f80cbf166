"""Dates in feeds. Lenient parsers misread other forms without a word, so only the two standard ones count."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_RFC_822 = re.compile(r"(\w+,? *)?\d\d? +[a-z]+ +\d{2,4} +\d\d?:\d\d(:\d\d)?(?! *[ap]m)( +([+-]\d{4}|[a-z]+))?", re.I)
_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d")
# Earlier dates are what software writes when it has none.
_FIRST_REAL_YEAR = 1980


def timestamp(text: str) -> int:
    """Unix seconds, or 0. A date without a known zone is taken as UTC."""
    text = re.sub(r"(?:GMT|UTC)?([+-]\d\d):?(\d\d)(?: \(.*\))?\Z", r"\1\2", text.strip()[:100])
    try:
        if _ISO_8601.match(text):
            moment = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)\Z", "Z", text.upper()))
        elif _RFC_822.fullmatch(text):
            moment = parsedate_to_datetime(text)
        else:
            return 0
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if moment.year >= _FIRST_REAL_YEAR else 0
    except (ValueError, OverflowError):
        return 0
