"""The run's state machine: what each event does to a run.

`begin`, `resume` and `advance` read no clock and touch no file. They change the run that they are given, in
place so that the cost is that of the change, and return what to write, start, stop and wait for.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from sunup.i18n import _
from sunup.rules.runs import EndCause, Status
from sunup.runs import parking, phases, steps, waits
from sunup.runs.attempts import Job, Outcome, Result
from sunup.runs.graph import failure_of
from sunup.runs.run import Activity, Effects, Now, Run, RunEnd, Stop
from sunup.runs.state import Conclusion, ItemRecord, Node, Phase, Place, Reply, StepRecord
from sunup.runs.submitting import submit


class Due(NamedTuple):
    """A timer or an alarm has come."""

    number: int


class Called(NamedTuple):
    """A child run has been made."""

    run_id: str


class ChildActivity(NamedTuple):
    """A child run has begun to wait, or has gone back to work."""

    run_id: str
    activity: Activity


class Admitted:
    """A parked run has been given a place."""


Event = Result | Stop | Due | Called | RunEnd | Reply | ChildActivity | Admitted


def begin(run: Run, now: Now) -> Effects:
    """For a run that `starting.new_run` has made. It never ends here."""
    run.now = now
    run.effects = Effects(dict(run.rows), dict(run.memos))
    phases.refresh_spec(run)
    phases.begin(run)
    return _settle(run)


def resume(run: Run) -> Effects:
    """For a run that was read from the store: what it was waiting for. Nothing changes."""
    effects, state = Effects(), run.state
    phases.refresh_spec(run)
    effects.cancels = [node.key_in(run.id) for node in run.attempting() if node.halting]
    effects.calls = [item for item in run.children.values() if not item.called]
    effects.timers = [(at, 0) for at in (state.deadline, state.next_start_at) if at is not None]
    for row in run.rows.values():
        if isinstance(row, StepRecord):
            effects.timers += [(at, row.number) for at in (row.resume_at, row.deadline) if at is not None]
            if row.wait and row.wait.until is not None:
                effects.alarms.append((row.wait.until, row.number))
    if parking.concerns(run):
        run.activity = effects.activity = parking.activity_of(run)
    return effects


def advance(run: Run, events: Iterable[Event], now: Now) -> Effects:
    """Nothing new starts until all the events are in, so a stop or a timeout among them comes first."""
    run.now, run.effects = now, Effects()
    timers = []
    for event in events:
        if isinstance(event, Due):
            timers.append(event.number)
        else:
            _take_event(run, event)
    for number in sorted(timers):  # outermost first
        if not number:
            _take_time(run)
        elif isinstance(step := run.rows.get(number), StepRecord):
            (waits if step.wait else steps).take_time(run, step)
    return _settle(run)


def _settle(run: Run) -> Effects:
    if run.waits:
        waits.rewind_sent_back(run)
    steps.settle(run)
    while phases.is_over(run):
        phases.enter_next(run)
        steps.settle(run)
    if parking.concerns(run) and not run.effects.end:
        busy = parking.is_busy(run) or waits.announce(run)
        if busy and run.state.place is not Place.HELD:  # a child was given the place, or it is being stopped
            parking.take_place(run)
            return _settle(run)
        parking.review(run, busy=busy)
    return run.effects


# Events.


def _take_event(run: Run, event: Event) -> None:
    match event:
        case Result():
            _take_result(run, event)
        case Stop():
            _stop(run, event)
        case Called():
            _take_called(run, event.run_id)
        case RunEnd():
            _take_child_end(run, event)
        case Reply():
            waits.take_reply(run, event)
        case ChildActivity():
            parking.take_child_activity(run, *event)
        case Admitted():
            parking.take_place(run)


def _take_result(run: Run, result: Result) -> None:
    if (node := run.node_of(result.key)) is None:
        return
    job, node.job, node.worker = node.job, None, ""
    assert job
    node.machine = result.machine or node.machine
    if result.outcome is Outcome.UNSTARTED and not node.halting:
        submit(run, node, job)
    elif job is Job.WAIT and result.outcome in (Outcome.LOST, Outcome.INTERRUPTED):
        waits.take_lost_look(run, run.step(node.number))
    elif job is not Job.CLEAN_UP:
        began = node.started_at if isinstance(node, StepRecord) else run.spec.started_at
        result = msgspec.structs.replace(result, at=result.at or began or run.now.wall)
        _note_interruption(run, result)
        _hand_to_node(run, node, result)


def _note_interruption(run: Run, result: Result) -> None:
    if result.outcome is Outcome.LOST:
        _lose(run, result.at)
    elif result.outcome is Outcome.INTERRUPTED:
        _stop(run, Stop(_("Sunup stopped while this run was active."), Status.INTERRUPTED))


def _hand_to_node(run: Run, node: Node, result: Result) -> None:
    state, outcome = run.state, result.outcome
    if outcome is Outcome.NOT_SET_UP and not state.set_up:
        state.conclusion = state.conclusion or Conclusion(Status.FAILED, result.error, EndCause.NOT_SET_UP)
        state.skips_handlers = True
        if isinstance(node, StepRecord):
            steps.never_began(run, node)
        _halt(run)
    elif outcome is Outcome.UNSTARTED and isinstance(node, StepRecord) and node.serial == node.attempts == 1:
        steps.never_began(run, node)  # the serial alone won't tell: a prefetched step's first was 0
    elif isinstance(node, StepRecord):
        state.set_up = True
        steps.take_result(run, node, result)
        if outcome is Outcome.UNCHECKABLE and not node.handler:
            _stop(run, Stop(failure_of(node), Status.FAILED))
    elif isinstance(node, ItemRecord):
        steps.take_collected(run, node, result)
    else:
        _take_set_up(run, result)


def _take_set_up(run: Run, result: Result) -> None:
    state = run.state
    state.halting = False
    for name, value in result.evaluated.items():
        run.remember(phases.PARAM + name, value)
    phases.refresh_spec(run)
    # If it was cut short before all its parameters were worked out, no handler could have them.
    has_params = bool(result.evaluated) or not run.plan.evaluates
    cut_short = result.outcome not in (Outcome.SUCCEEDED, Outcome.UNMET, Outcome.FAILED)
    state.set_up = not cut_short or (has_params and result.outcome is not Outcome.UNSTARTED)
    if result.outcome is Outcome.UNMET:
        state.conclusion = Conclusion(Status.ABORTED, result.error, EndCause.UNMET)
    elif result.error:
        state.conclusion = Conclusion(Status.FAILED, result.error)


def _take_called(run: Run, child_id: str) -> None:
    run.child_activity.pop(child_id, None)
    if item := run.children.get(child_id):
        item.called = True
        run.changed(item)


def _take_child_end(run: Run, end: RunEnd) -> None:
    steps.take_child_end(run, end)
    if end.lost:
        _lose(run, end.at)
    elif end.status is Status.INTERRUPTED:
        _stop(run, Stop(end.error, Status.INTERRUPTED))


def _take_time(run: Run) -> None:
    state = run.state
    if state.deadline is not None and state.deadline <= run.now.awake and state.paused_at is None:
        state.deadline = None
        if not (state.phase is Phase.STEPS and run.graph.done and run.graph.all_went_well):
            state.timed_out = True
            _halt(run)
    elif state.phase is Phase.STEPS:
        run.unsettled.append(run.graph)


def _stop(run: Run, stop: Stop) -> None:
    """Only the first request counts, so the handlers that it starts are left to run."""
    state = run.state
    if state.stop is None or (stop.skip_handlers and not state.skips_handlers):
        state.stop = state.stop or Conclusion(stop.status, stop.reason, stop.ending)
        state.skips_handlers |= stop.skip_handlers
        _halt(run)


def _lose(run: Run, last_alive: float) -> None:
    run.state.lost_at = max(run.state.lost_at or 0, last_alive)
    _stop(run, Stop(None, Status.INTERRUPTED, skip_handlers=True))


def _halt(run: Run) -> None:
    state = run.state
    if state.job is Job.SET_UP:
        steps.halt_attempt(run, state)
    elif state.phase is Phase.STEPS:
        steps.halt_graph(run, run.graph)
        if "wait" in run.handlers:
            steps.halt_step(run, run.handlers["wait"])
    elif state.handler:
        steps.halt_step(run, run.handlers[state.handler])
