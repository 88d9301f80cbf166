"""llr's links as Solr documents, and a model that asks Solr."""

from collections.abc import Iterator
from typing import Any

import httpx
import numpy as np

from r4_collab.model import Query, Recommendation
from r4_collab.models.llr import LINKS_PER_ITEM, Llr
from r4_common.batches import batches
from r4_common.console import progress
from r4_common.errors import R4Error
from r4_common.urls import is_web_url

# Solr refuses a query of more than 1,024 clauses.
_MOST_CLAUSES = 900
_STRINGS = {"type": "string", "indexed": True, "stored": True, "docValues": False}


def link_fields(llr: Llr) -> list[str]:
    """One for each action, the primary first. The first two have solr-recommender's names."""
    count = len(llr.weights.actions)
    return ["b_b_links", "b_a_links", *(f"b_a{number}_links" for number in range(2, count))][:count]


def documents(llr: Llr) -> Iterator[dict[str, Any]]:
    """An item's document lists, strongest first, the items of a history that lead to it."""
    leading = [llr.links[0], *(links.reversed() for links in llr.links[1:])]
    items, fields = llr.catalog.items, link_fields(llr)
    for number, item in enumerate(items):
        linked = (links.of(number)[0][:LINKS_PER_ITEM].tolist() for links in leading)
        yield {"id": item} | {field: [items[n] for n in found] for field, found in zip(fields, linked, strict=True)}


class Solr:
    """A core or collection, such as http://localhost:8983/solr/items."""

    def __init__(self, url: str, llr: Llr) -> None:
        if not is_web_url(url):
            raise R4Error("Give the address of a Solr core, such as http://localhost:8983/solr/items.")
        self._http, self._llr = httpx.Client(base_url=url, timeout=120), llr

    def export(self, build_name: str) -> int:
        """One commit shows the new documents and drops those of earlier builds."""
        held = {field["name"]: field for field in self._call("GET", "schema/fields")["fields"]}
        for name in (*link_fields(self._llr), "r4_build"):
            if held.get(name, {}).get("type") not in ("string", "strings"):
                field = {"name": name, "multiValued": name != "r4_build", **_STRINGS}
                self._call("POST", "schema", {"replace-field" if name in held else "add-field": field})
        with progress("writing documents to Solr", self._llr.catalog.size) as advance:
            for batch in batches(documents(self._llr), 1000):
                self._call("POST", "update", [document | {"r4_build": build_name} for document in batch])
                advance(len(batch))
        self._call(
            "POST", "update", {"delete": {"query": f"+r4_build:* -r4_build:{_quoted(build_name)}"}, "commit": {}}
        )
        return self._llr.catalog.size

    def recommend(self, query: Query, n: int) -> list[Recommendation]:
        llr, clauses = self._llr, []
        weights, items = llr.weights, llr.catalog.items
        acted = llr.acted_on(llr.catalog.history(query.history), weights.memory)
        for field, (found, counts), linked, own in zip(
            link_fields(llr), acted, weights.linked, weights.own, strict=True
        ):
            for item, count in zip(found.tolist(), counts.tolist(), strict=True):
                # A document does not hold its links' strengths, so each stands for an equal part of its item's vote.
                clauses += [
                    (linked * count / np.sqrt(LINKS_PER_ITEM), field, items[item]),
                    (own * count * llr.catalog.offerable[item], "id", items[item]),
                ]
        clauses = sorted((clause for clause in clauses if clause[0] > 0), reverse=True)[:_MOST_CLAUSES]
        if not clauses or query.among == frozenset():
            return []
        request = {
            "query": {
                "lucene": {"query": " OR ".join(f"{field}:{_quoted(item)}^={w:.8f}" for w, field, item in clauses)}
            },
            "filter": [
                *([{"bool": {"must": "*:*", "must_not": _any_of(query.exclude)}}] if query.exclude else []),
                *([_any_of(query.among)] if query.among else []),
            ],
            "fields": "id,score",
            "sort": "score desc, id asc",
            "limit": n,
        }
        found_documents = self._call("POST", "select", request)["response"]["docs"]
        return [Recommendation(hit["id"], hit["score"], "solr", "linked to your history") for hit in found_documents]

    def similar(self, item: str, query: Query, n: int) -> list[Recommendation]:
        document = self._call("GET", "get", id=item, fl="b_b_links")["doc"] or {}
        ranked = enumerate(document.get("b_b_links", []), 1)
        found = [Recommendation(other, 1 / rank, "solr", f"often goes with {item}") for rank, other in ranked]
        return [result for result in found if query.allows(result.item)][:n]

    def _call(self, method: str, path: str, body: object = None, **parameters: str) -> Any:
        # Solr would otherwise expand `${...}` inside an id.
        try:
            reply = self._http.request(method, path, json=body, params={"expandMacros": "false", **parameters})
            if reply.is_success:
                return reply.json()
            problem = f"status {reply.status_code}: {' '.join(reply.text.split())[:300]}"
        except (httpx.HTTPError, ValueError) as error:
            problem = str(error)
        raise R4Error(f"Solr failed at /{path} ({problem}). Check that the address names a running core.")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _any_of(items: frozenset[str]) -> dict[str, Any]:
    # No id holds a control character.
    return {"terms": {"f": "id", "separator": "\x1f", "query": "\x1f".join(sorted(items))}}
