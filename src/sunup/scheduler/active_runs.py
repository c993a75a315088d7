"""The runs under way: starting them, writing down each change, and queueing the retries that they ask for.

All that it holds is in the store too, and is read from it again after a restart or a failed turn.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec.structs import replace

from sunup.errors import Conflict
from sunup.i18n import _
from sunup.rules import admission
from sunup.rules.payload import Payload
from sunup.rules.runs import Status, Trigger, Wait
from sunup.runs import starting
from sunup.runs.attempts import REMOTE, Call, Job, Result, Transport, prefetch_key
from sunup.runs.driver import Driver, Outbox
from sunup.runs.run import Activity, Effects, Now, Run, RunEnd, Stop
from sunup.runs.state import Conclusion, Phase, RunState
from sunup.scheduler import run_specs
from sunup.scheduler.callees import Callees, FindCallee
from sunup.scheduler.definitions import Definition, Definitions
from sunup.scheduler.turn import Asked, Ended, Start, Turn
from sunup.store import history, pauses, queues, replies, run_state, runs
from sunup.store.database import Store
from sunup.store.history import RunRow
from sunup.workflow.outline import Outline

_PLAIN_STATE = RunState()


def open_attempts(store: Store) -> dict[str, str]:
    """The worker of each attempt that the store has as under way or prefetched, by key."""
    attempts = {}
    for row in (*history.under_way(store), *queues.prefetched(store)):
        attempts.update(run_state.open_attempts(store, row))
        # Begun by a Sunup that had no workers. An attempt with none is found lost, and its processes are ended.
        if run_state.state_of(store, row).phase is Phase.DONE:
            attempts[RunState().key_in(row.id)] = ""
    return attempts


class _Active:
    __slots__ = ("definition", "row", "stored_state")

    def __init__(self, row: RunRow, definition: Definition, stored_state: RunState) -> None:
        self.row = row
        self.definition = definition
        self.stored_state = stored_state


class ActiveRuns:
    def __init__(
        self,
        store: Store,
        transport: Transport,
        find_callee: FindCallee,
        has_drive: Callable[[str], bool],
        awake_offset: float,
        turn: Turn,
    ) -> None:
        self.definitions = Definitions(store)
        self._store = store
        self._callees = Callees(find_callee)
        self._has_drive = has_drive
        self._awake_offset = awake_offset
        self._turn = turn
        self._driver = Driver(self, transport)
        self._active: dict[str, _Active] = {}
        self._by_workflow: dict[int, dict[str, RunRow]] = {}
        self._places: dict[tuple[str, str | None], set[str]] = defaultdict(set)  # who has them, by queue
        self._stopping: set[str] = set()  # on request
        self._asking: set[str] = set()  # the runs that wait for a person

    # What is under way.

    def __len__(self) -> int:
        """Without those that are parked."""
        return sum(map(len, self._places.values()))

    def rows(self) -> list[RunRow]:
        return [active.row for active in self._active.values()]

    def of_workflow(self, workflow_id: int) -> Collection[RunRow]:
        return self._by_workflow.get(workflow_id, {}).values()

    def at_limit(self, workflow_id: int, workflow: Outline) -> bool:
        """Whether it has as many runs under way as its `max_active_runs` allows."""
        limit = workflow.max_active_runs
        return bool(limit) and limit <= sum(not run.child_name for run in self.of_workflow(workflow_id))

    def wanting_places(self) -> Iterator[tuple[str, RunRow]]:
        """The parked runs that can go on, each with the outermost run around it, whose place it needs."""
        return ((run_id, self.outermost(run_id)) for run_id in self._driver.wanting_places)

    def has_its_drives(self, run_id: str) -> bool:
        """For a parked run, whose drive may have been unplugged meanwhile. Its row says so if it has."""
        active = self._active[run_id]
        found = all(map(self._has_drive, active.definition.outline.awaited_drives))
        if active.row.waiting_for is (Wait.DRIVE if found else Wait.QUEUE):
            self._set_activity(active, Activity(True, Wait.QUEUE if found else Wait.DRIVE))
        return found

    def outermost(self, run_id: str) -> RunRow:
        row = self._active[run_id].row
        return self.outermost(row.parent_id) if row.parent_id in self._active and row.parent_id else row

    def places_taken(self, project: str, queue: str) -> int:
        return len(self._places[project, queue])

    def last_attempts(self, project: str, queue: str) -> list[str]:
        """The keys of the attempts whose success would end a run that has a place in this queue."""
        holders = (self._driver.runs[run_id] for run_id in sorted(self._places[project, queue]))
        nodes = ((run.id, node) for run in holders if run.plan.is_one_attempt for node in run.attempting())
        return [node.key_in(run_id) for run_id, node in nodes if node.job is Job.STEP]

    def is_ending(self, run: RunRow) -> bool:
        """It or its caller has been stopped or cut off, so a slot waits for it and isn't missed because of it."""
        if run.id in self._stopping or self._driver.runs[run.id].state.lost_at is not None:
            return True
        caller = self._active.get(run.parent_id or "")
        return caller is not None and self.is_ending(caller.row)

    def at_work(self) -> set[str]:
        """The outermost runs that have a process or a container on this device. The others are only waiting."""
        found = set()
        for run in self._driver.runs.values():
            here = (node for node in run.working() if not node.worker.startswith(REMOTE))
            if (run.plan.needs_clean_up and not (run.state.selector or run.activity.parked)) or any(here):
                spec = run.spec
                while spec.caller:
                    spec = spec.caller
                found.add(spec.id)
        return found

    # What a turn does.

    def load(self) -> None:
        """Take up the runs that the store has as under way."""
        for row in sorted(history.under_way(self._store), key=lambda row: row.seq):  # callers first
            if run := self._resumed(row):
                self._driver.resume(run)
            else:
                self._close_cut_off(row)

    def begin_turn(self, turn: Turn, results: Iterable[Result]) -> None:
        self._turn = turn
        self._driver.post_results(results)
        # Not only after a nudge: an answer that was given in time must come before the time limit does.
        if turn.nudged or self._asking:
            for run_id, reply in replies.take_all(self._store):
                self._driver.post(run_id, reply)

    def advance(self) -> None:
        self._driver.advance(self._now)

    def admit(self, run_id: str) -> None:
        self._driver.admit(run_id, self._now)

    def end_turn(self) -> Outbox:
        turn = self._turn
        turn.again_at(turn.now + self._driver.seconds_to_next(self._now))
        return self._driver.take_outbox()

    def start(self, row: RunRow, definition: Definition, *, give_up: str | None = None) -> None:
        """For a row that has just been marked as running. With `give_up`, only its failure handler runs."""
        state = RunState(will_retry=admission.retries_left(definition.outline, row.attempt))
        if give_up:
            state.conclusion, state.given_up = Conclusion(Status.ABORTED, give_up), True
            self._stopping.add(row.id)
        else:
            self._turn.starts.append(Start(row, definition))
        earlier = run_specs.earlier_run(self._store, self.definitions, row, definition)
        spec = run_specs.of_run(self._store, row, definition)
        self._add(row, definition, _PLAIN_STATE)
        self._driver.begin(
            starting.new_run(definition.plan_for(row.child_name), spec, state, earlier), self._now
        )

    def adopt(self, row: RunRow, worker: str) -> None:
        """For a row that has just been marked as running, because a worker has started it."""
        definition = self.definitions.of(row)
        if definition is None or not definition.plan.is_one_attempt:  # a newer Sunup reads it otherwise
            self._driver.cancel([prefetch_key(row.id)])
            self._close_cut_off(row)
            return
        self._turn.starts.append(Start(row, definition))
        state = RunState(will_retry=admission.retries_left(definition.outline, row.attempt))
        run = starting.prefetched_run(definition.plan, run_specs.of_run(self._store, row, definition), state)
        self._add(row, definition, _PLAIN_STATE)
        self._driver.adopt(run, self._now._replace(wall=run.spec.started_at), worker)

    def take_out(self, row: RunRow, reason: str) -> None:
        """End a queued run that will never start."""
        turn = self._turn
        runs.finish(self._store, row, Status.ABORTED, turn.now, reason)
        turn.gave_up = True
        turn.again_at(turn.now)

    def stop(self, run_id: str, stop: Stop) -> None:
        """It takes effect at the next `advance`."""
        if stop.status is Status.ABORTED:
            if run_id in self._stopping or run_id not in self._active:
                return
            self._stopping.add(run_id)
        self._driver.post(run_id, stop)

    # The driver's records.

    def save(self, run: Run, effects: Effects) -> None:
        active = self._active[run.id]
        run_state.save_rows(self._store, active.row, effects.rows)
        run_state.save_memos(self._store, active.row, effects.memos)
        if effects.end:
            self._end(active, effects.end)
            return
        self._turn.progressed = True
        if effects.activity:
            self._set_activity(active, effects.activity)
        self._turn.asked += (Asked(active.row, step.name) for step in effects.asked if step.asks)
        if run.state != active.stored_state:
            run_state.save_state(self._store, active.row, run.state)
            active.stored_state = replace(run.state)

    def _set_activity(self, active: _Active, activity: Activity) -> None:
        status = Status.WAITING if activity.parked else Status.RUNNING
        self._remove(active.row)
        active.row = runs.set_activity(self._store, active.row, status, activity.waits_for)
        self._index(active.row)

    def enqueue(self, caller: Run, call: Call) -> bool:
        calling = self._active[caller.id]
        row, causes = calling.row, runs.causes_of(self._store, calling.row)
        if call.is_document:
            documents = dict(calling.definition.outline.document_queues)
            workflow_id, queue = row.workflow_id, documents[call.name]
            # Documents share their file's id, so a circle among them shows as that id again and again.
            endless = causes.count(workflow_id) > len(documents)
        elif (loaded := self._callees.find(self._turn, row.project, call)) and loaded.outline:
            workflow_id, queue = loaded.row.id, loaded.outline.queue
            endless = workflow_id in causes
        else:
            return False
        if endless:
            raise Conflict(_("{name} led to this run, so queueing it would never end.", name=call.name))
        runs.enqueue(
            self._store,
            row.project,
            workflow_id,
            call.queue or queue,
            Trigger.SUB_WORKFLOW,
            self._turn.now,
            payload=Payload(call.params, causes=causes),
            run_id=call.run_id,
        )
        if call.is_document:
            runs.set_definition(self._store, call.run_id, calling.definition.id, call.name)
        return True

    def new_child(self, caller: Run, call: Call, state: RunState) -> Run | Wait | None:
        calling = self._active[caller.id]
        project, now = calling.row.project, self._turn.now
        if call.is_document:
            definition = calling.definition
            row = runs.blank(
                call.run_id, project, calling.row.workflow, calling.row.workflow_id, Trigger.SUB_WORKFLOW, now
            )
            row = row._replace(child_name=call.name)
        elif (loaded := self._callees.find(self._turn, project, call)) and loaded.definition:
            definition = loaded.definition
            if self.at_limit(loaded.row.id, definition.outline):
                return Wait.OTHER_RUN
            if not all(map(self._has_drive, definition.outline.awaited_drives)):
                return Wait.DRIVE
            row = runs.blank(call.run_id, project, call.name, loaded.row.id, Trigger.SUB_WORKFLOW, now)
        else:
            return None
        row = row._replace(parent_id=caller.id, definition_id=definition.id)
        row = runs.add_running(self._store, row, call.shown_params)
        self._add(row, definition, _PLAIN_STATE)
        spec = run_specs.of_child(self._store, caller.spec, row, definition, state)
        return starting.new_run(definition.plan_for(row.child_name), spec, state)

    @property
    def _now(self) -> Now:
        return Now(self._turn.now, self._turn.moment.awake + self._awake_offset)

    def _add(self, row: RunRow, definition: Definition, stored_state: RunState) -> None:
        self._active[row.id] = _Active(row, definition, stored_state)
        self._index(row)

    def _index(self, row: RunRow) -> None:
        self._by_workflow.setdefault(row.workflow_id, {})[row.id] = row
        if row.status is Status.RUNNING:
            self._places[row.project, row.queue].add(row.id)
        if row.waiting_for is Wait.PERSON:
            self._asking.add(row.id)

    def _remove(self, row: RunRow) -> None:
        del self._by_workflow[row.workflow_id][row.id]
        self._places[row.project, row.queue].discard(row.id)
        self._asking.discard(row.id)

    def _resumed(self, row: RunRow) -> Run | None:
        """None if its definition no longer loads, or if it was begun by a Sunup that kept no state."""
        state, definition = run_state.state_of(self._store, row), self.definitions.of(row)
        caller = self._driver.runs.get(row.parent_id or "")
        if definition is None or state.phase is Phase.DONE or (row.parent_id and caller is None):
            return None
        if caller:
            spec = run_specs.of_child(self._store, caller.spec, row, definition, state)
        else:
            spec = run_specs.of_run(self._store, row, definition)
        rows, memos = run_state.rows_of(self._store, row), run_state.memos_of(self._store, row)
        try:
            run = Run(definition.plan_for(row.child_name), spec, state, rows, memos)
        except (ValueError, KeyError):  # a newer Sunup reads other steps from its definition
            return None
        self._add(row, definition, replace(state))
        if state.given_up or (state.stop and state.stop.status is Status.ABORTED):
            self._stopping.add(row.id)
        return run

    def _close_cut_off(self, row: RunRow) -> None:
        self._driver.cancel(run_state.open_attempts(self._store, row))
        at = run_state.interrupt_steps(self._store, row) or row.started_at or self._turn.now
        error = _("Sunup stopped while this run was active.")
        end = RunEnd(row.id, Status.INTERRUPTED, at, error, lost=True)
        self._record_end(row, self.definitions.of(row), end)
        if row.parent_id:
            self._driver.post(row.parent_id, end)

    def _end(self, active: _Active, end: RunEnd) -> None:
        row = active.row
        del self._active[row.id]
        self._remove(row)
        # A stop that was asked for in this very turn may not have reached the run.
        end = end._replace(stopped=end.stopped or row.id in self._stopping)
        self._stopping.discard(row.id)
        self._record_end(row, active.definition, end)

    def _record_end(self, row: RunRow, definition: Definition | None, end: RunEnd) -> None:
        row = runs.finish(self._store, row, end.status, end.at, end.error, end.ending)
        delay = (
            self._retry_delay(row, definition.outline)
            if definition and not (end.stopped or row.parent_id)
            else None
        )
        if delay is not None:
            runs.enqueue_retry(self._store, row, self._turn.now, attempt=row.attempt + 1, delay=delay)
        self._turn.ended.append(Ended(row, will_retry=delay is not None))

    def _retry_delay(self, row: RunRow, workflow: Outline) -> float | None:
        """None if it isn't tried again. The store knows of a cancel that came too late to reach the run."""
        delay = admission.retry_delay(workflow, row.status, row.attempt)
        if delay is None and row.status is Status.INTERRUPTED and row.scheduled_for is not None:
            paused = row.workflow_id in pauses.paused_ids(self._store)
            delay = None if paused else admission.restart_delay(workflow, row.attempt)
        return None if delay is None or runs.is_stop_requested(self._store, row) else delay
