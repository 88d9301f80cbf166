"""What the routes share."""

import base64
import json
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Query
from fastapi.responses import JSONResponse

from r4_collab.gorse.actions import Actions
from r4_collab.service import Service
from r4_common.errors import R4Error

if TYPE_CHECKING:
    from r4_collab.gorse.feedback import FeedbackLog

PageSize = Annotated[int, Query(ge=1, le=10_000)]


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.actions, self.replacement = Actions(service.settings.gorse_actions), service.settings.gorse_replacement
        self._feedback: FeedbackLog | None = None
        self._making = threading.Lock()

    @property
    def feedback(self) -> "FeedbackLog":
        """Made at the first request, as it loads Arrow."""
        with self._making:
            if not self._feedback:
                from r4_collab.gorse.feedback import FeedbackLog

                self._feedback = FeedbackLog(self.service, self.actions)
            return self._feedback


def affected(count: int) -> JSONResponse:
    return JSONResponse({"RowAffected": count})


def page(
    name: str, key: Sequence[str], cursor: str, n: int, rows_after: Callable[[list[str]], Iterable[dict[str, Any]]]
) -> JSONResponse:
    """`rows_after` takes the `key` fields of the last row before, if there is one. The last page has no cursor."""
    rows = list(islice(rows_after(_read_cursor(cursor, len(key)) if cursor else []), n + 1))
    following = json.dumps([rows[n - 1][field] for field in key]).encode() if len(rows) > n else b""
    return JSONResponse({"Cursor": base64.urlsafe_b64encode(following).decode(), name: rows[:n]})


def _read_cursor(cursor: str, length: int) -> list[str]:
    with suppress(ValueError):
        key = json.loads(base64.urlsafe_b64decode(cursor))
        if isinstance(key, list) and list(map(type, key)) == [str] * length:
            return key
    raise R4Error("The cursor is not one of this route's. Send the Cursor of the page before, or none.")
