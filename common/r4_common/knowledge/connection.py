"""HTTP to the knowledge server: credentials, retries, and a check of every reply."""

from dataclasses import dataclass, replace
from typing import Any

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from r4_common import wire
from r4_common.errors import R4Error


class KnowledgeError(R4Error):
    pass


class UnavailableError(KnowledgeError):
    """The server is down, slow or failing. It never stands for a missing record."""


class RefusedError(KnowledgeError):
    """The server understood, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_missing(self) -> bool:
        # Upstream's server reports a missing record with status 200 and a code of its own.
        return self.status in (200, 404)


@dataclass(frozen=True)
class Connection:
    http: httpx.Client
    user: str | None

    def as_user(self, user: str) -> "Connection":
        return replace(self, user=user)

    def get(self, path: str, **query: str | int) -> Any:
        return self.send("GET", path, None, **query)

    def find(self, path: str, **query: str | int) -> Any:
        """Like `get`, with None for a record that does not exist."""
        try:
            return self.get(path, **query)
        except RefusedError as refusal:
            if refusal.is_missing:
                return None
            raise

    # Every write of the API can be repeated safely.
    @retry(
        retry=retry_if_exception_type(UnavailableError),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.25),
        reraise=True,
    )
    def send(self, method: str, path: str, body: object, **query: str | int) -> Any:
        """Returns the `data` of the reply's envelope."""
        headers = {"Content-Type": "application/json"} | ({"X-Bfl-User": self.user} if self.user else {})
        content = None if body is None else wire.encode(body, allow_nan=False)
        try:
            reply = self.http.request(method, f"/knowledge{path}", params=query, content=content, headers=headers)
        except httpx.InvalidURL as error:
            raise RefusedError("That text is far too long. Shorten it.", 414) from error
        except httpx.RequestError as error:
            raise self._unavailable(f"cannot be reached ({str(error) or type(error).__name__})") from error
        # A reply and its stream point at each other, which would keep both bodies until the next collection.
        del reply.stream
        try:
            envelope = reply.json()
            code, message, data = envelope["code"], envelope.get("message"), envelope.get("data")
        except (ValueError, KeyError, TypeError):
            code, message, data = None, None, None
        if reply.is_server_error or (code or 0) in range(500, 600) or (reply.is_success and code is None):
            detail = message or "no knowledge reply"
            raise self._unavailable(f"answered {method} {path} with HTTP {reply.status_code} ({detail})")
        if code != 0 or not reply.is_success:
            fallback = f"Knowledge refused {method} {path} with HTTP {reply.status_code}. Check KNOWLEDGE_BASE_API_URL."
            raise RefusedError(message or fallback, reply.status_code)
        return data

    def _unavailable(self, problem: str) -> UnavailableError:
        origin = self.http.base_url.copy_with(userinfo=b"")
        return UnavailableError(
            f"Knowledge at {origin} {problem}. Check that it is running, then run this again; nothing is lost."
        )
