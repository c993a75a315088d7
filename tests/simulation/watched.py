"""A device whose engines are watched, so that each slot's true fate is known."""

import random
from collections import Counter

from sunup.rules.runs import MissDetail, Trigger
from sunup.runs.attempts import Again, Call, Item, Job, Outcome, Result, StepValues
from sunup.store import history
from tests.simulation.device import Device
from tests.simulation.truth import ANYTHING, RAN, Subject
from tests.support.bench import Crash

# Each is a day or so before clocks change somewhere.
STARTS = ["2027-03-27T12:00:30Z", "2027-10-30T12:00:30Z", "2027-03-13T18:00:30Z", "2027-06-01T06:00:30Z"]
ZONES = ["Europe/Paris", "America/Toronto", "Asia/Tokyo", "UTC"]
FATE_OF_STATE = {"asleep": "asleep", "off": "app_not_running", "jumped": "clock_jumped", "full": "disk_full"}


class Watched(Device):
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        super().__init__(folder, self.pick(STARTS), self.pick(ZONES))
        self.subjects = [
            Subject(project, name) for project, name in (("default", "a"), ("default", "b"), ("other", "c"))
        ]
        self.queue_sizes = {}
        self.down = set()
        self.down_on_record = frozenset()
        self.went_back = False
        self.zones_left = []  # (zone, until when it may still show)
        self.blind = False  # the clock went back, and no turn has been committed since
        self.lagging = None  # what the device has just come out of
        self.starts_by_slot = Counter()
        self.run_lengths = [1, 1, 20, 20, 200, 1500]
        self.outcomes = [Outcome.SUCCEEDED] * 4 + [Outcome.FAILED]
        self.cut_off = set()  # runs that had an attempt when their worker died
        self.cancelled = set()
        self.dies_before_sending = False
        self.complaints = []

    def send(self, outbox):
        if self.dies_before_sending and outbox.attempts:
            self.dies_before_sending = False
            raise Crash
        super().send(outbox)

    def under_way(self):
        """Also a retry that was given up, which never starts but runs its failure handler."""
        return {row.id for row in history.under_way(self.store)}

    def kill_worker(self):
        for it in self.worker.attempts.values():
            spec = it.attempt.run
            while spec:
                self.cut_off.add(spec.id)
                spec = spec.caller
        # It may have died with attempts on record that it never got, which no turn has yet been able to send again.
        if self.core is None or self.store.full:
            self.cut_off |= self.under_way()
        self.worker.die()

    def crash(self):
        self.kill_daemon()
        self.kill_worker()

    def carry_out(self, attempt):
        result = Result(attempt.key, Outcome.SUCCEEDED, values=StepValues(exit_code=0))
        step = attempt.frames[-1].step if attempt.frames else ""
        if attempt.job is Job.EXPAND:
            each = [Item(f"{number:032x} 1", str(number), str(number)) for number in range(3)]
            call = Item(call=Call(f"child{len(self.worker.begun)}", "inner", is_document=True))
            result.outcome, result.items = Outcome.EXPANDED, each if step == "each" else [call]
        elif attempt.job is Job.GATHER and any("error" in item for item in attempt.items):
            result.outcome = Outcome.FAILED
        elif attempt.job is Job.STEP:
            result.outcome = self.pick(self.outcomes)
            if step == "flaky" and result.outcome is Outcome.FAILED and attempt.retries < 2:
                result.again, result.delay = Again.RETRY, 30
            return self.pick(self.run_lengths) / (1 if step == "only" else 4), result
        return 0, result

    def kill_daemon(self):
        super().kill_daemon()
        self.store.writes_until_crash = None
        for subject in self.subjects:
            for slot in subject.unnoticed | subject.unwritten:
                subject.slots[slot].fates.add("app_not_running")  # the evidence died with the process

    def retry_seconds(self):
        return 45

    def elapse(self, seconds, state):
        after = self.clock.wall
        super().elapse(seconds, state)
        if state == "up" and self.store.full:
            state = "full"
        self.lagging = FATE_OF_STATE.get(state, self.lagging)
        zones = {self.clock.zone(), *(zone for zone, until in self.zones_left if after < until)}
        for subject in self.subjects:
            fates = {ANYTHING} if self.blind else {self.lagging} - {None}
            if state == "full" and subject.project in self.down_on_record:
                fates |= {"engine_not_running"}
            if not subject.paused:
                subject.pass_time(after, self.clock.wall, zones, fates)

    def committed(self, turn):
        busy = {(it.run.project, it.run.workflow_id): it.run.id for it in self.running.values()}
        ids = {(loaded.row.project, loaded.row.name): loaded.row.id for loaded in self.core.workflows()}
        for subject in self.subjects:
            fresh = [slot for slot in subject.unnoticed if turn.now - slot <= 60]
            required = [slot for slot in fresh if subject.slots[slot].required]
            workflow_id = ids.get((subject.project, subject.name))
            for slot in fresh:
                run_id = busy.get((subject.project, workflow_id))
                self._expect_on_time(subject, slot, run_id, only=fresh == required == [slot])
                if any(
                    (it.run.project, it.run.workflow, it.run.trigger)
                    == (subject.project, subject.name, "schedule")
                    and it.run.scheduled_for < slot
                    for it in turn.starts
                ):  # an earlier slot's run had been waiting, and goes first
                    subject.slots[slot].fates |= {"previous_run_active"}
            subject.overtaken += sum(
                (it.workflow_id, it.cause.detail) == (workflow_id, MissDetail.ZONE_CHANGED)
                for it in turn.missed
            )
            subject.unwritten = (subject.unwritten | subject.unnoticed) if turn.behind else set()
            subject.unnoticed = set()
            settled = subject.saved_at is not None and self.clock.awake_for - subject.saved_at > 2
            if settled and self._read(subject):
                subject.seen_by_engine(turn.now)
        self.blind, self.lagging, self.down_on_record = False, None, frozenset(self.down)

    def _read(self, subject):
        return any(
            (loaded.row.project, loaded.file.stamp) == (subject.project, self.file(subject.full_name).stamp)
            for loaded in self.core.workflows()
        )

    def _expect_on_time(self, subject, slot, run_id, only):
        if subject.project in self.down:
            fates = {"engine_not_running"}
        elif subject.saved_at is not None:
            fates = {"held", "previous_run_active", RAN}
        elif subject.held:
            fates = {"held"}
        elif run_id and (
            subject.restarts or subject.has_stops or (self.cut_off | self.cancelled) & self.running.keys()
        ):
            fates = {"previous_run_active", RAN}
        elif run_id:
            fates = {"previous_run_active"}
        else:
            fates = {RAN}
        if RAN in fates and subject.keys.get("wait_for") is not None:
            fates.add("still_waiting")
        expected = subject.slots[slot]
        strict = only and not subject.has_stops and not subject.paused and RAN not in expected.fates
        expected.fates = fates if strict else expected.fates | fates

    def launch(self, start):
        run = start.run
        if run.trigger in (Trigger.SCHEDULE, Trigger.CATCH_UP):
            self.starts_by_slot[run.workflow_id, run.scheduled_for] += 1
            if any(
                it.paused
                and it.full_name == f"{run.project}/{run.workflow}"
                and run.scheduled_for > it.paused_at
                and not self.went_back
                for it in self.subjects
            ):
                self.complaints.append(f"{run} started while its workflow was paused")
            if (
                run.scheduled_for > self.clock.wall
                and not (start.definition.outline.wait_for or start.definition.outline.awaited_drives)
                and not self.went_back
            ):
                self.complaints.append(f"{run} started early")
        taken = sum(
            (it.run.project, it.run.queue) == (run.project, run.queue) for it in self.running.values()
        )
        if run.trigger is not Trigger.SCHEDULE and taken >= self.queue_size(run.project, run.queue):
            self.complaints.append(f"{run} went over its queue's limit")
        if "mains" in start.definition.outline.wait_for and self.on_battery:
            self.complaints.append(f"{run} started on battery")
        if run.project in self.down:
            self.complaints.append(f"{run} started while its engine was down")
        if run.attempt and any(it.run.workflow_id == run.workflow_id for it in self.running.values()):
            self.complaints.append(f"{run} was retried beside another run")
        super().launch(start)

    def queue_size(self, project, queue):
        return self.queue_sizes.get((project, queue), 5 if queue == "default" else 1)
