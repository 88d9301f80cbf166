"""Which texts still need a vector, and articles handed out with theirs."""

from collections.abc import Sequence

from r4_common import vectors
from r4_common.records import Article, TextToEncode, VectorKind
from r4_knowledge.rules import articles
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, Where, one_of
from r4_knowledge.tables import BODIES, CANDIDATES, ENTRIES, IMPRESSIONS, VECTORS

_HOLDING = (CANDIDATES, IMPRESSIONS)
_FIELD_OF_KIND: dict[VectorKind, str] = {"feed": "vector", "page": "page_vector"}


def with_vectors(scope: Scope, rows: Sequence[Row], unnamed_too: bool = True) -> list[tuple[Row, Article]]:
    """Like `articles.described`, with the vectors of the caller's encoder."""
    return add_vectors(scope, articles.described(scope, rows), unnamed_too)


def add_vectors(scope: Scope, pairs: list[tuple[Row, Article]], unnamed_too: bool = True) -> list[tuple[Row, Article]]:
    models = [scope.model, scope.unnamed_model] if unnamed_too else [scope.model]
    for kind, name in _FIELD_OF_KIND.items():
        lacking = [(row, article) for row, article in pairs if getattr(article, name) is None]
        found = articles.vectors_of(scope, (row["entry"] for row, _ in lacking), models, kind)
        for row, article in lacking:
            if vector := found.get(row["entry"]):
                setattr(article, name, vectors.from_bytes(vector))
    return pairs


def texts_to_encode(scope: Scope) -> list[TextToEncode]:
    return [text for _, text in _unencoded(scope, scope.own)]


def readers_with_new_text(scope: Scope, readers: Sequence[str]) -> list[str]:
    theirs = {"reader": one_of(readers), "source": scope.source}
    if not (entries := {entry for entry, _ in _unencoded(scope, theirs)}):
        return []
    holders = (scope.store.count_by(table, "reader", theirs | {"entry": one_of(entries)}) for table in _HOLDING)
    return sorted(set().union(*holders))


def _unencoded(scope: Scope, held_by: Where) -> list[tuple[str, TextToEncode]]:
    """Each comes with its entry."""
    store = scope.store
    held: set[str] = set().union(*(store.count_by(table, "entry", held_by) for table in _HOLDING))

    def lacking(kind: VectorKind) -> set[str]:
        where = {"entry": one_of(held), "model": one_of([scope.model, scope.unnamed_model]), "kind": kind}
        return held - store.count_by(VECTORS, "entry", where).keys()

    columns = ["id", "url", "title", "summary"]
    unencoded = store.find(ENTRIES, {"id": one_of(lacking("feed"))}, columns, ["id"])
    pages = store.by(ENTRIES, "id", {"id": one_of(lacking("page")), "extracted": True}, columns)
    bodies = store.find(
        BODIES, {"entry": one_of(pages), "page_start": Is("!=", "")}, ["entry", "page_start"], ["entry"]
    )
    return [
        *((entry["id"], TextToEncode(entry["url"], "feed", entry["title"], entry["summary"])) for entry in unencoded),
        *(
            (entry["id"], TextToEncode(entry["url"], "page", entry["title"], body["page_start"]))
            for body in bodies
            for entry in [pages[body["entry"]]]
        ),
    ]
