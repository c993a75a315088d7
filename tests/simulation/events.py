"""A device whose workflows start on events and wait for people, with a random life from a seed."""

import random
from collections import Counter

from sunup.actions.running import approvals
from sunup.actions.running import runs as run_actions
from sunup.rules.runs import Decision, Status, Trigger
from sunup.runs.attempts import Job
from sunup.store import history, runs, watches
from sunup.store.run_state import steps_of
from sunup.triggers.events.claims import DeviceLook
from sunup.triggers.events.folders import FolderScanner
from tests.simulation.device import Device

MOST_ACTIVE = 3
WORKFLOWS = {
    "scans": f"""
        triggers: {{file: inbox/*}}
        queue: one
        max_active_runs: {MOST_ACTIVE}
        steps:
          - {{id: ask, run: a, approval: {{}}}}
          - {{action: wait.duration, with: {{duration: 1m}}}}
          - {{id: send, run: b}}
        """,
    "filed": "{triggers: {after: scans}, queue: one, steps: [{run: a}]}",
    "plugged": "{triggers: {drive: /media/b}, steps: [{run: a}]}",
    "backup": "{wait_for: {drive: /media/b}, steps: [{run: a}]}",
    "woke": "{triggers: wake, steps: [{run: a}]}",
}


class Eventful(Device):
    def __init__(self, folder, seed):
        super().__init__(folder)
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.seconds_a_wait = 60
        self.story, self.complaints = [], []
        self.files, self.happened = [], Counter()
        self.answers = {}  # those that were accepted, by run
        self.cancelled = set()
        for name, text in WORKFLOWS.items():
            self.inbox = self.write(name, text).with_name("inbox")
        self.inbox.mkdir()
        self.start()
        self.settle()

    def start(self):
        self.scanner = FolderScanner(self.clock)
        return super().start()

    def committed(self, turn):
        under_way = history.under_way(self.store)
        if sum(run.status is Status.RUNNING and run.queue == "one" for run in under_way) > 1:
            self.complaints.append("the queue went over its limit")
        if sum(run.workflow == "scans" for run in under_way) > MOST_ACTIVE:
            self.complaints.append("scans went over its max_active_runs")
        if any(start.run.workflow == "backup" for start in turn.starts) and not self.drives:
            self.complaints.append("a backup started without its drive")

    def look(self):
        """As the daemon's own service does."""
        for watch in watches.every(self.store) if self.core else ():
            if watch.event is Trigger.FILE:
                known = watches.known_files(self.store, watch.id)
                self.claims.report(self.scanner.look(watch, self.inbox, "*", known, self.inbox))
            elif watch.event is Trigger.DRIVE:
                self.claims.report(DeviceLook(watch, list(self.drives)))
        self.next_at = 0
        self.wait(3)

    def settle(self):
        """Long enough for a change on the device to be seen, and its run to start, whatever crashes."""
        self.store.full, calm = False, 0
        while calm < 2:
            if self.core is None:
                self.start()
            self.look()
            calm = calm + 1 if self.core else 0

    def live(self, events):
        weights = {
            self.drop_files: 4, self.answer: 8, self.stay_awake: 4, self.sleep: 2, self.plug_or_unplug: 2,
            self.back_up: 1, self.cancel: 1, self.die_at_a_write: 5, self.kill_daemon: 1, self.restart: 2,
            self.fill_or_clear_disk: 1,
        }  # fmt: skip
        for event in self.random.choices(list(weights), list(weights.values()), k=events):
            self.story.append(f"{self.clock.wall:.0f} {event.__name__}")
            event()
            self.look()
            if self.core is None and self.random.random() < 0.7:
                self.start()

    def drop_files(self):
        for _ in range(self.pick([1, 1, 4])):
            self.files.append(path := self.inbox / f"{len(self.files)}.pdf")
            path.write_text("x")

    def answer(self, decisions=(Decision.APPROVED, Decision.APPROVED, Decision.REJECTED, Decision.SENT_BACK)):
        for run in approvals.waiting_runs(self.context)[: self.pick([1, 3])]:
            for decision in self.random.choices(decisions, k=2):  # two people, at once
                if self.act(approvals.answer, run.id, decision):
                    self.answers.setdefault(run.id, []).append(decision)

    def stay_awake(self):
        self.wait(self.pick([10, 100]))

    def sleep(self):
        self.settle()
        self.elapse(self.pick([30, 30_000]), "asleep")
        self.happened["woke"] += 1
        self.settle()

    def plug_or_unplug(self):
        self.settle()
        self.drives ^= {"/media/b"}
        self.happened["plugged"] += len(self.drives)
        self.settle()

    def back_up(self):
        self.happened["backup"] += self.act(run_actions.start, self.file("backup"))

    def cancel(self):
        if waiting := self.rows(status=Status.WAITING):
            run = self.pick(waiting)
            self.cancelled |= {run.id} if self.act(run_actions.cancel, run.id) else set()

    def die_at_a_write(self):
        self.store.writes_until_crash = self.pick([0, 1, 2, 3, 5, 8])

    def restart(self):
        self.settle()
        self.drives.clear()
        self.reboot()
        self.wait(self.pick([10, 10_000]))

    def fill_or_clear_disk(self):
        self.store.full = not self.store.full

    def calm_down(self):
        self.store.writes_until_crash = None
        if not self.drives:
            self.plug_or_unplug()
        for _ in range(200):
            self.settle()
            self.answer([Decision.APPROVED])
            self.wait(100)
            if not history.active(self.store) and len(self.rows("scans")) >= len(self.files):
                break

    def faults(self):
        yield from self.complaints
        yield from (f"{run} never ended" for run in history.active(self.store))
        scans = self.rows("scans")

        def given(name, rows):
            return sorted(runs.payload_of(self.store, row).variables[name] for row in rows)

        if (found := given("TRIGGER_FILE", scans)) != sorted(map(str, self.files)):
            yield f"{len(self.files)} files had {len(found)} runs"
        if given("TRIGGER_RUN_ID", self.rows("filed")) != sorted(run.id for run in scans if run.status.good):
            yield "the runs after scans aren't one for each success"
        for name in ("plugged", "woke", "backup"):
            if len(self.rows(name)) != self.happened[name]:
                yield f"{name} had {len(self.rows(name))} runs for {self.happened[name]} events"
        for run in scans:
            yield from self._faults_of(run)

    def _faults_of(self, run):
        begun = Counter(
            it.frames[-1].step for it in self.worker.begun if it.run.id == run.id and it.job is Job.STEP
        )
        answers = self.answers.get(run.id, [])
        on_record = [reply.decision for _step, reply in approvals.replies_of(self.context, run)]
        if on_record != answers:
            yield f"{run.id} was answered {answers}, and has {on_record} on record"
        if begun["send"] > (answers[-1:] == [Decision.APPROVED]):
            yield f"{run.id} sent {begun['send']} times after {answers}"
        if begun["ask"] > 1 + answers.count(Decision.SENT_BACK):
            yield f"{run.id} did its work {begun['ask']} times after {answers}"
        expected = {Decision.APPROVED: Status.SUCCEEDED, Decision.REJECTED: Status.REJECTED}
        if run.status is Status.INTERRUPTED:
            if not {"ask", "send"} & {
                step.name for step in steps_of(self.store, run) if step.status == "interrupted"
            }:
                yield f"{run.id} was interrupted while it only waited"
        elif run.id not in self.cancelled and run.status is not expected.get(
            answers[-1] if answers else None
        ):
            yield f"{run.id} ended {run.status} after {answers}"
