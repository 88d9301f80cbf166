"""`r4 stream`: matrix factorisation that learns from each rating as it arrives."""

import math
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from r4_cli.output import print_json, print_table
from r4_cli.session import JsonOption
from r4_common.clock import DAY
from r4_common.console import log
from r4_common.errors import R4Error
from r4_common.settings import Settings
from r4_stream.parameters import RULES, parameters_of

if TYPE_CHECKING:
    from r4_collab.events import Table
    from r4_stream.kafka.connection import Group

app = typer.Typer()
stream = typer.Typer(no_args_is_help=True, help="Learn from each rating as it arrives, with or without Kafka.")
app.add_typer(stream, name="stream")

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_DELAY = 365 * DAY


def _learning(meaning: str, default: object, *names: str) -> Any:
    return typer.Option(*names, help=f"{meaning} Default: {default}.", rich_help_panel="Learning")


def _refuse_nan(seconds: float) -> float:
    if math.isnan(seconds):
        raise typer.BadParameter("Give a number of seconds.")
    return seconds


Rule = Annotated[str | None, _learning("r4, or cofire for its rule and defaults.", "r4")]
Rank = Annotated[int | None, _learning("Factors for each user and item.", RULES["r4"].rank)]
Gamma = Annotated[float | None, _learning("The step of the factors.", RULES["r4"].gamma)]
BiasGamma = Annotated[float | None, _learning("The step of the biases.", RULES["r4"].bias_gamma)]
Lambda = Annotated[float | None, _learning("Regularisation.", RULES["r4"].regularisation, "--lambda")]
Iterations = Annotated[int | None, _learning("How often each rating is learned.", RULES["r4"].iterations)]

Log = Annotated[str, typer.Argument(metavar="LOG", help="A file or folder, as for `r4 collab import`.")]
Test = Annotated[str | None, typer.Option(metavar="FILE", help="Held-out ratings, whose RMSE is reported.")]
Brokers = Annotated[str | None, typer.Option(envvar="R4_KAFKA_BROKERS", metavar="HOST:PORT,...", help="No default.")]
GroupName = Annotated[
    str, typer.Option("--group", envvar="R4_STREAM_GROUP", metavar="NAME", help="Names the model and its topics.")
]
Delay = Annotated[
    float,
    typer.Option(
        envvar="R4_STREAM_DELAY",
        min=0,
        max=_MAX_DELAY,
        callback=_refuse_nan,
        metavar="SECONDS",
        help="The wait between a rating's iterations.",
    ),
]
DEFAULT_GROUP, DEFAULT_DELAY = "r4", 60


@stream.command()
def replay(
    source: Log,
    test: Test = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the error: .png, .svg or .pdf.")] = None,
    rule: Rule = None,
    rank: Rank = None,
    gamma: Gamma = None,
    bias_gamma: BiasGamma = None,
    regularisation: Lambda = None,
    iterations: Iterations = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a log in time order, without a broker, and report the running RMSE."""
    from r4_stream import replay as replaying

    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise R4Error(f"--plot {plot} names no kind of picture. End the name in {', '.join(_PLOT_SUFFIXES)}.")
    parameters = parameters_of(
        Settings.from_environment().environment,
        rule,
        rank=rank,
        gamma=gamma,
        bias_gamma=bias_gamma,
        regularisation=regularisation,
        iterations=iterations,
    )
    result = replaying.replay(_read(source), parameters, _read(test) if test else None)
    _print_report(result.report, as_json)
    if plot:
        replaying.plot(result, plot)


@stream.command()
def topics(
    brokers: Brokers = None,
    group: GroupName = DEFAULT_GROUP,
    partitions: Annotated[
        int | None,
        typer.Option(
            envvar="R4_STREAM_PARTITIONS", min=1, max=10_000, help="The most learners that can work. Default: 4."
        ),
    ] = None,
    replication: Annotated[
        int | None, typer.Option(envvar="R4_STREAM_REPLICATION", min=1, max=100, help="Default: the broker's.")
    ] = None,
    delay: Delay = DEFAULT_DELAY,
) -> None:
    """Create the topics that a group lacks, and check those it has."""
    from r4_stream.kafka.topics import create

    with _connected(brokers, group) as chosen:
        found = create(chosen, partitions, replication, delay)
    rows = [(topic.name, topic.partitions, topic.config.get("cleanup.policy")) for topic in found.values()]
    print_table(["Topic", "Partitions", "Cleanup"], rows)


@stream.command()
def produce(source: Log, brokers: Brokers = None, group: GroupName = DEFAULT_GROUP) -> None:
    """Send a log's ratings to the learners, in time order."""
    from r4_stream.kafka import producer

    with _connected(brokers, group) as chosen:
        print(f"Sent {producer.produce(chosen, _read(source)):,} ratings to {chosen.topic('input')}.")


@stream.command()
def learn(
    brokers: Brokers = None,
    group: GroupName = DEFAULT_GROUP,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A cache, for this learner alone. Default: stream/ in R4_HOME.")
    ] = None,
    delay: Delay = DEFAULT_DELAY,
    rule: Rule = None,
    rank: Rank = None,
    gamma: Gamma = None,
    bias_gamma: BiasGamma = None,
    regularisation: Lambda = None,
    iterations: Iterations = None,
) -> None:
    """Learn from Kafka until stopped. The learners of a group share its partitions."""
    stop, settings = _stop_on_signal(), Settings.from_environment()
    parameters = parameters_of(
        settings.environment,
        rule,
        rank=rank,
        gamma=gamma,
        bias_gamma=bias_gamma,
        regularisation=regularisation,
        iterations=iterations,
    )
    with _connected(brokers, group) as chosen:
        from r4_stream.kafka.learner import run_learner

        run_learner(chosen, parameters, state or settings.home / "stream", delay, stop)


@stream.command()
def refeed(brokers: Brokers = None, group: GroupName = DEFAULT_GROUP, delay: Delay = DEFAULT_DELAY) -> None:
    """Return ratings to the learners after a delay, for their further iterations."""
    from r4_stream.kafka.refeeder import run_refeeder

    with _connected(brokers, group) as chosen:
        run_refeeder(chosen, delay, _stop_on_signal())


@stream.command()
def predict(
    user: Annotated[str | None, typer.Option(metavar="ID", help="Without --item, list this user's best items.")] = None,
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="Predict the user's score. Repeatable.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="The length of the list.")] = 10,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave out of the list. Repeatable.")] = None,
    test: Test = None,
    serve: Annotated[bool, typer.Option("--serve", help="Answer over HTTP until stopped.")] = False,
    host: Annotated[str, typer.Option(metavar="H", help="Any address but loopback needs R4_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P")] = 8090,
    brokers: Brokers = None,
    group: GroupName = DEFAULT_GROUP,
    as_json: JsonOption = False,
) -> None:
    """Answer from the group's table: for a --user, for a --test file, or over HTTP."""
    from r4_stream.kafka.view import open_view

    if bool(user) + bool(test) + serve != 1 or (item and not user):
        raise R4Error("Give one of --user ID (with or without --item ID), --test FILE and --serve.")
    with _connected(brokers, group) as chosen:
        if serve:
            return _serve(chosen, host, port)
        held_out = _read(test) if test else None
        with open_view(chosen) as view:
            view.catch_up()
    model = view.model
    if not model.products.ids:
        raise R4Error(f"The group {group} has learned nothing yet. Run `r4 stream learn`, and send it ratings.")
    if not user:
        from r4_stream.ratings import held_out_rmse

        return _print_report(model.summary() | {"test_rmse": held_out_rmse(model, held_out)}, as_json)
    answers = [model.predict(user, one) for one in item] if item else model.top(user, n, exclude or ())
    if as_json:
        return print_json(answers)
    return print_table(["Item", "Score", "Source"], [(one.item, round(one.score, 4), one.source) for one in answers])


@stream.command()
def status(brokers: Brokers = None, group: GroupName = DEFAULT_GROUP, as_json: JsonOption = False) -> None:
    """Show what a group has learned, and how many messages wait."""
    from r4_stream.kafka.offsets import backlog
    from r4_stream.kafka.view import open_view

    with _connected(brokers, group) as chosen, open_view(chosen) as view:
        counts = backlog(chosen)
        view.catch_up()
    _print_report(view.model.summary() | counts, as_json)


def _read(source: str) -> "Table":
    from r4_collab.reading import read_events

    reading = read_events(source)
    for note in reading.notes:
        log.info("%s", note)
    if lines := reading.rejected.lines():
        log.warning("%s", "\n".join(lines))
    return reading.events


@contextmanager
def _connected(brokers: str | None, name: str) -> Iterator["Group"]:
    from r4_stream.kafka.connection import Group

    group = Group.choose(brokers, name, Settings.from_environment().environment)
    with group.explained():
        yield group


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _serve(group: "Group", host: str, port: int) -> None:
    from r4_cli.server import listening
    from r4_knowledge.guard import Guard
    from r4_stream.kafka.predictor import create_app
    from r4_stream.kafka.view import open_view

    settings = Settings.from_environment()
    is_open = settings.flag("R4_OPEN_ACCESS")

    @contextmanager
    def assembled(_origin: str) -> Iterator[Guard]:
        with open_view(group) as view:
            yield Guard(create_app(view, None if is_open else settings.token), not is_open and not settings.token)

    listening.serve(settings, host, port, assembled)


def _print_report(report: Mapping[str, object], as_json: bool) -> None:
    def shown(value: object) -> str:
        if isinstance(value, list):
            return " ".join(map(shown, value))
        return "none" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)

    if as_json:
        print_json(report)
    else:
        print("\n".join(f"{name}: {shown(value)}" for name, value in report.items()))
