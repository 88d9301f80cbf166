"""The chart on a real node, under Argo's own controller. CONTRIBUTING.md says what R4_TEST_ARGO must hold."""

import os
import shutil

import pytest

from r4_common.encoders import DEFAULT_ENCODER
from support.downloaded_encoders import downloaded
from support.real_cluster import images
from support.real_cluster.argo import NEWEST, controlled_by
from support.real_cluster.kubernetes import started_node
from support.real_cluster.sandbox import HOST
from support.web import Site


@pytest.fixture(scope="session", autouse=True)
def programs():
    if not os.environ.get("R4_TEST_ARGO"):
        pytest.skip("R4_TEST_ARGO does not name Argo's binaries")
    assert os.geteuid() == 0, "A node needs root."


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with started_node(folder, [*images.own_images(), images.pause(), *images.mongodb()]) as node:
        yield node
    shutil.rmtree(folder / "containerd")


@pytest.fixture(scope="session")
def encoder_cache(tmp_path_factory):
    return downloaded(DEFAULT_ENCODER, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def argo_version():
    return NEWEST


@pytest.fixture(scope="module")
def cluster(node, argo_version, encoder_cache):
    """It asks for the encoder first, since there is no way out afterwards."""
    with controlled_by(argo_version, node):
        yield node


@pytest.fixture(scope="module")
def site(cluster):
    with Site(HOST) as site:
        yield site
