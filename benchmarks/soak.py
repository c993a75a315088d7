"""100,000 runs through 1,000 SIGKILLs, of the daemon and the worker in turn.

No slot may be lost or doubled, no attempt may start twice, a kill of the daemon alone may interrupt no run,
and nothing may grow.
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.contenders import contender
from sunup.host import process_start
from sunup.store import ledger
from sunup.worker.transports import journal
from tests.support.waiting import eventually

RUNS = 100_000
KILLS = 1000
WORKFLOWS = 200
LEAST_RUNS_UNHARMED = 30_000


def started(store):
    return store.value("SELECT count(*) FROM runs WHERE started_at IS NOT NULL")


def resources(it):
    """Read between two bursts, when nothing is running."""
    time.sleep(1.9 - time.time() % 1)
    daemon = psutil.Process(it.process.pid)
    return {
        "MiB": round(it.mebibytes(), 1),
        "descriptors": daemon.num_fds(),
        "zombies": sum(child.status() == psutil.STATUS_ZOMBIE for child in daemon.children()),
        "WAL, MiB": round(it.sunup.home.database.with_name("sunup.db-wal").stat().st_size / 2**20, 1),
    }


def audit(store, folder):
    """Hold the record against the calendar, and against what the jobs themselves wrote."""
    lost = doubled = 0
    counted = ledger.counted(store)  # only the newest missed slots keep their rows
    for workflow_id, first_seen, cursor in store.rows("SELECT id, changed_at, cursor FROM workflows"):
        sql = "SELECT scheduled_for FROM runs WHERE workflow_id = ? AND trigger = 'schedule'"
        fates = Counter(store.column(sql, (workflow_id,)))
        rowless = sum(slot not in fates for slot in range(first_seen + 1, cursor + 1))
        lost += abs(rowless - counted.get(workflow_id, 0))
        doubled += sum(count > 1 for count in fates.values())
    lines = [line.split() for line in (folder / "started").read_text().splitlines()]
    wrote = {run_id for run_id, _name, _slot in lines}
    succeeded = set(store.column("SELECT id FROM runs WHERE status = 'succeeded'"))
    return {
        "slots with no fate": lost,
        "slots with two fates": doubled,
        "attempts that started twice": len(lines) - len(wrote),
        "slots whose job ran twice": len(lines) - len({(name, slot) for _id, name, slot in lines}),
        "jobs that ran with no run on record": len(wrote - set(store.column("SELECT id FROM runs"))),
        "runs on record as succeeded whose job never ran": len(succeeded - wrote),
    }


def kill_daemon(it, store, chance):
    """Returns how many of the runs that began since the last worker was killed are then interrupted."""
    since = store.value("SELECT coalesce(max(seq), 0) FROM runs")
    time.sleep(chance.uniform(0, 1.2))
    with it.process:
        it.process.kill()
    until = store.value("SELECT coalesce(max(seq), 0) FROM runs")
    it.start()
    count = "SELECT count(*) FROM runs WHERE seq > ? AND seq <= ? AND status = ?"
    eventually(lambda: not store.value(count, (since, until, "running")), timeout=120)
    return store.value(count, (since, until, "interrupted"))


def kill_worker(it, chance, within=1.2):
    """Returns once the daemon has dealt with it, so that the next kill is judged alone."""
    time.sleep(chance.uniform(0, within))
    workers = it.sunup.workers()
    killed = journal.worker_ids(it.sunup.home)
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    eventually(lambda: not any(process_start.started_at(each.pid) for each in workers), timeout=120)
    # One that was still starting has no address yet, and lives.
    eventually(lambda: not any(has_died(it.sunup.home, name) for name in killed), timeout=120)


def has_died(home, worker_id):
    """Its journal is still there, so the daemon has yet to settle its attempts."""
    found = journal.read(home, worker_id, worker_id.partition("-")[2])
    return found.address is not None and not found.may_be_alive


def measure():
    chance = random.Random(0)
    with contender("Sunup", "idle", 0) as it:
        job = f"echo $DAG_RUN_ID $DAG_NAME ${{context.run.scheduled_at}} >> {it.folder}/started"
        for number in range(WORKFLOWS):
            policy = ("all", "latest", "skip")[number % 3]
            it.sunup.write(
                f"job-{number}",
                f"schedule: '* * * * * *'\noverlap_policy: {policy}\nsteps: [{{run: '{job}'}}]",
            )
        it.start()
        store, harmed = it.sunup.context().store, 0
        for number in range(KILLS // 2):
            print(
                f"  kills: {2 * number} of {KILLS}; interrupted by the daemon's: {harmed}",
                file=sys.stderr,
                end="\r",
                flush=True,
            )
            harmed += kill_daemon(it, store, chance)
            kill_worker(it, chance)
        time.sleep(30)
        early, runs_early = resources(it), started(store)
        while started(store) < max(RUNS, runs_early + LEAST_RUNS_UNHARMED):
            time.sleep(5)
        late = resources(it)
        it.stop()
        faults = audit(store, it.folder) | {"runs interrupted by a kill of the daemon alone": harmed}
        figures = {
            "rows by status": dict(store.rows("SELECT status, count(*) FROM runs GROUP BY 1")),
            "faults": faults,
            f"after {runs_early:,} runs": early,
            f"after {started(store):,} runs, in the same process": late,
        }
        assert not any(faults.values()), figures
        assert store.value("PRAGMA integrity_check") == "ok"
        return figures
