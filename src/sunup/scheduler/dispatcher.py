"""Starting queued runs, first in, first out, as places come free."""

from sunup.i18n import _
from sunup.rules import admission
from sunup.rules.runs import Trigger, Wait
from sunup.scheduler import backlog
from sunup.scheduler.engine import Engine
from sunup.scheduler.engine_state import SchedulerState
from sunup.scheduler.loaded_workflow import LoadedWorkflow
from sunup.scheduler.prefetch import Prefetcher
from sunup.scheduler.turn import Turn
from sunup.store import queues, runs, workflows
from sunup.store.history import RunRow
from sunup.workflow.outline import Outline

_PAGE = 200
_AFTER_WAKE_POLL_SECONDS = 1
_FOR_EVERY_RUN = (Wait.MAINS, Wait.DRIVE)


class Dispatcher:
    def __init__(self, shared: SchedulerState, prefetcher: Prefetcher) -> None:
        self._shared = shared
        self._prefetcher = prefetcher
        self._occupied: dict[str, set[str]] = {}
        self._seen_seq = queues.last_seq(shared.store)
        for project, queue in queues.occupied(shared.store):
            self._occupied.setdefault(project, set()).add(queue)

    def projects_with_waiting_runs(self) -> list[str]:
        store = self._shared.store
        if (last_seq := queues.last_seq(store)) != self._seen_seq:
            for project, queue in queues.joined_since(store, self._seen_seq):
                self._occupied.setdefault(project, set()).add(queue)
            self._seen_seq = last_seq
        return [project for project, names in self._occupied.items() if names]

    def dispatch(self, turn: Turn, engine: Engine) -> None:
        engine.files.take_marks(turn.moment.awake)
        while True:
            self._start_what_can(turn, engine)
            engine.files.request_marks()
            if not engine.files.take_marks(turn.moment.awake):  # only an inline reader has answered already
                break

    def _start_what_can(self, turn: Turn, engine: Engine) -> None:
        project = engine.state.project
        for run in queues.waiting_on_time(self._shared.store, project):
            self._try(turn, engine, run, set())
        for queue in sorted(self._occupied[project]):
            if not self._prefetcher.holds(project, queue):
                self._fill(turn, engine, queue)
            if queue in self._occupied[project]:
                self._prefetcher.top_up(turn, engine, queue)

    def _fill(self, turn: Turn, engine: Engine, queue: str) -> None:
        state, shared = engine.state, self._shared
        free = state.settings.queue_size(queue) - shared.running.places_taken(state.project, queue)
        after_seq = 0
        blocked: set[int] = set()  # workflows none of whose runs can start, however many thousands are queued
        while free > 0:
            waiting = queues.waiting_in(
                shared.store, state.project, queue, after_seq, _PAGE if after_seq else free, blocked
            )
            if not waiting:
                if not after_seq:
                    self._occupied[state.project].discard(queue)
                return
            for run in waiting:
                if free and run.trigger is not Trigger.SCHEDULE and run.workflow_id not in blocked:
                    free -= self._try(turn, engine, run, blocked)
            after_seq = waiting[-1].seq

    def _try(self, turn: Turn, engine: Engine, run: RunRow, blocked: set[int]) -> bool:
        """True if the run takes a place: it has started, or will once its file has been looked at."""
        store = self._shared.store
        loaded = engine.state.workflows.get(run.workflow_id)
        if loaded is None:
            self._give_up_if_deleted(turn, engine, run)
            return False
        definition = loaded.definition
        if run.definition_id and not (definition and definition.id == run.definition_id):
            definition = self._shared.running.definitions.of(run)
        if definition is None and run.definition_id:
            self._shared.running.take_out(
                run, _("The definition that it was to go on with can no longer be read.")
            )
            return False
        wait = self._waits_for(turn, run, loaded, definition.outline) if definition else Wait.HELD
        self._say_what_it_waits_for(run, loaded, wait, blocked)
        if wait or definition is None:
            return False
        if not (unchanged := engine.files.is_unchanged(run, loaded.file.stamp)):
            if unchanged is False:
                engine.files_changed(turn)  # it has just been saved: the run is for what it says now
            return unchanged is None
        if run.trigger is Trigger.CATCH_UP:
            slot = (
                None if run.workflow_id in engine.state.behind else backlog.plan(engine.state, turn, loaded)
            )
            if slot is None:
                return False
            run = run._replace(scheduled_for=slot)
            backlog.begin(store, run, slot)
        self._shared.running.start(runs.start(store, run, definition.id, turn.now), definition)
        if run.workflow_id in engine.state.with_backlog:
            backlog.plan(engine.state, turn, loaded)
        return True

    def _say_what_it_waits_for(
        self, run: RunRow, loaded: LoadedWorkflow, wait: Wait | None, blocked: set[int]
    ) -> None:
        store, workflow = self._shared.store, loaded.outline
        at_limit = (
            wait is Wait.OTHER_RUN and workflow and self._shared.running.at_limit(run.workflow_id, workflow)
        )
        if (at_limit or wait in _FOR_EVERY_RUN) and not run.definition_id:
            blocked.add(run.workflow_id)
            queues.set_all_waiting(store, run, wait)
        elif wait:
            runs.set_waiting(store, run, wait)
        elif run.waiting_for in _FOR_EVERY_RUN:
            queues.set_all_waiting(store, run, None)

    def _waits_for(self, turn: Turn, run: RunRow, loaded: LoadedWorkflow, workflow: Outline) -> Wait | None:
        shared = self._shared
        other_run_active = bool(shared.running.of_workflow(run.workflow_id))
        not_before = run.not_before or 0
        restarting = run.trigger is Trigger.SCHEDULE and run.waiting_for is Wait.OTHER_RUN
        if restarting and workflow.restart_wait_sec and not other_run_active:
            not_before = turn.now + workflow.restart_wait_sec
            runs.set_not_before(shared.store, run, not_before)
        facts = admission.RunFacts(
            run.trigger,
            run.attempt > 0,
            not_before > turn.now,
            other_run_active,
            shared.running.at_limit(run.workflow_id, workflow) and not run.child_name,
            loaded.needs_screen,
            run.workflow_id,
            *shared.since_wake(),
        )
        wait = admission.waits_for(facts, workflow, shared.around)
        if wait is Wait.DELAY:
            turn.again_at(not_before)
        elif wait in (Wait.HOST, Wait.FULL_WAKE) or (
            wait is Wait.NETWORK and facts.awake_for < admission.NETWORK_GRACE_SECONDS
        ):
            turn.again_at(turn.now + _AFTER_WAKE_POLL_SECONDS)
        return wait

    def _give_up_if_deleted(self, turn: Turn, engine: Engine, run: RunRow) -> None:
        shared = self._shared
        named = workflows.id_of(shared.store, run.project, run.workflow)
        if named == run.workflow_id and not engine.files.is_gone(run):
            engine.files_changed(turn)
        else:
            shared.running.take_out(run, _("The workflow was deleted before this run could start."))
