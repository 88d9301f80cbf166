"""Parses feeds in other processes, which can be killed: the time that parsers need is not bounded by size."""

import json
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from queue import LifoQueue
from typing import Any, Self

from r4_common.fetch_errors import FetchError
from r4_common.records import FeedItem
from r4_sync.parsing import ParsedFeed, parse_feed

MAX_PARSE_SECONDS = 20.0
_PROCESSES = 2


class ParserPool:
    """Safe to share between threads. A process starts only when there is work for it."""

    def __init__(self) -> None:
        self._idle: LifoQueue[subprocess.Popen[bytes] | None] = LifoQueue()
        for _ in range(_PROCESSES):
            self._idle.put(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # One that is still at work ends when its pipe closes with this process.
        while not self._idle.empty():
            _stop(self._idle.get())

    def parse(
        self, body: bytes, content_type: str, base_url: str, feed_url: str, seen: Mapping[str, str]
    ) -> ParsedFeed:
        header = json.dumps([len(body), content_type, base_url, feed_url, seen])
        process, line = self._idle.get(), b""
        try:
            command = [sys.executable, "-P", "-m", __name__]
            process = process or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            line = _ask(process, f"{header}\n".encode() + body)
        finally:
            if not line.endswith(b"\n") or (process and process.poll() is not None):
                _stop(process)
                process = None
            self._idle.put(process)
        if not line.endswith(b"\n"):
            raise FetchError("too complex", f"it could not be parsed within {MAX_PARSE_SECONDS:g} s")
        answer = json.loads(line)
        if "refused" in answer:
            raise FetchError(*answer["refused"])
        return ParsedFeed(**answer | {"items": [FeedItem(**item) for item in answer["items"]]})


def _ask(process: subprocess.Popen[bytes], request: bytes) -> bytes:
    assert process.stdin and process.stdout
    alarm = threading.Timer(MAX_PARSE_SECONDS, process.kill)
    alarm.start()
    try:
        process.stdin.write(request)
        process.stdin.flush()
        return process.stdout.readline()
    except BrokenPipeError:
        return b""
    finally:
        alarm.cancel()


def _stop(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        with suppress(BrokenPipeError), process:
            process.kill()


def _serve() -> None:
    while header := sys.stdin.buffer.readline():
        size, *arguments = json.loads(header)
        answer: dict[str, Any]
        try:
            answer = asdict(parse_feed(sys.stdin.buffer.read(size), *arguments))
        except FetchError as error:
            answer = {"refused": [error.cause, error.detail]}
        except Exception as error:  # feedparser fails in many ways on input it did not foresee
            answer = {"refused": ["damaged", f"it cannot be parsed ({repr(error)[:200]})"]}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
