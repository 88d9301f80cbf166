"""A/B tests: what they are, their file, and who is in which arm."""

import hashlib
import secrets
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from r4_collab.bodies import Id, Name, Strict
from r4_collab.model import DISLIKES, IMPRESSIONS, LIVE_MODELS, MODEL_NAMES
from r4_collab.named import NamedFile
from r4_collab.places import EXPERIMENTS
from r4_collab.rules import Rule, rule_file
from r4_common import clock
from r4_common.errors import R4Error
from r4_common.settings import Settings

Kind: TypeAlias = Literal["recommend", "similar", "rerank"]

PURCHASES = ("purchase", "buy", "order", "order completed")
"""What converts unless the build has a primary action."""


def _converting(action: str) -> str:
    if action.lower() in IMPRESSIONS + DISLIKES:
        raise ValueError(f"{action} cannot be a conversion")
    return action.lower()


class Counting(Strict):
    """What counts as a list's success."""

    converts: list[Annotated[Id, AfterValidator(_converting)]] = Field(
        default=[],
        max_length=20,
        description="The actions that convert. Default: the build's primary one, else purchases",
    )
    named_only: bool = Field(default=False, description="Credit a list only with the events that give its `request_id`")

    def converting(self, settings: Settings) -> list[str]:
        from r4_collab.builds import current_manifest

        if self.converts:
            return self.converts
        manifest = current_manifest(settings)
        return [manifest.options.primary.lower()] if manifest and manifest.options.primary else list(PURCHASES)


class Arm(Strict):
    name: Name
    model: str | None = Field(
        default=None, max_length=64, description="Default: the one that answers outside the experiment"
    )
    rules: list[Name] = Field(default=[], max_length=20, description="Rules on trial that hold in this arm")
    weight: FiniteFloat = Field(default=1, ge=1e-3, le=1e6, description="Users are shared out in proportion")


class Experiment(Counting):
    name: Name
    arms: list[Arm] = Field(min_length=2, max_length=10, description="The others are compared with the first")
    lists: list[Kind] = Field(
        default=["recommend"], min_length=1, max_length=3, description="The kinds of list that take part"
    )
    salt: Name | None = Field(
        default=None, description="With the name, it fixes who is in which arm. Default: a random one"
    )

    @model_validator(mode="after")
    def _has_distinct_arms(self) -> Self:
        if len({arm.name for arm in self.arms}) < len(self.arms):
            raise ValueError("each arm needs a name of its own")
        return self

    @property
    def sets_model(self) -> bool:
        return any(arm.model for arm in self.arms)

    @property
    def rules(self) -> set[str]:
        return {rule for arm in self.arms for rule in arm.rules}


class Started(Experiment):
    """An experiment as it is stored."""

    salt: Name
    started_at: int
    stopped_at: int | None = None
    rules_at_start: list[Rule] = Field(default=[])
    final_report: dict[str, Any] | None = None
    """Kept before the record of its lists expires."""

    @property
    def is_running(self) -> bool:
        return self.stopped_at is None

    def arm_of(self, user: str) -> Arm:
        digest = hashlib.sha256(f"{self.name}:{self.salt}:{user}".encode()).digest()
        *bounds, total = accumulate(arm.weight for arm in self.arms)
        return self.arms[bisect_right(bounds, int.from_bytes(digest[:8]) / 2**64 * total)]

    def has_its_rules(self, rules: Mapping[str, Rule]) -> bool:
        return all(rules.get(rule.name) == rule for rule in self.rules_at_start)

    def shown(self) -> dict[str, Any]:
        return self.model_dump(exclude={"rules_at_start", "final_report"})


def experiment_file(settings: Settings) -> NamedFile[Started]:
    return NamedFile(EXPERIMENTS.file(settings), Started, "experiment", 100)


def taking_part(experiments: Iterable[Started], kind: str, user: str | None, model: str | None) -> list[Started]:
    """A request that names its model keeps it, and so is in no experiment between models."""
    if user is None:
        return []
    return [one for one in experiments if one.is_running and kind in one.lists and not (model and one.sets_model)]


def start(settings: Settings, experiment: Experiment, extra_models: Collection[str] = ()) -> Started:
    """Starting the same one again changes nothing. `extra_models` names those from outside that servers offer."""
    file = experiment_file(settings)

    def with_it(held: dict[str, Started]) -> dict[str, Started]:
        if before := held.get(experiment.name):
            _check_same(before, experiment)
            return held
        _check_models(settings, experiment, extra_models)
        for other in held.values():
            if other.is_running:
                _check_beside(other, experiment)
        settled = {
            "salt": experiment.salt or secrets.token_hex(8),
            "converts": experiment.converting(settings),
            "started_at": clock.now(),
            "rules_at_start": _rules_on_trial(settings, experiment),
        }
        return held | {experiment.name: Started.model_validate(experiment.model_dump() | settled)}

    file.change(with_it)
    return file.get(experiment.name)


def stop(settings: Settings, name: str) -> Started:
    """For good. Everyone gets the usual lists again, and the report ends here."""
    return amend(settings, name, "stopped_at", clock.now())


def delete(settings: Settings, name: str) -> None:
    file = experiment_file(settings)
    if file.get(name).is_running:
        raise R4Error(f"The experiment {name} is running. Stop it first.")
    file.delete(name)


def amend(settings: Settings, name: str, field: str, value: object) -> Started:
    """Sets a field that has no value yet."""
    file = experiment_file(settings)

    def amended(held: dict[str, Started]) -> dict[str, Started]:
        before = file.get(name)
        return held if getattr(before, field) is not None else held | {name: before.model_copy(update={field: value})}

    file.change(amended)
    return file.get(name)


def _check_same(before: Started, given: Experiment) -> None:
    if not before.is_running:
        raise R4Error(f"The experiment {given.name} has been stopped. Choose another name, or delete it first.")
    fields = {name for name in Experiment.model_fields if getattr(given, name) or name == "named_only"}
    if before.model_dump(include=fields) != given.model_dump(include=fields):
        raise R4Error(
            f"The experiment {given.name} is running, and a change would mix two tests in one report."
            " Stop it, and start another."
        )


def _check_models(settings: Settings, experiment: Experiment, extra_models: Collection[str]) -> None:
    from r4_collab.builds import current_manifest

    manifest = current_manifest(settings)
    ready = {*LIVE_MODELS, "content", *extra_models, *(manifest.notes if manifest else ())}
    for model in (arm.model for arm in experiment.arms if arm.model is not None and arm.model not in ready):
        if model in MODEL_NAMES:
            raise R4Error(f"The model {model} is not built. Run `r4 collab build` with it first.")
        raise R4Error(f"There is no model {model!r}. Choose from {', '.join([*MODEL_NAMES, *extra_models])}.")


def _check_beside(running: Started, new: Experiment) -> None:
    if not set(running.lists) & set(new.lists):
        return
    if running.sets_model and new.sets_model:
        raise R4Error(f"The experiment {running.name} already chooses the model of those lists. Stop it first.")
    if shared := running.rules & new.rules:
        raise R4Error(f"The rule {min(shared)} is already on trial in {running.name}. Stop that first.")


def _rules_on_trial(settings: Settings, experiment: Experiment) -> list[Rule]:
    held = rule_file(settings).all()
    for name in sorted(experiment.rules):
        if name not in held:
            raise R4Error(f"There is no rule called {name!r}. Store it first, as one on trial.")
        if not held[name].on_trial:
            raise R4Error(f"The rule {name} already holds for everyone. Store it again as one on trial.")
    return [held[name] for name in sorted(experiment.rules)]
