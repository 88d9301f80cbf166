import os
import shutil
from contextlib import suppress

import httpx
import pytest

from r4_collab.api import BuildOptions, Event, build, erase_user
from r4_collab.exports.solr import Solr
from r4_collab.model import Query
from r4_collab.models import llr
from support.services import SERVICES, free_port, missing, running, wait_until
from support.shop import built, fitted

ODD = ["a b", 'say "hi"', "x:(y OR *)", "${q}", "back\\slash", "{!lucene}", "007", "é,;"]
EVENTS = [
    *(Event(f"odd{n}", action, item) for n in range(3) for action in ("purchase", "view") for item in ODD),
    *(Event(f"plain{n}", action, item) for n in range(3) for action in ("purchase", "view") for item in "pq"),
    Event("leaver", "purchase", "gone"),
    Event("buyer", "purchase", "${q}"),
    Event("viewer", "view", "p"),
]


@pytest.fixture(scope="module")
def solr(tmp_path_factory):
    root, home, port = SERVICES / "solr/libexec/apache-solr", tmp_path_factory.mktemp("solr"), free_port()
    if not root.exists():
        missing("Solr")
    shutil.copytree(root / "server/solr/configsets/_default/conf", home / "items/conf")
    shutil.copy(root / "server/solr/solr.xml", home)
    (home / "items/core.properties").write_text("name=items")
    env = os.environ | {
        "SOLR_JAVA_HOME": str(SERVICES / "solr/lib/jvm"),
        "SOLR_LOGS_DIR": str(home / "logs"),
        "SOLR_PID_DIR": str(home),
        "SOLR_ULIMIT_CHECKS": "false",
        "SOLR_OPTS": "-XX:TieredStopAtLevel=1",
        "STOP_PORT": str(free_port()),
    }
    url = f"http://127.0.0.1:{port}/solr/items"

    def answers():
        with suppress(httpx.HTTPError):
            return httpx.get(f"{url}/admin/ping").is_success

    command = [root / "bin/solr", "start", "-f", "--force", "-p", port, "-m", "256m", "--solr-home", home]
    with running(command, home / "solr.log", port=port, env=env):
        wait_until(answers, "Solr's core")
        yield url


def document(solr, item):
    return httpx.get(f"{solr}/get", params={"id": item, "expandMacros": "false"}).json()["doc"]


def test_export_and_query_keep_every_id(collab, home, solr):
    settings = built(EVENTS, home, primary="purchase", models=("llr",))
    assert "b_a_links (view)" in collab("export", "--solr", solr).out

    def through_solr(*arguments):
        return sorted(row["item"] for row in collab(*arguments, "--solr", solr).rows if row["source"] == "solr")

    for item in ODD:
        assert through_solr("recommend", "--basket", item) == through_solr("similar", item) == sorted(set(ODD) - {item})
    assert through_solr("recommend", "--user", "viewer") == ["p", "q"]
    assert through_solr("recommend", "--user", "buyer", "--exclude", "a b") == sorted(set(ODD) - {"${q}", "a b"})
    (home / "items.csv").write_text("item,kind\na b,x\n")
    collab("import-items", home / "items.csv")
    assert through_solr("recommend", "--user", "buyer", "--where", "kind=x") == ["a b"]

    assert document(solr, "gone")
    erase_user(settings, "leaver")
    build(settings, BuildOptions(primary="purchase", models=("llr",)))
    collab("export", "--solr", solr)
    assert document(solr, "gone") is None
    assert "running core" in collab("export", "--solr", solr + "-missing", code=1).err


def test_solr_is_not_asked_to_offer_a_search_term(tmp_path, monkeypatch):
    history, asked = [Event("viewer", "view", "p"), Event("viewer", "search", "cheap")], []
    monkeypatch.setattr(Solr, "_call", lambda *call: asked.append(call[-1]) or {"response": {"docs": []}})
    model = fitted(llr, EVENTS + history, tmp_path, primary="purchase")
    Solr("http://127.0.0.1/solr/items", model).recommend(Query(history=history), 5)
    query = asked[0]["query"]["lucene"]["query"]
    assert [clause in query for clause in ('id:"p"', 'links:"cheap"', 'id:"cheap"')] == [True, True, False]


def test_solr_loads_the_jobs_documents_as_the_manual_says(collab, solr, tmp_path):
    (tmp_path / "log.tsv").write_text("".join("\t".join(event[:3]) + "\n" for event in EVENTS))
    collab("update-job", "-i", tmp_path / "log.tsv", "-o", tmp_path / "out", "-x")
    fields = ("b_b_links", "b_a_links")
    for field in fields:
        httpx.post(f"{solr}/schema", json={"add-field": {"name": field, "type": "strings", "stored": True}})
    splitting = {"split": "true", "separator": " ", "encapsulator": '"'}
    httpx.post(
        f"{solr}/update",
        params={f"f.{field}.{key}": value for field in fields for key, value in splitting.items()},
        content=(tmp_path / "out/item-links-docs/part-00000.csv").read_bytes(),
        headers={"Content-Type": "text/csv; charset=utf-8"},
    ).raise_for_status()
    assert sorted(document(solr, "007")["b_a_links"]) == sorted(ODD)
