"""What the pages remember between two requests. Losing it at a restart costs a reader nothing that was saved."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the latest values. Each is found only by the owner for whom it was put."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[tuple[str, str], T] = OrderedDict()
        self.lock = threading.RLock()

    def put(self, owner: str, key: str, value: T) -> None:
        with self.lock:
            self._values[owner, key] = value
            self._values.move_to_end((owner, key))
            if len(self._values) > self._size:
                self._values.popitem(last=False)

    def get(self, owner: str, key: str) -> T | None:
        with self.lock:
            return self._values.get((owner, key))

    def take(self, owner: str, key: str) -> T | None:
        with self.lock:
            return self._values.pop((owner, key), None)

    def forget(self, owner: str) -> None:
        with self.lock:
            self._values = OrderedDict(item for item in self._values.items() if item[0][0] != owner)
