import os

import pytest
from hypothesis import settings as hypothesis_settings

from r4_common import clock
from r4_common.settings import Settings
from support.environment import is_r4_variable

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis_settings.load_profile("seeded")

SLOWEST_FILES = {
    "test_stages_recover.py",
    "test_main_job.py",
    "test_system.py",
    "test_recovery.py",
    "test_spark.py",
    "test_browser.py",
    "test_browser_variants.py",
    "test_migrations.py",
    "test_cluster.py",
    "test_kafka.py",
    "test_serve.py",
    "test_two_servers.py",
}


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty R4_HOME, and none of the developer's own R4 settings."""
    for name in filter(is_r4_variable, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("R4_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def settings(home):
    return Settings.from_environment()


@pytest.fixture
def knowledge(settings):
    """The default reader's client, to the real application on SQLite in this process."""
    from support.knowledge import in_process

    with in_process(settings) as client:
        yield client


@pytest.fixture
def reader_with_a_feed(knowledge, request):
    """With the clock at the test module's NOW."""
    from support.packages import follow

    with clock.set_to(request.module.NOW):
        follow(knowledge)
        yield


@pytest.fixture
def web():
    from support.web import Site

    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def mongodb_server(tmp_path_factory):
    from support.mongo import mongod

    with mongod(tmp_path_factory.mktemp("mongodb")) as uri:
        yield uri


@pytest.fixture
def mongodb_uri(mongodb_server):
    """An empty database. It is emptied and not dropped, as making its indexes again takes a second."""
    from pymongo import MongoClient

    with MongoClient(mongodb_server) as client:
        for name in client.tests.list_collection_names():
            client.tests[name].delete_many({})
    return f"{mongodb_server}/tests"


@pytest.fixture(params=["sqlite", "mongodb"])
def either_store(request, home, monkeypatch):
    """Runs a test on both stores. Ask for it before `settings` or `knowledge`."""
    if request.param == "mongodb":
        monkeypatch.setenv("R4_MONGODB_URI", request.getfixturevalue("mongodb_uri"))


@pytest.fixture
def command(capsys):
    """Runs `r4` in this process, and returns what it printed."""
    from r4_cli.main import main

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert exit_.value.code == status, printed.err
        return printed

    return run
