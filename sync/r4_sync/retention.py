"""Keeps the package volume from growing without end."""

import time
from contextlib import suppress
from pathlib import Path

from r4_common.clock import DAY
from r4_common.packages import package_folder
from r4_common.settings import Settings


def prune_packages(settings: Settings, now: int) -> int:
    """Covers the channels that sync writes, for every encoder ever used. Returns how many packages went."""
    history_days = {settings.own_channel: 0} | {provider.channel: provider.sync_days for provider in settings.providers}
    removed = 0
    for channel, days in history_days.items():
        # A day's grace: knowledge has offered still-listed articles again before their old package goes.
        cutoff = now - (max(days, settings.retention_days) + 1) * DAY if settings.retention_days else 0
        for day in package_folder(settings, channel, settings.model_name).parent.glob("*/*/"):
            for file in day.iterdir():
                start = file.name.partition(".")[0]
                if start.isdecimal() and int(start) < cutoff:
                    file.unlink(missing_ok=True)
                    removed += 1
            _remove_abandoned_drafts(day)
            if day.name.isdecimal() and int(day.name) < cutoff:
                with suppress(OSError):
                    day.rmdir()
    for folder in settings.juicefs_root.glob("feed/*/*/"):
        _remove_abandoned_drafts(folder)
    return removed


def _remove_abandoned_drafts(folder: Path) -> None:
    for draft in folder.glob(".*.tmp"):
        with suppress(FileNotFoundError):
            # File times come from the system, whatever R4's clock is set to.
            if draft.stat().st_mtime < time.time() - DAY:
                draft.unlink()
