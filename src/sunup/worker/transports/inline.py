"""A worker on the caller's own event loop, for trying out a file."""

from collections.abc import Callable, Collection, Mapping, Sequence

from sunup.i18n import _
from sunup.runs.attempts import Attempt, Outcome, Prefetch, Result
from sunup.worker.request import Machine
from sunup.worker.worker import Worker


class InlineTransport:
    def __init__(self, machine: Machine, report: Callable[[Result], None]) -> None:
        self._report = report
        self.worker = Worker(machine, report)

    def assign(self, attempt: Attempt) -> str:
        return "inline"

    def submit(self, worker: str, attempt: Attempt) -> None:
        if attempt.selector:
            error = _(
                "It has a worker_selector, and a file is tried out on this computer alone. "
                "Save it in a project, and run it by name."
            )
            self._report(Result(attempt.key, Outcome.NOT_SET_UP, error=error))
        else:
            self.worker.submit(attempt)

    def prefetch(self, worker: str, orders: Sequence[Prefetch]) -> None:
        raise AssertionError("a file that is tried out joins no queue")

    def attach(self, attempts: Mapping[str, str]) -> None:
        assert not attempts, "this worker ends with its caller, so there is no earlier one"

    def cancel(self, key: str) -> None:
        self.worker.cancel(key)

    def acknowledge(self, keys: Collection[str], ended_runs: Sequence[str]) -> None:
        for run_id in ended_runs:
            self.worker.contexts.release(run_id)
