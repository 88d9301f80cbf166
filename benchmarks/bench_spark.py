"""The driver's memory on a Spark cluster with S3 storage, as the events of the same users and items grow fourfold.

`--input weed=PATH` names SeaweedFS's program, and `--input hadoop-aws=DIR` a folder with the jars of that connector.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from benchmarks.bench_collab import generate
from benchmarks.harness import R4, Figure, Options, timed

_HEAP_MEGABYTES = 600
# The driver's Java process is a child of its Python process, and the executors are children of that.
_DRIVER = """
import os, resource, sys, threading, time
from pathlib import Path
from benchmarks.memory import children, megabytes
from r4_collab.api import BuildOptions, Settings, build

def watch():
    while True:
        java.append(sum(megabytes(child, "VmHWM") for child in children(Path("/proc/self"))))
        time.sleep(1)

java = [0]
threading.Thread(target=watch, daemon=True).start()
built = build(Settings.from_environment(), BuildOptions(primary="purchase", engine="spark"))
print(built.events, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, max(java))
"""


def measure(options: Options) -> Iterator[Figure]:
    weed, jars = options.input("weed"), options.input("hadoop-aws")
    sizes, users, items = ((5000, 20_000), 500, 100) if options.quick else ((2_000_000, 8_000_000), 50_000, 1000)
    found = []
    with _s3(weed, options.scratch / "s3") as storage:
        for events in sizes:
            log, home = options.scratch / f"{events}.csv", {"R4_HOME": str(options.scratch / str(events))}
            generate(log, events, users, items)
            timed([*R4, "collab", "import", log], home)
            usage = timed([sys.executable, "-c", _DRIVER], home | storage | _spark(options.scratch, jars))
            built, python, java = map(float, usage.output.split()[-3:])
            if built != events:
                raise RuntimeError(f"the build holds {built:,.0f} events of {events:,}")
            found.append(python + java)
            memory = f"{usage.seconds:.0f} s; the driver's Python {python:,.0f} MB, its Java {java:,.0f} MB"
            yield Figure(f"spark: all models, {events:,} events of {users:,} users and {items:,} items", memory)
    growth = found[1] / found[0]
    yield Figure(
        "spark: the driver's memory with four times the events", f"{growth:.2f} times", "", "1.2", growth <= 1.2
    )


def _spark(folder: Path, jars: Path) -> dict[str, str]:
    import pyspark

    settings = {
        "spark.driver.memory": f"{_HEAP_MEGABYTES}m",
        "spark.executor.memory": "2048m",
        "spark.sql.shuffle.partitions": 8,
        "spark.local.dir": folder / "spark",
        "spark.sql.warehouse.dir": folder / "warehouse",
        "spark.driver.extraClassPath": jars / "*",
        "spark.executor.extraClassPath": jars / "*",
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    return {
        "R4_SPARK_MASTER": "local-cluster[2,1,2048]",
        "R4_SPARK_WORK_DIR": "s3://spark/work",
        "SPARK_CONF_DIR": str(folder),
        "SPARK_HOME": pyspark.__path__[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


@contextmanager
def _s3(weed: Path, folder: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that lead to it. It has the bucket `spark`."""
    # Or the client would ask a cloud's metadata address for its region.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    folder.mkdir()
    key, secret = "benchmark", os.urandom(8).hex()
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as probes:
        ports = {name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    flags = [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-dir=.",
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=1000",
    ]
    command = [str(weed), "server", *flags, *(f"-{name}={port}" for name, port in ports.items())]
    origin = f"http://127.0.0.1:{ports['s3.port']}"
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            client = fs.S3FileSystem(
                access_key=key,
                secret_key=secret,
                region="us-east-1",
                endpoint_override=origin,
                allow_bucket_creation=True,
            )
            while not _has_made_bucket(client):
                if server.poll() is not None:
                    raise RuntimeError("SeaweedFS did not start")
                time.sleep(0.5)
            credentials = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_REGION": "us-east-1"}
            yield {"AWS_ENDPOINT_URL": origin, **credentials}
        finally:
            server.kill()


def _has_made_bucket(client: fs.S3FileSystem) -> bool:
    with suppress(OSError):
        client.create_dir("spark/work")
        return True
    return False
