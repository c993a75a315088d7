"""A queue that is flooded with runs of a few milliseconds, so that the worker starts most of them by itself.

Time passes in small steps, and orders take a step to arrive, so the scheduler's view is always a little old.
"""

import random
from collections import Counter
from itertools import pairwise

from sunup.actions.project import projects, queues
from sunup.actions.running import approvals, runs
from sunup.rules.runs import Decision, Status, Trigger
from sunup.runs.attempts import Again, Job, Outcome, prefetch_key
from sunup.store import history
from sunup.worker.transports.lines import HOLD_SECONDS
from tests.simulation.device import Device

WORKFLOWS = {
    "brief": "{steps: [{id: a, run: a}]}",
    "retried": "{retry_policy: {limit: 1, interval_sec: 0}, steps: [{id: flaky, run: a}]}",
    "chain": "{steps: [{id: a, run: a}, {id: b, run: a, depends: a}]}",
    "asks": "{steps: [{id: ask, run: a, approval: {}}]}",
    "ticks": "{schedule: '*/2 * * * * *', steps: [{id: a, run: a}]}",
}
STEP_SECONDS = [0.002, 0.01, 0.03]
LATEST_START = HOLD_SECONDS + max(STEP_SECONDS) + 0.01  # after the last turn that allowed it


class Flood(Device):
    def __init__(self, folder, seed):
        super().__init__(folder)
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.story, self.complaints = [], []
        self.size = self.largest_size = 5  # the largest since the queue was last empty
        self.paused_at = None
        self.cancelled_at = {}
        self.cut_off = set()  # runs that were on record as running, or had begun, when their worker died
        self.on_its_way = None
        self.calm = self.edited = False
        self.worker.begin = self.judged(self.worker.begin)
        for name, text in WORKFLOWS.items():
            self.write(name, text)
        self.start()

    def judged(self, begin):
        def judging(attempt, awake):
            run_id = attempt.run.id
            if attempt.key == prefetch_key(run_id):
                others = (it.attempt.run for it in self.worker.attempts.values())
                if sum(run.trigger is not Trigger.SCHEDULE for run in others) >= self.largest_size:
                    self.complaints.append(f"{run_id} went over its queue's limit")
                for what, at in (("pause", self.paused_at), ("cancel", self.cancelled_at.get(run_id))):
                    if at is not None and awake > at + LATEST_START:
                        self.complaints.append(f"{run_id} started long after a {what}")
            begin(attempt, awake)

        return judging

    def carry_out(self, attempt):
        seconds, result = super().carry_out(attempt)
        if attempt.job is not Job.STEP:
            return seconds, result
        if not (self.calm or result.wait) and self.random.random() < 0.05:
            result.outcome = Outcome.FAILED
            if attempt.frames[-1].step == "flaky" and not attempt.retries and self.random.random() < 0.5:
                result.again, result.delay = Again.RETRY, 0.02
        slow = not self.calm and self.random.random() < 0.03
        return (0.5 if slow else self.random.uniform(0.001, 0.02)), result

    def committed(self, turn):
        running = [run for run in history.running(self.store) if run.trigger is not Trigger.SCHEDULE]
        if len(running) > self.largest_size:
            self.complaints.append(f"{len(running)} runs are on record as running")
        if not (running or self.worker.lines or self.worker.attempts):
            self.largest_size = self.size

    def send(self, outbox):
        self.on_its_way = outbox

    def deliver(self):
        outbox, self.on_its_way = self.on_its_way, None
        if outbox:
            self.worker.work()
            super().send(outbox)

    def kill_daemon(self):
        self.on_its_way, self.store.writes_until_crash = None, None
        super().kill_daemon()

    def pass_time(self, steps):
        for _ in range(steps):
            self.elapse(self.pick(STEP_SECONDS), "up")
            self.deliver()
            self.elapse(self.pick(STEP_SECONDS), "up")
            if self.core:
                self.turn()

    def live(self, events):
        weights = {
            self.flood: 10, self.cancel: 5, self.pause_or_resume: 2, self.resize_queue: 2, self.answer: 2,
            self.edit: 1, self.stall: 2, self.kill_daemon: 2, self.kill_worker: 1, self.restart: 1,
            self.die_at_a_write: 2, self.fill_disk: 1,
        }  # fmt: skip
        for event in self.random.choices(list(weights), list(weights.values()), k=events):
            self.story.append(f"{self.clock.wall:.3f} {event.__name__}")
            event()
            self.pass_time(self.pick([1, 2, 4]))
            if self.core is None and self.random.random() < 0.7:
                self.start()

    def flood(self):
        files = [self.file(name) for name in WORKFLOWS]
        for file in self.random.choices(files, [40, 10, 1, 2, 1], k=self.pick([10, 40])):
            self.act(runs.start, file)

    def cancel(self):
        if first := history.active(self.store)[:15]:
            run = self.pick(first)
            if self.act(runs.cancel, run.id):
                self.cancelled_at.setdefault(run.id, self.clock.awake_for)

    def pause_or_resume(self):
        if self.act(projects.pause if self.paused_at is None else projects.resume, "default"):
            self.worker.work()
            self.paused_at = self.clock.awake_for if self.paused_at is None else None

    def resize_queue(self):
        if self.act(queues.set_size, "default", "default", str(size := self.pick([1, 2, 5, 8]))):
            self.size, self.largest_size = size, max(size, self.largest_size)

    def answer(self):
        for run in approvals.waiting_runs(self.context):
            self.act(approvals.answer, run.id, Decision.APPROVED)

    def edit(self):
        self.edited = True
        self.write("brief", f"{WORKFLOWS['brief']} # {len(self.story)}")

    def stall(self):
        """The daemon hangs just after a pause or a cancel, and the worker goes on."""
        self.deliver()
        self.pick([self.cancel, self.pause_or_resume])()
        self.elapse(self.pick([0.1, 1]), "up")

    def kill_worker(self):
        self.deliver()
        self.worker.work()
        self.cut_off |= {run.id for run in history.running(self.store)}
        self.cut_off |= {it.attempt.run.id for it in self.worker.attempts.values()}
        self.worker.die()

    def restart(self):
        self.kill_daemon()
        self.kill_worker()
        self.reboot()
        self.paused_at = self.paused_at and 0.0
        self.cancelled_at = dict.fromkeys(self.cancelled_at, 0.0)

    def die_at_a_write(self):
        self.store.writes_until_crash = self.pick([0, 1, 2, 5, 13, 30]) if self.core else None

    def fill_disk(self):
        self.store.full = True
        self.pass_time(self.pick([1, 10]))
        self.store.full = False

    def calm_down(self):
        self.store.writes_until_crash, self.calm = None, True
        if self.paused_at is not None:
            self.pause_or_resume()
        if self.core is None:
            self.start()
        for _ in range(500):
            self.answer()
            self.pass_time(5)
            if not history.active(self.store):
                break

    def faults(self):
        yield from self.complaints
        yield from (f"{run} never ended" for run in history.active(self.store))
        steps = Counter(
            (it.run.id, it.frames[-1].step, it.retries) for it in self.worker.begun if it.job is Job.STEP
        )
        yield from (f"{step} started {count} times" for step, count in steps.items() if count > 1)
        begun = {run_id for run_id, _step, _retries in steps}
        rows = sorted(self.rows(trigger=Trigger.MANUAL), key=lambda row: row.seq)
        for row in rows:
            if row.id in begun and not row.started_at:
                yield f"{row.id} ran, and is on record as never started"
            if row.status.good and row.id not in begun:
                yield f"{row.id} is on record as done, and never ran"
            if row.status is Status.INTERRUPTED and row.id not in self.cut_off:
                yield f"{row.id} was interrupted, though it only waited or its worker lived"
            if row.status is Status.ABORTED and row.id not in self.cancelled_at:
                yield f"{row.id} was aborted, and nobody cancelled it"
        # While a file that was just saved is read again, other workflows' runs may pass its own.
        in_line = (row for row in rows if row.started_at and (row.workflow == "brief" or not self.edited))
        for first, second in pairwise(in_line):
            if second.started_at < first.started_at - 1e-5:
                yield f"{second.id} overtook {first.id}"
