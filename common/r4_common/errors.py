"""The failures that users are told about in one line."""

import errno
from pathlib import Path

# Where each optional library comes from; a library that several extras hold names the smallest.
_EXTRA_OF_LIBRARY = {
    library: extra
    for extra, libraries in {
        "embedding": "torch sentence_transformers transformers tokenizers huggingface_hub onnx onnxruntime",
        "sync": "feedparser py3langid",
        "crawler": "protego w3lib",
        "extractor": "trafilatura lxml nh3",
        "rank": "lightgbm",
        "collab": "duckdb pyarrow scipy implicit matplotlib redis threadpoolctl",
        "spark": "pyspark",
        "stream": "numba confluent_kafka",
        "knowledge": "fastapi fastapi_offline starlette pydantic uvicorn pymongo prometheus_client",
        "reader": "jinja2 python_multipart authlib",
        "workflows": "hera croniter yaml",
    }.items()
    for library in libraries.split()
}


class R4Error(Exception):
    """A failure whose message says what went wrong and what to do next."""


class NotFoundError(R4Error):
    """A server answers it with status 404."""


class DamagedFileError(R4Error):
    def __init__(self, path: Path, cure: str, fault: str = "is damaged") -> None:
        super().__init__(f"{path} {fault}. {cure}")
        self.path = path


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def describe(error: BaseException) -> str | None:
    """The line to show for a failure that a user can mend; None for a bug, which keeps its traceback."""
    if isinstance(error, R4Error):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        library = (error.name or "").partition(".")[0]
        if extra := _EXTRA_OF_LIBRARY.get(library):
            return f"This needs {library}. In the R4 checkout, run: pip install '.[{extra}]'"
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        if is_disk_full(error):
            return f"The disk is full{place}. Free some space, then try again; nothing that was stored is lost."
        return f"{error.strerror or error}{place}. Mend that and run the command again."
    return None
