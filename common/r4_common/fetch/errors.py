"""Why a feed, page or package could not be had."""

import ssl
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx

from r4_common import clock
from r4_common.errors import R4Error

MAX_RETRY_AFTER_SECONDS = 7 * clock.DAY
_IF_FORBIDDEN = ". If the site turns away feed readers, set R4_USER_AGENT to a name that it accepts"


class FetchError(R4Error):
    """`cause` is a few words to count by. The message adds the detail."""

    def __init__(self, cause: str, detail: str = "", transient: bool = False) -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause
        self.detail = detail
        self.transient = transient
        self.silent_on = ""
        """If no answer came at all: the network that the host is on."""


class StatusError(FetchError):
    def __init__(self, reply: httpx.Response) -> None:
        self.status = reply.status_code
        transient = reply.is_server_error or self.status in (408, 425, 429)
        advice = _IF_FORBIDDEN if self.status == 403 else ""
        super().__init__(f"HTTP {self.status}", httpx.codes.get_reason_phrase(self.status) + advice, transient)
        self.retry_after = _seconds_to_wait(reply.headers.get("Retry-After", "")) if transient else 0


def why_unreachable(error: httpx.HTTPError) -> str:
    """In place of the system's own words, such as "[Errno 111]"."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    match cause:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({cause.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return "no secure connection could be made"
        case _ if isinstance(error, httpx.ProxyError):
            return f"the proxy refused the request ({str(error)[:100]})"
        case ConnectionRefusedError():
            return "the connection was refused"
        case OSError(strerror=str(reason)):
            return reason.lower()
        case _:
            return "the answer broke off, or was not HTTP"


def _seconds_to_wait(retry_after: str) -> int:
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            moment = parsedate_to_datetime(retry_after)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - clock.now()
    return int(min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS))
