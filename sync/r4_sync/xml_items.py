"""Cuts the items that need no parsing out of an RSS or Atom document."""

import re

from r4_sync.sifting import Sifter

FINGERPRINT_ELEMENT = "r4fingerprint"
_TOKEN = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<(/?)(?:\w{1,20}:)??(?:item|entry)(?:\s[^<>]*)?(?<!/)>",
    re.DOTALL | re.IGNORECASE,
)


def with_unseen_items(document: str, sifter: Sifter) -> str:
    """Each item that stays carries its fingerprint in an element. One that is cut short goes, as its link may be."""
    spans: list[tuple[int, int, int]] = []
    depth = start = inside = 0
    for token in _TOKEN.finditer(document):
        if token[1] == "":
            if not depth:
                start, inside = token.span()
            depth += 1
        elif token[1] and depth:
            depth -= 1
            if not depth:
                spans.append((start, inside, token.end()))
    is_cut_short = depth and not re.search(r"</(rss|feed|channel|rdf)", document[-1000:], re.IGNORECASE)
    stop = start if is_cut_short else len(document)

    fingerprints = sifter.unseen([document[start:end] for start, _, end in spans])
    parts, position = [], 0
    for number, (start, inside, end) in enumerate(spans):
        parts.append(document[position:start])
        if number in fingerprints:
            mark = f"<{FINGERPRINT_ELEMENT}>{fingerprints[number]}</{FINGERPRINT_ELEMENT}>"
            parts += [document[start:inside], mark, document[inside:end]]
        position = end
    return "".join([*parts, document[position:stop]])
