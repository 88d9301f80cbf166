"""librdkafka's mock cluster, and a stand-in for the two admin calls that it lacks.

    python mock_kafka.py broker FILE     runs the cluster, and writes the variables that name it to FILE as JSON
    python mock_kafka.py r4 ARGUMENT...  runs `r4` with the stand-in

Topics are really made, with their partition counts. Settings are only remembered: nothing expires or is compacted.
"""

import ctypes
import json
import os
import sys
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

from confluent_kafka import KafkaError, KafkaException, admin, cimpl

ADMIN_VARIABLE = "R4_TEST_MOCK_ADMIN"
BROKER_DEFAULTS = {"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1"}


def run_broker(report):
    # The Python client offers the mock cluster, but no way to make a topic on it.
    library = ctypes.CDLL(cimpl.__file__)
    library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    client = ctypes.c_void_p(library.rd_kafka_new(0, None, None, ctypes.c_size_t(0)))
    cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(client, 1))
    # By default every new consumer group would wait 3 s for more members.
    library.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0)
    configs = {}

    def create(name, partitions, config):
        if is_new := name not in configs:
            configs[name] = config
            library.rd_kafka_mock_topic_create(cluster, name.encode(), partitions, 1)
        return is_new

    with SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False) as server:
        server.register_function(create)
        server.register_function(lambda name: BROKER_DEFAULTS | configs.get(name, {}), "describe")
        variables = {
            "R4_KAFKA_BROKERS": library.rd_kafka_mock_cluster_bootstraps(cluster).decode(),
            ADMIN_VARIABLE: f"http://127.0.0.1:{server.server_address[1]}",
            # The mock answers an empty fetch only after the whole wait, and a rebalance takes a whole session.
            "R4_KAFKA_CONSUMER_FETCH_WAIT_MAX_MS": "50",
            "R4_KAFKA_CONSUMER_SESSION_TIMEOUT_MS": "6000",
            "R4_KAFKA_CONSUMER_HEARTBEAT_INTERVAL_MS": "500",
        }
        draft = report.with_suffix(".draft")
        draft.write_text(json.dumps(variables))
        draft.replace(report)
        server.serve_forever()


def create_topics(_client, new_topics, **_):
    futures = {topic.topic: Future() for topic in new_topics}
    with ServerProxy(os.environ[ADMIN_VARIABLE]) as broker:
        for topic in new_topics:
            if broker.create(topic.topic, topic.num_partitions, topic.config or {}):
                futures[topic.topic].set_result(None)
            else:
                futures[topic.topic].set_exception(KafkaException(KafkaError(KafkaError.TOPIC_ALREADY_EXISTS)))
    return futures


def describe_configs(_client, resources, **_):
    futures = {resource: Future() for resource in resources}
    with ServerProxy(os.environ[ADMIN_VARIABLE]) as broker:
        for resource, future in futures.items():
            config = broker.describe(resource.name)
            future.set_result({name: SimpleNamespace(name=name, value=value) for name, value in config.items()})
    return futures


STAND_INS = {"create_topics": create_topics, "describe_configs": describe_configs}

if __name__ == "__main__":
    if sys.argv[1] == "broker":
        run_broker(Path(sys.argv[2]))
    else:
        for name, stand_in in STAND_INS.items():
            setattr(admin.AdminClient, name, stand_in)
        from r4_cli.main import main

        main(sys.argv[2:])
