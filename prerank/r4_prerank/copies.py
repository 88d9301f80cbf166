"""Finds the story that many sites carry, before its copies take the places of other stories."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from r4_common import vectors
from r4_protobuf_entity.entry_pb2 import Entry

COPIES_KEPT = 3
_LEAST_COSINE_OF_A_COPY = 0.9
_STORIES_PER_TITLE = 20
_NOT_A_LETTER = re.compile(r"\W+")


def surplus_copies(entries: Sequence[Entry], best_first: Iterable[int]) -> set[int]:
    """The indices of all but the first few copies of each story.

    Copies share a title, whatever its case and punctuation, and lie close together: "Links of the week" is many
    stories. Untitled articles are never copies.
    """
    by_title = defaultdict(list)
    for index in best_first:
        if title := _NOT_A_LETTER.sub("", entries[index].title.casefold()):
            by_title[title].append(index)
    surplus: set[int] = set()
    for namesakes in by_title.values():
        if len(namesakes) > COPIES_KEPT:
            units = vectors.unit(np.array([vectors.from_bytes(entries[index].embedding) for index in namesakes]))
            surplus.update(namesakes[place] for place in _surplus_places(units))
    return surplus


def _surplus_places(units: vectors.Floats) -> list[int]:
    places: list[int] = []
    waiting = np.ones(len(units), bool)
    for _ in range(_STORIES_PER_TITLE):
        if not waiting.any():
            break
        copies = np.flatnonzero(waiting & (units @ units[waiting.argmax()] >= _LEAST_COSINE_OF_A_COPY))
        places += copies[COPIES_KEPT:].tolist()
        waiting[copies] = False
    return places
