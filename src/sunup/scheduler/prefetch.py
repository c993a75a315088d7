"""Handing queued runs to the worker before their places are free.

A run of a few milliseconds takes less time than the trip to the scheduler and back that starts the next one.
So while a queue's runs are that brief, the worker holds the first in line, and starts one as another ends.
A prefetched run stays queued. Only the worker may start it, until the worker has given it back.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct

from sunup.i18n import _
from sunup.rules.runs import Trigger
from sunup.runs import starting
from sunup.runs.attempts import Attempt, Outcome, Prefetch, Result, Transport, prefetch_key, run_of
from sunup.scheduler import run_specs
from sunup.scheduler.active_runs import ActiveRuns
from sunup.scheduler.definitions import Definition
from sunup.scheduler.engine import Engine
from sunup.scheduler.loaded_workflow import LoadedWorkflow
from sunup.scheduler.turn import Turn
from sunup.store import queues, runs
from sunup.store.database import Store
from sunup.store.history import RunRow

# A run is brief if it takes less than this. The worker gets as many as have ended in the last such span.
_BRIEF_SECONDS = 0.05
_MOST = 64
# With any other trigger, a start depends on the workflow's other runs or on the state of the device.
_PLAIN_TRIGGERS = frozenset(
    {Trigger.MANUAL, Trigger.WEBHOOK, Trigger.BATCH, Trigger.SUB_WORKFLOW, Trigger.FILE, Trigger.AFTER}
)

_Queue = tuple[str, str]  # its project, and its name


class _Line(Struct):
    """The runs of one queue that a worker holds."""

    worker: str
    runs: dict[str, RunRow] = {}  # by id, first in line first
    recalled: bool = False  # the worker is to give them back
    # For this turn's order. A line that no dispatcher gives places to is recalled, as in a paused project.
    size: int = 0
    joining: list[Attempt] = []

    @property
    def last_seq(self) -> int:
        return next(reversed(self.runs.values())).seq


def _needs_only_a_place(run: RunRow, loaded: LoadedWorkflow, definition: Definition) -> bool:
    """It waits only for a place, and is a single attempt."""
    workflow = definition.outline
    return (
        run.trigger in _PLAIN_TRIGGERS
        and run.prefetched_by is None  # only once, since its attempt's key can't be used again
        and not (run.definition_id or run.not_before or run.waiting_for)
        and not (workflow.max_active_runs or workflow.wait_for or workflow.awaited_drives)
        and loaded.due == math.inf  # a slot or a stop time must know of every run that has begun
        and definition.plan.is_one_attempt
    )


class Prefetcher:
    """All that it holds but the pace of the queues is in the store too."""

    def __init__(self, store: Store, running: ActiveRuns, transport: Transport) -> None:
        self._store, self._running, self._transport = store, running, transport
        self._lines: dict[_Queue, _Line] = {}
        self._brief_ends: dict[_Queue, deque[float]] = defaultdict(partial(deque, maxlen=_MOST))
        for run in queues.prefetched(store):
            line = _Line(run.prefetched_by or "", recalled=True)
            self._lines.setdefault((run.project, run.queue or ""), line).runs[run.id] = run

    def holds(self, project: str, queue: str) -> bool:
        """The worker may be filling that queue's places, so nothing else may."""
        return (project, queue) in self._lines

    def take_results(self, turn: Turn, results: Iterable[Result]) -> None:
        """Put on record each run that the worker has started or given back. The driver gets the results next."""
        for result in results if self._lines else ():
            run_id = run_of(result.key)
            for queue, line in self._lines.items():
                if run_id in line.runs and result.key == prefetch_key(run_id):
                    self._settle(turn, line, line.runs.pop(run_id), result)
                    if not line.runs:
                        del self._lines[queue]
                    break

    def _settle(self, turn: Turn, line: _Line, run: RunRow, result: Result) -> None:
        if result.outcome is not Outcome.UNSTARTED:
            started = runs.start(self._store, run, run.definition_id, result.started_at or turn.now)
            self._running.adopt(started, line.worker)
            turn.nudged |= line.recalled  # what it was recalled for, such as a cancel, must now stop it
            return
        line.recalled = True
        runs.take_back(self._store, run)
        if runs.is_stop_requested(self._store, run):
            self._running.take_out(run, _("Cancelled."))

    def top_up(self, turn: Turn, engine: Engine, name: str) -> None:
        """Let the worker go on with the runs that it holds, and give it the next ones."""
        queue, size = (engine.state.project, name), engine.state.settings.queue_size(name)
        if line := self._lines.get(queue):
            line.recalled |= not self._still_stands(engine, queue, line)
            line.size = size
        wanted = self._pace(turn, queue) - (len(line.runs) if line else 0)
        if wanted <= 0 or (line and line.recalled) or not self._order(queue, size).places:
            return
        for run, definition in self._next_in_line(engine, queue, line.last_seq if line else 0, wanted):
            attempt = starting.prefetched_attempt(
                definition.plan, run_specs.of_run(self._store, run, definition)
            )
            worker = self._transport.assign(attempt)
            line = self._lines.setdefault(queue, _Line(worker, size=size))
            if worker != line.worker:
                return
            line.runs[run.id] = runs.prefetch(self._store, run, definition.id, worker)
            line.joining.append(attempt)

    def _next_in_line(
        self, engine: Engine, queue: _Queue, after_seq: int, count: int
    ) -> Iterator[tuple[RunRow, Definition]]:
        """It ends at the first run that can't be prefetched, so that none overtakes it."""
        for page in (1, count - 1):  # most often that is the very first
            for run in queues.waiting_in(self._store, *queue, after_seq, page):
                loaded = engine.state.workflows.get(run.workflow_id)
                if not (loaded and loaded.definition and _needs_only_a_place(run, loaded, loaded.definition)):
                    return
                if not engine.files.is_unchanged(run, loaded.file.stamp):
                    return
                after_seq = run.seq
                yield run, loaded.definition

    def _still_stands(self, engine: Engine, queue: _Queue, line: _Line) -> bool:
        """False once one of its runs has been cancelled, or the engine has dropped or replaced its workflow."""
        versions = {(run.workflow_id, run.definition_id) for run in line.runs.values()}
        for workflow_id, definition_id in versions:
            loaded = engine.state.workflows.get(workflow_id)
            if not (loaded and loaded.outline and loaded.definition_id == definition_id):
                return False
        return not queues.has_stop_request(self._store, *queue, line.last_seq)

    def _pace(self, turn: Turn, queue: _Queue) -> int:
        ends = self._brief_ends.get(queue, ())
        return sum(turn.moment.awake - at < _BRIEF_SECONDS for at in ends)

    def note_ended(self, turn: Turn) -> None:
        for run, _will_retry in turn.ended:
            if run.queue and run.started_at and (run.finished_at or 0) - run.started_at < _BRIEF_SECONDS:
                self._brief_ends[run.project, run.queue].append(turn.moment.awake)

    def take_orders(self) -> dict[str, list[Prefetch]]:
        """By worker. Each line gets one in every turn.

        The worker forgets a result once it is acknowledged. Without a new order in the same message, it
        would no longer know whether that run still has a place.
        """
        orders: dict[str, list[Prefetch]] = {}
        for queue, line in self._lines.items():
            order = self._order(queue, 0 if line.recalled else line.size)
            order.attempts, line.joining, line.size = line.joining, [], 0
            line.recalled = not order.places
            orders.setdefault(line.worker, []).append(order)
        return orders

    def _order(self, queue: _Queue, size: int) -> Prefetch:
        running = self._running
        # A run whose wait is over came before any that is queued, so it must get the next place.
        if any((root.project, root.queue) == queue for _run_id, root in running.wanting_places()):
            size = 0
        busy = running.last_attempts(*queue)
        others = running.places_taken(*queue) - len(busy)
        return Prefetch(*queue, max(0, size - others), busy)
