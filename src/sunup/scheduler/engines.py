"""Every project's engine: made, told of actions, and restarted when it fails."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from types import TracebackType

from msgspec import Struct

from sunup.errors import StoreUnavailable
from sunup.i18n import _
from sunup.rules.names import storable
from sunup.rules.runs import Status
from sunup.rules.timeline import Span, SpanKind
from sunup.scheduler import project_moves
from sunup.scheduler.catalog import FolderUnreadable
from sunup.scheduler.dispatcher import Dispatcher
from sunup.scheduler.engine import Engine
from sunup.scheduler.engine_state import SchedulerState
from sunup.scheduler.prefetch import Prefetcher
from sunup.scheduler.project_files import ProjectFiles
from sunup.scheduler.reader import not_answering
from sunup.scheduler.turn import Ended, Turn
from sunup.store import pauses, projects, runs, timeline
from sunup.store.history import RunRow
from sunup.store.pauses import Pause
from sunup.store.projects import ProjectRow

_RESCAN_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 300
_FORGIVEN_AFTER_SECONDS = 600

log = logging.getLogger(__name__)


class PartFailed(Exception):
    """The turn is rolled back, and taken again without that part."""


class Supervised(Struct):
    """A context manager around one engine's or one service's share of a turn.

    If that raises anything but a fault of the store, the part is left out for a while, longer each time.
    """

    name: str
    awake: float = 0
    fault: str | None = None
    failures: int = 0
    retry_at: float = 0  # in awake time

    def resting(self, awake: float) -> bool:
        self.awake = awake
        return awake < self.retry_at

    def restart_now(self) -> None:
        self.retry_at = min(self.retry_at, self.awake)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: TracebackType | None) -> None:
        if not isinstance(error, Exception) or isinstance(error, StoreUnavailable):
            return
        if self.awake - self.retry_at > _FORGIVEN_AFTER_SECONDS:
            self.failures = 0
        pause = min(2 ** min(self.failures, 16), _LONGEST_PAUSE_SECONDS)
        self.failures += 1
        self.fault, self.retry_at = storable(str(error)) or type(error).__name__, self.awake + pause
        log.error("%s failed, and is tried again in %d s", self.name, pause, exc_info=error)
        raise PartFailed from error


class Supervisors(defaultdict[str, Supervised]):
    def __missing__(self, project: str) -> Supervised:
        return self.setdefault(project, Supervised(f"The engine of {project}"))


def _must_be_reviewed(engine: Engine) -> bool:
    """Its files have stalled or gone away, or are back."""
    return engine.stalled != engine.files.stalled


class ProjectEngines:
    """All that it holds comes from the store and the files, so that it can be dropped after a failed turn."""

    def __init__(
        self,
        shared: SchedulerState,
        prefetcher: Prefetcher,
        supervisors: Supervisors,
        files_of: Callable[[str], ProjectFiles],
    ) -> None:
        self._files_of = files_of
        self.shared = shared
        self.prefetcher = prefetcher
        self.by_project: dict[str, Engine] = {}
        self._supervisors = supervisors
        self._dispatcher = Dispatcher(shared, prefetcher)
        self._rows: dict[str, ProjectRow] = {}
        self._reviewed_at = -math.inf
        self._renamed = False

    def lost_a_project(self) -> bool:
        """One has been renamed, here or by a command. Its runs and its queues have to be read again."""
        return self._renamed or not self._rows.keys() <= projects.names(self.shared.store)

    @property
    def loading(self) -> bool:
        """Some project's files are still being read for the first time."""
        return any(
            name not in self.by_project and not self._supervisors[name].resting(self._reviewed_at)
            for name in self._rows
        )

    def schedule(self, turn: Turn, changed_projects: Collection[str]) -> None:
        awake = turn.moment.awake
        without_engine = [self._supervisors[name] for name in self._rows.keys() - self.by_project.keys()]
        if (
            turn.nudged
            or any(name not in self._rows for name in changed_projects)
            or not all(supervisor.resting(awake) for supervisor in without_engine)
            or any(_must_be_reviewed(engine) for engine in self.by_project.values())
            or awake - self._reviewed_at >= _RESCAN_SECONDS
        ):
            self._review(turn)
        self.note_ended(turn.ended)
        for name in self._rows:
            supervisor = self._supervisors[name]
            if supervisor.resting(awake):
                turn.again_at(turn.now + supervisor.retry_at - awake)
                continue
            if not (engine := self.by_project.get(name)):
                turn.again_at(turn.now + 1)  # to see whether the first scan has stalled
                continue
            with supervisor:
                if name in changed_projects:
                    engine.files_changed(turn)
                engine.take_turn(turn)
                if _must_be_reviewed(engine):
                    turn.again_at(turn.now)

    def note_ended(self, ended: Iterable[Ended]) -> None:
        for run, _will_retry in ended:
            if (engine := self.by_project.get(run.project)) and run.workflow_id in engine.state.with_backlog:
                engine.state.to_plan.add(run.workflow_id)

    def resume_parked(self) -> None:
        """Runs whose wait is over get free places first, since they came before any that is queued."""
        running = self.shared.running
        while True:  # one at a time, since each takes a place, and may end and let its caller go on
            able = (
                each
                for each, root in running.wanting_places()
                if running.has_its_drives(each) and self._has_place(root)
            )
            if (run_id := next(able, None)) is None:
                return
            running.admit(run_id)

    def _has_place(self, run: RunRow) -> bool:
        engine = self.by_project.get(run.project)
        if run.status is Status.RUNNING:
            return True
        if not (engine and engine.state.active and run.queue):
            return False
        taken = self.shared.running.places_taken(run.project, run.queue)
        size = engine.state.settings.queue_size(run.queue)
        return taken < size and not self.prefetcher.holds(run.project, run.queue)

    def dispatch(self, turn: Turn) -> None:
        self.prefetcher.note_ended(turn)
        for name in self._dispatcher.projects_with_waiting_runs():
            if (engine := self.by_project.get(name)) and engine.state.active:
                with self._supervisors[name]:
                    self._dispatcher.dispatch(turn, engine)

    def _review(self, turn: Turn) -> None:
        """Read what actions have written, and look for new projects."""
        store, awake = self.shared.store, turn.moment.awake
        self._reviewed_at = awake
        for run_id in runs.stop_requests(store):  # first, so that no slot is missed because of these runs
            self.shared.stop(run_id, _("Cancelled."))
        self._rows = self._projects()
        all_pauses = pauses.by_workflow(store)
        down = timeline.engines_down(store)
        for name, row in list(self._rows.items()):
            if name not in self._rows:
                continue
            supervisor = self._supervisors[name]
            if row.fault and row.retry_at is None:
                supervisor.restart_now()
            if supervisor.resting(awake):
                retry_at = turn.now + supervisor.retry_at - awake
                self._publish(turn, row, supervisor.fault, retry_at, down.get(name))
                continue
            with supervisor:
                self._review_project(turn, row, all_pauses, down.get(name))

    def _review_project(
        self, turn: Turn, row: ProjectRow, all_pauses: Mapping[int, list[Pause]], was_down: SpanKind | None
    ) -> None:
        files, engine = self._files_of(row.name), self.by_project.get(row.name)
        wants_files = engine is None or not engine.has_files
        found = files.for_new_engine(row.seed) if wants_files else None
        if wants_files and not found and not engine and not files.stalled:
            return  # its files are being read
        store, catalog = self.shared.store, self.shared.catalog
        if found and (old := project_moves.follow_rename(store, catalog, row.name, found.files.values())):
            for name in (old, row.name):
                self._rows.pop(name, None)
                self.by_project.pop(name, None)
            self._renamed = True
            turn.again_at(turn.now)
            return
        stalled = files.stalled or (wants_files and not found)
        self._publish(
            turn, row, (files.away or str(not_answering(row.name))) if stalled else None, None, was_down
        )
        if found or engine is None:
            engine = self.by_project[row.name] = Engine(self.shared, row, turn, files, found)
            row, turn.replanned = row._replace(settings=engine.state.settings), True
        engine.obey(turn, row, all_pauses)

    def _projects(self) -> dict[str, ProjectRow]:
        store = self.shared.store
        rows = projects.by_name(store)
        try:
            new = [name for name in self.shared.catalog.projects() if name not in rows]
        except FolderUnreadable:
            return rows  # each engine meets the same error, and shows it
        for name in new:
            projects.register(store, name)
        return projects.by_name(store) if new else rows

    def _publish(
        self,
        turn: Turn,
        row: ProjectRow,
        fault: str | None,
        retry_at: float | None,
        was_down: SpanKind | None,
    ) -> None:
        """Put on record, for other processes and for the missed rows, whether the engine can start runs."""
        store = self.shared.store
        if fault != row.fault or abs((retry_at or 0) - (row.retry_at or 0)) > 1:
            projects.set_fault(store, row.name, fault, retry_at)
            turn.replanned = True
        down = (
            SpanKind.PROJECT_PAUSED if row.paused else SpanKind.ENGINE_DOWN if fault or row.stopped else None
        )
        if was_down and down is not was_down:
            timeline.end_engine_down(store, row.name, turn.now)
        if down and down is not was_down:
            # A slot that was due in this very turn is among those that the engine won't start.
            timeline.add(store, Span(down, turn.now - 1, math.inf, row.name))
