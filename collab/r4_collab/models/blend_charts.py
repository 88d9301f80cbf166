"""The blend's sources that are the same for every user. Each is scored and sorted once, until the pulse moves."""

from collections.abc import Callable

from r4_collab.arrays import Ints, Mask, best
from r4_collab.model import HALF_LIVES
from r4_collab.models.base import Scores, ScoringModel
from r4_collab.pulse import Pulse

TRENDS = {f"trending:{scale}": scale for scale in HALF_LIVES}
_MODELS = ("popular", "latest")
CHARTED = (*_MODELS, *TRENDS)
_PLACES = 60


class Chart:
    def __init__(self, scores: Scores) -> None:
        self.scores, self._top = scores, best(scores.values, _PLACES)

    def best(self, n: int, allowed: Mask) -> Ints:
        found = self._top[allowed[self._top]][:n]
        return found if len(found) == n or len(self._top) < _PLACES else best(self.scores.values, n, allowed)


class Charts:
    def __init__(self, model: Callable[[str], ScoringModel], pulse: Pulse) -> None:
        self._models, self._pulse = {name: model(name) for name in _MODELS}, pulse
        self._charts: dict[str, Chart] = {}
        self._revision = -1

    def current(self) -> dict[str, Chart]:
        if self._revision != self._pulse.revision:
            self._charts = {name: Chart(model.likeness(-1)) for name, model in self._models.items()}
            for name, scale in TRENDS.items():
                # The heat is a logarithm, which is turned into a count only for the candidates.
                self._charts[name] = Chart(Scores(self._pulse.heat(scale), lambda _: "many chose it lately"))
            self._revision = self._pulse.revision
        return self._charts
