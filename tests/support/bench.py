"""The real engines, state machine and store, on a fake clock and with a worker that only pretends."""

import os
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from sunup.actions.context import Context
from sunup.actions.project import workflows
from sunup.actions.running import history
from sunup.errors import DiskFull, StoreUnavailable
from sunup.home import Home
from sunup.rules.admission import Surroundings
from sunup.rules.ids import new_id
from sunup.rules.runs import Status, Wait
from sunup.rules.timeline import Moment
from sunup.runs.attempts import Call, Item, Job, Outcome, Result, StepValues, StepWait
from sunup.scheduler import active_runs, outlining
from sunup.scheduler.catalog import Catalog
from sunup.scheduler.core import Core
from sunup.scheduler.outline_catalog import OutlineCatalog
from sunup.scheduler.reader import InlineReader
from sunup.store import migrate
from sunup.store.database import Store
from sunup.triggers.events.claims import EventClaims
from tests.support.daemon import instant, write_workflow
from tests.support.fake_worker import FakeWorker


class FakeClock:
    def __init__(self, wall, zone="UTC"):
        self.wall, self.awake_for, self.asleep_for = wall, 100.0, 0.0
        self.boots = 1
        self.zone_name = zone

    def now(self):
        return self.wall

    def awake(self):
        return self.awake_for

    def read(self):
        return Moment(self.wall, self.awake_for, self.asleep_for)

    def boot_id(self):
        return f"boot {self.boots}"

    def zone(self):
        return ZoneInfo(self.zone_name)


class Crash(BaseException):
    """The process is gone: nothing in it may catch this."""


class FaultyStore(Store):
    """SQLite itself, with a disk that can fill and a process that can die at any write."""

    full = False
    writes_until_crash = None

    def _connect(self):
        connection = super()._connect()
        connection.execute("PRAGMA synchronous = OFF")  # the machine never really loses power here
        return connection

    def _count_write(self):
        if self.writes_until_crash is not None:
            self.writes_until_crash -= 1
            if self.writes_until_crash < 0:
                self.writes_until_crash = None
                raise Crash

    def _checked(self, statement, sql, values):
        before = self.connection.total_changes
        result = statement(sql, values)
        if self.connection.total_changes != before:
            if self.full:
                raise DiskFull("the disk is full")
            self._count_write()
        return result

    def execute(self, sql, values=()):
        return self._checked(super().execute, sql, values)

    def execute_many(self, sql, rows):
        return self._checked(super().execute_many, sql, rows)

    def rows(self, sql, values=()):
        return self._checked(super().rows, sql, values)


class InlineParser:
    """What the daemon's child process does. Its answers are kept, since tests use the same few texts."""

    parse_settings = staticmethod(outlining.parse_settings)

    def parse_workflow(self, text, path):
        return outlining.parse_workflow(text, path) if "schema" in text else _parsed(text, Path(path).name)

    def close(self):
        pass


_parsed = lru_cache(maxsize=4096)(outlining.parse_workflow)


class Bench:
    def __init__(self, folder, start="2027-03-01T12:00:30Z", zone="UTC"):
        self.home = Home(folder)
        Context.prepare(self.home)
        self.clock = FakeClock(instant(start) if isinstance(start, str) else start, zone)
        self.store = FaultyStore(self.home.database)
        migrate.upgrade(self.store.connection, self.store.path)
        self.context = Context(
            self.home, self.store, self.clock, Catalog(self.home, InlineReader), self.nudge
        )
        self.reader_type = InlineReader  # of the scheduler, from its next start
        self.network_up, self.on_battery, self.has_screen = True, False, True
        self.lid_shut, self.hosts_answer, self.in_dark_wake = False, True, False
        self.drives = set()
        self.core = None
        self.worker = FakeWorker(self)
        self.running = {}  # by run id, how each began
        self.started = []
        self.seconds_a_run = 5
        self.seconds_a_wait, self.seconds_to_answer = 3600, None
        self.outcome = Status.SUCCEEDED
        self.next_at = 0
        self._saves = 0

    # The daemon.

    def start(self):
        around = Surroundings(
            lambda: self.network_up,
            lambda: self.on_battery,
            lambda: self.has_screen,
            lambda path: path in self.drives,
            lambda: self.lid_shut,
            lambda _id, _workflow: self.hosts_answer,
            lambda: self.in_dark_wake,
        )
        self.scheduler_catalog = OutlineCatalog(self.home, self.reader_type, InlineParser)
        self.core = Core(self.store, self.scheduler_catalog, self.clock, around, self.worker)
        self.claims = EventClaims(self.store, self.core, self.clock.boot_id())
        self.core.join("events", self.claims.take_turn)
        self.worker.attach(active_runs.open_attempts(self.store))
        self.turn()
        return self

    def kill_daemon(self):
        self.core = None
        self.worker.hang_up()

    def crash(self):
        """The daemon and its worker both."""
        self.kill_daemon()
        self.worker.die()

    def quit(self):
        self.turn()
        self.core.close()
        self.turn()
        self.crash()

    def nudge(self):
        if self.core:
            self.core.nudge()
            self.next_at = self.clock.wall

    def turn(self):
        self.core.take_results(self.worker.news())
        try:
            turn = self.core.turn()
        except StoreUnavailable:
            self.next_at = self.clock.wall + self.retry_seconds()
            return None
        for ended in turn.ended:
            self.running.pop(ended.run.id, None)
        self.committed(turn)
        self.next_at = turn.next_at
        for start in turn.starts:
            self.launch(start)
        for ended in turn.ended:  # a prefetched run may begin and end between two turns
            self.running.pop(ended.run.id, None)
        self.send(turn.outbox)
        return turn

    def retry_seconds(self):
        return 2

    def committed(self, turn):
        pass

    def send(self, outbox):
        outbox.send(self.worker)
        if outbox.prefetches and self.worker.move_lines():
            self.next_at = self.clock.wall

    def carry_out(self, attempt):
        """How long it takes, and its result."""
        name = attempt.frames[-1].step if attempt.frames else ""
        if attempt.job is Job.WAIT and attempt.waited is None:
            wait = StepWait(Wait.TIME, until=self.clock.wall + self.seconds_a_wait, delay=self.seconds_a_wait)
            return 0, Result(attempt.key, Outcome.WAITING, wait=wait)
        if attempt.job is Job.EXPAND:  # a step called `call_x` calls x, and `queue_x` queues it
            verb, callee = name.split("_")
            call = Call(new_id(), callee, enqueue=verb == "queue")
            return 0, Result(attempt.key, Outcome.EXPANDED, items=[Item(call=call)])
        if attempt.job is Job.GATHER and (error := attempt.items[0].get("error")):
            return 0, Result(attempt.key, Outcome.FAILED, error=error)
        if name == "ask":  # it has an approval
            limit = self.seconds_to_answer and self.clock.wall + self.seconds_to_answer
            wait = StepWait(Wait.PERSON, until=limit, is_approval=True)
            return 1, Result(attempt.key, Outcome.SUCCEEDED, wait=wait)
        if attempt.job is not Job.STEP or attempt.frames[-1].handler:
            return 0, Result(attempt.key, Outcome.SUCCEEDED)
        code = int(self.outcome is Status.FAILED)
        return self.seconds_a_run, Result(
            attempt.key, Outcome(self.outcome), values=StepValues(exit_code=code)
        )

    def launch(self, start):
        self.started.append(start.run)
        self.running[start.run.id] = start

    # Time.

    def elapse(self, seconds, state):
        self.clock.wall += seconds
        if state == "asleep":
            self.clock.asleep_for += seconds
        elif state != "jumped":
            self.clock.awake_for += seconds

    def wait(self, seconds):
        """Stay awake, with a turn whenever something is due. Idle turns are left out, but for the last."""
        end = self.clock.wall + seconds
        while self.core:
            ends = [
                self.clock.wall + run.ends_at - self.clock.awake_for for run in self.worker.attempts.values()
            ]
            due = min(self.next_at, end, *ends)
            self.elapse(max(due - self.clock.wall, 0) + 0.001, "up")
            self.turn()
            if self.clock.wall >= end and self.next_at > self.clock.wall:
                return
        self.elapse(max(0, end - self.clock.wall), "off")

    def wait_until(self, when):
        self.wait(instant(when) - self.clock.wall)

    def sleep_until(self, when):
        self.elapse(instant(when) - self.clock.wall, "asleep")
        self.turn()
        self.wait(0)

    def set_clock(self, when):
        self.elapse(instant(when) - self.clock.wall, "jumped")
        self.turn()
        self.wait(0)

    def reboot(self):
        self.crash()
        self.clock.boots += 1
        self.clock.awake_for, self.clock.asleep_for = 30.0, 0.0

    # Files, and what is on record.

    def write(self, name, text):
        path = write_workflow(self.home, name, text)
        self._saves += 1
        os.utime(path, (self._saves, self._saves))  # saves come faster here than the disk's clock ticks
        self.touched(path.parent.parent.name)
        return path

    def touched(self, project):
        if self.core:
            self.core.files_changed(project)
            self.next_at = self.clock.wall

    def file(self, name):
        return workflows.find(self.context, name)

    def rows(self, workflow=None, **wanted):
        """Runs and missed rows, oldest first."""
        wanted |= {"workflow": workflow} if workflow else {}
        found = reversed(history.history.page(self.store, history.Filter(), 1_000_000))
        return [row for row in found if all(getattr(row, key) == value for key, value in wanted.items())]
