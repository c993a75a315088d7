"""A real worker that holds queued runs, and starts them by itself."""

import asyncio
import sys
from contextlib import asynccontextmanager

import psutil
import pytest

from sunup.home import Home
from sunup.host import socket_sharing
from sunup.host.clock import SystemClock
from sunup.rules.runs import Trigger
from sunup.runs.attempts import (
    Attempt,
    Frame,
    Job,
    Outcome,
    Prefetch,
    RunSpec,
    WorkflowText,
    prefetch_key,
    run_of,
)
from sunup.worker.settings import WorkerSettings
from sunup.worker.transports import journal
from sunup.worker.transports.local import LocalTransport

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the step is written for a POSIX shell")

# Each run says that it began, and ends with the code that the test leaves for it.
STEP = "cd {0}; echo $DAG_RUN_ID >> began; until [ -s $DAG_RUN_ID ]; do sleep 0.02; done; exit $(cat $DAG_RUN_ID)"
PATIENT = "lines.HOLD_SECONDS = 600"


class Scheduler:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder)
        self.heard = {}
        self.connect()

    def connect(self):
        settings = WorkerSettings({"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}, 1000)
        self.transport = LocalTransport(self.home, SystemClock(), lambda: settings, self.hear)

    def hear(self, results):
        self.heard |= {run_of(result.key): result for result in results}

    def prefetch(self, run_ids, places):
        text = f"steps: [{{name: only, run: '{STEP.format(self.folder)}'}}]"
        source = WorkflowText("default", "job.yaml", "digest", text)
        specs = (RunSpec(name, "job", source, Trigger.MANUAL, 0, name) for name in run_ids)
        attempts = [Attempt(prefetch_key(it.id), Job.STEP, it, [Frame("only", stdout="out")]) for it in specs]
        self.worker = self.transport.assign(None)
        self.transport.prefetch(self.worker, [Prefetch("default", "default", places, attempts=attempts)])
        self.transport.flush()

    def end(self, run_id, code=0):
        (self.folder / run_id).write_text(str(code))

    def began(self):
        path = self.folder / "began"
        return path.read_text().split() if path.exists() else []

    def journal(self):
        return journal.read(self.home, self.worker, self.transport.place)

    async def until(self, probe):
        async with asyncio.timeout(60):
            while not probe():  # noqa: ASYNC110 - it is another process that is awaited
                await asyncio.sleep(0.01)

    async def hears(self, **outcomes):
        await self.until(lambda: {name: it.outcome for name, it in self.heard.items()} == outcomes)


@pytest.fixture
def worker_with(tmp_path, monkeypatch):
    """A scheduler whose worker first runs these lines."""

    @asynccontextmanager
    async def started(*changes):
        code = ["from sunup.worker.transports import journal, lines, server", *changes, "server.main()"]
        (tmp_path / "changed_worker.py").write_text("\n".join(code))
        start = socket_sharing.start
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setattr(socket_sharing, "start", lambda _module, *rest: start("changed_worker", *rest))
        scheduler = Scheduler(tmp_path)
        try:
            yield scheduler
        finally:
            for run_id in "abcd":
                scheduler.end(run_id)
            await scheduler.transport.close()

    return started


def test_each_success_starts_the_next_run_and_a_failure_leaves_its_place_to_the_scheduler(worker_with):
    async def go():
        async with worker_with(PATIENT) as it:
            it.prefetch("abcd", places=2)
            await it.hears(a="started", b="started")
            it.end("b")
            await it.hears(a="started", b="succeeded", c="started")
            assert it.heard["b"].started_at < it.heard["b"].at <= it.heard["c"].started_at
            it.end("a", 1)
            await it.hears(a="failed", b="succeeded", c="started")
            it.prefetch("", places=0)
            await it.hears(a="failed", b="succeeded", c="started", d="unstarted")
            assert "d" not in it.began()

    asyncio.run(go())


def test_runs_that_get_no_place_in_time_go_back(worker_with):
    async def go():
        async with worker_with() as it:
            it.prefetch("abc", places=1)
            await it.hears(a="started", b="unstarted", c="unstarted")
            it.end("a")
            it.prefetch("d", places=1)  # it was on its way, and must not overtake those
            await it.hears(a="succeeded", b="unstarted", c="unstarted", d="unstarted")
            assert it.began() == ["a"]

    asyncio.run(go())


def test_with_no_scheduler_it_starts_no_more_and_the_next_learns_which_had_begun(worker_with):
    async def go():
        async with worker_with(PATIENT) as it:
            it.prefetch("abc", places=2)
            await it.hears(a="started", b="started")
            await it.transport.close()
            await it.until(lambda: it.journal().has_ended(prefetch_key("c")))
            it.end("a")
            await it.until(lambda: it.journal().has_ended(prefetch_key("a")))
            it.heard.clear()
            it.connect()
            it.transport.attach({prefetch_key(name): it.worker for name in "abc"})
            await it.hears(a="succeeded", b="started", c="unstarted")
            assert it.heard["a"].started_at == it.heard["b"].started_at > 0

    asyncio.run(go())


def test_a_second_scheduler_takes_back_what_the_first_had_prefetched(worker_with):
    async def go():
        async with worker_with(PATIENT) as it:
            it.prefetch("ab", places=1)
            await it.hears(a="started")
            first = it.transport
            it.connect()
            it.transport.attach({prefetch_key(name): it.worker for name in "ab"})
            await it.hears(a="started", b="unstarted")
            it.end("a")
            await it.hears(a="succeeded", b="unstarted")
            assert it.journal().results[prefetch_key("b")].outcome is Outcome.UNSTARTED
            await first.close()

    asyncio.run(go())


def test_when_the_worker_dies_only_the_runs_that_it_had_started_are_lost(worker_with):
    async def go():
        async with worker_with(PATIENT) as it:
            it.prefetch("ab", places=1)
            await it.until(it.began)
            psutil.Process(it.journal().address.pid).kill()
            await it.hears(a="lost", b="unstarted")
            assert it.heard["a"].at >= it.heard["a"].started_at > 0

    asyncio.run(go())


@pytest.mark.parametrize(
    ("part", "error"),
    [
        ("journal.flush_fully", "OSError(28, 'No space left on device')"),
        ("server.ThreadPoolExecutor.submit", "RuntimeError('no new thread')"),
    ],
)
def test_a_run_whose_start_can_not_be_flushed_goes_back(worker_with, part, error):
    refusal = f"def refuse(*_arguments): raise {error}"

    async def go():
        async with worker_with(PATIENT, refusal, f"{part} = refuse") as it:
            it.prefetch("ab", places=1)
            await it.hears(a="unstarted", b="unstarted")
            assert it.began() == []

    asyncio.run(go())


def test_a_run_can_be_cancelled_while_its_start_is_being_flushed(worker_with, tmp_path):
    until_the_test_ends = f"def flush(path):\n while not os.path.exists('{tmp_path}/a'): time.sleep(0.02)"

    async def go():
        async with worker_with(
            PATIENT, "import os, time", until_the_test_ends, "journal.flush_fully = flush"
        ) as it:
            it.prefetch("a", places=1)
            await it.hears(a="started")
            it.transport.cancel(prefetch_key("a"))
            it.transport.flush()
            await it.hears(a="cancelled")
            assert it.began() == []

    asyncio.run(go())


def test_the_name_of_the_journal_is_flushed_too_and_again_when_it_is_written_anew(tmp_path, monkeypatch):
    """A flush of a file alone doesn't make its name outlast a power cut."""
    home, flushed = Home(tmp_path), []
    monkeypatch.setattr(journal, "flush_folder", flushed.append)
    journal.folder(home).mkdir()
    address = journal.WorkerAddress(journal.PROTOCOL, pid=1, started=None, port=1, key="")
    writer = journal.JournalWriter(journal.path_of(home, "worker"), address)
    assert (writer.sync(), writer.sync()) == (True, True)
    assert flushed == [journal.folder(home), home.root]
    writer.behind = True
    writer.catch_up(now=1)
    writer.close()
    assert flushed[2:] == [journal.folder(home)]


def test_after_a_power_cut_a_run_is_in_doubt_only_if_the_journal_is_gone(tmp_path):
    home, key = Home(tmp_path), prefetch_key("run")
    assert journal.read(home, "worker-earlier", "now").fate_of(key).outcome is Outcome.LOST
    journal.folder(home).mkdir()
    journal.path_of(home, "worker-earlier").write_text('{"results":[{"key":"run.1.0","outc')
    found = journal.read(home, "worker-earlier", "now")
    assert (found.fate_of(key).outcome, found.fate_of("run.1.1").outcome) == (Outcome.UNSTARTED, Outcome.LOST)
