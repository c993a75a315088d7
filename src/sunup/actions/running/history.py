"""Looking at runs and missed rows."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from sunup.actions.context import Context
from sunup.actions.project import workflows as workflow_actions
from sunup.errors import Conflict, NotFound
from sunup.host import presence
from sunup.i18n import _
from sunup.rules.names import storable
from sunup.rules.runs import Status, Trigger, Wait
from sunup.runs.state import StepRecord
from sunup.store import history, ledger, projects, run_state, runs, workflows
from sunup.store.history import Filter as Filter
from sunup.store.history import RunRow as RunRow

_SHORTEST_PREFIX = 4
_NEWEST_READ = 2000  # more than the runs that one run can call in its own file
_MISSED_KEYS = ("reason", "detail", "catch_up", "caught_up_by", "dropped_for")
_RUN_KEYS = ("queue", "waiting_for", "error", "ending", "retry_of", "parent_id", "child_name")


def find(context: Context, run_id: str) -> RunRow:
    """By its id, or by enough of the start of it."""
    typed = run_id.strip().lower()
    usable = len(typed) >= _SHORTEST_PREFIX and typed.isascii() and typed.isalnum()
    found = history.starting_with(context.store, typed, 2) if usable else []
    if not found:
        raise NotFound(_("There is no run {id}. To list them: sunup runs", id=run_id))
    if len(found) > 1:
        raise Conflict(_("Several runs have an id that starts with {id}. Give more of it.", id=run_id))
    return with_waits(context, found)[0]


def _of_workflow_named(context: Context, text: str) -> Filter | None:
    """None if the text is a run's id. A workflow's name comes before the mere start of an id."""
    if text.isalnum() and history.get(context.store, text.lower()):
        return None
    try:
        return select(context, workflow=text) if text else None
    except NotFound:
        return None


def _by_id(context: Context, text: str) -> RunRow:
    try:
        return find(context, text)
    except NotFound:
        raise NotFound(_("There is no run or workflow {id}. To list the runs: sunup runs", id=text)) from None


def latest_named(context: Context, text: str) -> RunRow:
    """The run with this id, or the newest run that has started of the workflow with this name."""
    if (wanted := _of_workflow_named(context, text)) is None:
        return _by_id(context, text)
    started = [status for status in Status if status not in (Status.MISSED, Status.QUEUED)]
    for statuses in (started, [Status.QUEUED]):
        for run in history.page(context.store, replace(wanted, statuses=statuses), _NEWEST_READ):
            if run.child_name is None and (run.started_at or run.status is Status.QUEUED):
                return find(context, run.id)
    raise NotFound(_("{name} has no run in the history.", name=text))


def active_named(context: Context, text: str) -> list[RunRow]:
    """The run with this id, or all the active runs of the workflow with this name, oldest first."""
    if (wanted := _of_workflow_named(context, text)) is None:
        return [_by_id(context, text)]
    active = replace(wanted, statuses=[status for status in Status if status.active])
    found = [run for run in history.page(context.store, active, sys.maxsize) if run.child_name is None]
    if not found:
        raise Conflict(
            _("{name} has no run that is queued or running, so there is nothing to cancel.", name=text)
        )
    return found[::-1]


def asking_named(context: Context, text: str) -> RunRow:
    """The run with this id, or the one run of the workflow with this name that waits for a person."""
    if (wanted := _of_workflow_named(context, text)) is None:
        return _by_id(context, text)
    own = (run for run in history.asking(context.store) if run.workflow_id in (wanted.workflow_ids or ()))
    found = [run for run in own if run.child_name is None]
    if not found:
        raise Conflict(_("{name} has no run that is waiting for an answer.", name=text))
    if found[1:]:
        ids = ", ".join(run.id for run in found)
        raise Conflict(_("{name} has several runs that are waiting. Give one: {ids}", name=text, ids=ids))
    return found[0]


def select(
    context: Context,
    *,
    workflow: str | None = None,
    project: str | None = None,
    statuses: Collection[Status] = (),
    trigger: Trigger | None = None,
    since: float | None = None,
    until: float | None = None,
) -> Filter:
    """`workflow` is a name or `project/name`. A deleted workflow still has its history."""
    ids = None
    if workflow:
        name = f"{project}/{workflow}" if project and "/" not in workflow else workflow
        its_project, _slash, bare = name.rpartition("/")
        try:
            file = workflow_actions.find(context, name)
            ids = [workflow_actions.id_of(context, file)]
        except NotFound:
            ids = (
                workflows.ids_ever_named(context.store, bare, its_project or None)
                if bare.isprintable()
                else []
            )
            if not ids:
                raise
    return Filter(project, ids, statuses, trigger, since, until)


def page(
    context: Context, wanted: Filter, limit: int, before: tuple[float, int] | None = None
) -> list[RunRow]:
    """Newest first. For the next page, `before` is the last row's `(at, seq)`."""
    rows = history.page(context.store, wanted, limit, before)
    if any(row.status is Status.RUNNING or row.prefetched_by for row in rows) and daemon_died(context):
        # Read again, in case they ended well just before it went.
        rows = _with_starts(context, history.page(context.store, wanted, limit, before))
        rows = [_cut_off(context, row) for row in rows]
    return with_waits(context, rows)


def daemon_died(context: Context) -> bool:
    """Its runs are on record as running until it next starts."""
    return context.home.lock.exists() and presence.find(context.home) is None


def _with_starts(context: Context, rows: list[RunRow]) -> list[RunRow]:
    """A prefetched run may have begun without the daemon hearing of it."""
    from sunup.worker.transports.local import prefetched_starts

    starts = prefetched_starts(context.home) if any(row.prefetched_by for row in rows) else {}
    return [
        row._replace(status=Status.RUNNING, started_at=starts[row.id])
        if row.prefetched_by and row.id in starts
        else row
        for row in rows
    ]


def _cut_off(context: Context, row: RunRow) -> RunRow:
    """A run outlives the daemon, but not its worker."""
    from sunup.worker.transports.local import lost_attempts

    attempts = run_state.open_attempts(context.store, row) if row.status is Status.RUNNING else {}
    if not (lost := lost_attempts(context.home, attempts) if attempts else {}):
        return row
    error, at = _("Sunup stopped while this run was active."), max(row.started_at or 0, *lost.values())
    return row._replace(status=Status.INTERRUPTED, error=error, finished_at=at)


def is_stranded(context: Context, run: RunRow) -> bool:
    """Whether nothing more will happen to it until Sunup is started."""
    if not run.status.active or presence.find(context.home):
        return False
    from sunup.worker.transports.local import is_under_way

    return not is_under_way(context.home, run_state.open_attempts(context.store, run))


def missed_beyond_cap(context: Context, wanted: Filter) -> int:
    """How many more slots were missed than have rows."""
    counted = ledger.counted(context.store)
    ids = wanted.workflow_ids
    if ids is None and wanted.project:
        ids = workflows.ids_by_name(context.store, wanted.project).values()
    return sum(counted.values() if ids is None else (counted.get(each, 0) for each in ids))


def steps(context: Context, run: RunRow) -> list[StepRecord]:
    from sunup.worker import command_notes

    found = run_state.steps_of(context.store, run)
    for step in found:
        if step.started_at and step.stdout and not step.command:
            note = command_notes.path_of(context.home.log_folder(run.id), step.stdout)
            step.command, step.folder = command_notes.read(note)
    return found


def params(context: Context, run: RunRow) -> dict[str, str]:
    return runs.params_of(context.store, run)


def event_variables(context: Context, run: RunRow) -> dict[str, str]:
    """What the event that started it gave it, such as TRIGGER_FILE."""
    return {name: storable(value) for name, value in runs.payload_of(context.store, run).variables.items()}


def with_waits(context: Context, rows: Iterable[RunRow]) -> list[RunRow]:
    """The same rows, each queued one saying what it waits for."""
    rows = list(rows)
    if not any(row.status is Status.QUEUED for row in rows):
        return rows
    running = presence.find(context.home) is not None
    down = {
        name: Wait.PROJECT_PAUSED if row.paused else Wait.ENGINE
        for name, row in projects.by_name(context.store).items()
        if row.paused or row.stopped or row.fault
    }
    now = context.clock.now()

    def wait(row: RunRow) -> Wait:
        if not running:
            return Wait.SUNUP
        if row.project in down:
            return down[row.project]
        if row.not_before and row.not_before > now:
            return Wait.DELAY
        return row.waiting_for if row.waiting_for and row.waiting_for is not Wait.DELAY else Wait.QUEUE

    return [row._replace(waiting_for=wait(row)) if row.status is Status.QUEUED else row for row in rows]


def as_json(run: RunRow, zone: ZoneInfo) -> dict[str, Any]:
    """The shape that scripts rely on, from the terminal and from the API."""

    def iso(instant: float | None) -> str | None:
        return None if instant is None else datetime.fromtimestamp(round(instant, 3), zone).isoformat()

    shown: dict[str, Any] = {
        "id": run.id,
        "project": run.project,
        "workflow": run.workflow,
        "status": run.status,
        "trigger": run.trigger,
        "scheduled_for": iso(run.scheduled_for),
        "started_at": iso(run.started_at),
        "finished_at": iso(run.finished_at),
    }
    extra = _MISSED_KEYS if run.status is Status.MISSED else _RUN_KEYS
    return shown | {key: getattr(run, key) for key in extra}
