"""Sends each attempt to the local worker or, if it has a selector, to another machine.

Nothing of Temporal's is imported until the device has been connected to a server.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from sunup.runs.attempts import REMOTE, Attempt, Outcome, Prefetch, Result
from sunup.worker.transports.local import LocalTransport

if TYPE_CHECKING:
    from sunup.worker.transports.temporal.device import RemoteAttempts


class Router:
    def __init__(self, local: LocalTransport, report: Callable[[list[Result]], None]) -> None:
        self.local = local
        self.remote: RemoteAttempts | None = None
        self._report = report
        self._remote_id = f"{REMOTE}{local.place}"
        self._open: dict[str, str] = {}  # the remote attempts' workers, by key
        self._unsent: dict[str, Attempt] = {}  # while the device is connected to no server
        self._cancelled: set[str] = set()

    async def connect(self, remote: "Callable[[], RemoteAttempts] | None") -> None:
        """With None, disconnect. Attempts that are under way are sought on the new server."""
        if earlier := self.remote:
            self.remote = None
            await earlier.close()
        if remote is None:
            return
        self.remote = remote()
        for key, worker in self._open.items():
            if key in self._unsent:
                self.remote.submit(self._unsent.pop(key))
            else:
                self.remote.attach(key, marks_hold=worker == self._remote_id)
            if key in self._cancelled:
                self.remote.cancel(key)

    def assign(self, attempt: Attempt) -> str:
        return self._remote_id if attempt.selector else self.local.assign(attempt)

    def submit(self, worker: str, attempt: Attempt) -> None:
        if not attempt.selector:
            self.local.submit(worker, attempt)
            return
        self._open[attempt.key] = worker
        if self.remote:
            self.remote.submit(attempt)
        else:
            self._unsent[attempt.key] = attempt

    def prefetch(self, worker: str, orders: Sequence[Prefetch]) -> None:
        self.local.prefetch(worker, orders)

    def attach(self, attempts: Mapping[str, str]) -> None:
        """Before `connect`."""
        self._open = {key: worker for key, worker in attempts.items() if worker.startswith(REMOTE)}
        self.local.attach({key: worker for key, worker in attempts.items() if key not in self._open})

    def cancel(self, key: str) -> None:
        if key not in self._open:
            self.local.cancel(key)
        elif self.remote:
            self._cancelled.add(key)
            self.remote.cancel(key)
        else:
            self._report(
                [Result(key, Outcome.UNSTARTED if self._unsent.pop(key, None) else Outcome.CANCELLED)]
            )

    def acknowledge(self, keys: Collection[str], ended_runs: Sequence[str]) -> None:
        self.local.acknowledge(keys, ended_runs)
        if remote := [key for key in keys if self._open.pop(key, None)]:
            self._cancelled.difference_update(remote)
            if self.remote:
                self.remote.acknowledge(remote)
