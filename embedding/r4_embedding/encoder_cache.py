"""Keeps the int8 copy of each encoder in the user's cache folder, and makes it on first use."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from r4_common.console import log
from r4_common.settings import Settings
from r4_embedding.bare_subjects import BARE_SUBJECTS
from r4_embedding.encoder_int8 import FORMAT_VERSION, DamagedCopyError, Int8Runtime
from r4_embedding.runtime import Model, ModelRuntime, Runtime


def fastest_on_cpu(settings: Settings) -> Model:
    folder = _folder_of(settings)
    try:
        copy = Int8Runtime(folder)
    except DamagedCopyError:
        return _convert(settings, folder)
    return copy if _is_faithful(copy) else _plain(settings)


def cached_copy(settings: Settings, texts: Sequence[str]) -> Runtime | None:
    """For a few queries in a process without torch: the int8 copy, if a stage has left a faithful one."""
    try:
        copy = Int8Runtime(_folder_of(settings), only_for=[*texts, *BARE_SUBJECTS])
    except DamagedCopyError:
        return None
    return ModelRuntime(copy, for_queries=True) if copy.agrees_with_original() else None


def _convert(settings: Settings, folder: Path) -> Model:
    from r4_embedding.encoder_export import can_export, export
    from r4_embedding.encoder_plain import PlainRuntime

    plain = PlainRuntime(settings)
    if not can_export(plain.model):
        return plain
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            try:
                # Another process may have made it meanwhile.
                copy = Int8Runtime(folder)
            except DamagedCopyError:
                log.info("Converting the encoder for this CPU. This happens once.")
                draft = Path(f"{folder}.draft")
                for leftover in (folder, draft):
                    shutil.rmtree(leftover, ignore_errors=True)
                try:
                    export(plain, draft)
                    copy = Int8Runtime(draft.rename(folder))
                finally:
                    # Half a copy would keep a full disk full.
                    shutil.rmtree(draft, ignore_errors=True)
    except (OSError, DamagedCopyError) as error:
        log.warning("Encoding will be slower: no int8 copy could be made (%s). Check R4_ENCODER_CACHE.", error)
        return plain
    return copy if _is_faithful(copy) else plain


def _is_faithful(copy: Int8Runtime) -> bool:
    if not (faithful := copy.agrees_with_original()):
        log.info("The encoder's int8 copy strays from the original, so the slower original is used.")
    return faithful


def _plain(settings: Settings) -> Model:
    from r4_embedding.encoder_plain import PlainRuntime

    return PlainRuntime(settings)


def _folder_of(settings: Settings) -> Path:
    """A model in a folder gets a new copy when its files change. One from the hub keeps its first."""
    source = Path(settings.encoder).expanduser()
    files = sorted(path for path in source.rglob("*") if path.is_file()) if source.is_dir() else []
    stamps = [(str(path.relative_to(source)), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    identity = hashlib.sha256(repr((settings.encoder, settings.model_name, stamps)).encode()).hexdigest()[:16]
    root = Path(settings.encoder_cache or user_cache_path("r4") / "encoders").expanduser()
    return root / f"v{FORMAT_VERSION}" / f"{source.name}-{identity}"
