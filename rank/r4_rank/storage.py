"""The ranking models, in a folder for each encoder. MODEL_PATH_ROOT may hold other programs' files too."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from r4_common.errors import DamagedFileError
from r4_common.settings import Settings
from r4_common.storage import Place
from r4_rank.registry import CROWD, PERSONAL, is_sound


def _damage(place: Place, settings: Settings) -> Iterator[DamagedFileError]:
    """Of our own source alone, as a file of the same name elsewhere need not be ours."""
    for pattern in place.patterns(settings.source):
        for path in sorted(place.root_in(settings).glob(pattern)):
            if not is_sound(path):
                yield DamagedFileError(path, "Run `r4 doctor --set-aside`, then `r4 train --force`.")


PLACES = (
    *(replace(place, find_damage=partial(_damage, place)) for place in (PERSONAL, CROWD)),
    replace(PERSONAL, files=("*/shelf.lock",), kind="scratch"),
    replace(CROWD, files=("*/crowd/shelf.lock",), kind="scratch"),
)


def has_models(settings: Settings) -> bool:
    """Whether train has stored any, of any reader."""
    patterns = ((place, pattern) for place in (PERSONAL, CROWD) for pattern in place.patterns(settings.source))
    return any(
        path.name.startswith("model-") for place, pattern in patterns for path in place.root_in(settings).glob(pattern)
    )
