"""Hundreds of brief runs under the real daemon, whose worker starts most of them by itself."""

import sys
from collections import Counter
from itertools import accumulate

import pytest

from sunup.actions.project import workflows
from sunup.actions.running import runs
from sunup.runs.attempts import prefetch_key
from sunup.store import history
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the step is written for a POSIX shell")


class Flood:
    def __init__(self, sunup):
        self.log, self.context = sunup.folder / "log", sunup.context()
        self.log.touch()
        sunup.env["SHELL"] = "/bin/sh"
        sunup.write("job", f"steps: [{{run: 'echo $SUNUP_STEP >> {self.log}; echo ended >> {self.log}'}}]")
        sunup.start()

    def until_the_worker_starts_runs(self):
        """On a busy machine no run may be brief for a while, so the queue is kept long."""
        earlier, store = len(self.begun()), self.context.store

        def prefetching():
            if len(history.active(store)) < 300:
                with store.write():
                    file = workflows.find(self.context, "job")
                    for _ in range(300):
                        runs.start(self.context, file)
                self.context.nudge()
            return sum(mark.startswith(prefetch_key(run)) for run, mark in self.begun()[earlier:]) >= 20

        eventually(prefetching, timeout=240, interval=0.01)

    def begun(self):
        return [(mark.partition(".")[0], mark) for mark in self.log.read_text().split() if mark != "ended"]

    def drained(self):
        """Every run, once each is known to have begun at most once, and to be on record if it did."""
        store = self.context.store
        eventually(lambda: not history.active(store), timeout=240)
        rows = sorted(history.page(store, history.Filter(), 1_000_000), key=lambda row: row.seq)
        begun = Counter(run_id for run_id, _mark in self.begun())
        assert set(begun.values()) == {1}
        assert {row.id for row in rows if row.status.good} <= begun.keys()
        assert begun.keys() <= {row.id for row in rows if row.started_at}
        return rows


@pytest.fixture
def flood(sunup):
    made = Flood(sunup)
    made.until_the_worker_starts_runs()
    yield made
    made.context.store.close()


def test_they_start_in_order_and_five_at_a_time(flood):
    rows = flood.drained()
    assert {row.status for row in rows} == {"succeeded"}
    assert [row.started_at for row in rows] == sorted(row.started_at for row in rows)
    assert max(accumulate(-1 if line == "ended" else 1 for line in flood.log.read_text().split())) <= 5
    on_record = sorted([(row.started_at, 1) for row in rows] + [(row.finished_at, -1) for row in rows])
    assert max(accumulate(change for _at, change in on_record)) <= 5


def test_a_kill_of_the_daemon_harms_none(sunup, flood):
    sunup.kill()
    eventually(lambda: not sunup.workers())
    shown_as_queued = {run["id"] for run in sunup.runs(status="queued")}
    assert not shown_as_queued & {run_id for run_id, _mark in flood.begun()}
    sunup.start()
    assert {row.status for row in flood.drained()} == {"succeeded"}


def test_a_kill_of_the_worker_harms_only_those_that_had_a_place(sunup, flood):
    sunup.kill_all()
    sunup.start()
    ended = Counter(row.status for row in flood.drained())
    assert ended.keys() <= {"succeeded", "interrupted"}
    assert ended["interrupted"] <= 5


def test_when_all_are_cancelled_none_that_ran_is_on_record_as_taken_out(flood):
    context = flood.context
    with context.store.write():
        cancelled = {run.id for run in runs.cancel_each(context, history.active(context.store))}
    context.nudge()
    rows = flood.drained()
    assert {row.status for row in rows if row.id not in cancelled} == {"succeeded"}
    assert {row.error for row in rows if not row.started_at} <= {"Cancelled."}
