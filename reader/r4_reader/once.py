"""A form that is sent twice, by a double click or a retry, is carried out once, and both get the same answer."""

import hashlib
import time

from fastapi import Request

from r4_reader.client import ReaderClient
from r4_reader.site import Notice

_LONGEST_ACT_SECONDS = 120
_REPEAT_SECONDS = 10
_AT_WORK = Notice("")


class RepeatedError(Exception):
    def __init__(self, notice: Notice) -> None:
        self.notice = notice


async def key_of(request: Request) -> str:
    """From all fields, of which `once` is new with each page. Empty for a form without it."""
    form = await request.form()
    fields = [(name, value if isinstance(value, str) else value.size) for name, value in form.multi_items()]
    return f"once {hashlib.sha256(ascii([request.url.path, fields]).encode()).hexdigest()}" if "once" in form else ""


def begin(client: ReaderClient, key: str) -> None:
    """Raises with the answer to the first sending, as soon as there is one."""
    while not client.save_memo(key, _AT_WORK, _LONGEST_ACT_SECONDS, replace=False):
        while (notice := client.memo(key, Notice)) == _AT_WORK:
            time.sleep(0.05)
        if notice:
            raise RepeatedError(notice)


def end(client: ReaderClient, key: str, notice: Notice | None) -> None:
    """Without a notice the act failed or led elsewhere, and may be tried again."""
    if notice:
        client.save_memo(key, notice, _REPEAT_SECONDS)
    else:
        client.drop_memo(key)
