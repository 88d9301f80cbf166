"""Columns of text in; events and rejected rows out."""

import pyarrow as pa
import pyarrow.compute as pc

from r4_collab.database import connect
from r4_collab.events import SCHEMA, Table
from r4_collab.model import LATEST_TIME, MAX_ID_LENGTH
from r4_collab.parsing.columns import as_text, find_columns, plain
from r4_collab.parsing.guesses import check_action
from r4_collab.parsing.objects import SPARSE
from r4_collab.parsing.times import PERIOD, seconds_expression
from r4_collab.read_options import EXAMPLES_SHOWN, ReadOptions, Rejected

_JUDGED = r"""
SELECT "user", action, item, coalesce(CASE WHEN cause IS NULL THEN floor(seconds)::BIGINT END, 0) AS timestamp,
    number AS score, cause, CASE WHEN cause <> '' THEN concat_ws(', ', "user", action, item, time, score) END AS shown
FROM (
    SELECT *, CASE
        WHEN concat("user", item, time, score) = '' OR ("user" = $user_name AND item = $item_name) THEN ''
        WHEN "user" = '' THEN 'without a user'
        WHEN item = '' THEN 'without an item'
        WHEN action = '' THEN 'without an action'
        WHEN greatest(length("user"), length(item), length(action)) > {longest} THEN 'with an id that is too long'
        WHEN regexp_matches("user" || item || action, '[\x00-\x1f\x7f-\x9f]')
            THEN 'with a control character in an id'
        WHEN $is_json AND (regexp_matches("user", $nested) OR regexp_matches(item, $nested))
            THEN 'with a list or an object for an id'
        WHEN $is_json AND regexp_matches(action, $nested) THEN 'with a list or an object for an action'
        WHEN regexp_full_match("user", '{rounded}') OR regexp_full_match(item, '{rounded}')
            THEN 'with an id that a spreadsheet has rounded'
        WHEN time = '' AND $timed THEN 'without a time'
        WHEN time <> '' AND NOT coalesce(seconds BETWEEN 0 AND {latest}, false)
            THEN if(regexp_full_match(time, $period),
                'with only a year or a month for a time', 'with an unreadable time')
        WHEN score <> '' AND NOT coalesce(isfinite(number), false) THEN 'with a score that is no number'
        END AS cause
    FROM (
        SELECT * REPLACE (lower(action) AS action), {seconds} AS seconds,
            coalesce(
                try_cast(score AS DOUBLE), try_cast(regexp_replace(score, '^(-?\d+),(\d\d?)$', '\1.\2') AS DOUBLE)
            ) AS number
        FROM (
            SELECT * REPLACE (if(score IN ('NaN', 'nan', 'NA', 'N/A', 'n/a', 'NULL', 'null', '\N'), '', score) AS score)
            FROM raw
        )
    )
)
"""


def clean(table: Table, options: ReadOptions, rejected: Rejected, timed: bool) -> tuple[Table, list[str], list[str]]:
    """The events in the order of the file, notes on how it was read, and warnings. `timed`: earlier rows had times."""
    names = table.column_names
    columns = find_columns(names, options, ("user", "item"))
    check_action(table, columns, options)
    action = options.action or ("rate" if "score" in columns else "view")
    raw = {
        role: as_text(table.column(columns[role])) if role in columns else pa.repeat(default, len(table))
        for role, default in {"user": "", "action": action.strip(), "item": "", "time": "", "score": ""}.items()
    }
    plain_names = [plain(name) for name in names]
    if not options.time_column and {"date", "time"} <= set(plain_names) and plain_names[columns["time"]] == "date":
        hours = as_text(table.column(plain_names.index("time")))
        raw["time"] = pc.utf8_trim_whitespace(pc.binary_join_element_wise(raw["time"], hours, " "))

    with connect() as database:
        database.register("raw", pa.table(raw))
        seconds, time_note, warnings = seconds_expression(database, options, timed)
        sql = _JUDGED.format(
            seconds=seconds, longest=MAX_ID_LENGTH, latest=LATEST_TIME, rounded=r"-?\d[.,]\d+[Ee]\+\d\d"
        )
        # A header comes again where files were joined; a file without one has only numbers for names.
        header = {f"{role}_name": names[columns[role]].strip("0123456789 ") for role in ("user", "item")}
        timed = timed or bool(pc.any(pc.not_equal(raw["time"], "")).as_py())
        nesting = {"is_json": table.schema.metadata == SPARSE, "nested": r'^(\[["{\]]|\{["}])'}
        judged = database.sql(sql, params={**header, **nesting, "timed": timed, "period": PERIOD}).to_arrow_table()

    bad = judged.filter(pc.field("cause") != "")
    for row in bad.slice(0, EXAMPLES_SHOWN).to_pylist():
        rejected.add(row["cause"], row["shown"], count=0)
    rejected.causes.update({row["values"]: row["counts"] for row in pc.value_counts(bad["cause"]).to_pylist()})
    notes = [f"{role} from column {names[index]!r}" for role, index in columns.items() if plain_names[index] != role]
    notes = [note for note in notes if note != "time from column 'timestamp'"]
    notes += [time_note] if "action" in columns else [time_note, f"no action column, so every event is a {action!r}"]
    if options.action and "action" in columns:
        notes.append(f"the actions of column {names[columns['action']]!r}, and not --action")
    events = judged.filter(pc.field("cause").is_null()).select(SCHEMA.names).cast(SCHEMA)
    return events, notes, warnings
