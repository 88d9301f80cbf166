"""Times as people export them, turned into Unix seconds by DuckDB."""

from collections.abc import Sequence

import duckdb
import pyarrow as pa

from r4_collab.database import connect
from r4_collab.read_options import ReadOptions
from r4_common.errors import R4Error

_UNITS = {
    "s": ("seconds", "{}"),
    "ms": ("milliseconds", "{} / 1e3"),
    "us": ("microseconds", "{} / 1e6"),
    "ns": ("nanoseconds", "{} / 1e9"),
    "excel": ("spreadsheet days", "round(({} - 25569) * 86400)"),
}
_SPELT_OUT = [
    day + hour
    for day in ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y.%m.%d")
    for hour in ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %z", " %I:%M %p", " %I:%M:%S %p")
] + ["%a, %d %b %Y %H:%M:%S %z", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%dT%H%M%SZ", "%Y-%m-%d %H:%M:%S %z"]
# DuckDB lacks some of these, takes BST for Bangladesh, and moves PST and CET to summer time.
_ZONES = {
    name: offset
    for offset, names in {
        "+0000": "WET", "+0100": "CET WEST BST", "+0200": "EET CEST", "+0300": "EEST MSK", "+0800": "HKT SGT",
        "+0900": "JST KST", "+1000": "AEST", "+1100": "AEDT", "-0400": "EDT", "-0500": "EST CDT", "-0600": "CST MDT",
        "-0700": "MST PDT", "-0800": "PST",
    }.items()
    for name in names.split()
}  # fmt: skip
_ZONE_NAME = f" ({'|'.join(_ZONES)})$"
_WITH_OFFSET = rf"""if(regexp_matches(time, '[+-]\d{{4}} '),
    regexp_replace(time, '([+-]\d{{4}}) [\w+-]+( [mM]=\S+)?$', '\1'),
    regexp_replace(time, '{_ZONE_NAME}', ' ') || coalesce(MAP {_ZONES}[regexp_extract(time, '{_ZONE_NAME}', 1)], ''))"""
"""Go writes an offset, then a name, and perhaps its monotonic clock: `+0200 CEST m=+0.5`."""
# Go's zero time, in the year 1, means that none was given.
_TEXT = rf"""CASE WHEN starts_with(time, '0001-01-01') THEN 0 ELSE epoch(coalesce(
    CASE WHEN NOT regexp_matches(time, '(?i)[a-z][mtk]$') THEN try_cast(time AS TIMESTAMPTZ) END,
    CASE WHEN NOT regexp_matches(time, '(?i)[\d ][ap]m$')
        THEN try_cast(regexp_replace({_WITH_OFFSET}, ' ([+-]\d\d:?\d\d)$', '\1') AS TIMESTAMPTZ) END,
    try_strptime({_WITH_OFFSET}, {_SPELT_OUT})::TIMESTAMPTZ)) END"""
_NUMBER = "try_cast(time AS DOUBLE)"
PERIOD = r"(19|20)\d\d(0[1-9]|1[0-2])?"
# The first two branches only spare the commonest kinds the patterns below.
_KIND = rf"""CASE
    WHEN strlen(time) IN (9, 10) AND try_cast(time AS UBIGINT) >= 100000000 THEN 's'
    WHEN time LIKE '20__-__-__%' THEN 'text'
    WHEN regexp_full_match(time, '(19|20)\d\d[01]\d[0-3]\d([0-2]\d([0-5]\d){{1,2}})?') THEN 'compact'
    WHEN regexp_full_match(time, '\d+(\.\d*)?') THEN
        CASE WHEN {_NUMBER} = 0 THEN 'zero'
            WHEN {_NUMBER} < 1e8 THEN if(regexp_full_match(time, '{PERIOD}'), 'period', 'small')
            WHEN {_NUMBER} < 1e11 THEN 's' WHEN {_NUMBER} < 1e14 THEN 'ms'
            WHEN {_NUMBER} < 1e17 THEN 'us' ELSE 'ns' END
    WHEN regexp_matches(time, '^\d\d?[-/.]\d\d?[-/.]\d\d') THEN 'ambiguous'
    WHEN time <> '' THEN 'text' END"""
_READINGS = {
    **{unit: (name, formula.format(_NUMBER)) for unit, (name, formula) in _UNITS.items()},
    "compact": ("digits (YYYYMMDD)", "epoch(try_strptime(rpad(time, 14, '0'), '%Y%m%d%H%M%S')::TIMESTAMPTZ)"),
    "text": ("ISO 8601 or words ({zone} unless they name a zone)", _TEXT),
}


def seconds_expression(
    database: duckdb.DuckDBPyConnection, options: ReadOptions, is_sequel: bool = False
) -> tuple[str, str, list[str]]:
    """SQL that gives the seconds of `raw.time`, null where it cannot be read; a note on how; and warnings.

    A sequel follows rows whose times could be read.
    """
    try:
        database.execute("SET TimeZone = $zone", {"zone": options.timezone})
    except duckdb.Error as error:
        raise R4Error(f"--timezone is {options.timezone!r}. Give a name such as Europe/Berlin.") from error
    if options.time_format:
        pattern = options.time_format.replace("'", "''")
        parsed = f"epoch(try_strptime(time, '{pattern}')::TIMESTAMPTZ)"
        try:
            database.execute(f"SELECT {parsed} FROM raw LIMIT 1").fetchall()
        except duckdb.Error as error:
            raise R4Error(f"--time-format is {options.time_format!r}. Give a pattern such as %d-%m-%Y.") from error
        return parsed, f"times as {options.time_format}", []
    if options.time_unit:
        name, formula = _UNITS[options.time_unit]
        return formula.format(_NUMBER), f"times in {name}", []

    rows = database.execute(f"SELECT {_KIND} AS kind, min(time), max(time) FROM raw GROUP BY 1 ORDER BY 1").fetchall()
    kinds = {kind: (low, high) for kind, low, high in rows if kind}
    if "ambiguous" in kinds:
        raise R4Error(
            f"the time {kinds['ambiguous'][0]!r} does not say which is the day and which the month."
            " Set --time-format, for example to '%d-%m-%Y %H:%M' or '%m/%d/%Y'."
        )
    readings, warnings = _READINGS | dict.fromkeys(("zero", "small"), _READINGS["s"]), []
    if small := kinds.get("small"):
        if not is_sequel and "s" not in kinds and all(36526 <= float(value) < 55000 for value in small):
            raise R4Error(f"the time {small[0]!r} may count a spreadsheet's days. Set --time-unit to excel, or to s.")
        # Among mere counters, 2024 is one more.
        if kinds.keys() <= {"zero", "small", "period"}:
            readings["period"] = _READINGS["s"]
            small = kinds.get("period", small)
        warnings.append(
            f"Times such as {small[1]!r} were read as seconds, which puts them in the early 1970s."
            " If they are dates, set --time-format; if that is right, --time-unit s."
        )
    found = {kind: readings[kind] for kind in kinds if kind in readings}
    note = "times in " + " and ".join(dict.fromkeys(name.format(zone=options.timezone) for name, _ in found.values()))
    return (_by_kind(found), note, warnings) if found else ("NULL::DOUBLE", "no times", [])


def seconds_of(texts: Sequence[str]) -> list[float | None]:
    """None for a text that is no time, or that would need a guess."""
    with connect() as database:
        database.register("raw", pa.table({"time": pa.array(texts, pa.string())}))
        return [seconds for (seconds,) in database.execute(f"SELECT {_by_kind(_READINGS)} FROM raw").fetchall()]


def _by_kind(readings: dict[str, tuple[str, str]]) -> str:
    cases = " ".join(f"WHEN '{kind}' THEN {sql}" for kind, (_, sql) in readings.items())
    return f"CASE {_KIND} {cases} END"
