"""The stored state of runs: their steps, items and memos. Callers that write hold a transaction."""

import json
from collections.abc import Mapping
from typing import Any

from sunup.rules.runs import StepStatus
from sunup.runs.attempts import prefetch_key
from sunup.runs.encoding import decode, encode
from sunup.runs.state import ItemRecord, Row, RunState, StepRecord, shown_steps
from sunup.store.database import Store
from sunup.store.history import RunRow


def state_of(store: Store, run: RunRow) -> RunState:
    text = store.value("SELECT state FROM runs WHERE seq = ?", (run.seq,))
    return decode(text, RunState) if text else RunState()


def rows_of(store: Store, run: RunRow) -> list[Row]:
    texts = store.column("SELECT state FROM run_steps WHERE run_seq = ? ORDER BY number", (run.seq,))
    return decode(f"[{','.join(texts)}]", list[StepRecord | ItemRecord])


def steps_of(store: Store, run: RunRow) -> list[StepRecord]:
    return shown_steps(rows_of(store, run))


def memos_of(store: Store, run: RunRow) -> dict[str, Any]:
    rows = store.rows("SELECT key, value FROM run_memos WHERE run_seq = ?", (run.seq,))
    return {key: json.loads(value) for key, value in rows}


def save_state(store: Store, run: RunRow, state: RunState) -> None:
    store.execute("UPDATE runs SET state = ? WHERE seq = ?", (encode(state).decode(), run.seq))


def save_rows(store: Store, run: RunRow, rows: Mapping[int, Row | None]) -> None:
    """None removes one."""
    for number, row in rows.items():
        if row is None:
            store.execute("DELETE FROM run_steps WHERE run_seq = ? AND number = ?", (run.seq, number))
        else:
            store.execute("REPLACE INTO run_steps VALUES (?, ?, ?)", (run.seq, number, encode(row).decode()))


def save_memos(store: Store, run: RunRow, memos: Mapping[str, Any]) -> None:
    """None removes one."""
    for key, value in memos.items():
        if value is None:
            store.execute("DELETE FROM run_memos WHERE run_seq = ? AND key = ?", (run.seq, key))
        else:
            store.execute("REPLACE INTO run_memos VALUES (?, ?, ?)", (run.seq, key, json.dumps(value)))


def open_attempts(store: Store, run: RunRow) -> dict[str, str]:
    """The worker of each attempt that is under way or prefetched, by key."""
    if run.prefetched_by:
        return {prefetch_key(run.id): run.prefetched_by}
    nodes = (state_of(store, run), *rows_of(store, run))
    return {node.key_in(run.id): node.worker for node in nodes if node.job}


def interrupt_steps(store: Store, run: RunRow) -> float | None:
    """For a run that can't go on. Returns the last moment at which a step is known to have been alive."""
    steps = [row for row in rows_of(store, run) if isinstance(row, StepRecord)]
    last = max((step.finished_at or step.started_at or 0 for step in steps), default=0) or None
    for step in steps:
        if step.status.under_way:
            step.wait = None
            step.status, step.finished_at, step.job = StepStatus.INTERRUPTED, last, None
            save_rows(store, run, {step.number: step})
    return last
