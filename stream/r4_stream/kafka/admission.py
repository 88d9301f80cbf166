"""Lets ratings in no faster than the loop finishes them.

A rating carries its user's factors as they were when it entered. If a backlog entered all at once, every product would
learn from users who had learned nothing yet.
"""

WINDOW = 2000
"""About how many ratings each learner has on the loop at a time."""
_MESSAGES_PER_RATING = 3
_FULL = WINDOW * _MESSAGES_PER_RATING


class Admission:
    """A rating spends credit, and each message of the loop earns a share of it back."""

    def __init__(self) -> None:
        self._credit = _FULL
        self._heard: str | None = None
        self._paused = False

    def note(self, role: str) -> None:
        self._heard = role
        if role == "input":
            self._credit -= _MESSAGES_PER_RATING
        elif self._credit < _FULL:
            self._credit += 1

    def decide(self) -> bool | None:
        """Asked before each poll: whether to open the input (True), to pause it (False), or neither."""
        heard, self._heard = self._heard, None
        if heard is None:
            # Nothing is left here, wherever the credit went. A rebalance may have paused the input, too.
            self._credit, self._paused = _FULL, False
            return True
        if heard == "input" and self._credit <= 0:
            self._paused = True
            return False
        if self._paused and self._credit >= _FULL // 2:
            self._paused = False
            return True
        return None
