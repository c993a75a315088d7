"""The local worker's process. It serves one scheduler at a time, and outlives it.

It leaves when no scheduler is connected and its last attempt has ended, so hanging up is how it is dismissed.
"""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sunup import i18n
from sunup.home import Home
from sunup.host import process_start, processes, socket_sharing
from sunup.host.channel import Channel, FrameKind
from sunup.host.clock import SystemClock
from sunup.runs.attempts import Attempt, Outcome, Result, RunSpec, WorkflowText
from sunup.runs.encoding import decode, encode
from sunup.worker.request import Machine
from sunup.worker.settings import WorkerSettings
from sunup.worker.spare_folders import SpareFolders
from sunup.worker.transports import journal
from sunup.worker.transports.journal import JournalWriter, WorkerAddress
from sunup.worker.transports.lines import Lines
from sunup.worker.transports.orders import SCHEDULER, WORKER, Orders
from sunup.worker.worker import Worker

_FIRST_CALL_SECONDS = 30  # for the scheduler that started it
# It notes that it is alive often while an attempt is young, and seldom once it is old.
_SOONEST_BEAT_SECONDS = 0.25
_LATEST_BEAT_SECONDS = 30
_REPORT_SECONDS = 0.025  # while prefetched runs take each other's places, so that one commit carries many


class WorkerServer:
    def __init__(self, home: Home, worker_id: str, key: str, listener: socket.socket) -> None:
        self._clock = SystemClock()
        self._loop = asyncio.get_running_loop()
        self._listener = listener
        self._key = key
        self._spares = SpareFolders(journal.scratch_of(home, worker_id))
        self._worker = Worker(
            Machine(home, home, self._clock, WorkerSettings({}, 0), self._spares), self._ended
        )
        pid = os.getpid()
        address = WorkerAddress(
            journal.PROTOCOL, pid, process_start.started_at(pid), listener.getsockname()[1], key
        )
        self._journal = JournalWriter(journal.path_of(home, worker_id), address)
        self._texts: dict[str, str] = {}  # by digest
        self._unwritten: list[Result] = []
        self._unsent: dict[str, Result] = {}  # by key
        self._lines = Lines()
        self._flusher = ThreadPoolExecutor(1)
        self._flushing = False
        self._report: asyncio.TimerHandle | None = None
        self._scheduler: Channel | None = None
        self._channels: set[Channel] = set()
        self._beat: asyncio.TimerHandle | None = None
        self._submitted_at = 0.0
        self._quitting = False
        self._leaving = asyncio.Event()

    async def serve(self) -> None:
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            if number := getattr(signal, name, None):
                signal.signal(number, lambda _number, _frame: self._loop.call_soon_threadsafe(self._quit))
        server = await asyncio.start_server(self._answer, sock=self._listener)
        self._loop.call_later(_FIRST_CALL_SECONDS, self._leave_if_done)
        gc.freeze()
        gc.set_threshold(10_000)  # attempts leave few cycles, so frequent collections only cost time
        await self._leaving.wait()
        self._journal.close()
        self._worker.close()
        self._spares.discard()
        server.close()
        for channel in self._channels:
            channel.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(reader, writer)
        self._channels.add(channel)
        try:
            with suppress(OSError, asyncio.CancelledError):
                await channel.greet(self._key, ours=WORKER, theirs=SCHEDULER)
                while not self._leaving.is_set():
                    self._obey(channel, decode((await channel.receive())[1], Orders))
        finally:
            channel.close()
            self._channels.discard(channel)
            if channel is self._scheduler:
                self._scheduler = None
                self._advance()
                self._journal.sync()  # it may never have committed what it was sent

    def _obey(self, channel: Channel, orders: Orders) -> None:
        if self._leaving.is_set():
            return
        if orders.attach is not None:
            self._attach(channel, orders.attach)
        # An earlier scheduler's last orders may still arrive. The present one was told that they never did.
        if channel is self._scheduler:
            self._prepare(orders)
            for attempt in orders.submit:
                if not (attempt.key in self._worker.attempts or attempt.key in self._journal.results):
                    self._start(attempt)
            for key in orders.cancel:
                self._worker.cancel(key)
            for key in orders.acknowledge:
                self._journal.results.pop(key, None)
            for run_id in orders.release:
                self._worker.contexts.release(run_id)
            if orders.prefetch:
                self._lines.take(orders.prefetch, self._clock.awake())
                self._advance()
        if orders.quit:
            self._quit()

    def _attach(self, channel: Channel, keys: list[str]) -> None:
        self._scheduler = None  # what an earlier one had prefetched is given back
        self._write_results()
        self._move_lines()
        self._unsent.clear()
        self._scheduler, results = channel, self._journal.results
        for key in results.keys() - set(keys):  # on record already
            del results[key]
        news = (key for key in keys if key in results or key not in self._worker.attempts)
        channel.post(
            FrameKind.MESSAGE, encode([results.get(key) or Result(key, Outcome.UNSTARTED) for key in news])
        )

    def _prepare(self, orders: Orders) -> None:
        if orders.settings:
            self._worker.machine.settings = orders.settings
            i18n.set_locale(orders.settings.locale)
        self._texts.update((source.digest, source.text) for source in orders.sources)
        if orders.preload and orders.sources:
            threading.Thread(target=self._preload, args=(orders.sources,), daemon=True).start()

    def _preload(self, sources: list[WorkflowText]) -> None:
        self._worker.contexts.preload(sources)
        self._spares.make(len(sources))

    def _start(self, attempt: Attempt, on_record: Awaitable[bool] | None = None) -> None:
        spec: RunSpec | None = attempt.run
        while spec:
            spec.source.text, spec = self._texts[spec.source.digest], spec.caller
        self._worker.submit(attempt, on_record)
        self._submitted_at = self._loop.time()
        if not self._beat or self._beat.when() > self._submitted_at + _SOONEST_BEAT_SECONDS:
            self._beat_in(_SOONEST_BEAT_SECONDS)

    def _ended(self, result: Result) -> None:
        if start := self._journal.results.get(result.key):
            result.started_at = start.started_at
        if not self._unwritten:
            self._loop.call_soon(self._advance)
        self._unwritten.append(result)

    def _advance(self) -> None:
        """Write down what has ended, and fill the places that it frees."""
        report_can_wait = all(map(self._lines.is_followed, self._unwritten))
        self._write_results()
        self._move_lines()
        if not (report_can_wait and self._lines):
            self._send()
        if self._lines and not self._report:
            self._report = self._loop.call_later(_REPORT_SECONDS, self._report_now)
        self._leave_if_done()

    def _report_now(self) -> None:
        self._report = None
        self._advance()  # runs that have been held too long go back
        self._send()

    def _write_results(self) -> None:
        results, self._unwritten = self._unwritten, []
        self._note(results)

    def _move_lines(self) -> None:
        may_start = self._scheduler is not None and not self._quitting
        if may_start and self._flushing:
            return  # places that come free meanwhile share the next flush
        results, now = self._journal.results, self._clock.now()
        starting, returning = self._lines.advance(results, self._clock.awake(), may_start=may_start)
        self._note([Result(attempt.key, Outcome.UNSTARTED) for attempt in returning])
        self._note([Result(attempt.key, Outcome.STARTED, started_at=now) for attempt in starting])
        waiting: list[asyncio.Future[bool]] = []
        for attempt in starting:
            attempt.run.started_at = now
            waiting.append(self._loop.create_future())
            self._start(attempt, waiting[-1])
        if waiting:
            self._flushing = True
            try:
                self._flusher.submit(self._flush, waiting)
            except RuntimeError:  # no thread can be started
                self._loop.call_soon(self._flushed, waiting, False)

    def _flush(self, waiting: list[asyncio.Future[bool]]) -> None:
        """In a thread, since a slow disk must not hold up the attempts that are under way."""
        synced = self._journal.sync()
        with suppress(RuntimeError):  # they were cancelled, and the loop has closed
            self._loop.call_soon_threadsafe(self._flushed, waiting, synced)

    def _flushed(self, waiting: list[asyncio.Future[bool]], synced: bool) -> None:
        self._flushing = False
        for on_record in waiting:
            if not on_record.done():  # its attempt may have been cancelled
                on_record.set_result(synced)
        self._advance()

    def _note(self, results: list[Result]) -> None:
        if results:
            self._journal.add(results, self._clock.now())
            self._unsent.update((result.key, result) for result in results)

    def _send(self) -> None:
        results, self._unsent = list(self._unsent.values()), {}
        if results and self._scheduler:
            self._scheduler.post(FrameKind.MESSAGE, encode(results))
            self._spares.make()  # while it commits, and before it sends more
        elif results:
            self._journal.sync()  # no commit is coming to make them last

    def _beat_in(self, seconds: float) -> None:
        if self._beat:
            self._beat.cancel()
        self._beat = self._loop.call_later(seconds, self._note_alive)

    def _note_alive(self) -> None:
        self._beat, now = None, self._clock.now()
        self._journal.catch_up(now)
        if self._worker.attempts:
            self._journal.note_alive(now, self._worker.process_ids())
        if self._worker.attempts or self._journal.behind:
            age = self._loop.time() - self._submitted_at
            self._beat_in(min(max(age / 10, _SOONEST_BEAT_SECONDS), _LATEST_BEAT_SECONDS))
        self._leave_if_done()

    def _quit(self) -> None:
        if not self._quitting:
            self._quitting = True
            self._loop.call_later(self._worker.machine.settings.grace, self._interrupt)
            self._leave_if_done()

    def _interrupt(self) -> None:
        for key in list(self._worker.attempts):
            self._worker.cancel(key, Outcome.INTERRUPTED)

    def _leave_if_done(self) -> None:
        if self._worker.attempts or self._unwritten or (self._scheduler and not self._quitting):
            return
        if self._journal.behind and self._journal.results and not self._quitting:
            self._beat_in(_LATEST_BEAT_SECONDS)  # it alone has those results, until the disk has room
        else:
            self._leaving.set()


def main() -> None:
    (listener,), order = socket_sharing.receive()
    home = Home(Path(sys.argv[1]))
    log = logging.FileHandler(home.daemon_log.with_name("worker.log"), encoding="utf-8", delay=True)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[log])
    logging.raiseExceptions = False  # the log can't be written on a full disk either
    os.chdir(home.root.anchor)  # on Windows, a process's current folder can't be renamed or deleted
    processes.allow_many_open_files()
    processes.preload()

    async def serve() -> None:
        await WorkerServer(home, order["id"], order["key"], listener).serve()

    asyncio.run(serve())
