"""Carrying out attempts, many at a time, and reporting one result for each."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress

from sunup.errors import SunupError
from sunup.host import offload
from sunup.runs.attempts import Attempt, Job, Outcome, Result, StepValues
from sunup.worker import conditions, frames, logs
from sunup.worker.cancel_scope import CancelScope
from sunup.worker.contexts import Contexts
from sunup.worker.failures import explain
from sunup.worker.folder_cleanup import SWEEPER
from sunup.worker.masking import NO_SECRETS
from sunup.worker.request import Machine
from sunup.worker.run_context import ATTEMPT_KEY, RunContext
from sunup.worker.step import StepAttempt
from sunup.worker.step_environment import StepEnvironment


class Worker:
    """It lives on an event loop, and knows nothing of how attempts reach it."""

    def __init__(self, machine: Machine, report: Callable[[Result], None]) -> None:
        self.machine = machine
        self.contexts = Contexts(machine)
        self.attempts: dict[str, asyncio.Task[None]] = {}  # those under way, by key
        self._report = report
        self._cancelled: dict[str, Outcome] = {}

    def submit(self, attempt: Attempt, on_record: Awaitable[bool] | None = None) -> None:
        """With `on_record`, it first waits to hear that its start is on disk, and otherwise never starts."""
        # Until the attempt says otherwise: a task that is cancelled at once never runs a line.
        result = Result(attempt.key, Outcome.CANCELLED)
        task = self.attempts[attempt.key] = asyncio.create_task(self._carry_out(attempt, result, on_record))
        task.add_done_callback(lambda _task: self._ended(result))

    def cancel(self, key: str, outcome: Outcome = Outcome.CANCELLED) -> None:
        if key in self.attempts and key not in self._cancelled:
            self._cancelled[key] = outcome
            self.attempts[key].cancel()

    def process_ids(self) -> Iterator[int]:
        return (pid for context in self.contexts for pid in context.running)

    def close(self) -> None:
        for context in list(self.contexts):
            self.contexts.release(context.request.id)
        SWEEPER.sweep()

    def _ended(self, result: Result) -> None:
        del self.attempts[result.key]
        cancelled_as = self._cancelled.pop(result.key, Outcome.CANCELLED)
        if result.outcome is Outcome.CANCELLED:
            result.outcome, result.again = cancelled_as, None
        result.at = self.machine.clock.now()
        self._report(result)

    async def _carry_out(self, attempt: Attempt, result: Result, on_record: Awaitable[bool] | None) -> None:
        if on_record and not await on_record:
            result.outcome = Outcome.UNSTARTED
            return
        ATTEMPT_KEY.set(attempt.key)
        context, failure = None, Outcome.NOT_SET_UP
        try:
            with CancelScope() as limit:
                if attempt.time_limit is not None:
                    limit.after(attempt.time_limit, self.machine.clock)
                context = await self.contexts.of(attempt.run)
                await self._get_ready(context, attempt)
                failure = Outcome.FAILED
                if attempt.note:
                    context.note(attempt.note)
                await _JOBS[attempt.job](context, attempt, result)
        except Exception as error:  # noqa: BLE001 - an attempt always ends with a result
            result.outcome = failure
            result.error = (context.masker if context else NO_SECRETS).mask(explain(error))

    async def _get_ready(self, context: RunContext, attempt: Attempt) -> None:
        if attempt.earlier_id:
            source = self.machine.runs_home.log_folder(attempt.earlier_id)
            await offload.in_thread(
                lambda: logs.bring_over(attempt.earlier_files, source, context.request.log_folder)
            )
        if attempt.job is not Job.CLEAN_UP:
            await self.contexts.set_up(context)
        elif context.request.workflow.secrets and not any(
            each.eval for each in context.request.workflow.params
        ):
            with suppress(SunupError, OSError):  # most clean-ups need no secret, so they go ahead
                await self.contexts.set_up(context)


async def _check_preconditions(context: RunContext, attempt: Attempt, result: Result) -> None:
    result.evaluated = context.masker.seal(context.evaluated)
    unmet = None
    if attempt.preconditions and (preconditions := context.request.workflow.preconditions):
        environment = StepEnvironment(context, frames.run_scope(context))
        await environment.reach_folder()
        unmet = await conditions.first_unmet(preconditions, environment)
    result.outcome = Outcome.UNMET if unmet else Outcome.SUCCEEDED
    result.error = unmet and context.masker.mask(unmet)


async def _attempt_step(context: RunContext, attempt: Attempt, result: Result) -> None:
    await StepAttempt(context, attempt, result).run()


async def _collect(context: RunContext, attempt: Attempt, result: Result) -> None:
    foreach = frames.step_of(context.request.workflow, attempt.frames).foreach
    assert foreach
    outputs = frames.scope_of(context, attempt).expand_all(foreach.collect)
    sealed = context.masker.seal(outputs, for_caller=context.caller is not None)
    result.outcome, result.values = Outcome.SUCCEEDED, StepValues(outputs=sealed)


async def _clean_up(context: RunContext, _attempt: Attempt, result: Result) -> None:
    from sunup.worker.programs import clean_up_run

    await clean_up_run(context)
    result.outcome = Outcome.SUCCEEDED


_JOBS = {
    Job.SET_UP: _check_preconditions,
    Job.STEP: _attempt_step,
    Job.EXPAND: _attempt_step,
    Job.WAIT: _attempt_step,
    Job.GATHER: _attempt_step,
    Job.COLLECT: _collect,
    Job.CLEAN_UP: _clean_up,
}
