"""A device with a random life, from a seed."""

import json

from sunup.actions.project import projects, queues, workflows
from sunup.actions.running import runs
from sunup.rules.runs import Status
from sunup.runs.attempts import Outcome
from tests.simulation.watched import ZONES, Watched

HOUR = 3600
QUEUES = ["default", "small", "undefined"]
DAILY = "30 8 * * *"
HOLIDAYS = {"holidays": "FR", "dates": ["2027-03-28", "2027-06-02"]}
SCHEDULES = [
    "*/10 * * * *",
    "*/7 * * * *",
    "17 * * * *",
    ["*/20 * * * *", "0,5 * * * *"],
    "30 2 * * *",
    DAILY,
    "CRON_TZ=Asia/Tokyo 0 9,21 * * *",
    {"start": "*/15 * * * *", "stop": "22 * * * *"},
    {"start": "5 * * * *", "restart": "35 * * * *"},
    [{"every": "2d", "from": "2027-01-04T09:00"}],
    [{"every": "40m", "from": "2027-01-04T09:00Z", "until": "2027-10-31T12:00Z"}],
    [{"expression": "*/30 * * * *", "jitter": "5m"}],
    [{"expression": "CRON_TZ=UTC 45 * * * *", "skip": HOLIDAYS}],
]

STEPS = [
    [{"name": "only", "run": "true"}],
    [{"name": "only", "run": "true"}],
    [{"name": "flaky", "run": "true"}, {"name": "after", "run": "true", "depends": "flaky"}],
    [
        {
            "name": "each",
            "foreach": {"items": [0, 1, 2], "max_concurrent": 2, "steps": [{"name": "flaky", "run": "true"}]},
        }
    ],
    [
        {"name": "call", "action": "dag.run", "with": {"dag": "inner"}},
        {"name": "beside", "run": "true", "depends": []},
    ],
]
INNER = '\n---\n{"name": "inner", "steps": [{"name": "flaky", "run": "true"}]}'


class World(Watched):
    schedules = SCHEDULES

    def __init__(self, folder, seed):
        super().__init__(folder, seed)
        self.story = []
        for subject in self.subjects:
            subject.set_schedule(self.pick(self.schedules), self.clock.wall)
            self.change_keys(subject)
        self.start()

    def weights(self):
        return {
            self.stay_awake: 8, self.sleep: 4, self.restart: 2, self.die_at_a_write: 4, self.step_forward: 1,
            self.step_back: 2, self.travel: 1, self.edit: 3, self.reschedule: 2, self.rename: 1,
            self.break_or_mend: 1, self.pause_or_resume: 2, self.switch_project: 2, self.fill_or_clear_disk: 1,
            self.run_by_hand: 3, self.cancel: 1, self.resize_queue: 1, self.plug_or_unplug: 1,
            self.lose_daemon: 2, self.kill_worker: 1, self.die_before_sending: 1,
        }  # fmt: skip

    def live(self, events):
        weights = self.weights()
        for event in self.random.choices(list(weights), list(weights.values()), k=events):
            self.story.append(f"{self.clock.wall:.0f} {event.__name__}")
            event()
            self.wait(self.pick([0, 3, 3, 40]))
            if self.core is None and self.random.random() < 0.7:
                self.start()

    def some_time(self):
        return self.random.uniform(0.5, 1) * self.pick([30, 300, 2 * HOUR, 9 * HOUR, 30 * HOUR])

    def stay_awake(self):
        self.wait(self.random.uniform(60, 1800))

    def sleep(self):
        self.elapse(self.some_time(), "asleep" if self.core else "off")
        self.next_at = 0

    def restart(self):
        if self.core and not self.store.full and self.random.random() < 0.5:
            self.store.writes_until_crash = None
            self.quit()
        self.reboot()
        for subject in self.subjects:
            subject.saved_at = subject.saved_at and self.clock.awake_for
        self.elapse(self.some_time(), "off")

    def die_at_a_write(self):
        if self.core:
            self.store.writes_until_crash = self.pick([0, 1, 2, 3, 5, 8, 13, 30])
            self.pick([self.sleep, self.stay_awake, self.stay_awake])()

    def lose_daemon(self):
        if self.core:
            self.kill_daemon()
            self.elapse(self.pick([1, 10, 300]), "off")

    def die_before_sending(self):
        self.dies_before_sending = True
        self.stay_awake()

    def step_forward(self):
        self.elapse(self.some_time(), "jumped" if self.core else "off")
        self.next_at = 0

    def step_back(self):
        unsettled = any(it.saved_at is not None or it.unwritten for it in self.subjects)
        if self.store.full or self.core is None or unsettled:
            return
        was = self.clock.wall
        self.clock.wall -= self.random.uniform(5, 60) * self.pick([1, 30, 600])
        self.blind = self.went_back = True
        self.turn()
        for subject in self.subjects:
            subject.step_back(self.clock.wall, self.blind, was)
        self.zones_left = [(zone, max(until, self.clock.wall + 48 * HOUR)) for zone, until in self.zones_left]

    def travel(self):
        if self.core and not self.store.full:
            self.wait(5)
            self.zones_left.append((self.clock.zone(), self.clock.wall + 72 * HOUR))
            self.clock.zone_name = self.pick(ZONES)
            self.wait(5)

    def change_keys(self, subject):
        choices = {
            "catchup_window": [None, None, "off", "3h", "30d"],
            "overlap_policy": [None, "all", "latest", "skip"],
            "queue": QUEUES,
            "retry_policy": [None, None, {"limit": 2, "interval_sec": 30}],
        }
        subject.keys |= {key: self.pick(values) for key, values in choices.items()}
        # With a mark of its own, since a renamed file is known by its steps.
        subject.keys.setdefault("steps", [{**step, "description": subject.name} for step in self.pick(STEPS)])
        subject.keys.setdefault(
            "handler_on", self.pick([None, {"failure": {"run": "true"}, "exit": {"run": "true"}}])
        )
        subject.keys.setdefault("timeout_sec", self.pick([None, None, 100]))
        subject.keys.setdefault("wait_for", self.pick([None, None, None, ["mains"]]))
        self.save(subject)

    def save(self, subject):
        fields = {"schedule": subject.schedule, **subject.keys}
        fields |= {"no_such_key": 1} if subject.held else {}
        self.write(
            subject.full_name,
            json.dumps({key: value for key, value in fields.items() if value is not None}) + INNER,
        )
        subject.saved_at = self.clock.awake_for

    def edit(self):
        subject = self.pick(self.subjects)
        if not (
            subject.just_reworked or (subject.just_renamed and subject.held)
        ):  # a broken file is known only by its text
            self.change_keys(subject)

    def reschedule(self):
        subject = self.pick(self.subjects)
        if not (subject.just_reworked or (subject.just_renamed and subject.held)):
            subject.set_schedule(self.pick(self.schedules), self.clock.wall)
            self.save(subject)

    def break_or_mend(self):
        subject = self.pick(self.subjects)
        if not subject.just_renamed:
            subject.held = not subject.held
            self.save(subject)

    def rename(self):
        subject = self.pick(self.subjects)
        if subject.saved_at is None:
            path = self.file(subject.full_name).path
            subject.name, subject.just_renamed = subject.name + "x", True
            path.rename(path.with_stem(subject.name))
            subject.saved_at = self.clock.awake_for
            self.touched(subject.project)

    def pause_or_resume(self):
        subject = self.pick(self.subjects)
        if self.act(workflows.resume if subject.paused else workflows.pause, self.file(subject.full_name)):
            subject.paused, subject.ever_paused = not subject.paused, True
            subject.paused_at = self.clock.wall
            for slot in () if self.lagging else subject.unnoticed:
                subject.slots[slot].fates |= {"too_late", "engine_not_running"}
            subject.has_stops |= bool(subject.unnoticed)

    def switch_project(self):
        project = self.pick(["default", "other"])
        if project in self.down:
            if self.act(projects.resume, project) and self.act(projects.start, project):
                self.down.remove(project)
        elif self.act(switch := self.pick([projects.pause, projects.stop]), project):
            self.down.add(project)
            if switch is projects.stop:
                self.cancelled |= {run_id for run_id, it in self.running.items() if it.run.project == project}

    def fill_or_clear_disk(self):
        self.store.full = not self.store.full and self.random.random() < 0.7
        if self.store.full:
            self.stay_awake()
            self.store.full = self.random.random() < 0.2
        self.next_at = 0

    def run_by_hand(self):
        file = self.file(self.pick(self.subjects).full_name)
        for _ in range(self.pick([1, 3, 8])):
            self.act(runs.start, file)

    def cancel(self):
        active = self.rows(status=self.pick([Status.QUEUED, Status.RUNNING]))
        if active:
            self.cancelled.add(run_id := self.pick(active).id)
            self.act(runs.cancel, run_id)
        else:
            self.act(runs.cancel_catch_up, self.file(self.pick(self.subjects).full_name))

    def resize_queue(self):
        project, queue, size = self.pick(["default", "other"]), self.pick(QUEUES[:2]), self.pick([1, 2, 3])
        if not self.store.full and self.act(queues.set_size, project, queue, str(size)):
            self.queue_sizes[project, queue] = size

    def plug_or_unplug(self):
        self.on_battery = not self.on_battery

    def calm_down(self):
        """Put everything right, and give what waits the time to run."""
        self.store.full, self.store.writes_until_crash, self.on_battery = False, None, False
        self.run_lengths, self.outcomes = [0.01], [Outcome.SUCCEEDED]
        self.dies_before_sending = False
        if self.core is None:
            self.start()
        for project in list(self.down):
            projects.resume(self.context, project)
            projects.start(self.context, project)
        self.down.clear()
        self.wait(5)
        for subject in self.subjects:
            if subject.held:
                subject.held = False
                self.save(subject)
        self.wait(5)
        self.wait(1700)


class Traveller(World):
    """Daily jobs on a device that changes zone all the time."""

    schedules = (DAILY,)

    def weights(self):
        return {self.travel: 4, self.sleep: 6, self.restart: 1, self.die_at_a_write: 1, self.edit: 1}
