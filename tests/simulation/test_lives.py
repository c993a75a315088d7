import pytest

from sunup.rules.slot_calendar import SlotCalendar
from sunup.scheduler import identity, project_moves, recovery
from sunup.scheduler.prefetch import Prefetcher
from sunup.store import set_aside, watches
from sunup.worker.transports import lines
from tests.simulation.events import Eventful
from tests.simulation.flood import Flood
from tests.simulation.life import live
from tests.simulation.upheavals import Unsettled
from tests.simulation.world import Traveller, World


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_every_slot_has_one_true_fate_whatever_happens(first):
    assert {seed: found for seed in range(first, first + 50) if (found := live(seed))} == {}


def test_a_schedule_changed_just_before_the_clock_fell_gets_no_slots_from_before_the_change():
    assert live(4, Unsettled) == []


# Lives that once went wrong, from beyond those that every test run goes through.
RARE_LIVES = {
    "a clock years behind between two journeys gives no date twice": 1106,
    "rows that a leap brings back wait for no workflow that has gone": 3929,
    "a run that was cancelled while Sunup was down costs no slot": 6944,
    "a schedule counts from where it did before the clock fell years behind": 8130,
    "a step back after a clock years behind still corrects the count of missed slots": 16059,
    "a row that a short leap brings back is not too old to catch up": 24226,
    "a pause doesn't reach back into the years that a wrong clock made up": 36409,
}


@pytest.mark.parametrize("seed", RARE_LIVES.values(), ids=RARE_LIVES)
def test_a_rare_life_is_in_order(seed):
    assert live(seed) == []


class WithoutTheUniqueKey(World):
    def start(self):
        if not self.story:
            self.store.execute("DROP TABLE ledger")
            self.store.execute("CREATE TABLE ledger (workflow_id, slot, ran)")
        return super().start()


class BlindToSleep(World):
    def start(self):
        self.clock.read = lambda: type(self.clock).read(self.clock)._replace(asleep=0)
        return super().start()


class ForgetfulWorker(World):
    """It tells each new scheduler that it never began anything."""

    def start(self):
        self.worker.attempts.clear()
        return super().start()


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (WithoutTheUniqueKey, "ran 2 times"),
        (ForgetfulWorker, "started 2 times"),
        (BlindToSleep, "is on record as clock_jumped, and was {'asleep'}"),
    ],
)
def test_the_simulation_catches_a_broken_engine(broken, complaint):
    assert any(complaint in found for seed in range(50) for found in live(seed, broken))


@pytest.mark.parametrize(
    ("method", "answer", "complaint"), [("mark_at", None, "has two fates"), ("overtaken", [], "has no fate")]
)
def test_the_simulation_catches_an_engine_that_travels_badly(monkeypatch, method, answer, complaint):
    monkeypatch.setattr(SlotCalendar, method, lambda *_arguments: answer)
    assert any(complaint in found for seed in range(50) for found in live(seed, Traveller))


def test_it_notices_a_file_whose_claim_is_not_kept_with_its_run(monkeypatch):
    real = watches.keep_files
    forgotten = set()

    def forgetful(store, watch_id, files):
        """Each file is left out the first time."""
        real(store, watch_id, {name: file for name, file in files.items() if name in forgotten})
        forgotten.update(files)

    monkeypatch.setattr(watches, "keep_files", forgetful)
    assert any("files had" in fault for fault in live(3, Eventful))


@pytest.mark.parametrize(
    ("owner", "function", "complaint"),
    [
        (identity.Likeness, "resembles", "counted without a row"),
        (project_moves, "why_away", "counted without a row"),
        (recovery, "close_the_past", "2 times"),
        (set_aside, "keep", "years behind"),
    ],
)
def test_the_simulation_catches_an_engine_that_an_upheaval_upsets(monkeypatch, owner, function, complaint):
    monkeypatch.setattr(owner, function, lambda *_arguments, **_options: None)
    assert any(complaint in found for seed in range(100) for found in live(seed, Unsettled))


@pytest.mark.parametrize(
    ("owner", "name", "broken", "complaint"),
    [
        (lines, "HOLD_SECONDS", 60, "started long after"),
        (lines, "_ends_its_run", bool, "on record as running"),
        (Prefetcher, "holds", lambda *_queue: False, "started 2 times"),
    ],
)
def test_the_simulation_catches_careless_prefetching(monkeypatch, owner, name, broken, complaint):
    monkeypatch.setattr(owner, name, broken)
    assert any(complaint in found for seed in range(50) for found in live(seed, Flood))
