"""An experiment's report.

The user is the unit, since users are what is drawn by lot, and each counts the same, so no crawler outweighs the rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import TypeAdapter

from r4_collab.experiments import Started, experiment_file
from r4_collab.intervals import LEAST_USERS, LEVEL, Difference, Sample, differences, is_mismatched
from r4_collab.served import ServedLog
from r4_common import clock
from r4_common.settings import Settings

# A conversion need not be on a listed item. If it had to be, an arm would win by listing what users buy anyway.
_ARMS = """
WITH entered AS (
    SELECT * FROM (SELECT *, unnest(placings, recursive := true) FROM results) WHERE experiment = $name AND salt = $salt
), users AS (
    SELECT arm, "user", min(timestamp) AS since, min(cursor) AS cursor, avg((clicks > 0)::INT) AS rate,
        count(*) AS lists, count(*) FILTER (clicks > 0) AS clicked, count(*) FILTER (conversions > 0) AS converted,
        count(*) FILTER (NOT as_planned) AS amiss
    FROM entered GROUP BY ALL
), converters AS (
    SELECT DISTINCT "user", true AS has_converted FROM readings JOIN users USING ("user")
    WHERE converts AND event >= cursor AND moment BETWEEN since AND $end
)
SELECT arm, count(*), sum(rate), sum(rate * rate), count(has_converted), sum(lists), sum(clicked), sum(converted),
    sum(amiss)
FROM users LEFT JOIN converters USING ("user") GROUP BY arm
"""


class _Sums(NamedTuple):
    users: int = 0
    rates: float = 0
    squared_rates: float = 0
    converted_users: int = 0
    lists: int = 0
    clicked_lists: int = 0
    converted_lists: int = 0
    lists_amiss: int = 0


@dataclass(frozen=True)
class Measure:
    rate: float | None
    """None without users."""
    difference: Difference | None
    """None for the first arm, and while there are too few users."""


@dataclass(frozen=True)
class ArmReport:
    name: str
    users: int
    lists: int
    clicked_lists: int
    converted_lists: int
    converted_users: int
    click_through: Measure
    """The share of a user's lists that they clicked, averaged over the users."""
    conversion: Measure
    """The share of users who converted after their first list, on any item."""


@dataclass(frozen=True)
class Report:
    name: str
    started_at: int
    stopped_at: int | None
    day: int
    """From 1."""
    converts: list[str]
    level: float
    arms: list[ArmReport]
    is_mismatched: bool
    conclusions: list[str]
    """In plain words."""
    warnings: list[str]


def report(settings: Settings, name: str) -> Report:
    from r4_collab.attribution import attributed

    experiment = experiment_file(settings).get(name)
    if experiment.final_report:
        return TypeAdapter(Report).validate_python(experiment.final_report)
    start, end = experiment.started_at, experiment.stopped_at or clock.now()
    with attributed(settings, start, end, experiment) as database:
        rows = database.execute(_ARMS, {"name": name, "salt": experiment.salt, "end": end}).fetchall()
    found = {arm: _Sums(*sums) for arm, *sums in rows}
    sums, day = [found.get(arm.name, _Sums()) for arm in experiment.arms], max(end - start, 0) // clock.DAY + 1
    clicks = _measures([Sample(one.users, one.rates, one.squared_rates) for one in sums], day)
    conversions = _measures([Sample(one.users, one.converted_users, one.converted_users) for one in sums], day)
    arms = [
        ArmReport(arm.name, one.users, one.lists, one.clicked_lists, one.converted_lists, one.converted_users, *both)
        for arm, one, *both in zip(experiment.arms, sums, clicks, conversions, strict=True)
    ]
    mismatched = is_mismatched([arm.users for arm in arms], [arm.weight for arm in experiment.arms], day)
    conclusions = list(_conclusions(arms, experiment.is_running, day))
    if mismatched:
        conclusions = ["Nothing can be concluded, as the arms' users may not be alike."]
    warnings = list(_warnings(experiment, sums, mismatched, ServedLog(settings).expired_before()))
    return Report(
        name, start, experiment.stopped_at, day, experiment.converts, LEVEL, arms, mismatched, conclusions, warnings
    )


def _measures(samples: Sequence[Sample], day: int) -> list[Measure]:
    compared = zip(samples, [None, *differences(samples, day)], strict=True)
    return [Measure(sample.mean if sample.users else None, difference) for sample, difference in compared]


def _conclusions(arms: Sequence[ArmReport], is_running: bool, day: int) -> Iterator[str]:
    first, *others = arms
    has_finding = False
    for arm in others:
        if not (arm.click_through.difference and arm.conversion.difference):
            yield f"{arm.name} cannot be compared with {first.name}: each needs {LEAST_USERS} users."
            continue
        for measure, found in (
            ("click-through", arm.click_through.difference),
            ("conversion", arm.conversion.difference),
        ):
            has_finding |= found.is_clear
            least, most = sorted(abs(bound) for bound in (found.low, found.high))
            if found.is_clear:
                side = "higher" if found.low > 0 else "lower"
                by = f"by {_points(least)} to {_points(most)} points"
                yield f"{arm.name} has a {side} {measure} than {first.name}, {by}."
            else:
                yield (
                    f"No difference in {measure} {'has shown yet' if is_running else 'showed'}: {arm.name} may be"
                    f" up to {_points(-found.low)} points below {first.name}, or up to {_points(found.high)} above."
                )
    if has_finding and day <= 7:
        yield "That is from less than a full week. Other weekdays, and users who come less often, may differ."


def _warnings(experiment: Started, sums: Sequence[_Sums], mismatched: bool, expired_before: int) -> Iterator[str]:
    arms = list(zip(experiment.arms, sums, strict=True))
    if mismatched:
        sizes, weights = ":".join(str(one.users) for one in sums), ":".join(f"{arm.weight:g}" for arm, _ in arms)
        yield (
            f"Sample ratio mismatch: the arms have {sizes} users, and their weights are {weights}. Look for requests"
            " that fail in one arm, and for callers that treat the arms differently."
        )
    for arm, one in arms:
        if one.lists_amiss:
            yield (
                f"{one.lists_amiss:,} of the {one.lists:,} lists of {arm.name} were not as planned: its model could not"
                " answer, or a rule on trial had been changed or deleted. They count, and so dilute any difference."
            )
    if expired_before > experiment.started_at:
        date = datetime.fromtimestamp(expired_before, UTC).date()
        yield f"The lists from before {date} have expired, so this covers only the time since."
    if any(one.lists for one in sums):
        if not any(one.clicked_lists for one in sums):
            needed = "its `request_id`" if experiment.named_only else "the same user"
            yield f"No list has been clicked. A click is an event with a list's item and {needed}."
        if not any(one.converted_users for one in sums):
            yield f"Nobody has converted. The actions that convert are: {', '.join(experiment.converts)}."


def _points(share: float) -> str:
    return f"{100 * share:.2f}"
