"""Which queued runs the worker gets ahead of their places, and what becomes of them."""

import pytest

from sunup.actions.authoring import bin as bin_actions
from sunup.actions.project import projects, queues
from sunup.actions.running import approvals, runs
from sunup.rules.runs import Decision, Status
from sunup.runs.attempts import Again, Outcome, Result, prefetch_key
from sunup.store import history, run_state
from tests.scheduler.timelines import descriptions, workflow


def ask(bench, times, name="job"):
    return [runs.start(bench.context, bench.file(name)).id for _ in range(times)]


def prefetched(bench):
    return [it.run.id for it in bench.worker.begun if it.key == prefetch_key(it.run.id)]


def statuses(bench, run_ids):
    return [history.get(bench.store, run_id).status for run_id in run_ids]


def hold_one(bench, seconds=0.1, **keys):
    """One brief run has ended, a second has the place for so long, and the worker holds the third."""
    bench.write("job", workflow(queue="one", **keys))
    bench.start()
    bench.seconds_a_run = 0.01
    _first, second, third = ask(bench, 3)
    bench.turn()
    bench.seconds_a_run = seconds
    bench.wait(0.02)
    bench.seconds_a_run = 60
    assert history.get(bench.store, third).prefetched_by
    assert statuses(bench, [second, third]) == [Status.RUNNING, Status.QUEUED]
    return second, third


def test_the_worker_starts_most_of_a_queue_of_brief_runs_in_order(bench):
    bench.write("job", workflow())
    bench.start().seconds_a_run = 0.005
    asked = ask(bench, 100)
    bench.wait(5)
    assert [it.run.id for it in bench.worker.begun] == [run.id for run in bench.started] == asked
    assert len(prefetched(bench)) >= 90
    assert set(statuses(bench, asked)) == {Status.SUCCEEDED}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (workflow(), 0.06),
        (workflow("'0 3 * * *'"), 0.005),
        (workflow(max_active_runs=5), 0.005),
        (workflow(wait_for="[mains]"), 0.005),
        (workflow(timeout_sec=60), 0.005),
        (workflow(preconditions="[{condition: 'true'}]"), 0.005),
        (workflow(handler_on="{exit: {run: a}}"), 0.005),
        (workflow(worker_selector="{os: linux}"), 0.005),
        ("steps: [{run: a}, {run: b}]", 0.005),
        ("steps: [{action: wait.duration, with: {duration: 1s}}]", 0.005),
    ],
)
def test_a_run_that_is_slow_or_needs_more_than_a_place_waits_for_the_scheduler(bench, text, seconds):
    bench.write("job", text)
    bench.start()
    bench.seconds_a_run = bench.seconds_a_wait = seconds
    asked = ask(bench, 30)
    bench.wait(5)
    assert (prefetched(bench), set(statuses(bench, asked))) == ([], {Status.SUCCEEDED})


def test_a_run_is_on_record_from_when_the_worker_started_it(bench):
    second, third = hold_one(bench)
    bench.elapse(0.15, "up")
    bench.worker.work()
    bench.kill_daemon()
    bench.elapse(3600, "off")
    bench.start()
    second, third = (history.get(bench.store, run_id) for run_id in (second, third))
    assert third.status is Status.SUCCEEDED
    assert third.started_at == pytest.approx(second.finished_at, abs=1e-4)
    assert third.finished_at == pytest.approx(third.started_at + 60, abs=1e-4)


def test_behind_a_long_run_it_goes_back_and_takes_the_file_as_it_is_when_it_starts(bench):
    _second, third = hold_one(bench, seconds=30)
    bench.wait(1)
    bench.write("job", workflow(queue="one", description="new"))
    bench.wait(40)
    assert (list(bench.running), descriptions(bench), prefetched(bench)) == ([third], ["new"], [])


def test_a_cancel_takes_it_back_and_out_of_the_queue(bench):
    _second, third = hold_one(bench)
    runs.cancel(bench.context, third)
    bench.wait(0.01)
    run = history.get(bench.store, third)
    assert (run.status, run.started_at, run.error) == (Status.ABORTED, None, "Cancelled.")
    bench.wait(100)
    assert len(bench.worker.begun) == 2


def test_a_cancel_that_crosses_its_start_stops_it(bench):
    _second, third = hold_one(bench)
    runs.cancel(bench.context, third)
    bench.core.turn()  # the recall is still on its way
    bench.elapse(0.1, "up")
    bench.wait(2)
    run = history.get(bench.store, third)
    assert (run.status, prefetched(bench)) == (Status.ABORTED, [third])
    assert run.started_at


def test_one_that_fails_before_its_cancel_reaches_it_is_not_retried(bench):
    _second, third = hold_one(bench, retry_policy="{limit: 2, interval_sec: 0}")
    bench.outcome, bench.seconds_a_run = Status.FAILED, 0.01
    runs.cancel(bench.context, third)
    bench.elapse(0.15, "up")
    bench.wait(100)
    assert [run.status for run in bench.rows()][2:] == [Status.FAILED]


def test_deleting_its_workflow_takes_it_back(bench):
    _second, third = hold_one(bench)
    bin_actions.remove(bench.context, bench.file("job"))
    bench.wait(100)
    assert (statuses(bench, [third]), prefetched(bench)) == ([Status.ABORTED], [])


def test_a_cancel_reaches_it_just_after_its_project_was_renamed(bench):
    _second, third = hold_one(bench)
    bench.home.project("default").rename(bench.home.project("moved"))
    assert projects.names(bench.context) == ["moved"]
    runs.cancel(bench.context, third)
    bench.wait(100)
    assert (statuses(bench, [third]), prefetched(bench)) == ([Status.ABORTED], [])


@pytest.mark.parametrize("switch", [projects.pause, projects.stop])
def test_a_project_that_is_switched_off_takes_it_back(bench, switch):
    _second, third = hold_one(bench)
    switch(bench.context, "default")
    bench.wait(100)
    assert (statuses(bench, [third]), prefetched(bench)) == ([Status.QUEUED], [])


def test_a_quit_takes_it_back(bench):
    _second, third = hold_one(bench)
    bench.core.close()
    bench.turn()
    bench.wait(100)
    assert (statuses(bench, [third]), prefetched(bench)) == ([Status.QUEUED], [])


def test_it_is_still_queued_after_a_restart_of_the_machine(bench):
    second, third = hold_one(bench)
    bench.reboot()
    bench.start().wait(100)
    assert statuses(bench, [second, third]) == [Status.INTERRUPTED, Status.SUCCEEDED]


def test_a_start_that_the_worker_reported_and_could_not_make_is_made_again(bench):
    _second, third = hold_one(bench)
    bench.worker.lines.advance({}, 0, may_start=False)
    for outcome in (Outcome.STARTED, Outcome.UNSTARTED):
        bench.core.take_results([Result(prefetch_key(third), outcome, started_at=bench.clock.wall)])
        bench.turn()
    bench.wait(100)
    assert statuses(bench, [third]) == [Status.SUCCEEDED]
    assert [it.key for it in bench.worker.begun if it.run.id == third] == [f"{third}.1.1"]


def test_a_run_whose_wait_is_over_goes_before_those_that_the_worker_holds(bench):
    bench.write("asks", "steps: [{name: ask, run: a, approval: {}}, {name: after, run: b, depends: ask}]")
    bench.write("job", workflow())
    queues.set_size(bench.start().context, "default", "default", "1")
    [waiting] = ask(bench, 1, "asks")
    bench.wait(2)
    bench.seconds_a_run = 0.005
    ask(bench, 100)
    bench.wait(0.1)
    assert bench.worker.lines
    approvals.answer(bench.context, waiting, Decision.APPROVED)
    begun = len(bench.worker.begun)
    bench.wait(5)
    assert waiting in [it.run.id for it in bench.worker.begun[begun : begun + 2]]


def test_a_run_whose_wait_is_over_takes_no_place_that_the_worker_may_have_filled(bench):
    bench.write("asks", "{queue: one, steps: [{name: ask, run: a, approval: {}}, {run: b, depends: ask}]}")
    [waiting] = ask(bench.start(), 1, "asks")
    bench.wait(2)
    bench.kill_daemon()
    bench.outcome = Status.FAILED
    _second, third = hold_one(bench)
    bench.elapse(0.1, "up")
    bench.turn()  # the second has failed, and the worker is told that it may fill the place
    approvals.answer(bench.context, waiting, Decision.APPROVED)
    bench.core.turn()  # it hasn't heard yet that the worker did
    assert (statuses(bench, [waiting]), prefetched(bench)) == ([Status.WAITING], [third])


def test_a_run_that_went_back_is_not_prefetched_again(bench):
    _second, third = hold_one(bench)
    for switch in (projects.pause, projects.resume):
        switch(bench.context, "default")
        bench.wait(0.005)
    assert (history.get(bench.store, third).prefetched_by, bool(bench.worker.lines)) == ("", False)


def test_no_run_joins_the_line_of_a_worker_that_has_died(bench):
    bench.write("job", workflow())
    bench.start().seconds_a_run = 0.005
    ask(bench, 200)
    bench.wait(0.03)
    bench.elapse(0.01, "up")
    bench.core.take_results(bench.worker.news())
    bench.worker.die()
    [[order]] = bench.core.turn().outbox.prefetches.values()
    assert order.attempts == []


def test_a_step_that_is_cancelled_as_it_is_tried_again_keeps_its_first_attempt(bench):
    _second, third = hold_one(bench)
    bench.carry_out = lambda attempt: (1, Result(attempt.key, Outcome.FAILED, again=Again.RETRY, delay=5))
    bench.wait(2)
    runs.cancel(bench.context, third)
    bench.elapse(5, "up")
    bench.wait(1)
    [step] = run_state.steps_of(bench.store, history.get(bench.store, third))
    assert (step.status, bool(step.started_at)) == ("aborted", True)
