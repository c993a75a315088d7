"""The engines' turn, with no event loop and no process in sight, so that a simulation can drive it too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from zoneinfo import ZoneInfo

from sunup.errors import DiskFull, StoreUnavailable
from sunup.host.clock import Clock
from sunup.i18n import _
from sunup.rules.admission import Surroundings
from sunup.rules.runs import Status
from sunup.rules.settings import DEFAULT_QUEUE
from sunup.rules.timeline import SpanKind
from sunup.runs.attempts import Result, Transport, WorkflowText
from sunup.runs.run import Stop
from sunup.scheduler import definitions
from sunup.scheduler.active_runs import ActiveRuns
from sunup.scheduler.callees import Callee
from sunup.scheduler.engine_state import SchedulerState
from sunup.scheduler.engines import PartFailed, ProjectEngines, Supervised, Supervisors
from sunup.scheduler.loaded_workflow import LoadedWorkflow
from sunup.scheduler.outline_catalog import OutlineCatalog
from sunup.scheduler.prefetch import Prefetcher
from sunup.scheduler.project_files import ProjectFiles
from sunup.scheduler.timekeeper import Timekeeper
from sunup.scheduler.turn import Turn
from sunup.store import definitions as stored_definitions
from sunup.store import history, timeline, workflows
from sunup.store.database import Store

_ZONE_READ_SECONDS = 4


class Core:
    def __init__(
        self,
        store: Store,
        catalog: OutlineCatalog,
        clock: Clock,
        around: Surroundings,
        transport: Transport,
        wake: Callable[[], None] = lambda: None,
        full_disk: Sequence[tuple[float, float]] = (),
    ) -> None:
        """`wake` asks for a turn, from a reader's thread, when something about a project's files is known."""
        self._files_of = cache(lambda project: ProjectFiles(store, catalog, project, wake))
        self._store, self._catalog, self._clock, self._around = store, catalog, clock, around
        self._transport = transport
        catalog.recall(store)
        start = clock.read()
        self._boot_id = clock.boot_id()
        self._awake_offset = timeline.awake_offset(store, self._boot_id)
        self._offset_saved = False
        self._timekeeper = Timekeeper(store, self._boot_id, start, full_disk)
        self._zone: ZoneInfo = clock.zone()
        self._zone_read_at = start.awake
        self._engines: ProjectEngines | None = None
        self._supervisors = Supervisors()
        self._participants: list[tuple[Callable[[Turn], None], Supervised]] = []
        # What has happened since the last committed turn.
        self._nudged = True
        self._changed_projects: set[str] = set()
        self._results: list[Result] = []
        self._interruption: Stop | None = None
        self._closed_at: float | None = None

    def join(self, name: str, take_turn: Callable[[Turn], None]) -> None:
        """Have a function called in every turn, after the schedulers and before the queues."""
        self._participants.append((take_turn, Supervised(name)))

    def nudge(self) -> None:
        self._nudged = True

    def files_changed(self, project: str) -> None:
        self._changed_projects.add(project)

    def take_results(self, results: Iterable[Result]) -> None:
        self._results += results

    def interrupt_runs(self, *, skip_handlers: bool) -> None:
        """From now on, each turn stops the runs that are at work."""
        self._interruption = Stop(
            _("Sunup stopped while this run was active."), Status.INTERRUPTED, skip_handlers
        )

    @property
    def running_count(self) -> int:
        return len(self._engines.shared.running) if self._engines else len(history.running(self._store))

    @property
    def has_runs_at_work(self) -> bool:
        return bool(self._engines and self._engines.shared.running.at_work())

    def due_by(self, instant: float) -> list[WorkflowText]:
        """The workflows that have a slot by then."""
        due = (
            each for each in self.workflows(active_only=True) if each.next_slot and each.next_slot <= instant
        )
        return [each.definition.source for each in due if each.definition]

    def workflows(self, *, active_only: bool = False) -> Iterator[LoadedWorkflow]:
        for engine in self._engines.by_project.values() if self._engines else ():
            if engine.state.active or not active_only:
                yield from engine.state.workflows.values()

    @property
    def loading(self) -> bool:
        """Some project's files are still being read for the first time, and haven't stalled."""
        return self._engines is not None and self._engines.loading

    def queue_of(self, workflow_id: int) -> str:
        """While the workflow's file has an error, the queue that it last named."""
        workflow = next((one.last_good for one in self.workflows() if one.row.id == workflow_id), None)
        if workflow is None:  # no engine has it yet
            row = workflows.get(self._store, workflow_id)
            file = self._catalog.cached(row.project, row.name)
            last = stored_definitions.last_id(self._store, workflow_id)
            workflow = (file and file.outline) or definitions.recorded_outline(self._store, last, row.name)
        return (workflow.queue if workflow else None) or DEFAULT_QUEUE

    def turn(self) -> Turn:
        """Raises StoreUnavailable if nothing could be written; what was to be written is kept for the next turn."""
        while True:
            try:
                with self._store.write():
                    turn = self._take_turn()
            except BaseException as error:
                self._engines = None
                if isinstance(error, PartFailed):
                    continue
                if isinstance(error, StoreUnavailable):
                    self._timekeeper.observe(self._clock.read())
                    full = isinstance(error, DiskFull)
                    self._timekeeper.failed(SpanKind.DISK_FULL if full else SpanKind.STORE_UNAVAILABLE)
                raise
            self._committed(turn)
            return turn

    def close(self) -> None:
        """Start nothing more. For the slots that pass while the last runs end, Sunup wasn't running."""
        self._closed_at = self._clock.now()

    def _take_turn(self) -> Turn:
        timekeeper = self._timekeeper
        # Read under the write lock, so that no action's time is later than the turn that sees it.
        turn = Turn(self._clock.read())
        timekeeper.observe(turn.moment)
        timekeeper.record(closed_at=self._closed_at)
        turn.woke = timekeeper.has_news
        if timekeeper.rewrote_history or (self._engines and self._engines.lost_a_project()):
            self._engines = None
        turn.nudged = self._nudged or self._engines is None
        if turn.woke or turn.moment.awake - self._zone_read_at >= _ZONE_READ_SECONDS:
            self._zone, self._zone_read_at = self._clock.zone(), turn.moment.awake
        if self._engines is None:
            self._engines = self._new_engines(turn)
        engines = self._engines
        engines.shared.zone = self._zone
        running = engines.shared.running
        if not self._offset_saved:
            timeline.save_awake_offset(self._store, self._boot_id, self._awake_offset)
        running.begin_turn(turn, self._results)
        engines.prefetcher.take_results(turn, self._results)
        running.advance()
        if self._closed_at is None:
            engines.schedule(turn, self._changed_projects)
        self._apply_stops(turn, engines)
        self._call_participants(turn)
        if self._closed_at is None:
            engines.dispatch(turn)
        turn.outbox = running.end_turn()
        turn.outbox.prefetches = engines.prefetcher.take_orders()
        return turn

    def _apply_stops(self, turn: Turn, engines: ProjectEngines) -> None:
        running, ended_before = engines.shared.running, len(turn.ended)
        for run_id in running.at_work() if self._interruption else ():
            assert self._interruption
            running.stop(run_id, self._interruption)
        running.advance()
        if self._closed_at is None:
            engines.resume_parked()
        if len(turn.ended) > ended_before:  # a run that was only waiting ends at once
            engines.note_ended(turn.ended[ended_before:])
            turn.again_at(turn.now)

    def _find_callee(self, turn: Turn, project: str, name: str, first_look: bool) -> Callee | None:
        engine = self._engines.by_project.get(project) if self._engines else None
        return engine.callee(turn, name, first_look) if engine and engine.has_files else None

    def _new_engines(self, turn: Turn) -> ProjectEngines:
        running = ActiveRuns(
            self._store, self._transport, self._find_callee, self._around.has_drive, self._awake_offset, turn
        )
        running.load()
        shared = SchedulerState(
            self._store,
            self._catalog,
            self._around,
            running,
            self._zone,
            self._boot_id,
            self._timekeeper.since_wake,
        )
        prefetcher = Prefetcher(self._store, running, self._transport)
        return ProjectEngines(shared, prefetcher, self._supervisors, self._files_of)

    def _call_participants(self, turn: Turn) -> None:
        for take_turn, supervisor in self._participants:
            if not supervisor.resting(turn.moment.awake):
                with supervisor:
                    take_turn(turn)

    def _committed(self, turn: Turn) -> None:
        self._timekeeper.committed()
        self._results.clear()
        self._offset_saved = True
        self._changed_projects.clear()
        self._nudged = turn.gave_up
        for forget in turn.on_commit:
            forget()
