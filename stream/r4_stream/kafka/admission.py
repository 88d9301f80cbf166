"""Lets ratings in no faster than the loop finishes them.

A rating carries its user's factors as they were when it entered. If a backlog entered all at once, every product would
learn from users who had learned nothing yet. So the window is a small share of what has been learned. It grows, since
a narrow one means more commits.
"""

LEAST_WINDOW, MOST_WINDOW = 200, 2000
"""About how many ratings each learner has on the loop at a time."""
QUIET_SECONDS = 0.3
_WINDOW_SHARE = 0.01
_MESSAGES_PER_RATING = 3


class Admission:
    """A rating spends credit, and each message of the loop earns a share of it back."""

    def __init__(self) -> None:
        self._spent = 0
        self.size_for(0)

    def size_for(self, learned: float) -> None:
        window = min(max(int(learned * _WINDOW_SHARE), LEAST_WINDOW), MOST_WINDOW)
        self._full = window * _MESSAGES_PER_RATING

    @property
    def is_open(self) -> bool:
        """Not at the first scrap of credit: where that leaks to other learners, the loop must go quiet."""
        return self._full - self._spent >= self._full // 8

    def earn(self, messages: int) -> None:
        self._spent = max(self._spent - messages, 0)

    def refill(self) -> None:
        """For when the loop has gone quiet: nothing is left here, wherever the credit went."""
        self._spent = 0

    def admit(self, waiting: int) -> int:
        """How many of the waiting ratings may enter now."""
        count = min(waiting, (self._full - self._spent) // _MESSAGES_PER_RATING) if self.is_open else 0
        self._spent += count * _MESSAGES_PER_RATING
        return count
