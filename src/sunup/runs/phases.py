"""The phases of a run, from set-up to clean-up: the handler that each starts, and the status that it ends with."""

import msgspec

from sunup.i18n import _
from sunup.rules.runs import EndCause, Status, StepStatus
from sunup.runs import steps
from sunup.runs.attempts import Job
from sunup.runs.graph import failure_of
from sunup.runs.run import Run, RunEnd
from sunup.runs.state import Conclusion, Phase, StepRecord
from sunup.runs.submitting import submit

_LATE_HANDLER_SEC = 300  # after a stop or a timeout, nothing else would end a handler that hangs
PARAM = "param "  # how the key of a memo begins if it holds a worked-out parameter


def begin(run: Run) -> None:
    state = run.state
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


def enter_next(run: Run) -> None:
    _NEXT[run.state.phase](run)


def refresh_spec(run: Run) -> None:
    """Let later attempts see the worked-out parameters, and the outputs of handlers."""
    evaluated = {key.removeprefix(PARAM): value for key, value in run.memos.items() if key.startswith(PARAM)}
    outputs = {
        variable: step.output
        for step in run.handlers.values()
        if (variable := run.plan_of(step).output) and step.output is not None
    }
    if evaluated or outputs:
        run.spec = msgspec.structs.replace(run.spec, evaluated=evaluated, handler_outputs=outputs)


def is_over(run: Run) -> bool:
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
    refresh_spec(run)
    step = run.handlers[key]
    failed = step.status is StepStatus.FAILED and not step.covered
    return Conclusion(Status.FAILED, failure_of(step)) if failed else None


def _end_last_handler(run: Run) -> None:
    state = run.state
    cut_short = state.handler and run.handlers[state.handler].status is run.stopped_as
    failure = _end_handler(run) or (state.stop if cut_short else None)
    if failure and state.conclusion and state.conclusion.status is Status.SUCCEEDED:
        state.conclusion = failure
