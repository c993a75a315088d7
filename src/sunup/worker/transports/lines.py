"""The worker's side of prefetching: which of the runs that it holds may start, and which it gives back.

It reads no clock and starts nothing, so the simulation uses it too.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sunup.runs.attempts import Attempt, Outcome, Prefetch, Result

# The scheduler let a run start as things stood then. After this long, it must be asked again.
HOLD_SECONDS = 0.2


class _Held(NamedTuple):
    attempt: Attempt
    until: float  # in awake time


class _Line:
    def __init__(self, order: Prefetch) -> None:
        self.order = order  # the latest
        self.held: deque[_Held] = deque()
        # The keys of those that started or went back, until that is on record.
        self.departed: set[str] = set()

    def free_places(self, results: Mapping[str, Result]) -> int:
        taken = sum(not _ends_its_run(results.get(key)) for key in self.departed.union(self.order.busy))
        return self.order.places - taken

    def must_give_back(self, results: Mapping[str, Result], awake: float) -> bool:
        """It is all or none, so that no run overtakes one that has gone back."""
        return (
            not self.order.places
            or self.held[0].until <= awake
            or any(results[key].outcome is Outcome.UNSTARTED for key in self.departed)
        )


def _ends_its_run(result: Result | None) -> bool:
    """After any other result, only the scheduler knows what follows."""
    return result is not None and result.outcome is Outcome.SUCCEEDED and not (result.again or result.wait)


class Lines:
    """One line of runs for each queue."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], _Line] = {}

    def __bool__(self) -> bool:
        return any(line.held for line in self._lines.values())

    def take(self, orders: Iterable[Prefetch], awake: float) -> None:
        """A line that they leave out has no places, as when its project has been renamed."""
        for line in self._lines.values():
            line.order.places = 0
        for order in orders:
            line = self._lines.setdefault((order.project, order.queue), _Line(order))
            line.order = order
            line.held += (_Held(attempt, awake + HOLD_SECONDS) for attempt in order.attempts)

    def is_followed(self, result: Result) -> bool:
        """Whether it frees a place for a run that is held."""
        return _ends_its_run(result) and any(
            line.held and (result.key in line.departed or result.key in line.order.busy)
            for line in self._lines.values()
        )

    def advance(
        self, results: Mapping[str, Result], awake: float, *, may_start: bool
    ) -> tuple[list[Attempt], list[Attempt]]:
        """Those to start, and those to give back. Before the next call, each must have a result.

        `results` has those that the scheduler hasn't acknowledged.
        """
        starting: list[Attempt] = []
        returning: list[Attempt] = []
        for line in self._lines.values():
            if not line.held:
                continue
            line.departed &= results.keys()
            if may_start and not line.must_give_back(results, awake):
                leaving, count = starting, min(line.free_places(results), len(line.held))
            else:
                leaving, count = returning, len(line.held)
            for _one in range(count):
                leaving.append(line.held.popleft().attempt)
                line.departed.add(leaving[-1].key)
        return starting, returning
