"""Which texts still need a vector, and articles handed out with theirs."""

from collections.abc import Sequence

from r4_common import vectors
from r4_common.records import Article, TextToEncode, VectorKind
from r4_knowledge.rules import articles
from r4_knowledge.scope import Scope
from r4_knowledge.store.base import Is, Row, one_of
from r4_knowledge.tables import BODIES, CANDIDATES, ENTRIES, IMPRESSIONS, VECTORS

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
    store = scope.store
    held = store.values(CANDIDATES, "entry", scope.own) | store.values(IMPRESSIONS, "entry", scope.own)

    def lacking(kind: VectorKind) -> set[str]:
        where = {"entry": one_of(held), "model": one_of([scope.model, scope.unnamed_model]), "kind": kind}
        return held - store.values(VECTORS, "entry", where)

    columns = ["id", "url", "title", "summary"]
    unencoded = store.find(ENTRIES, {"id": one_of(lacking("feed"))}, columns, ["id"])
    pages = store.by(ENTRIES, "id", {"id": one_of(lacking("page")), "extracted": True}, columns)
    bodies = store.find(
        BODIES, {"entry": one_of(pages), "page_start": Is("!=", "")}, ["entry", "page_start"], ["entry"]
    )
    return [
        *(TextToEncode(entry["url"], "feed", entry["title"], entry["summary"]) for entry in unencoded),
        *(
            TextToEncode(pages[body["entry"]]["url"], "page", pages[body["entry"]]["title"], body["page_start"])
            for body in bodies
        ),
    ]
