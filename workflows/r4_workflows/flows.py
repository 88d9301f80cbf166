"""The flows, declared once. Hera renders them, and the local runner and the scheduler execute them."""

from dataclasses import dataclass

from r4_common.clock import HOUR

MINUTE = 60
RETRIES = 2
FIRST_BACKOFF_SECONDS = 15
BACKOFF_FACTOR = 2


@dataclass(frozen=True)
class Step:
    name: str
    command: tuple[str, ...]
    image: str
    """A target of the Dockerfile."""
    deadline_seconds: int
    """For one attempt."""
    memory_mib: int
    """Its peak in benchmarks/bench_steps.py, with room to spare."""
    sharded: bool = False
    """Works reader by reader, so several copies can share the readers."""


@dataclass(frozen=True)
class Flow:
    name: str
    schedule: str
    steps: tuple[Step, ...]
    """Each waits for the one before to end, well or not: it may have failed for a single reader, or one page."""
    system: bool = False
    """A platform such as Olares may supply it."""

    @property
    def mutexes(self) -> list[str]:
        """Each step is the one writer of its data, so flows that share a step exclude each other.

        No more than are needed: Argo before 3.6.8 does not release them all when a workflow holds three.
        """
        shared = (step.name for step in self.steps if sum(step in flow.steps for flow in FLOWS) > 1)
        return sorted(shared) or [self.name]

    @property
    def sole_mutex(self) -> str:
        """Argo before 3.6 allows a workflow one, so there all the flows that share any step take turns."""
        shares_a_step = any(step in flow.steps for flow in FLOWS if flow != self for step in self.steps)
        return "shared" if shares_a_step else self.name

    @property
    def deadline_seconds(self) -> int:
        """Leaves as much again for retries. Argo starts counting once the mutexes are held."""
        return 2 * sum(step.deadline_seconds for step in self.steps)


def _stage(name: str, deadline_seconds: int, memory_mib: int, *, sharded: bool = False) -> Step:
    return Step(name, ("python", "-m", f"r4_{name}"), name, deadline_seconds, memory_mib, sharded)


_SYNC = _stage("sync", 2 * HOUR, 2304)
_EMBEDDING = _stage("embedding", HOUR, 1024, sharded=True)
_RECALL = _stage("recall", 20 * MINUTE, 256, sharded=True)
_PRERANK = _stage("prerank", 20 * MINUTE, 256, sharded=True)
_CRAWLER = _stage("crawler", HOUR, 256)
_EXTRACTOR = _stage("extractor", 30 * MINUTE, 384)
_TRAIN = _stage("train", 30 * MINUTE, 256, sharded=True)
_RANK = _stage("rank", 20 * MINUTE, 256, sharded=True)
_COLLAB = Step("collab", ("r4", "collab", "update"), "collab", 2 * HOUR, 1024)
_IMPORTS = Step("imports", ("r4", "import", "refresh"), "reader", 30 * MINUTE, 128)

# In the order in which an article passes through them; the minutes are staggered the same way.
PIPELINE = (
    Flow("sync", "7-59/10 * * * *", (_SYNC,), system=True),
    Flow("embedding", "9-59/10 * * * *", (_EMBEDDING,)),
    Flow("recall", "*/10 * * * *", (_RECALL, _PRERANK)),
    Flow("crawler", "1-59/5 * * * *", (_CRAWLER,), system=True),
    Flow("rank", "3-59/5 * * * *", (_EXTRACTOR, _EMBEDDING, _RANK)),
    Flow("train", "55 * * * *", (_TRAIN, _RANK)),
)
FLOWS = (
    *PIPELINE,
    Flow("collab", "35 * * * *", (_COLLAB,)),
    Flow("imports", "25 * * * *", (_IMPORTS,)),
)
STEPS = {step.name: step for flow in FLOWS for step in flow.steps}


def command(step: str) -> tuple[str, ...]:
    """The step's command line in its image. It starts with `python` or `r4`."""
    return STEPS[step].command


def deadline_seconds(step: str) -> int:
    return STEPS[step].deadline_seconds
