"""Starting, cancelling and retrying runs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress

from sunup.actions.context import Context
from sunup.actions.project import workflows as workflow_actions
from sunup.actions.running import history as history_actions
from sunup.errors import Conflict, NotFound, Refused, SunupError
from sunup.i18n import _
from sunup.rules.names import full_name
from sunup.rules.payload import Payload
from sunup.rules.runs import DropCause, Status, Trigger
from sunup.rules.settings import DEFAULT_QUEUE
from sunup.runs.plan import StepPlan
from sunup.scheduler.catalog import WorkflowFile
from sunup.scheduler.definitions import Definitions
from sunup.scheduler.reader import FilesNotAnswering
from sunup.store import definitions, history, ledger, queues, runs, workflows
from sunup.store.history import RunRow
from sunup.workflow import params as workflow_params
from sunup.workflow.model import Step


def start(
    context: Context,
    file: WorkflowFile,
    params: Mapping[str, str] | None = None,
    trigger: Trigger = Trigger.MANUAL,
) -> RunRow:
    """Queue a run. It waits, and says so, while Sunup or its engine isn't running."""
    workflow, store = workflow_actions.runnable(file), context.store
    workflow_params.resolve(workflow, params or {})
    with store.write():
        workflow_id = workflow_actions.id_of(context, file)
        run_id = runs.enqueue(
            store,
            file.project,
            workflow_id,
            workflow.queue,
            trigger,
            context.clock.now(),
            payload=Payload(params or {}),
        )
    context.nudge()
    return history_actions.find(context, run_id)


def refuse_undeclared(file: WorkflowFile, params: Mapping[str, str]) -> None:
    """For a caller who may start workflows but not write them.

    A workflow that declares no parameters takes any as variables, and one such as BASH_ENV runs a command.
    """
    declared = {param.name for param in workflow_actions.runnable(file).params}
    for name in sorted(params.keys() - declared):
        raise Refused(_("{name} isn't among this workflow's params. Declare it there first.", name=name))


def second_copy_question(context: Context, file: WorkflowFile) -> str | None:
    """What to ask before a start by hand. With `max_active_runs`, the workflow has said what it wants."""
    workflow_id = workflows.id_of(context.store, file.project, file.name)
    rows = history.under_way(context.store)
    if workflow_actions.runnable(file).max_active_runs or all(run.workflow_id != workflow_id for run in rows):
        return None
    return _("A run of {name} is already under way. Start another beside it?", name=file.name)


def test_schedule(context: Context, file: WorkflowFile) -> RunRow:
    return start(context, file, trigger=Trigger.SCHEDULE_TEST)


def cancel(context: Context, run_id: str) -> RunRow:
    """A queued run is taken out at once. One that a worker has is asked to stop, and is returned still active."""
    store = context.store
    with store.write():
        run = history_actions.find(context, run_id)
        if not run.status.active:
            raise Conflict(_("Run {id} isn't queued or running, so there is nothing to cancel.", id=run.id))
        _cancel(context, run)
    context.nudge()
    return history_actions.find(context, run.id)


def cancel_each(context: Context, chosen: Sequence[RunRow]) -> list[RunRow]:
    """In one transaction, so that none starts or ends in between. Of several, one that has ended is passed over."""
    with context.store.write():
        for run in chosen:
            with suppress(Conflict) if chosen[1:] else nullcontext():
                cancel(context, run.id)
    context.nudge()
    return [history_actions.find(context, run.id) for run in chosen]


def _cancel(context: Context, run: RunRow) -> None:
    if run.status.under_way or run.prefetched_by:
        runs.request_stop(context.store, run)
        return
    runs.finish(context.store, run, Status.ABORTED, context.clock.now(), _("Cancelled."))
    if run.trigger is Trigger.CATCH_UP and run.scheduled_for is not None:
        ledger.drop_backlog(context.store, run.workflow_id, run.scheduled_for, DropCause.CANCELLED)


def cancel_catch_up(context: Context, file: WorkflowFile) -> int:
    """Drop the workflow's whole backlog, and return its number of slots. A catch-up run that has begun goes on."""
    store = context.store
    with store.write():
        workflow_id = workflow_actions.id_of(context, file)
        dropped = ledger.drop_backlog(store, workflow_id, math.inf, DropCause.CANCELLED)
        for run in queues.waiting_for_slots(store, workflow_id):
            if run.trigger is Trigger.CATCH_UP:
                runs.withdraw(store, run)
    context.nudge()
    return dropped


def retry(context: Context, run_id: str, *, from_step: str | None = None, recorded: bool = False) -> RunRow:
    """Queue a new run that goes on from this one's failed and unfinished steps, and from `from_step`.

    It takes the file as it is now, unless `recorded`.
    """
    store, run = context.store, history_actions.find(context, run_id)
    if refusal := why_no_retry(context, run, from_step=from_step):
        raise Conflict(refusal)
    current = None if recorded or run.child_name else changed_file(context, run)
    if current:
        try:
            workflow = workflow_actions.runnable(current)
            workflow_params.resolve(workflow, runs.params_of(store, run))
        except SunupError as error:
            hint = _(
                "To retry with the version that the run began with: sunup retry {id} --recorded", id=run.id
            )
            raise Conflict(f"{error}\n{hint}") from None
        run = run._replace(definition_id=None, queue=workflow.queue or DEFAULT_QUEUE)
    if from_step is not None:
        from_step = _step_called(context, run, from_step)
    with store.write():
        if refusal := why_no_retry(context, run, from_step=from_step):  # a second click may have come first
            raise Conflict(refusal)
        retry_id = runs.enqueue_retry(store, run, context.clock.now(), from_step=from_step)
    context.nudge()
    return history_actions.find(context, retry_id)


def changed_file(context: Context, run: RunRow) -> WorkflowFile | None:
    """The workflow's file, if it is no longer what the run began with."""
    try:
        file = context.catalog.find(run.project, run.workflow)
    except FilesNotAnswering:
        return None
    recorded = run.definition_id and definitions.source_of(context.store, run.definition_id)[0]
    return file if file and recorded and file.digest != recorded else None


def _step_called(context: Context, run: RunRow, word: str) -> str:
    """The name of the step that has this name or id, in the version that the retry will take."""
    steps: Iterable[StepPlan | Step]
    if definition := Definitions(context.store).of(run):
        steps = definition.plan.graph.steps.values()
    else:
        steps = workflow_actions.runnable(
            workflow_actions.find(context, f"{run.project}/{run.workflow}")
        ).steps
    for step in steps:
        if word in (step.name, step.id):
            return step.name
    known = ", ".join(step.name for step in steps)
    raise NotFound(_("There is no step called {name}. The steps are: {known}", name=word, known=known))


def why_no_retry(context: Context, run: RunRow, *, from_step: str | None = None) -> str | None:
    if run.status is Status.MISSED:
        name = full_name(run.project, run.workflow)
        return _("A missed time has no run to retry. To run the workflow now: sunup run {name}", name=name)
    if run.status is Status.RUNNING and history_actions.daemon_died(context):
        return _("Sunup has to clear up after run {id} first. Start it with: sunup", id=run.id)
    if run.status.active:
        return _("Run {id} hasn't ended yet.", id=run.id)
    if run.status is Status.SUCCEEDED and from_step is None:
        return _("Run {id} succeeded, so there is nothing to retry.", id=run.id)
    if run.parent_id:
        return _("Run {id} was called by run {parent}. Retry that one.", id=run.id, parent=run.parent_id)
    if workflows.id_of(context.store, run.project, run.workflow) != run.workflow_id:
        return _("The workflow {name} has been deleted.", name=run.workflow)
    # Going on from an earlier point would do again what the later run has done, in the same work folder.
    later = [other for other in history.retries_of(context.store, run.origin_id) if other.seq > run.seq]
    for other in reversed(later):
        if other.started_at or other.status.active:
            return _("Run {id} has already been retried, by run {later}.", id=run.id, later=other.id)
    return None
