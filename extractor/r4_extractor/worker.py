"""One process of the pool. In: a JSON line `[url, size, is_utf8]`, then the page. Out: a JSON line."""

import gc
import json
import resource
import signal
import sys

from r4_common.extraction import Extraction

MAX_WORKER_BYTES = 1_500_000_000


def serve(seconds: int) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    # Imports and pages make thousands of objects, and each collection would walk all that was imported.
    gc.set_threshold(20_000)
    # We never ask trafilatura for a language, and its optional detector would load numpy.
    sys.modules["py3langid"] = None  # type: ignore[assignment]
    from r4_extractor.article import extract_article

    gc.freeze()
    print("ready", flush=True)
    while header := sys.stdin.buffer.readline():
        url, size, is_utf8 = json.loads(header)
        markup = sys.stdin.buffer.read(size)
        # The kernel ends the process, even inside C code or with its parent gone. Counting processor time
        # means that a busy or sleeping machine fails no page.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            extraction = extract_article(url, markup.decode() if is_utf8 else markup)
        except MemoryError:
            extraction = Extraction(url, error="page too large")
        except Exception as error:
            extraction = Extraction(url, error=f"extraction crashed with {type(error).__name__}")
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(vars(extraction)), flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
