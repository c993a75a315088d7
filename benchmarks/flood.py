"""A long queue of brief runs through 400 SIGKILLs, of the daemon and the worker in turn.

The worker starts most of these runs by itself. None may start twice or out of turn, and only a kill of the worker
may interrupt any, five at most.
"""

import random
import sys
import time
from collections import Counter
from itertools import accumulate, pairwise

from benchmarks.contenders import contender
from benchmarks.soak import kill_worker
from sunup.actions.project import workflows
from sunup.actions.running import runs
from sunup.rules.settings import DEFAULT_QUEUE_SIZE
from sunup.runs.attempts import prefetch_key, run_of
from tests.support.waiting import eventually

KILLS = 400
KEPT_QUEUED = 2000


def count(store, *statuses):
    return sum(store.value("SELECT count(*) FROM runs WHERE status = ?", (each,)) for each in statuses)


def refill(context):
    file = workflows.find(context, "job")
    with context.store.write():
        for _ in range(KEPT_QUEUED - count(context.store, "queued")):
            runs.start(context, file)
    context.nudge()


def interrupted_by(kill, context):
    """It is counted once a later run has succeeded, since all before that one have then been settled."""
    store, done = context.store, "SELECT max(seq) FROM runs WHERE status = 'succeeded'"
    refill(context)
    before = count(store, "interrupted")
    kill()
    settled = store.value("SELECT min(seq) + 100 FROM runs WHERE status = 'queued'")
    eventually(lambda: store.value(done) >= settled, timeout=120)
    eventually(lambda: not store.value("SELECT 1 FROM runs WHERE status = 'running' AND seq < ?", (settled,)))
    return count(store, "interrupted") - before


def audit(store, marks):
    rows = store.rows("SELECT id, status, started_at, finished_at FROM runs ORDER BY seq")
    begun = Counter(map(run_of, marks))
    changes = sorted(change for _id, _status, began, ended in rows for change in ((began, 1), (ended, -1)))
    return {
        "runs that started twice": sum(times > 1 for times in begun.values()),
        "runs on record as succeeded whose job never ran": sum(
            status == "succeeded" and run_id not in begun for run_id, status, *_times in rows
        ),
        "runs that overtook another": sum(second[2] < first[2] for first, second in pairwise(rows)),
        "runs at once beyond the queue's size": max(accumulate(by for _at, by in changes))
        - DEFAULT_QUEUE_SIZE,
    }


def measure():
    chance = random.Random(0)
    with contender("Sunup", "idle", 0) as it:

        def kill_daemon():
            time.sleep(chance.uniform(0, 0.5))
            with it.process:
                it.process.kill()
            it.start()

        it.sunup.write("job", f"steps: [{{run: 'echo $SUNUP_STEP >> {it.folder}/started'}}]")
        it.start()
        context, by_daemon, by_worker = it.sunup.context(), [], []
        for number in range(KILLS // 2):
            print(f"  kills: {2 * number} of {KILLS}", file=sys.stderr, end="\r", flush=True)
            by_daemon.append(interrupted_by(kill_daemon, context))
            by_worker.append(interrupted_by(lambda: kill_worker(it, chance, within=0.5), context))
        eventually(lambda: not count(context.store, "queued", "running"), timeout=120)
        marks = (it.folder / "started").read_text().split()
        faults = audit(context.store, marks) | {
            "runs interrupted by a kill of the daemon": sum(by_daemon),
            "kills of the worker that interrupted more than five": sum(
                harmed > DEFAULT_QUEUE_SIZE for harmed in by_worker
            ),
        }
        figures = {
            "rows by status": dict(context.store.rows("SELECT status, count(*) FROM runs GROUP BY 1")),
            "started by the worker": sum(mark.startswith(prefetch_key(run_of(mark))) for mark in marks),
            "faults": faults,
        }
        assert not any(faults.values()), figures
        return figures
