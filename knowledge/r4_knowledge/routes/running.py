"""What the runner of every stage needs."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from r4_common.envelope import ok
from r4_common.records import StageReport
from r4_knowledge.caller import ReaderScope
from r4_knowledge.routes.fields import FINITE
from r4_knowledge.rules import config, encoding, readers, status

router = APIRouter()


@router.get("/readers")
def list_readers(caller: ReaderScope) -> Response:
    return ok(readers.names(caller))


@router.post("/readers/config")
def read_config_of_readers(caller: ReaderScope, scope: str, keys: str, names: Annotated[list[str], Body()]) -> Response:
    return ok(config.read_for(names, caller, scope, keys.split(",")))


@router.post("/readers/unencoded")
def find_readers_with_new_text(caller: ReaderScope, names: Annotated[list[str], Body()]) -> Response:
    return ok(encoding.readers_with_new_text(caller, names))


@router.put("/config")
def write_config(caller: ReaderScope, scope: str, values: dict[str, str]) -> Response:
    config.write(caller, scope, values)
    return ok()


@router.post("/reports")
def report_a_run(caller: ReaderScope, report: Annotated[StageReport, FINITE]) -> Response:
    status.save_report(caller, report)
    return ok()
