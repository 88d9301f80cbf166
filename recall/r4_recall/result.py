"""A reader's recall files, read back and written."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from r4_common.console import log
from r4_common.files import replacing
from r4_common.recall_files import FORMAT, UNKNOWN_LANGUAGE, DamagedRecallFileError, read_recall_file, recall_paths
from r4_protobuf_entity.entry_pb2 import Entry, RecallFile
from r4_recall.pool import Rows
from r4_recall.scan import BLOCK_ENTRIES, Scan

_ENTRIES_PER_WRITE = 250


class LastResult:
    def __init__(self, folder: Path, model_name: str) -> None:
        self._folder = folder
        self._model_name = model_name
        self.is_damaged = False

    def __iter__(self) -> Iterator[Sequence[Entry]]:
        """Passes over the files of another encoder, and upstream's, which do not name theirs."""
        for path in recall_paths(self._folder):
            try:
                recalled = read_recall_file(path)
            except DamagedRecallFileError as error:
                log.warning("%s, and is made anew", error)
                self.is_damaged = True
                continue
            if recalled.model_name == self._model_name:
                for entry in recalled.entries:
                    entry.recall_point = 0  # The new score is appended, so the old one would pile up.
                for start in range(0, len(recalled.entries), BLOCK_ENTRIES):
                    yield recalled.entries[start : start + BLOCK_ENTRIES]


def draft_result(folder: Path, best: Rows, also_read: Sequence[str], scan: Scan, commit: ExitStack) -> None:
    """The new files replace the old when `commit` closes.

    An empty result still gets a file, which tells prerank that it is meant.
    """
    names = list(scan.language_codes)
    present = {names[code] for code in set(best["language"].tolist())}
    languages = sorted({*present, *scan.settings.languages}) or [UNKNOWN_LANGUAGE]
    paths = {language: folder / f"{language}.recall" for language in languages}
    trailer = RecallFile(format=FORMAT, model_name=scan.settings.model_name, languages=languages, also_read=also_read)
    # Drafts are left by a run that was killed. The stage's lock keeps any other writer out.
    for draft in folder.glob(".*.tmp"):
        draft.unlink()
    commit.enter_context(_then_removing(set(recall_paths(folder)) - set(paths.values())))
    for language, path in paths.items():
        rows = best.compress(best["language"] == scan.language_code(language))
        with commit.enter_context(replacing(path)).open("wb") as file:
            for start in range(0, len(rows), _ENTRIES_PER_WRITE):
                file.write(b"".join(scan.spool.entry_list(rows[start : start + _ENTRIES_PER_WRITE])))
            file.write(trailer.SerializeToString())


@contextmanager
def _then_removing(paths: set[Path]) -> Iterator[None]:
    yield
    for path in paths:
        path.unlink(missing_ok=True)
