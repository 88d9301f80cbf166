"""The joins on Spark. Executors write every result as Parquet, so no join's rows pass through the driver."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JError
from pyarrow import fs
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from r4_collab.events import Table
from r4_collab.parsing.files import locate
from r4_collab.parts import ROWS_PER_PART
from r4_common.errors import R4Error
from r4_common.settings import Settings

_ADVICE = "Check the executors' memory, that they reach R4_SPARK_WORK_DIR, and that Spark has a connector for it."


class Spark:
    def __init__(self, session: SparkSession, work: str) -> None:
        self._session, self._work = session, work
        self._addresses: dict[str, str] = {}
        self._serial = count()

    def put(self, name: str, parts: Iterable[Table]) -> None:
        system, path = locate(self._place(name))
        system.create_dir(path)
        for number, part in enumerate(parts):
            pq.write_table(part, f"{path}/part-{number:05}.parquet", filesystem=system, row_group_size=ROWS_PER_PART)
        self._register(name)

    def read(self, name: str, files: Sequence[Path], condition: str) -> None:
        system, path = locate(self._place(name))
        system.create_dir(path)
        for file in files:
            fs.copy_files(str(file.absolute()), f"{path}/{file.name}", fs.LocalFileSystem(), system, use_threads=False)
        self._register(name, condition)

    def derive(self, name: str, sql: str, size: str = "") -> None:
        self._session.sql(sql.format(slices=1, slice=0)).write.parquet(_for_hadoop(self._place(name)))
        self._register(name)

    def batches(self, name: str) -> Iterator[pa.RecordBatch]:
        system, path = locate(self._addresses[name])
        # An ordered result's files are numbered in its order.
        for found in sorted(info.path for info in system.get_file_info(fs.FileSelector(path))):
            if found.endswith(".parquet"):
                with pq.ParquetFile(found, filesystem=system) as file:
                    yield from file.iter_batches(ROWS_PER_PART)

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        self.derive("streamed", sql)
        return self.batches("streamed")

    def save(self, name: str, address: str) -> None:
        self._session.table(name).write.mode("overwrite").parquet(_for_hadoop(address))

    def _place(self, name: str) -> str:
        self._addresses[name] = f"{self._work}/{next(self._serial)}-{name}"
        return self._addresses[name]

    def _register(self, name: str, condition: str = "true") -> None:
        self._session.read.parquet(_for_hadoop(self._addresses[name])).where(condition).createOrReplaceTempView(name)


@contextmanager
def open_spark(settings: Settings, folder: str) -> Iterator[Spark]:
    """Uses the process's session if it has one. Otherwise spark-defaults.conf and R4_SPARK_MASTER set one up."""
    work = f"{folder.rstrip('/')}/spark-{os.urandom(4).hex()}"
    system, path = locate(work)
    borrowed = SparkSession.getActiveSession()
    builder = SparkSession.builder.appName("r4 collab").config("spark.log.level", "ERROR")
    builder = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    if master := settings.spark_master:
        builder = builder.master(master)
    try:
        session = borrowed or builder.getOrCreate()
    except PySparkException as error:
        raise R4Error(f"Spark did not start ({error}). It needs Java 17 or later; check R4_SPARK_MASTER.") from error
    own = session.newSession()
    # A broadcast passes through the driver, and at Spark's 10 MB a table of events in Parquet would qualify.
    own.conf.set("spark.sql.autoBroadcastJoinThreshold", "64k")
    system.create_dir(path)
    try:
        yield Spark(own, work)
    except (Py4JError, PySparkException) as error:
        raise R4Error(f"Spark failed ({' '.join(str(error).split())[:500]}). {_ADVICE}") from error
    finally:
        if not borrowed:
            session.stop()
        system.delete_dir(path)


def _for_hadoop(address: str) -> str:
    if "://" not in address:
        # A bare path would be looked for on the cluster's default file system.
        return f"file://{locate(address)[1]}"
    return address.replace("s3://", "s3a://", 1)
