"""A local worker's journal: how to reach it, when it was last alive, and the results that nobody has taken.

From it a scheduler learns what became of each attempt while none was listening. The scheduler makes the file,
empty, before it puts the worker's id on record. The worker appends lines of JSON, and writes its address
before it takes any attempt. It also notes here, and flushes, the start of each run that was prefetched.
"""

import hashlib
import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from sunup.home import Home
from sunup.host import process_start
from sunup.host.files import flush_folder, flush_fully, write_atomically
from sunup.rules.ids import new_id
from sunup.runs.attempts import Outcome, Result, prefetch_key, run_of
from sunup.runs.encoding import Data, decode, encode

PROTOCOL = 1  # changes only when an older worker would misread a scheduler's orders
_COMPACT_AT_BYTES = 4 * 1024 * 1024


class WorkerAddress(Data):
    protocol: int
    pid: int
    started: str | None  # with the pid, tells this process from a later one that has its number
    port: int
    key: str


class JournalLine(Data):
    address: WorkerAddress | None = None
    results: list[Result] = []
    alive_at: float = 0
    steps: dict[str, str] | None = None  # the start of each step's process, by its id
    left: bool = False  # in good order, with every result written


def folder(home: Home) -> Path:
    return home.root / "workers"


def path_of(home: Home, worker_id: str) -> Path:
    return folder(home) / f"{worker_id}.jsonl"


def scratch_of(home: Home, worker_id: str) -> Path:
    return folder(home) / worker_id


def place_of(home: Home, boot_id: str) -> str:
    """It ends each worker's id. It differs after a restart of the machine, and in a copy of the data folder."""
    found = home.root.stat()
    return hashlib.sha256(f"{boot_id} {found.st_dev} {found.st_ino}".encode()).hexdigest()[:12]


def new_worker_id(place: str) -> str:
    return f"{new_id()}-{place}"


def worker_ids(home: Home) -> list[str]:
    return [path.stem for path in folder(home).glob("*.jsonl")]


class Journal(Struct):
    """What a worker's file says."""

    here: bool  # the worker was started for this very folder, since the machine last booted
    exists: bool = False
    address: WorkerAddress | None = None
    results: dict[str, Result] = {}
    alive_at: float = 0
    steps: dict[int, str] = {}
    left: bool = False

    @property
    def may_be_alive(self) -> bool:
        address = self.address
        return bool(
            self.here
            and address
            and not self.left
            and process_start.started_at(address.pid) == address.started
        )

    def has_ended(self, key: str) -> bool:
        return key in self.results and self.results[key].outcome is not Outcome.STARTED

    def fate_of(self, key: str) -> Result:
        """Once the worker has gone. In any doubt the attempt is lost, and so is never started again."""
        if self.has_ended(key):
            return self.results[key]
        if start := self.results.get(key):
            return Result(key, Outcome.LOST, self.alive_at, started_at=start.started_at)
        if key == prefetch_key(run_of(key)):  # its start would be here, even after a power cut
            unstarted = self.exists
        else:
            never_came_up = self.exists and self.address is None
            unstarted = self.here and (self.left or never_came_up)
        return Result(key, Outcome.UNSTARTED if unstarted else Outcome.LOST, self.alive_at)


def read(home: Home, worker_id: str, place: str) -> Journal:
    journal = Journal(here=worker_id.endswith(f"-{place}"))
    with suppress(OSError):
        lines = path_of(home, worker_id).read_bytes().splitlines()
        journal.exists = True
        for text in lines:
            with suppress(ValueError):  # cut short by a crash or a full disk
                _take(journal, decode(text, JournalLine))
    return journal


def _take(journal: Journal, line: JournalLine) -> None:
    journal.address = line.address or journal.address
    journal.results.update((result.key, result) for result in line.results)
    journal.alive_at = line.alive_at or journal.alive_at
    journal.left |= line.left
    if line.steps is not None:
        journal.steps = {int(pid): started for pid, started in line.steps.items()}


class JournalWriter:
    """It never raises. What a full disk refuses is kept, and `catch_up` writes it later."""

    def __init__(self, path: Path, address: WorkerAddress) -> None:
        self.results: dict[str, Result] = {}  # that no scheduler has acknowledged
        self.behind = False
        self._path = path
        self._address = address
        self._file: io.FileIO | None = None
        self._size = 0
        self._compact_at = _COMPACT_AT_BYTES
        self._steps: dict[str, str] = {}
        self._unflushed_folders = [path.parent, path.parent.parent]  # they hold its name, and its folder's
        self._append(JournalLine(address))
        if self.behind:
            with suppress(OSError):
                path.unlink()  # left empty, it would say that this worker never took an attempt

    def add(self, results: Iterable[Result], now: float) -> None:
        line = JournalLine(results=list(results), alive_at=now)
        self.results.update((result.key, result) for result in line.results)
        if self._size > self._compact_at:
            self._rewrite(now)
        else:
            self._append(line)

    def note_alive(self, now: float, pids: Iterable[int]) -> None:
        """Start times are looked up only now: most processes have gone before anyone needs theirs."""
        known: Mapping[str, str] = self._steps
        starts = {str(pid): known.get(str(pid)) or process_start.started_at(pid) for pid in pids}
        self._steps = {pid: started for pid, started in starts.items() if started}
        self._append(JournalLine(alive_at=now, steps=None if self._steps == known else self._steps))

    def catch_up(self, now: float) -> None:
        if self.behind:
            self._rewrite(now)

    def sync(self) -> bool:
        """True if all that it was given before would outlast a power cut. It may be called from a thread."""
        if self.behind:
            return False
        try:
            for each in self._unflushed_folders:
                flush_folder(each)
            self._unflushed_folders = []
            flush_fully(self._path)
        except FileNotFoundError:  # as when the data folder was deleted. Waiting for room wouldn't help.
            return False
        except OSError:
            self.behind = True  # the OS may have dropped what it couldn't write, so all is written again
            return False
        return True

    def close(self) -> None:
        self._append(JournalLine(left=True))
        self._close_file()

    def _append(self, line: JournalLine) -> None:
        if self.behind:
            return
        data = encode(line) + b"\n"
        try:
            self._file = self._file or io.FileIO(self._path, "a")
            if self._file.write(data) != len(data):
                self.behind = True
        except OSError:
            self.behind = True
        self._size += len(data)

    def _rewrite(self, now: float) -> None:
        data = encode(JournalLine(self._address, list(self.results.values()), now, self._steps)) + b"\n"
        self._close_file()
        try:
            write_atomically(self._path, data)
            # Or a power cut could bring back the old file, which lacks the starts that follow.
            flush_folder(self._path.parent)
        except OSError:
            self.behind = True
        else:
            self.behind, self._size, self._compact_at = False, len(data), 2 * len(data) + _COMPACT_AT_BYTES

    def _close_file(self) -> None:
        with suppress(OSError):
            if self._file:
                self._file.close()
        self._file = None
