"""A run's life: queued, started, finished. Callers hold a write transaction."""

import json
from collections.abc import Mapping

from sunup.rules.ids import new_id
from sunup.rules.payload import EMPTY, Payload, WebRequest
from sunup.rules.runs import EndCause, Status, Trigger, Wait
from sunup.rules.settings import DEFAULT_QUEUE
from sunup.store import history, messages, track_records
from sunup.store.database import Store
from sunup.store.history import RunRow


def enqueue(
    store: Store,
    project: str,
    workflow_id: int,
    queue: str | None,
    trigger: Trigger,
    now: float,
    *,
    payload: Payload = EMPTY,
    run_id: str | None = None,
    scheduled_for: int | None = None,
    not_before: float | None = None,
) -> str:
    """Add a run to the end of its queue, and return its id. It takes the workflow's definition when it starts."""
    run_id = run_id or new_id()
    event = {key: value for key in ("variables", "causes", "suspects") if (value := getattr(payload, key))}
    at = scheduled_for if trigger is Trigger.SCHEDULE else now
    store.execute(
        "INSERT INTO runs (id, project, workflow_id, at, status, trigger, queue, scheduled_for, not_before, params, "
        "event) VALUES (?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?, ?)",
        (
            run_id,
            project,
            workflow_id,
            at,
            trigger,
            queue or DEFAULT_QUEUE,
            scheduled_for,
            not_before,
            _json(payload.params),
            json.dumps(event) if event else None,
        ),
    )
    if request := payload.request:
        store.execute(
            "INSERT INTO run_requests VALUES (?, ?, ?)", (run_id, request.sealed_headers, request.body)
        )
    return run_id


def enqueue_retry(
    store: Store,
    earlier: RunRow,
    now: float,
    *,
    attempt: int = 0,
    delay: float = 0,
    from_step: str | None = None,
) -> str:
    """A new run with the earlier one's inputs. With no `definition_id`, it takes the file as it is when it starts."""
    run_id = new_id()
    store.execute(
        "INSERT INTO runs (id, project, workflow_id, at, status, trigger, queue, scheduled_for, not_before, "
        "retry_of, attempt, origin_id, definition_id, params, retry_from, event, child_name) "
        "SELECT ?, project, workflow_id, ?, 'queued', 'retry', ?, scheduled_for, ?, id, ?, ?, ?, params, ?, "
        "event, child_name FROM runs WHERE seq = ?",
        (
            run_id,
            now,
            earlier.queue,
            now + delay if delay else None,
            attempt,
            earlier.origin_id,
            earlier.definition_id,
            from_step,
            earlier.seq,
        ),
    )
    return run_id


def retry_from(store: Store, run: RunRow) -> str | None:
    step: str | None = store.value("SELECT retry_from FROM runs WHERE seq = ?", (run.seq,))
    return step


def add_running(store: Store, run: RunRow, params: Mapping[str, str] | None = None) -> RunRow:
    """A run that starts without queueing: on its schedule, or called by another."""
    added = store.execute(
        "INSERT INTO runs (id, project, workflow_id, at, status, trigger, queue, scheduled_for, started_at, "
        "parent_id, child_name, definition_id, params) VALUES (?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            run.id,
            run.project,
            run.workflow_id,
            run.at,
            run.trigger.value,
            run.queue,
            run.scheduled_for,
            run.started_at,
            run.parent_id,
            run.child_name,
            run.definition_id,
            _json(params),
        ),
    )
    return run._replace(seq=added.lastrowid or 0)


def blank(run_id: str, project: str, workflow: str, workflow_id: int, trigger: Trigger, now: float) -> RunRow:
    """The row of a run that starts now, for `add_running`."""
    return _BLANK._replace(
        id=run_id,
        origin_id=run_id,
        project=project,
        workflow=workflow,
        workflow_id=workflow_id,
        trigger=trigger,
        at=now,
        started_at=now,
    )


_BLANK = RunRow._make([None] * len(RunRow._fields))._replace(
    status=Status.RUNNING, attempt=0, stop_requested=0
)


def start(store: Store, run: RunRow, definition_id: int | None, now: float) -> RunRow:
    store.execute(
        "UPDATE runs SET status = 'running', started_at = ?, definition_id = ?, waiting_for = NULL, "
        "prefetched_by = NULL WHERE seq = ?",
        (now, definition_id, run.seq),
    )
    return run._replace(
        status=Status.RUNNING,
        started_at=now,
        definition_id=definition_id,
        waiting_for=None,
        prefetched_by=None,
    )


def prefetch(store: Store, run: RunRow, definition_id: int, worker: str) -> RunRow:
    store.execute(
        "UPDATE runs SET definition_id = ?, prefetched_by = ? WHERE seq = ?", (definition_id, worker, run.seq)
    )
    return run._replace(definition_id=definition_id, prefetched_by=worker)


def take_back(store: Store, run: RunRow) -> None:
    """For a prefetched run that never started."""
    store.execute("UPDATE runs SET definition_id = NULL, prefetched_by = '' WHERE seq = ?", (run.seq,))


def set_waiting(store: Store, run: RunRow, waiting_for: Wait | None) -> None:
    if run.waiting_for is not waiting_for:
        store.execute("UPDATE runs SET waiting_for = ? WHERE seq = ?", (waiting_for, run.seq))


def set_activity(store: Store, run: RunRow, status: Status, waiting_for: Wait | None) -> RunRow:
    """Of a run that is under way."""
    store.execute("UPDATE runs SET status = ?, waiting_for = ? WHERE seq = ?", (status, waiting_for, run.seq))
    return run._replace(status=status, waiting_for=waiting_for)


def set_definition(store: Store, run_id: str, definition_id: int, child_name: str | None) -> None:
    """For a queued run of a later document, which exists only in that version of its file."""
    store.execute(
        "UPDATE runs SET definition_id = ?, child_name = ? WHERE id = ?", (definition_id, child_name, run_id)
    )


def set_not_before(store: Store, run: RunRow, not_before: float) -> None:
    store.execute("UPDATE runs SET not_before = ? WHERE seq = ?", (not_before, run.seq))


def finish(
    store: Store,
    run: RunRow,
    status: Status,
    at: float,
    error: str | None = None,
    ending: EndCause | None = None,
) -> RunRow:
    store.execute(
        "UPDATE runs SET status = ?, finished_at = ?, error = ?, ending = ?, waiting_for = NULL, state = NULL, "
        "prefetched_by = NULL WHERE seq = ?",
        (status.value, at, messages.to_column(error), ending, run.seq),
    )
    ended = run._replace(status=status, finished_at=at, error=error, ending=ending, waiting_for=None)
    track_records.note_end(store, ended)
    return ended


def withdraw(store: Store, run: RunRow) -> None:
    """Remove a queued run that something else now stands for."""
    store.execute("DELETE FROM runs WHERE seq = ? AND status = 'queued'", (run.seq,))


def request_stop(store: Store, run: RunRow) -> None:
    store.execute("UPDATE runs SET stop_requested = 1 WHERE seq = ?", (run.seq,))


def is_stop_requested(store: Store, run: RunRow) -> bool:
    return bool(store.value("SELECT stop_requested FROM runs WHERE seq = ?", (run.seq,)))


def stop_requests(store: Store) -> list[str]:
    return store.column("SELECT id FROM runs WHERE status IN ('running', 'waiting') AND stop_requested")


def last_with_steps(store: Store, run: RunRow) -> RunRow | None:
    """The run that a retry goes on from. One that never started has nothing to give."""
    earlier = history.get(store, run.retry_of) if run.retry_of else None
    while earlier and not store.value("SELECT 1 FROM run_steps WHERE run_seq = ? LIMIT 1", (earlier.seq,)):
        earlier = history.get(store, earlier.retry_of) if earlier.retry_of else None
    return earlier


def params_of(store: Store, run: RunRow) -> dict[str, str]:
    text = store.value("SELECT params FROM runs WHERE seq = ?", (run.seq,))
    return json.loads(text) if text else {}


def payload_of(store: Store, run: RunRow) -> Payload:
    params, event = store.row("SELECT params, event FROM runs WHERE seq = ?", (run.seq,)) or (None, None)
    request = request_of(store, run) if run.trigger in (Trigger.WEBHOOK, Trigger.RETRY) else None
    return Payload(json.loads(params) if params else {}, request, **(json.loads(event) if event else {}))


def causes_of(store: Store, run: RunRow) -> list[int]:
    """The ids of the workflows whose runs led to this one, and then its own."""
    caller = history.get(store, run.parent_id) if run.parent_id else None
    return [*(causes_of(store, caller) if caller else payload_of(store, run).causes), run.workflow_id]


def request_of(store: Store, run: RunRow) -> WebRequest | None:
    row = store.row("SELECT body, sealed_headers FROM run_requests WHERE run_id = ?", (run.origin_id,))
    return WebRequest(*row) if row else None


def newest_started(store: Store, workflow_id: int, until: float) -> RunRow | None:
    """A schedule test stands in for nothing, and nor does a run dated by a clock that was ahead."""
    clause = (
        "WHERE workflow_id = :workflow AND at <= :until AND started_at <= :until AND child_name IS NULL "
        "AND trigger != 'schedule_test' ORDER BY at DESC LIMIT 1"
    )
    return next(iter(history.select(store, clause, {"workflow": workflow_id, "until": until})), None)


def _json(params: Mapping[str, str] | None) -> str | None:
    return json.dumps(dict(params)) if params else None


def set_slot(store: Store, run: RunRow, slot: int) -> None:
    store.execute("UPDATE runs SET scheduled_for = ? WHERE seq = ?", (slot, run.seq))
