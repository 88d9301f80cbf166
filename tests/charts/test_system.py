"""The rendered chart at work: its own commands, variables and mounts, on MongoDB, from feeds to a ranked list."""

import json
import subprocess
import sys
import time

import pytest

from r4_workflows.flows import FLOWS, PIPELINE
from support.downloaded_encoders import downloaded
from support.helm import render
from support.kafka_broker import Broker
from support.node import node_for
from support.services import program, wait_until

SITE = "http://127.0.0.1:8000"
TITLES = {
    "sky": ["A comet brightens at dawn", "Jupiter's moons hide oceans", "How to aim a small telescope"],
    "kitchen": ["Sourdough needs patience", "Pickling the last cucumbers", "Why risotto is stirred"],
}
VALUES = {
    "feeds": [f"{SITE}/sky.xml"],
    "encoder": "bert_v2",
    "shards": 2,
    "mongodb": {"password": "p@ss/w:rd"},
    "stream": {
        "enabled": True,
        "brokers": "127.0.0.1:9092",
        "iterations": 2,
        "env": {"R4_STREAM_EXACTLY_ONCE": "true"},
    },
}
# Falls into the other shard than the default reader.
COOK = "ada"

# What the entry point of MongoDB's image does on its first start.
_CREATE_USER = """
import os, pymongo
user, password = (os.environ[f"MONGO_INITDB_ROOT_{name}"] for name in ("USERNAME", "PASSWORD"))
pymongo.MongoClient("127.0.0.1", serverSelectionTimeoutMS=120_000).admin.command(
    "createUser", user, pwd=password, roles=["root"]
)
"""


def write_site(folder):
    folder.mkdir()
    for topic, titles in TITLES.items():
        items = ""
        for number, title in enumerate(titles):
            items += f"<item><title>{title}</title><link>{SITE}/{topic}{number}.html</link></item>"
            text = "".join(
                f"<p>{title}, as part {n} of this long {topic} story goes on to explain.</p>" for n in range(30)
            )
            (folder / f"{topic}{number}.html").write_text(f"<html><body><article>{text}</article></body></html>")
        (folder / f"{topic}.xml").write_text(
            f"<rss version='2.0'><channel><title>{topic}</title>{items}</channel></rss>"
        )
    return folder


def curl(node, *arguments):
    command = node.on_network(program("curl"), "--silent", "--noproxy", "*", *arguments)
    return subprocess.run(command, capture_output=True, text=True).stdout


def status_of(node, url):
    return int(curl(node, "-o", "/dev/null", "-w", "%{http_code}", url))


def container_of(node, pod):
    return node.pods[pod]["spec"]["containers"][0]


def wait_for_probe(node, pod, process):
    container = container_of(node, pod)
    probe = f"http://127.0.0.1:{container['ports'][0]['containerPort']}{container['readinessProbe']['httpGet']['path']}"

    def is_ready():
        assert process.poll() is None, (node.folder / f"{pod}.log").read_text()
        time.sleep(0.3)
        return status_of(node, probe) == 200

    wait_until(is_ready, f"the probe of {pod}")


def start_mongodb(node):
    container = container_of(node, "r4-mongodb")
    node.start("r4-mongodb", node.container("r4-mongodb", [*container["args"], "--auth"]))
    env = {variable["name"]: node.value(variable) for variable in container["env"]}
    subprocess.run(node.on_network(sys.executable, "-c", _CREATE_USER), env=env, check=True)


def start_server(node):
    server = node.start("r4-server", node.container("r4-server"))
    wait_for_probe(node, "r4-server", server)
    return server


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with node_for(render(VALUES), folder) as node:
        site = write_site(folder / "site")
        node.start("site", node.on_network(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", site, 8000))
        downloaded(VALUES["encoder"], node.claim("r4-nfs") / "cache")
        start_mongodb(node)
        node.server = start_server(node)
        yield node


def r4(node, *arguments):
    """As with `kubectl exec` into the server."""
    return node.run("r4-server", ["r4", *arguments])


def top(node, *arguments):
    return json.loads(r4(node, "top", "--json", *arguments))


def outcomes(printed):
    return {step: [json.loads(text)["outcome"] for text in texts] for step, texts in printed.items()}


@pytest.fixture(scope="module")
def first_round(node):
    r4(node, "feeds", "add", f"{SITE}/kitchen.xml", "--user", COOK)
    return {flow.name: node.run_workflow(f"r4-{flow.name}") for flow in PIPELINE}


def test_each_reader_gets_a_ranked_list_of_extracted_articles(node, first_round):
    for topic, reader in (("sky", ()), ("kitchen", ("--user", COOK))):
        listed = top(node, *reader)
        assert sorted(entry["title"] for entry in listed) == sorted(TITLES[topic])
        assert [entry["score"] for entry in listed] == sorted((entry["score"] for entry in listed), reverse=True)
        assert all(entry["extracted"] and entry["reason"] for entry in listed)


def test_each_shard_serves_one_of_the_readers(first_round):
    reports = [json.loads(text) for text in first_round["rank"]["rank"]]
    assert [(report["shard"], report["outcome"], report["went_out"]) for report in reports] == [
        *((0, "done", 3), (1, "done", 3))
    ]


def test_rank_runs_on_new_feedback_though_the_extractor_has_no_work(node, first_round):
    r4(node, "feedback", f"{SITE}/kitchen0.html", "finish", "--user", COOK)
    ended = outcomes(node.run_workflow("r4-rank"))
    assert (ended["extractor"], sorted(ended["rank"])) == (["skipped"], ["done", "skipped"])


@pytest.mark.parametrize("flow", [flow.name for flow in FLOWS if flow not in PIPELINE])
def test_the_flows_beside_the_pipeline_run(node, first_round, flow):
    assert node.run_workflow(f"r4-{flow}").keys() == {flow}


def test_the_server_asks_for_the_token_and_keeps_nothing_in_its_pod(node, first_round):
    assert status_of(node, "http://127.0.0.1:3010/knowledge/feed/algorithm/r4") == 401
    before = top(node)
    assert "Wrote" in r4(node, "backup", "/tmp/r4.tar.gz")
    node.server.kill()
    wait_until(lambda: not status_of(node, "http://127.0.0.1:3010/healthz"), "the server to go")
    node.server = start_server(node)
    assert top(node) == before != []
    assert not list(node.folder.rglob("*.sqlite*"))


def test_the_stream_deployments_learn_a_rating(node):
    (folder := node.folder / "kafka").mkdir()
    kafka = Broker(folder, port=9092)
    kafka.format()
    broker = node.start("broker", node.on_network(*kafka.command))
    knock = node.on_network(program("curl"), "--silent", "--noproxy", "*", "--max-time", 1, VALUES["stream"]["brokers"])
    # 7 is curl's exit code for a refused connection.
    wait_until(lambda: broker.poll() is not None or time.sleep(0.5) or subprocess.run(knock).returncode != 7, "Kafka")

    (topics,) = node.pods["r4-learner"]["spec"]["initContainers"]
    node.run("r4-learner", topics["command"])
    started = {}
    for name in ("r4-learner", "r4-refeeder", "r4-predictor"):
        started[name] = node.start(name, node.container(name))
    wait_for_probe(node, "r4-predictor", started["r4-predictor"])

    rating = "printf 'user,item,rating,timestamp\\nada,tea,4,1700000000\\n' > /tmp/log.csv"
    node.run("r4-learner", ["sh", "-c", f"{rating} && r4 stream produce /tmp/log.csv"])

    def is_learnt():
        for name, process in started.items():
            assert process.poll() is None, (node.folder / f"{name}.log").read_text()
        bearer = f"Authorization: Bearer {node.secret('r4-token', 'token')}"
        time.sleep(0.5)
        return "tea" in curl(node, "-H", bearer, "http://127.0.0.1:8090/top?user=ada")

    wait_until(is_learnt, "the rating to reach the predictor", seconds=300)
