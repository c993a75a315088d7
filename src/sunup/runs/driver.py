"""Advancing all the runs under way: their timers, the runs that they call, and what goes to workers.

The scheduler, `sunup run FILE` and the simulation all drive runs with this. They differ in their `Records`
and their `Transport`.
"""

import heapq
import logging
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from msgspec import Struct

from sunup.errors import StoreUnavailable, SunupError
from sunup.i18n import _
from sunup.rules.runs import Status, Wait
from sunup.runs import machine
from sunup.runs.attempts import Attempt, Call, Outcome, Prefetch, Result, Transport, run_of
from sunup.runs.machine import Admitted, Called, ChildActivity, Due, Event
from sunup.runs.placement import selector_of
from sunup.runs.run import Activity, Effects, Now, Run, RunEnd, Stop
from sunup.runs.state import ItemRecord, Place, RunState
from sunup.runs.submitting import deadline_of


class Records(Protocol):
    """Where runs are written down."""

    def save(self, run: Run, effects: Effects) -> None:
        """Write its state, the rows and memos that changed, and its end if it has ended."""

    def new_child(self, caller: Run, call: Call, state: RunState) -> Run | Wait | None:
        """The run, or what holds it back, or None if it can't be told yet what the call names.

        Raises SunupError if nothing can be called.
        """

    def enqueue(self, caller: Run, call: Call) -> bool:
        """False if it can't be told yet what the call names. Raises SunupError if nothing can be queued."""


class Outbox(Struct):
    """What workers are to be told, but only once the records are safe."""

    attempts: dict[str, tuple[str, Attempt]] = {}  # by key, each with its worker
    prefetches: dict[str, list[Prefetch]] = {}  # by worker
    cancels: list[str] = []
    recorded: list[str] = []  # the keys of results
    ended_runs: list[str] = []

    def send(self, transport: Transport) -> None:
        for worker, attempt in self.attempts.values():
            transport.submit(worker, attempt)
        for worker, orders in self.prefetches.items():
            transport.prefetch(worker, orders)
        for key in self.cancels:
            transport.cancel(key)
        if self.recorded or self.ended_runs:
            transport.acknowledge(self.recorded, self.ended_runs)


def _guarded(run: Run, now: Now, step: Callable[..., Effects]) -> Effects:
    """A fault of the state machine's own fails this run, and no other."""
    try:
        return step(run, now=now)
    except Exception as error:
        logging.getLogger(__name__).exception("Run %s could not go on", run.id)
        said = _("Something went wrong inside Sunup: {error}", error=type(error).__name__)
        return Effects(
            cancels=[node.key_in(run.id) for node in run.attempting()],
            child_stops=[(child_id, Stop(said)) for child_id in run.children],
            end=RunEnd(run.id, Status.FAILED, now.wall, said),
        )


class Driver:
    def __init__(self, records: Records, transport: Transport) -> None:
        self.runs: dict[str, Run] = {}
        self.wanting_places: dict[str, Run] = {}  # parked runs that can go on, in the order that they asked
        self._records = records
        self._transport = transport
        self._outbox = Outbox()
        self._events: dict[str, list[Event]] = {}
        self._timers: list[tuple[float, str, int]] = []  # a heap of awake time, run id and node number
        self._alarms: list[tuple[float, str, int]] = []  # the same by the wall clock
        self._calls: list[tuple[Run, ItemRecord]] = []

    def begin(self, run: Run, now: Now) -> None:
        self.runs[run.id] = run
        self._save(run, _guarded(run, now, machine.begin))

    def adopt(self, run: Run, now: Now, worker: str) -> None:
        """Begin a prefetched run, whose first attempt that worker has already started."""
        self.runs[run.id] = run
        effects = _guarded(run, now, machine.begin)
        effects.attempts, run.step(1).worker = [], worker
        self._save(run, effects)

    def resume(self, run: Run) -> None:
        self.runs[run.id] = run
        self._follow(run, machine.resume(run))

    def post(self, run_id: str, event: Event) -> None:
        """It takes effect at the next `advance`."""
        self._events.setdefault(run_id, []).append(event)

    def post_results(self, results: Iterable[Result]) -> None:
        for result in results:
            if result.outcome is not Outcome.STARTED:
                self.post(run_of(result.key), result)
                self._outbox.recorded.append(result.key)

    def admit(self, run_id: str, now: Now) -> None:
        """Let a parked run go on."""
        self.post(run_id, Admitted())
        self.advance(now)

    def cancel(self, keys: Iterable[str]) -> None:
        """One that hasn't gone out yet never does."""
        for key in keys:
            if self._outbox.attempts.pop(key, None):
                self.post(run_of(key), Result(key, Outcome.UNSTARTED))
            else:
                self._outbox.cancels.append(key)

    def advance(self, now: Now) -> None:
        for heap, time in ((self._timers, now.awake), (self._alarms, now.wall)):
            while heap and heap[0][0] <= time:
                _at, run_id, number = heapq.heappop(heap)
                self.post(run_id, Due(number))
        self._make_calls(now)
        while self._events:
            events, self._events = self._events, {}
            for run_id, own in events.items():
                if run := self.runs.get(run_id):
                    self._save(run, _guarded(run, now, partial(machine.advance, events=own)))
            self._make_calls(now)

    def seconds_to_next(self, now: Now) -> float:
        """Until the next timer or alarm."""
        return min(self._first(self._timers) - now.awake, self._first(self._alarms) - now.wall)

    def _first(self, heap: list[tuple[float, str, int]]) -> float:
        while heap and heap[0][1] not in self.runs:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def take_outbox(self) -> Outbox:
        outbox, self._outbox = self._outbox, Outbox()
        return outbox

    def _save(self, run: Run, effects: Effects) -> None:
        for attempt in effects.attempts:
            if node := run.node_of(attempt.key):
                node.worker = self._transport.assign(attempt)
                self._outbox.attempts[attempt.key] = node.worker, attempt
        self._records.save(run, effects)
        self._follow(run, effects)

    def _follow(self, run: Run, effects: Effects) -> None:
        self.cancel(effects.cancels)
        self._calls += [(run, item) for item in effects.calls]
        for at, number in effects.timers:
            heapq.heappush(self._timers, (at, run.id, number))
        for at, number in effects.alarms:
            heapq.heappush(self._alarms, (at, run.id, number))
        for child_id, stop in effects.child_stops:
            self.post(child_id, stop)
        if run.state.place is Place.WANTED and not effects.end:
            self.wanting_places[run.id] = run
        else:
            self.wanting_places.pop(run.id, None)
        if effects.activity and run.spec.caller:
            self.post(run.spec.caller.id, ChildActivity(run.id, effects.activity))
        if effects.end:
            del self.runs[run.id]
            self._outbox.ended_runs.append(run.id)
            if run.spec.caller:
                self.post(run.spec.caller.id, effects.end)

    def _make_calls(self, now: Now) -> None:
        calls, self._calls = self._calls, []
        for caller, item in calls:
            if not (call := item.call) or call.run_id not in caller.children:
                continue  # the caller was stopped meanwhile
            try:
                if not self._make_call(caller, item, call, now):
                    self._calls.append((caller, item))
            except SunupError as error:
                if isinstance(error, StoreUnavailable):
                    raise
                self.post(caller.id, RunEnd(call.run_id, Status.FAILED, now.wall, str(error)))

    def _make_call(self, caller: Run, item: ItemRecord, call: Call, now: Now) -> bool:
        """False if it must be tried again."""
        if call.enqueue:
            if queued := self._records.enqueue(caller, call):
                self.post(caller.id, RunEnd(call.run_id, Status.QUEUED, now.wall))
            return queued
        state = RunState(params=call.params, caller_deadline=deadline_of(caller, item))
        state.selector = dict(selector_of(caller, item))
        child = self._records.new_child(caller, call, state)
        if isinstance(child, Run):
            self.begin(child, now)
            # Ahead of any stop that waits, so that the stop reaches the child.
            self._events.setdefault(caller.id, []).insert(0, Called(call.run_id))
        elif child and call.run_id not in caller.child_activity:
            # The caller gives up its place, which the run that it waits for may need.
            self.post(caller.id, ChildActivity(call.run_id, Activity(True, child)))
        return isinstance(child, Run)
