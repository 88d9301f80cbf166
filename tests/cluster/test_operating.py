"""An installation of the first release is upgraded, and then operated as the docs say."""

import json
import os
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from r4_common.encoders import EARLIER_DEFAULT_ENCODER
from support.downloaded_encoders import downloaded
from support.real_cluster import images
from support.real_cluster.manual import shell_blocks
from support.real_cluster.release import BY_HAND, eventually, namespace
from support.real_cluster.sites import add_stories
from support.services import REPOSITORY, SERVICES
from support.stored import holds

FIRST_RELEASE, ITS_VERSION = "f3d2b60", "0.1.0"
ITS_IMAGES = ("server", "sync", "embedding", "recall", "prerank", "crawler", "extractor", "rank")


@pytest.fixture(scope="module")
def encoder_cache(tmp_path_factory):
    """The first release's encoder alone, which an upgrade must go on using."""
    return downloaded(EARLIER_DEFAULT_ENCODER, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def first_release(node, tmp_path_factory):
    source = tmp_path_factory.mktemp("first-release")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=REPOSITORY, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    node.load(images.released_images(source, ITS_VERSION, ITS_IMAGES))
    return source / "charts" / "r4"


@pytest.fixture(scope="module")
def release(first_release, cluster, site, encoder_cache):
    feed, stories = add_stories(site, 8)
    # That chart's MongoDB starts on Linux 6.19 and later only from an image without the variable.
    values = BY_HAND | {"feeds": [feed], "mongodb": {"image": images.MONGODB_WITHOUT_TUNABLE}}
    # Its steps do not meet the `restricted` level.
    with namespace(cluster, "baseline") as release:
        release.put_encoder(encoder_cache)
        release.install(values, first_release)
        release.wait_for_server()
        release.r4("users", "add", "ada")
        release.r4("interests", "add", "sailing")
        release.run("sync", "recall", "crawler", "rank")
        release.r4("feedback", stories[0], "star")
        release.r4("feedback", stories[1], "finish")
        release.run("rank")
        yield release


def stored(release):
    readers = json.loads(release.r4("users", "list", "--json"))
    export = json.loads(release.r4("users", "export", "default"))
    del export["exported_at"]
    return [release.token(), readers, export, release.top()]


def images_in_use(release, label):
    return {container["image"] for pod in release.pods(label) for container in pod["spec"]["containers"]}


def in_a_shell(release, commands, folder):
    path = os.pathsep.join([f"{SERVICES}/k8s/bin", f"{SERVICES}/argo/bin", os.environ["PATH"]])
    env = release.node.env | {"PATH": path}
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", commands], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_upgrade_keeps_the_data_and_runs_the_new_images(release, site):
    server, before = "app.kubernetes.io/component=server", stored(release)
    assert len(before[-1]) == 6
    assert images_in_use(release, server) == {f"localhost/r4/server:{ITS_VERSION}"}

    release.kubectl("label", "--overwrite", "namespace", "r4", "pod-security.kubernetes.io/enforce=restricted")
    release.upgrade({"mongodb": {"image": images.MONGODB}})
    release.wait_for_server()
    assert images_in_use(release, server) == {f"localhost/r4/server:{images.VERSION}"}
    assert holds(stored(release), before)

    _, stories = add_stories(site, 12)
    assert release.run("sync")["sync"][0]["went_out"] == 4
    release.run("recall", "crawler", "rank", "train", "collab", "imports")
    assert release.extracted() == sorted(stories[2:])


def test_the_commands_of_day_to_day_and_a_restore(release, site, tmp_path):
    daily, backup, restore = shell_blocks("Day to day")
    printed = in_a_shell(release, daily, tmp_path)
    assert '"stage": "sync"' in printed and "rank" in printed
    eventually(lambda: all(workflow.has_ended for workflow in release.workflows("sync")), "sync")
    assert time.time() - release.metrics()["r4_stage_last_success_timestamp_seconds", "sync", "0"] < 600

    in_a_shell(release, backup + backup, tmp_path)
    with tarfile.open(tmp_path / "r4-backup.tar.gz") as archive:
        assert any(name.endswith(".zlib") for name in archive.getnames())
    before = stored(release)

    release.r4("users", "remove", "ada", "--yes")
    release.r4("feedback", before[-1][0]["url"], "less")
    for path in [*(release.folder / "juicefs").rglob("*.zlib"), release.folder / "nfs" / "r4-backup.tar.gz"]:
        path.unlink()
    assert stored(release) != before

    in_a_shell(release, restore, tmp_path)
    release.wait_for_server()
    assert stored(release) == before

    release.upgrade({"shards": 2})
    _, stories = add_stories(site, 16)
    release.run("sync", "recall", "crawler", "rank")
    assert release.extracted() == sorted(stories[2:])


def test_two_servers_answer_every_request_through_a_rolling_update(release):
    release.upgrade({"server": {"replicas": 2}})
    release.wait_for_server()
    server = "app.kubernetes.io/component=server"
    before = {pod["metadata"]["name"] for pod in release.pods(server)}
    address = release.node.get("service", "r4-server", "-n", "r4")["spec"]["clusterIP"]
    route = f"http://{address}:3010/knowledge/v1/preferences/muted_words"
    headers, words = {"Authorization": f"Bearer {release.token()}"}, []

    def roll():
        release.upgrade({"server": {"podAnnotations": {"again": "yes"}}})
        release.wait_for_server()
        eventually(lambda: not before & {pod["metadata"]["name"] for pod in release.pods(server)}, "the old pods to go")

    with ThreadPoolExecutor() as pool:
        rolling = pool.submit(roll)
        while not rolling.done():
            words.append(f"word{len(words)}")
            httpx.post(route, params={"value": words[-1]}, headers=headers, timeout=60).raise_for_status()
            time.sleep(0.3)
        rolling.result()
    assert len(before) == len(release.pods(server)) == 2
    assert {mute["value"] for mute in json.loads(release.r4("mute", "list", "--json"))} == set(words)
