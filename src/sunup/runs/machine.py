"""The run's state machine: set-up, steps, handlers, and the status that they add up to.

`begin`, `resume` and `advance` read no clock and touch no file. They change the run that they are given, in
place so that the cost is that of the change, and return what to write, start, stop and wait for.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from sunup.i18n import _
from sunup.rules.runs import EndCause, Status, StepStatus
from sunup.runs import parking, steps, waits
from sunup.runs.attempts import Job, Outcome, Result
from sunup.runs.graph import failure_of
from sunup.runs.run import Activity, Effects, Now, Run, RunEnd, Stop
from sunup.runs.state import Conclusion, ItemRecord, Node, Phase, Place, Reply, StepRecord
from sunup.runs.submitting import submit

_LATE_HANDLER_SEC = 300  # after a stop or a timeout, nothing else would end a handler that hangs
_PARAM = "param "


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
    run.now, state = now, run.state
    run.effects = Effects(dict(run.rows), dict(run.memos))
    _refresh_spec(run)
    _set_deadline(run, run.plan.timeout)
    if (
        run.plan.has_preconditions
        or run.plan.evaluates
        or state.selector
        or state.earlier_id
        or state.conclusion
    ):
        state.phase = Phase.SET_UP
        submit(run, state, Job.SET_UP)
    else:
        _enter_init(run)
    return _settle(run)


def resume(run: Run) -> Effects:
    """For a run that was read from the store: what it was waiting for. Nothing changes."""
    effects, state = Effects(), run.state
    _refresh_spec(run)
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
    while _phase_is_over(run):
        _NEXT[run.state.phase](run)
        steps.settle(run)
    if parking.concerns(run) and not run.effects.end:
        busy = parking.is_busy(run) or waits.announce(run)
        if busy and run.state.place is not Place.HELD:  # a child was given the place, or it is being stopped
            parking.take_place(run)
            return _settle(run)
        parking.review(run, busy=busy)
    return run.effects


def _refresh_spec(run: Run) -> None:
    evaluated = {
        key.removeprefix(_PARAM): value for key, value in run.memos.items() if key.startswith(_PARAM)
    }
    outputs = {
        variable: step.output
        for step in run.handlers.values()
        if (variable := run.plan_of(step).output) and step.output is not None
    }
    if evaluated or outputs:
        run.spec = msgspec.structs.replace(run.spec, evaluated=evaluated, handler_outputs=outputs)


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
        run.remember(_PARAM + name, value)
    _refresh_spec(run)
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


# Phases.


def _phase_is_over(run: Run) -> bool:
    state = run.state
    if state.phase is Phase.DONE or state.job:
        return False
    if state.phase is Phase.STEPS:
        announcing = "wait" in run.handlers and run.handlers["wait"].status.under_way
        over = run.graph.done and not announcing
    else:
        over = not (state.handler and run.handlers[state.handler].status.under_way)
    return over and (not run.plan.handlers or run.may_work())


def _goes_on(run: Run) -> bool:
    return not (run.state.conclusion or run.state.stop or run.state.timed_out)


def _set_deadline(run: Run, seconds: float) -> None:
    run.state.deadline = run.now.awake + seconds if seconds else None
    if run.state.deadline is not None:
        run.effects.timers.append((run.state.deadline, 0))


def _enter_init(run: Run) -> None:
    run.state.phase = Phase.INIT
    if _goes_on(run):
        _start_handler(run, "init")


def _enter_steps(run: Run) -> None:
    state = run.state
    if failure := _end_handler(run):
        state.conclusion = failure
    state.phase = Phase.STEPS
    if _goes_on(run):
        run.unsettled.append(run.graph)
    else:
        steps.halt_graph(run, run.graph)


def _enter_outcome(run: Run) -> None:
    state = run.state
    state.conclusion = state.conclusion or _conclusion_of_steps(run)
    state.phase, status = Phase.OUTCOME, state.conclusion.status
    was_stopped = state.stop and state.stop.status is not Status.FAILED  # so no retry follows
    if status.good:
        _start_last_handler(run, "success")
    elif status not in (Status.FAILED, Status.REJECTED) and not state.given_up:
        _start_last_handler(run, "abort")
    elif state.given_up or was_stopped or status is Status.REJECTED or not state.will_retry:
        _start_last_handler(run, "failure")


def _conclusion_of_steps(run: Run) -> Conclusion:
    state = run.state
    if state.stop and not run.graph.all_went_well:
        return state.stop
    if state.timed_out and not state.stop:
        error = _("The run took longer than its limit of {seconds} s.", seconds=run.plan.timeout)
        return Conclusion(Status.FAILED, error, EndCause.TIMED_OUT)
    return run.graph.add_up()


def _enter_exit(run: Run) -> None:
    _end_last_handler(run)
    run.state.phase = Phase.EXIT
    if not run.state.given_up:  # the attempt that failed has run it
        _start_last_handler(run, "exit")


def _enter_clean_up(run: Run) -> None:
    _end_last_handler(run)
    state = run.state
    state.phase = Phase.CLEAN_UP
    if state.lost_at is not None or (state.set_up and run.plan.needs_clean_up):
        submit(run, state, Job.CLEAN_UP)


def _end(run: Run) -> None:
    state = run.state
    state.phase, conclusion = Phase.DONE, state.conclusion
    assert conclusion
    if state.lost_at is not None:
        conclusion = Conclusion(Status.INTERRUPTED, _("Sunup stopped while this run was active."))
    run.effects.end = RunEnd(
        run.id,
        conclusion.status,
        state.lost_at or _ended_at(run),
        conclusion.error,
        run.graph.outputs(),
        stopped=state.stop is not None and state.stop.status is Status.ABORTED,
        lost=state.lost_at is not None,
        ending=conclusion.ending,
    )


def _ended_at(run: Run) -> float:
    """When its last step ended, which may be long before a scheduler heard of it."""
    if run.state.stop or run.state.timed_out:
        return run.now.wall
    ends = (step.finished_at or 0 for step in (*run.graph.steps.values(), *run.handlers.values()))
    last = max(ends)
    return last if last >= run.spec.started_at else run.now.wall


_NEXT = {
    Phase.SET_UP: _enter_init,
    Phase.INIT: _enter_steps,
    Phase.STEPS: _enter_outcome,
    Phase.OUTCOME: _enter_exit,
    Phase.EXIT: _enter_clean_up,
    Phase.CLEAN_UP: _end,
}


# Handlers.


def _start_handler(run: Run, key: str) -> None:
    if plan := run.plan.handlers.get(key):
        run.state.handler = key
        run.handlers[key] = StepRecord(plan.name, handler=key, number=run.new_number())
        steps.start(run, run.handlers[key])


def _start_last_handler(run: Run, key: str) -> None:
    state, plan = run.state, run.plan.handlers.get(key)
    if plan and state.set_up and not state.skips_handlers:
        late = state.stop or state.timed_out or state.given_up
        _set_deadline(run, _LATE_HANDLER_SEC if late and not plan.timeout else 0)
        _start_handler(run, key)


def _end_handler(run: Run) -> Conclusion | None:
    """How it failed, if it did."""
    key, run.state.handler = run.state.handler, ""
    if not key:
        return None
    _refresh_spec(run)
    step = run.handlers[key]
    failed = step.status is StepStatus.FAILED and not step.covered
    return Conclusion(Status.FAILED, failure_of(step)) if failed else None


def _end_last_handler(run: Run) -> None:
    state = run.state
    cut_short = state.handler and run.handlers[state.handler].status is run.stopped_as
    failure = _end_handler(run) or (state.stop if cut_short else None)
    if failure and state.conclusion and state.conclusion.status is Status.SUCCEEDED:
        state.conclusion = failure
