"""Finding the runs that wait."""

from collections.abc import Collection

from sunup.rules.runs import Wait
from sunup.store import history
from sunup.store.database import Store
from sunup.store.history import RunRow

_FOR_A_SLOT = "status = 'queued' AND trigger IN ('schedule', 'catch_up')"


def last_seq(store: Store) -> int:
    return int(store.value("SELECT coalesce(max(seq), 0) FROM runs"))


def occupied(store: Store) -> list[tuple[str, str]]:
    """Each (project, queue) in which a run waits."""
    return store.rows(
        "SELECT DISTINCT project, queue FROM runs INDEXED BY queued_runs WHERE status = 'queued'"
    )


def joined_since(store: Store, seq: int) -> list[tuple[str, str]]:
    return store.rows(
        "SELECT DISTINCT project, queue FROM runs NOT INDEXED WHERE seq > ? AND status = 'queued'", (seq,)
    )


def waiting_in(
    store: Store, project: str, queue: str, after_seq: int, limit: int, but_of: Collection[int] = ()
) -> list[RunRow]:
    """`but_of` has the ids of workflows to pass over."""
    return history.select(
        store,
        "INDEXED BY queued_runs WHERE status = 'queued' AND project = ? AND queue = ? AND seq > ? "
        f"AND workflow_id NOT IN ({','.join('?' * len(but_of))}) ORDER BY seq LIMIT ?",
        (project, queue, after_seq, *but_of, limit),
    )


def prefetched(store: Store) -> list[RunRow]:
    """The queued runs that a worker holds, and may have started."""
    return history.select(
        store, "INDEXED BY queued_runs WHERE status = 'queued' AND prefetched_by != '' ORDER BY +seq"
    )


def has_stop_request(store: Store, project: str, queue: str, until_seq: int) -> bool:
    """Whether a run at the front of this queue has been cancelled while a worker held it."""
    sql = (
        "SELECT 1 FROM runs INDEXED BY queued_runs WHERE status = 'queued' AND project = ? AND queue = ? "
        "AND seq <= ? AND stop_requested LIMIT 1"
    )
    return bool(store.value(sql, (project, queue, until_seq)))


def set_all_waiting(store: Store, run: RunRow, waiting_for: Wait | None) -> None:
    """For this run, and those of its workflow behind it."""
    store.execute(
        "UPDATE runs INDEXED BY queued_runs SET waiting_for = :wait WHERE status = 'queued' AND project = :project "
        "AND queue = :queue AND seq >= :seq AND workflow_id = :workflow_id AND waiting_for IS NOT :wait",
        {**run._asdict(), "wait": waiting_for},
    )


def waiting_on_time(store: Store, project: str) -> list[RunRow]:
    """Runs that came on their schedule and wait for something other than a place in their queue."""
    clause = (
        f"INDEXED BY queued_slots WHERE {_FOR_A_SLOT} AND +trigger = 'schedule' AND project = ? ORDER BY +seq"
    )
    return history.select(store, clause, (project,))


def waiting_for_slots(store: Store, workflow_id: int) -> list[RunRow]:
    """A workflow's queued on-time and catch-up runs."""
    return history.select(
        store, f"INDEXED BY queued_slots WHERE {_FOR_A_SLOT} AND workflow_id = ?", (workflow_id,)
    )


def has_slot_behind_a_run(store: Store, workflow_id: int) -> bool:
    """Whether an on-time run of the workflow has been waiting for another of its runs to end."""
    return bool(
        store.rows(
            f"SELECT 1 FROM runs INDEXED BY queued_slots WHERE {_FOR_A_SLOT} AND workflow_id = ? "
            "AND +trigger = 'schedule' AND waiting_for = 'other_run' LIMIT 1",
            (workflow_id,),
        )
    )


def waiting_of(store: Store, project: str, workflow_id: int) -> list[RunRow]:
    clause = "INDEXED BY queued_runs WHERE status = 'queued' AND project = ? AND workflow_id = ?"
    return history.select(store, clause, (project, workflow_id))


def first_of_each_workflow(store: Store) -> list[RunRow]:
    """For each workflow and trigger, the run that has waited longest."""
    first = "SELECT min(seq) FROM runs INDEXED BY queued_runs WHERE status = 'queued' GROUP BY workflow_id, trigger"
    return history.select(store, f"WHERE seq IN ({first}) ORDER BY seq")


def counts(store: Store, project: str) -> dict[tuple[str, str], int]:
    """Active runs by (queue, status)."""
    rows = store.rows(
        "SELECT queue, status, count(*) FROM runs INDEXED BY runs_by_status "
        "WHERE status IN ('queued', 'running') AND project = ? AND queue IS NOT NULL GROUP BY 1, 2",
        (project,),
    )
    return {(queue, status): count for queue, status, count in rows}


def rewind(store: Store, now: float, step: float) -> None:
    """The clock went back by `step`: a delay that was under way doesn't grow by that much."""
    store.execute(
        "UPDATE runs SET not_before = max(:now, not_before - :step) WHERE status = 'queued' AND not_before > :now",
        {"now": now, "step": step},
    )


def workflows_catching_up(store: Store) -> list[int]:
    return store.column(f"SELECT workflow_id FROM runs INDEXED BY queued_slots WHERE {_FOR_A_SLOT}")
