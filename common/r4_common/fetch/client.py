"""One GET from the web, bounded in size, time and redirects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import httpx

from r4_common.fetch.body import download, unpack
from r4_common.fetch.errors import FetchError, StatusError, why_unreachable
from r4_common.fetch.guard import Guard
from r4_common.fetch.transport import GuardedTransport
from r4_common.urls import is_web_url

MAX_REDIRECTS = 10


@dataclass(frozen=True)
class Limits:
    size: int
    """Bytes, after decompression."""
    seconds: float
    """For the whole download, redirects included. Unpacking may take as much processor time again."""
    cut_at_size: bool = False
    """Gives the start of a larger body, which is otherwise refused."""


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where the body came from."""
    permanent_url: str
    """As far as permanent redirects alone led."""
    headers: httpx.Headers
    body: bytes
    not_modified: bool


def fetch(
    url: str,
    guard: Guard,
    limits: Limits,
    headers: Mapping[str, str] | None = None,
    check_url: Callable[[str], None] = lambda _: None,
    check_type: Callable[[str], None] = lambda _: None,
) -> Fetched:
    """Raises FetchError. So may the checks: one sees each address before its request, one the type before the body."""
    transport = GuardedTransport(guard, limits.seconds)
    try:
        return _get(url, transport, limits, {"User-Agent": guard.user_agent, **(headers or {})}, check_url, check_type)
    except FetchError as error:
        if error.transient and transport.unanswered:
            error.silent_on, origin = transport.unanswered
            guard.reach.note_silence(error.silent_on, origin)
        # Callers keep errors, and the frames behind one hold a body.
        error.__context__ = None
        raise error.with_traceback(None) from None
    finally:
        transport.close()


def _get(
    url: str,
    transport: GuardedTransport,
    limits: Limits,
    headers: Mapping[str, str],
    check_url: Callable[[str], None],
    check_type: Callable[[str], None],
) -> Fetched:
    too_slow = FetchError("too slow", f"no whole answer within {limits.seconds:g} s", transient=True)
    too_large = FetchError("too large", f"more than {limits.size / 2**20:g} MB")
    try:
        # Latin-1 carries any validator back to its server unchanged.
        encoded = httpx.Headers(headers, encoding="latin-1")
        with httpx.Client(transport=transport, headers=encoded, trust_env=False) as client:
            reply, permanent_url = _follow(client, url, check_url)
            if not (not_modified := reply.status_code == httpx.codes.NOT_MODIFIED):
                if not reply.is_success:
                    raise StatusError(reply)
                check_type(reply.headers.get("Content-Type", "").partition(";")[0].strip().lower())
                if int(reply.headers.get("Content-Length", 0)) > limits.size and not limits.cut_at_size:
                    raise too_large
            sent = b"" if not_modified else download(reply, limits.size)
    except httpx.HTTPError as error:
        if transport.seconds_left <= 0 or isinstance(error, httpx.TimeoutException):
            raise too_slow from error
        raise FetchError("unreachable", why_unreachable(error), transient=True) from error
    except (httpx.InvalidURL, ValueError) as error:
        raise FetchError("bad address", str(error)[:200]) from error
    # Hanging up at the deadline looks like the end of a body that has no stated length.
    if transport.seconds_left <= 0:
        raise too_slow
    received = httpx.Headers(reply.headers.raw, encoding="latin-1")
    body = unpack(sent, received, limits.size, limits.seconds)
    if max(len(sent), len(body)) > limits.size and not limits.cut_at_size:
        raise too_large
    return Fetched(str(reply.url), permanent_url, received, body[: limits.size], not_modified)


def _follow(client: httpx.Client, url: str, check_url: Callable[[str], None]) -> tuple[httpx.Response, str]:
    request, permanent_url, all_permanent = client.build_request("GET", url), url, True
    for _ in range(MAX_REDIRECTS + 1):
        if not is_web_url(str(request.url)):
            raise FetchError("bad address", "only http and https are fetched")
        check_url(str(request.url))
        reply = client.send(request, stream=True)
        if reply.next_request is None:
            return reply, permanent_url
        reply.close()
        request = reply.next_request
        if all_permanent := all_permanent and reply.status_code in (301, 308):
            permanent_url = str(request.url)
    raise FetchError("too many redirects", f"more than {MAX_REDIRECTS}")
