"""A worker that only pretends, on a bench's fake clock. Its lines of prefetched runs are the real ones."""

from dataclasses import dataclass

from sunup.runs.attempts import Attempt, Outcome, Result
from sunup.worker.transports.journal import Journal
from sunup.worker.transports.lines import Lines


@dataclass
class FakeAttempt:
    attempt: Attempt
    ends_at: float  # in awake time
    result: Result


class FakeWorker:
    """The transport and its worker in one. Like the real one, it outlives the scheduler."""

    def __init__(self, bench):
        self.bench = bench
        self.id = 1
        self.attempts = {}
        self.results = {}  # until they are acknowledged
        self.unheard = []
        self.begun = []
        self.lines = Lines()
        self.journals = {}  # of the workers that have died, by id

    def assign(self, attempt):
        return str(self.id)

    def submit(self, worker, attempt):
        assert worker == str(self.id)
        self.begin(attempt, self.bench.clock.awake_for)

    def begin(self, attempt, awake):
        seconds, result = self.bench.carry_out(attempt)
        self.begun.append(attempt)
        self.attempts[attempt.key] = FakeAttempt(attempt, awake + seconds, result)

    def prefetch(self, worker, orders):
        if worker == str(self.id):
            self.lines.take(orders, self.bench.clock.awake_for)

    def attach(self, attempts):
        self.hang_up()
        self.unheard = [
            self.results.get(key)
            or (Result(key, Outcome.UNSTARTED) if worker == str(self.id) else self._fate_of(key, worker))
            for key, worker in attempts.items()
            if key in self.results or key not in self.attempts
        ]

    def _fate_of(self, key, worker):
        return self.journals.get(worker, Journal(here=False)).fate_of(key)

    def cancel(self, key):
        if (it := self.attempts.get(key)) and it.ends_at > self.bench.clock.awake_for + 1:
            it.ends_at, it.result = self.bench.clock.awake_for + 1, Result(key, Outcome.CANCELLED)

    def acknowledge(self, keys, ended_runs):
        for key in keys:
            self.results.pop(key, None)

    def hang_up(self):
        """Its scheduler has gone."""
        if self.lines:
            self.work()
            self.move_lines(may_start=False)

    def die(self):
        if self.lines:
            self.work()
        held = self.lines.advance(self.results, 0, may_start=False)[1]
        found = Journal(here=False, exists=True, results=dict(self.results), alive_at=self.bench.clock.wall)
        self.journals[str(self.id)] = found
        self.id += 1
        for key in (*self.attempts, *(attempt.key for attempt in held)):
            self._report(found.fate_of(key))
        self.attempts = {}

    def news(self):
        self.work()
        news, self.unheard = self.unheard, []
        return news

    def work(self):
        """Until now."""
        now = self.bench.clock.awake_for
        while ended := [it for it in self.attempts.values() if it.ends_at <= now + 1e-6]:
            for it in [min(ended, key=lambda it: it.ends_at)] if self.lines else ended:
                key = it.attempt.key
                del self.attempts[key]
                it.result.at = self._wall_at(it.ends_at)
                it.result.started_at = self.results[key].started_at if key in self.results else None
                self._report(it.result)
                self.move_lines(it.ends_at)
        self.move_lines()

    def move_lines(self, awake=None, *, may_start=True):
        """True if that gave it something to report."""
        awake = self.bench.clock.awake_for if awake is None else awake
        starting, returning = self.lines.advance(self.results, awake, may_start=may_start)
        for attempt in returning:
            self._report(Result(attempt.key, Outcome.UNSTARTED))
        for attempt in starting:
            self._report(Result(attempt.key, Outcome.STARTED, started_at=self._wall_at(awake)))
            self.begin(attempt, awake)
        return bool(starting or returning)

    def _wall_at(self, awake):
        return self.bench.clock.wall - (self.bench.clock.awake_for - awake)

    def _report(self, result):
        self.results[result.key] = result
        self.unheard.append(result)
