"""The scheduler's side of the workers on this machine: starting one, finding earlier ones, and hearing results.

New attempts go to a worker that this scheduler started, so they run on the version that is installed now.
A worker that an earlier scheduler started only finishes what it has.
"""

import asyncio
import logging
import secrets
import shutil
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from sunup.home import Home
from sunup.host import channel as channels
from sunup.host import offload, processes, socket_sharing
from sunup.host.channel import Channel, FrameKind
from sunup.host.clock import Clock, SystemClock
from sunup.host.presence import LOOPBACK
from sunup.i18n import _
from sunup.runs.attempts import REMOTE, Attempt, Outcome, Prefetch, Result, RunSpec, WorkflowText, run_of
from sunup.runs.encoding import decode, encode
from sunup.worker.settings import WorkerSettings
from sunup.worker.transports import journal
from sunup.worker.transports.orders import SCHEDULER, WORKER, Orders

_SURVIVOR_GRACE_SECONDS = 5
_LOOK_AGAIN_SECONDS = 0.5
_STARTS_TRIED = 3

log = logging.getLogger(__name__)


class _Link:
    """One worker."""

    def __init__(self, worker_id: str) -> None:
        self.id = worker_id
        self.keys: set[str] = set()  # its attempts, until their results are on record
        self.cancelled: set[str] = set()
        self.orders = Orders()  # not yet sent
        self.sources: set[tuple[str, str, str]] = set()
        self.settings: WorkerSettings | None = None
        self.channel: Channel | None = None
        self.task: asyncio.Task[None] | None = None
        self.answered = asyncio.Event()  # it has told of all its attempts that have ended
        self.gone = False
        self.failed_to_start = False

    def send(self) -> None:
        if self.channel and self.orders != _NO_ORDERS:
            self.channel.post(FrameKind.MESSAGE, encode(self.orders))
            self.orders = Orders()

    def provide(self, source: WorkflowText) -> None:
        if (key := (source.project, source.file, source.digest)) not in self.sources:
            self.sources.add(key)
            self.orders.sources.append(source)

    def without_texts(self, spec: RunSpec) -> RunSpec:
        self.provide(spec.source)
        caller = spec.caller and self.without_texts(spec.caller)
        return replace(spec, source=replace(spec.source, text=""), caller=caller)


_NO_ORDERS = Orders()


class LocalTransport:
    """Orders are gathered, and go out together at `flush`."""

    def __init__(
        self,
        home: Home,
        clock: Clock,
        settings: Callable[[], WorkerSettings],
        report: Callable[[list[Result]], None],
    ) -> None:
        self._home = home
        self.place = journal.place_of(home, clock.boot_id())
        self._settings = settings
        self._report = report
        self._links: dict[str, _Link] = {}
        self._holders: dict[str, _Link] = {}  # by key
        self._current: _Link | None = None
        self._failed_starts = 0  # in a row

    @property
    def busy(self) -> bool:
        return bool(self._holders)

    @property
    def warm(self) -> bool:
        return self._current is not None

    def assign(self, attempt: Attempt) -> str:
        return self._current_link().id

    def submit(self, worker: str, attempt: Attempt) -> None:
        link = self._links[worker]
        link.orders.submit.append(self._hand_over(link, attempt))

    def prefetch(self, worker: str, orders: Sequence[Prefetch]) -> None:
        link = self._links[worker]
        for order in orders:
            attempts = [self._hand_over(link, attempt) for attempt in order.attempts]
            link.orders.prefetch.append(replace(order, attempts=attempts))

    def _hand_over(self, link: _Link, attempt: Attempt) -> Attempt:
        link.keys.add(attempt.key)
        self._holders[attempt.key] = link
        return replace(attempt, run=link.without_texts(attempt.run))

    def attach(self, attempts: Mapping[str, str]) -> None:
        for worker_id in {*attempts.values(), *journal.worker_ids(self._home)} - self._links.keys():
            link = self._links[worker_id] = _Link(worker_id)
            link.task = asyncio.create_task(self._follow(link))
        for key, worker_id in attempts.items():
            self._holders[key] = self._links[worker_id]
            self._holders[key].keys.add(key)

    async def wait_for_answers(self, seconds: float) -> None:
        """After `attach`: until every result that was waiting has been reported."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for link in list(self._links.values()):
                    await link.answered.wait()

    def cancel(self, key: str) -> None:
        if link := self._holders.get(key):
            link.cancelled.add(key)
            link.orders.cancel.append(key)

    def acknowledge(self, keys: Collection[str], ended_runs: Sequence[str]) -> None:
        for key in keys:
            if link := self._holders.pop(key, None):
                link.keys.discard(key)
                link.cancelled.discard(key)
                link.orders.acknowledge.append(key)
        for link in self._links.values():
            link.orders.release += ended_runs

    def preload(self, sources: Iterable[WorkflowText]) -> None:
        """Have a worker ready, with these workflows loaded."""
        link = self._current_link()
        for source in sources:
            link.provide(source)
        link.orders.preload = bool(link.orders.sources)

    def flush(self) -> None:
        if (current := self._current) and (settings := self._settings()) is not current.settings:
            current.settings = current.orders.settings = settings
        for link in list(self._links.values()):
            link.send()
            if link is not self._current and not link.keys:
                self._let_go(link)

    def dismiss(self) -> None:
        """The worker leaves once it has finished what it has."""
        self._current = None
        self.flush()

    async def close(self) -> None:
        """Workers go on with their attempts, and the next scheduler finds them."""
        self.dismiss()
        tasks = [link.task for link in self._links.values() if link.task]
        if tasks and not self.busy:
            await asyncio.wait(tasks, timeout=1)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _current_link(self) -> _Link:
        if self._current is None:
            link = self._current = _Link(journal.new_worker_id(self.place))
            self._links[link.id] = link
            with suppress(OSError):
                journal.folder(self._home).mkdir(exist_ok=True)
                journal.path_of(self._home, link.id).touch(mode=0o600)
            link.task = asyncio.create_task(self._start(link))
        return self._current

    def _let_go(self, link: _Link) -> None:
        if link.gone:
            self._links.pop(link.id, None)
            with suppress(OSError):
                journal.path_of(self._home, link.id).unlink()
            if link.id:
                shutil.rmtree(journal.scratch_of(self._home, link.id), ignore_errors=True)
        elif link.channel:
            link.channel.close()

    async def _start(self, link: _Link) -> None:
        key = secrets.token_hex(32)
        try:
            port = await offload.in_thread(lambda: _spawn(self._home, link.id, key))
            channel = await channels.connect(port, key, ours=SCHEDULER, theirs=WORKER, seconds=None)
        except OSError as error:
            log.error("A worker could not start: %r", error)
            link.failed_to_start = True
            self._failed_starts += 1
        else:
            self._failed_starts = 0
            link.orders.attach = []
            await self._listen(link, channel)
        if link is self._current:
            self._current = None
        await self._follow(link)

    async def _listen(self, link: _Link, channel: Channel) -> None:
        link.channel = channel
        try:
            with suppress(OSError):
                self.flush()
                while True:
                    self._report(decode((await channel.receive())[1], list[Result]))
                    link.answered.set()
        finally:
            link.channel = None
            channel.close()

    async def _follow(self, link: _Link) -> None:
        """Until the worker has gone, and then settle each attempt that it still had."""
        while (found := journal.read(self._home, link.id, self.place)).may_be_alive and found.address:
            try:
                if link.keys and found.address.protocol == journal.PROTOCOL:
                    channel = await channels.connect(
                        found.address.port, found.address.key, ours=SCHEDULER, theirs=WORKER
                    )
                    link.orders = Orders(attach=list(link.keys), cancel=list(link.cancelled))
                    await self._listen(link, channel)
                    continue
            except ConnectionRefusedError:  # it has died, and nobody has reaped it yet
                break
            except OSError:
                pass
            if not link.keys:
                break
            self._report([found.results[key] for key in link.keys & found.results.keys()])
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        # Again, since it may have written its last results, and left, just after the last reading.
        await self._settle(link, journal.read(self._home, link.id, self.place) if found.address else found)

    async def _settle(self, link: _Link, found: journal.Journal) -> None:
        if link.failed_to_start and self._failed_starts < _STARTS_TRIED:  # it may only have been killed
            results = [Result(key, Outcome.UNSTARTED) for key in link.keys]
        elif link.failed_to_start:
            error = _("Sunup's worker couldn't start. Install Sunup again, then run: sunup restart")
            results = [Result(key, Outcome.NOT_SET_UP, error=error) for key in link.keys]
        else:
            results = [found.fate_of(key) for key in link.keys]
        lost = {result.key for result in results if result.outcome is Outcome.LOST}
        if not link.id:  # a Sunup that had no workers marked processes with their run
            lost = set(map(run_of, lost))
        if lost and (found.here or not link.id):
            await offload.in_thread(
                lambda: processes.end_survivors(found.steps, lost, _SURVIVOR_GRACE_SECONDS)
            )
        link.gone = True
        self._report(results)
        link.answered.set()
        if not link.keys:
            self._let_go(link)


def _spawn(home: Home, worker_id: str, key: str) -> int:
    """It is lent its listening socket, so its port is known at once, and with no disk."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        child = socket_sharing.start("sunup.worker", [listener], str(home.root))
        threading.Thread(target=child.wait, name="reaper", daemon=True).start()
        socket_sharing.hand_over(child, [listener], {"id": worker_id, "key": key})
        port: int = listener.getsockname()[1]
    return port


def _journals(home: Home) -> dict[str, journal.Journal]:
    place = journal.place_of(home, SystemClock().boot_id())
    return {worker_id: journal.read(home, worker_id, place) for worker_id in journal.worker_ids(home)}


def lost_attempts(home: Home, attempts: Mapping[str, str]) -> dict[str, float]:
    """For when no scheduler is running: which of these will turn out lost, and when each was last alive."""
    journals, unknown = _journals(home), journal.Journal(here=False)
    found = {
        key: journals.get(worker_id, unknown)
        for key, worker_id in attempts.items()
        if not worker_id.startswith(REMOTE)
    }
    fates = (each.fate_of(key) for key, each in found.items() if not each.may_be_alive)
    return {fate.key: fate.at for fate in fates if fate.outcome is Outcome.LOST}


def prefetched_starts(home: Home) -> dict[str, float]:
    """For when no scheduler is running: when workers started the runs that they held, by run id."""
    results = (result for found in _journals(home).values() for result in found.results.values())
    return {
        run_of(result.key): result.started_at
        for result in results
        if result.started_at and result.outcome is not Outcome.UNSTARTED
    }


def is_under_way(home: Home, attempts: Mapping[str, str]) -> bool:
    """Whether a worker is still at one of these."""
    alive = {worker_id: found for worker_id, found in _journals(home).items() if found.may_be_alive}
    return any(
        worker_id in alive and not alive[worker_id].has_ended(key) for key, worker_id in attempts.items()
    )


def has_workers(home: Home) -> bool:
    return any(found.address and found.may_be_alive for found in _journals(home).values())


def stop_workers(home: Home) -> bool:
    """Give steps their grace period, interrupt them, and block until the workers have gone. False if none ran."""

    async def stop(address: journal.WorkerAddress) -> bool:
        try:
            channel = await channels.connect(address.port, address.key, ours=SCHEDULER, theirs=WORKER)
        except OSError:
            return False
        channel.post(FrameKind.MESSAGE, encode(Orders(quit=True)))
        with suppress(OSError):
            await channel.receive()  # it says nothing, and hangs up as it leaves
        channel.close()
        return True

    async def stop_all() -> bool:
        return any(await asyncio.gather(*map(stop, addresses)))

    addresses = [found.address for found in _journals(home).values() if found.address and found.may_be_alive]
    return bool(addresses) and offload.finish(stop_all())
