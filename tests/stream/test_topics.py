import pytest

from r4_stream.kafka import topics
from r4_stream.kafka.connection import Group
from support.ratings import made_up_ratings, write_log

COMPACT = {"cleanup.policy": "compact"}


def test_topics_are_made_once_with_cofires_names(site, stream):
    first = stream("topics", "--partitions", 3, "--delay", 30 * 86400)
    assert (first.code, stream("topics").out) == (0, first.out)
    found = topics.require(site.group, delay=30 * 86400)
    for role in ("input", "loop", "table", "update", "refeed"):
        assert (found[role].name, found[role].partitions) == (f"{site.group.name}-{role}", 3)
    assert found["table"].config["cleanup.policy"] == "compact"
    assert "already has 3 partitions" in stream("topics", "--partitions", 5).err


def test_missing_topics_follow_those_that_exist(site, stream):
    site.make_topic("input", 2)
    assert stream("topics").code == 0
    assert topics.require(site.group)["changelog"].partitions == 2


@pytest.mark.parametrize("command", ["learn", "refeed", "topics"])
@pytest.mark.parametrize(
    ("role", "partitions", "config", "cure"),
    [
        ("input", 2, {}, "--alter --topic NAME --partitions 4"),
        ("table", 4, {}, "--add-config cleanup.policy=compact"),
        ("table", 4, {"cleanup.policy": "compact,delete"}, "--add-config cleanup.policy=compact"),
        ("refeed", 4, {"retention.ms": "30000"}, "--add-config retention.ms="),
        ("loop", 4, COMPACT, "--add-config cleanup.policy=delete"),
    ],
)
def test_start_up_refuses_unfit_topics_and_names_the_cure(site, stream, command, role, partitions, config, cure):
    site.make_topic(role, partitions, config)
    for other in set(topics.ROLES) - {role}:
        site.make_topic(other, config=COMPACT if other in topics.COMPACTED else {})
    done = stream(command, "--delay", 60)
    assert done.code == 1
    assert site.group.topic(role) in done.err
    assert cure in done.err


def test_nothing_is_sent_to_a_group_without_topics(site, stream, tmp_path):
    done = stream("produce", write_log(tmp_path / "log.csv", made_up_ratings(5)))
    assert done.code == 1
    assert f"r4 stream topics --group {site.group.name}" in done.err


def test_a_group_that_has_learned_nothing_predicts_nothing(site, stream):
    site.make_topics()
    done = stream("predict", "--user", "1")
    assert (done.code, done.out) == (1, "")
    assert "learned nothing" in done.err


def test_a_name_that_no_topic_can_have_is_refused(site, stream):
    assert "cannot name topics" in stream("topics", "--group", "my group").err


def test_variables_become_client_properties():
    variables = {"R4_KAFKA_SASL_PASSWORD": "secret", "R4_KAFKA_CONSUMER_SESSION_TIMEOUT_MS": "9000"}
    group = Group.choose("broker.invalid:9092", "g", variables)
    assert group.config("consumer").items() >= {"sasl.password": "secret", "session.timeout.ms": "9000"}.items()
    assert group.config("producer")["sasl.password"] == "secret"
    assert "session.timeout.ms" not in group.config("producer")
    assert "secret" not in repr(group)


def test_a_misspelt_property_is_named(site, stream, monkeypatch):
    monkeypatch.setenv("R4_KAFKA_SASL_PASWORD", "secret")
    done = stream("topics")
    assert done.code == 1
    assert "sasl.pasword" in done.err
    assert "secret" not in done.err


def test_a_broker_that_does_not_speak_the_protocol_gets_advice(site, stream, monkeypatch):
    if "security.protocol" in site.group.properties:
        pytest.skip("this needs a broker without TLS")
    monkeypatch.setenv("R4_KAFKA_SECURITY_PROTOCOL", "ssl")
    monkeypatch.setattr(topics, "REQUEST_SECONDS", 1)
    done = stream("topics")
    assert done.code == 1
    assert f"Kafka at {site.group.brokers}" in done.err
