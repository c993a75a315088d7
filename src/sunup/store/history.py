"""Reading runs and missed rows. A page costs the same however long the history is."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from sunup.rules.runs import CatchUp, DropCause, EndCause, MissDetail, MissReason, Status, Trigger, Wait
from sunup.store import messages
from sunup.store.database import Store


class RunRow(NamedTuple):
    """A run, or a missed row."""

    status: Status
    trigger: Trigger
    waiting_for: Wait | None
    reason: MissReason | None
    detail: MissDetail | None
    catch_up: CatchUp | None
    ending: EndCause | None
    dropped_for: DropCause | None
    lapsed_at: float | None
    seq: int
    id: str
    project: str
    workflow: str
    workflow_id: int
    at: float
    scheduled_for: int | None
    queue: str | None
    not_before: float | None
    started_at: float | None
    finished_at: float | None
    error: str | None
    caught_up_by: str | None
    retry_of: str | None
    attempt: int
    origin_id: str  # names the work folder: its own id, unless it is a retry
    parent_id: str | None
    child_name: str | None
    stop_requested: int
    definition_id: int | None
    prefetched_by: str | None  # the worker that may start it while it is queued; empty once it gave it back


@dataclass(frozen=True)
class Filter:
    project: str | None = None
    workflow_ids: Collection[int] | None = None
    statuses: Collection[Status] = ()
    trigger: Trigger | None = None
    since: float | None = None
    until: float | None = None


SELECT = (
    "SELECT status, trigger, waiting_for, reason, detail, catch_up, ending, dropped_for, lapsed_at, "
    "seq, runs.id, runs.project, "
    "(SELECT name FROM workflows WHERE workflows.id = workflow_id), workflow_id, at, scheduled_for, queue, "
    "not_before, started_at, finished_at, error, caught_up_by, retry_of, attempt, coalesce(origin_id, runs.id), "
    "parent_id, child_name, stop_requested, definition_id, prefetched_by FROM runs"
)


def _row(values: Any) -> RunRow:
    status, trigger, waiting_for, reason, detail, catch_up, ending, dropped_for, *plain = values
    row = RunRow(
        Status(status),
        Trigger(trigger),
        waiting_for and Wait(waiting_for),
        reason and MissReason(reason),
        detail and MissDetail(detail),
        catch_up and CatchUp(catch_up),
        ending and EndCause(ending),
        dropped_for and DropCause(dropped_for),
        *plain,
    )
    return row._replace(error=messages.from_column(row.error)) if row.error else row


def select(store: Store, clause: str, values: Any = ()) -> list[RunRow]:
    return [_row(row) for row in store.rows(f"{SELECT} {clause}", values)]


def get(store: Store, run_id: str) -> RunRow | None:
    return next(iter(select(store, "WHERE id = ?", (run_id,))), None)


def starting_with(store: Store, prefix: str, limit: int) -> list[RunRow]:
    return select(store, "WHERE id >= ? AND id < ? LIMIT ?", (prefix, prefix + "~", limit))


def page(store: Store, wanted: Filter, limit: int, before: tuple[float, int] | None = None) -> list[RunRow]:
    """Newest first. `before` is the `(at, seq)` of the previous page's last row."""
    statuses: Collection[Status | None] = [*wanted.statuses] or [None]
    # One indexed query for each status and workflow, merged here: SQLite would sort them all for an IN.
    rows = [
        row
        for status in statuses
        for workflow_id in ([None] if wanted.workflow_ids is None else wanted.workflow_ids)
        for row in _page_of(store, wanted, status, workflow_id, limit, before)
    ]
    return sorted(rows, key=lambda row: (row.at, row.seq), reverse=True)[:limit]


def _page_of(
    store: Store,
    wanted: Filter,
    status: Status | None,
    workflow_id: int | None,
    limit: int,
    before: tuple[float, int] | None,
) -> list[RunRow]:
    tests = {
        "workflow_id = ?": workflow_id,
        "project = ?": wanted.project,
        "trigger = ?": wanted.trigger,
        "at >= ?": wanted.since,
        "at <= ?": wanted.until,
    }
    clauses = [clause for clause, value in tests.items() if value is not None]
    values: list[object] = [tests[clause] for clause in clauses]
    if status:
        clauses.append(f"status = '{Status(status)}'")  # a partial index needs the value in the text
    if wanted.trigger not in (None, Trigger.SCHEDULE):
        clauses.append("trigger != 'schedule'")
    if before:
        clauses.append("at <= ? AND (at < ? OR seq < ?)")
        values += [before[0], before[0], before[1]]
    where = " AND ".join(clauses) or "1"
    index = _best_index(wanted, status, workflow_id)
    return select(
        store, f"INDEXED BY {index} WHERE {where} ORDER BY at DESC, seq DESC LIMIT ?", [*values, limit]
    )


def _best_index(wanted: Filter, status: Status | None, workflow_id: int | None) -> str:
    """The index that leaves the fewest rows to pass over. Most rows are scheduled runs that succeeded."""
    if status and status.active:
        return "runs_by_status"
    if workflow_id is not None:
        return "missed_rows" if status is Status.MISSED else "runs_by_workflow"
    if wanted.trigger not in (None, Trigger.SCHEDULE):
        return "runs_by_trigger"
    if status and not (wanted.project and status is Status.SUCCEEDED):
        return "runs_by_status"
    return "runs_by_project" if wanted.project else "runs_by_time"


def recent(store: Store, workflow_id: int, limit: int) -> list[RunRow]:
    """A workflow's newest rows, without its child runs."""
    return select(
        store,
        "WHERE workflow_id = ? AND child_name IS NULL ORDER BY at DESC, seq DESC LIMIT ?",
        (workflow_id, limit),
    )


def last_ended(store: Store, workflow_id: int, limit: int) -> list[RunRow]:
    """A workflow's newest runs that started and ended, without its child runs."""
    return select(
        store,
        "INDEXED BY runs_by_workflow WHERE workflow_id = ? AND child_name IS NULL AND started_at IS NOT NULL "
        "AND finished_at IS NOT NULL ORDER BY at DESC, seq DESC LIMIT ?",
        (workflow_id, limit),
    )


def oldest(store: Store) -> float | None:
    at: float | None = store.value("SELECT min(at) FROM runs")
    return at


def active(store: Store) -> list[RunRow]:
    """Running, waiting and queued runs, in the order they came."""
    return select(store, "WHERE status IN ('running', 'waiting', 'queued') ORDER BY +seq")


def running(store: Store) -> list[RunRow]:
    return select(store, "WHERE status = 'running'")


def under_way(store: Store) -> list[RunRow]:
    """The runs that have started and not ended, oldest first."""
    started = ", ".join(f"'{status}'" for status in Status if status.under_way)
    return select(store, f"WHERE status IN ({started}) ORDER BY +seq")


def cost_a_slot(store: Store, run: RunRow) -> bool:
    """Whether a slot of its workflow has been missed, since it started, because a run was active."""
    sql = (
        "SELECT 1 FROM runs INDEXED BY missed_rows WHERE workflow_id = ? AND status = 'missed' AND at > ? "
        "AND detail = ? LIMIT 1"
    )
    return bool(store.value(sql, (run.workflow_id, run.started_at, MissDetail.STILL_ACTIVE)))


def success_durations(store: Store, workflow_id: int, limit: int) -> list[float]:
    """Of the workflow's newest runs that did their work to its end."""
    return store.column(
        "SELECT finished_at - started_at FROM runs INDEXED BY runs_by_workflow WHERE workflow_id = ? "
        "AND status IN ('succeeded', 'partially_succeeded') AND ending IS NULL AND child_name IS NULL "
        "AND started_at IS NOT NULL ORDER BY at DESC LIMIT ?",
        (workflow_id, limit),
    )


def asking(store: Store) -> list[RunRow]:
    """The runs that wait for a person, oldest first. A run that called one of them is among them too."""
    return select(store, "WHERE status IN ('running', 'waiting') AND waiting_for = 'person' ORDER BY +seq")


def retries_of(store: Store, origin_id: str) -> list[RunRow]:
    return select(store, "WHERE origin_id = ? ORDER BY +seq", (origin_id,))


def made_up_by(store: Store, run: RunRow, limit: int) -> list[RunRow]:
    """The missed rows that this run caught up, newest first."""
    return select(
        store,
        "INDEXED BY missed_rows WHERE workflow_id = ? AND status = 'missed' AND caught_up_by = ? "
        "ORDER BY at DESC LIMIT ?",
        (run.workflow_id, run.id, limit),
    )


def count_by_status(store: Store, since: float, until: float) -> dict[Status, int]:
    """Child runs aren't counted."""
    sql = "SELECT count(*) FROM runs INDEXED BY runs_by_status WHERE status = ? AND at > ? AND at < ?"
    return {
        status: store.value(
            sql if status is Status.MISSED else f"{sql} AND parent_id IS NULL", (status, since, until)
        )
        for status in Status
    }


def count_by_workflow(store: Store, since: float) -> dict[tuple[int, Status], int]:
    """By workflow and status. The runs that a workflow's own file calls aren't counted."""
    rows = store.rows(
        "SELECT workflow_id, status, count(*) FROM runs INDEXED BY runs_by_time "
        "WHERE at > ? AND child_name IS NULL GROUP BY 1, 2",
        (since,),
    )
    return {(workflow_id, Status(status)): count for workflow_id, status, count in rows}
