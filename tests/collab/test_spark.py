import random
import sys

import pyarrow.parquet as pq
import pytest

from r4_collab.api import Event
from r4_collab.builds import current_build
from support.services import missing
from support.shop import PHONE_EVENTS, built, named_links


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    """Executors in processes of their own. The engine takes the session that it finds."""
    try:
        import pyspark
    except ImportError:
        missing("pyspark")
    folder, quick_start = tmp_path_factory.mktemp("spark"), "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        # Tables this small gain nothing from compiling or replanning each query.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options).getOrCreate()
        yield
        session.stop()
        session.sparkContext._gateway.proc.stdin.close()


def test_spark_builds_the_same_links_as_duckdb(tmp_path, monkeypatch):
    # Trials run the same joins again, for weights that are not compared here.
    monkeypatch.setattr("r4_collab.fitting.plan_trials", lambda _: [])
    chance = random.Random(0)
    events = [
        Event(
            f"u{n % 25}",
            chance.choice(["view", "view", "buy"]),
            f"i{int(chance.expovariate(0.1))}",
            chance.randrange(999),
        )
        for n in range(1500)
    ]
    caps = {"max_items_per_user": 15, "max_users_per_item": 12, "interval": 40}

    def links_on(engine):
        settings = built(
            events, tmp_path / engine, primary="buy", models=("llr", "vav", "graph", "next"), engine=engine, **caps
        )
        build = current_build(settings)[1]
        found = [*build.model("llr").links, *(build.model(name).links for name in ("vav", "graph", "next"))]
        return [named_links(links, build.data.catalog.items) for links in found]

    expected = links_on("duckdb")
    assert all(len(links) > 20 for links in expected)
    assert links_on("spark") == expected


def test_the_job_writes_the_same_recommendations(collab, tmp_path):
    (tmp_path / "log.tsv").write_text("".join("\t".join(event[:3]) + "\n" for event in PHONE_EVENTS))
    found = []
    for engine in ("duckdb", "spark"):
        collab("update-job", "-i", tmp_path / "log.tsv", "-o", tmp_path / engine, "-s", "COSINE", "--engine", engine)
        rows = pq.read_table(tmp_path / engine / "p-recs/recs").sort_by([("user", "ascending"), ("rank", "ascending")])
        found.append((rows.to_pylist(), (tmp_path / engine / "item-links-docs/part-00000.csv").read_text()))
    assert found[0] == found[1]
    assert len(found[0][0]) == 4
