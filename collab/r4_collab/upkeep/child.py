"""The process in which a server builds. Its argument names the build that the server found in use."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

_NICENESS = 10


def _end_with_the_server() -> None:
    """The server holds the other end of standard input, however it ends. The group takes in Spark's JVM."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main(replaced: str) -> None:
    # Before any library starts a thread, since each thread has a priority of its own.
    os.nice(_NICENESS)
    with suppress(OSError):
        # If memory runs out, Linux ends the build and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_end_with_the_server, daemon=True).start()

    from r4_collab.storage import locked
    from r4_collab.update import update
    from r4_collab.upkeep.schedule import read_built
    from r4_common.console import configure_logging
    from r4_common.errors import describe
    from r4_common.settings import Settings
    from r4_common.storage import refuse_half_restored

    configure_logging()
    try:
        settings = Settings.from_environment()
        # Both from the start, so that a build by hand cannot come between reading the options and using them.
        with locked(settings, "update"), locked(settings, "build"):
            refuse_half_restored(settings)
            if (built := read_built(settings)) and built.name != replaced:
                print("another build came first")
            else:
                # Readers' events and their articles' neighbours are left as they are, to `r4 collab update`.
                print("; ".join(update(settings, None)))
    except Exception as error:
        if (message := describe(error)) is None:
            raise
        sys.exit(message)


if __name__ == "__main__":
    main(sys.argv[1])
