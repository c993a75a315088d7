"""A run's first state. A retry goes on from an earlier run, whose finished steps stay finished."""

import re
from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import msgspec

from sunup.i18n import _
from sunup.rules.runs import Status, StepStatus, Trigger
from sunup.runs import machine
from sunup.runs.attempts import Attempt, Call, RunSpec, WorkflowText
from sunup.runs.plan import GraphPlan, Plan, StepPlan
from sunup.runs.run import Now, Run
from sunup.runs.state import GOOD, Conclusion, Row, RunState, StepRecord

_NUMBERED = re.compile(r"_\d+$")


class EarlierRun(NamedTuple):
    id: str
    rows: Sequence[Row]
    memos: Mapping[str, Any]
    again_from: str | None = None  # this step and those after it run again, even if they had finished
    names: Mapping[str, str] | None = None  # if the file has changed: what each of its steps was called


def new_run(plan: Plan, spec: RunSpec, state: RunState, earlier: EarlierRun | None = None) -> Run:
    kept = _finished(plan.graph, earlier) if earlier else {}
    # Logs' names begin with a step's number, and this run's own must not take one that it brings over.
    taken = (
        number for step in kept.values() if (number := (step.stdout or "").partition("-")[0]).isdecimal()
    )
    first = max(map(int, taken), default=0) + 1
    rows = [
        msgspec.structs.replace(kept.get(name) or StepRecord(name), number=number, depends=list(step.depends))
        for number, (name, step) in enumerate(plan.graph.steps.items(), first)
    ]
    if plan.selector is not None:
        state.selector = dict(plan.selector)
    if state.selector:  # a retry goes on where the work folder is
        state.machine = next(
            (step.machine for name, step in kept.items() if plan.graph.steps[name].selector is None), ""
        )
    if earlier:
        state.earlier_id = earlier.id
        _check_outputs(plan.graph, kept, state)
    return Run(plan, spec, state, rows, dict(earlier.memos) if earlier else {})


def prefetched_run(plan: Plan, spec: RunSpec, state: RunState) -> Run:
    """Its first attempt will have `prefetch_key`, which it can't have again if the worker gives it back."""
    run = new_run(plan, spec, state)
    run.step(1).serial = -1  # submitting adds one
    return run


def prefetched_attempt(plan: Plan, spec: RunSpec) -> Attempt:
    """What that run will begin with. Its plan is one attempt, which is the same whenever it begins."""
    return machine.begin(prefetched_run(plan, spec, RunState()), Now(0, 0)).attempts[0]


def child_spec(caller: RunSpec, call: Call, source: WorkflowText, now: float) -> RunSpec:
    """It still lacks its secrets."""
    return RunSpec(
        call.run_id,
        call.name,
        source,
        Trigger.SUB_WORKFLOW,
        now,
        origin_id=call.run_id,
        document=call.name if call.is_document else None,
        params=call.params,
        scheduled_for=caller.scheduled_for,
        caller=caller,
        trial=caller.trial,
    )


def earlier_names(old: GraphPlan, new: GraphPlan) -> dict[str, str]:
    """Which step of an earlier version of a workflow each step is, by name.

    A step with no name of its own is called after its place, and one that is added or removed shifts the rest.
    So such a step, like one that was renamed, is known by what it does.
    """
    left = dict(old.steps)
    names: dict[str, str] = {}

    def pair(test: Callable[[StepPlan, StepPlan], bool]) -> None:
        for step in (each for each in new.steps.values() if each.name not in names):
            if was := next((it for it in left.values() if test(it, step)), None):
                names[step.name] = left.pop(was.name).name

    pair(
        lambda was, step: was.name == step.name and (was.work == step.work or not _NUMBERED.search(step.name))
    )
    pair(lambda was, step: was.work == step.work)
    if len(old.steps) == len(new.steps) and all(name == was for name, was in names.items()):
        pair(lambda was, step: was.name == step.name)
    return names


def _finished(plan: GraphPlan, earlier: EarlierRun) -> dict[str, StepRecord]:
    """The steps that a retry keeps, by name."""
    steps = {
        row.name: row for row in earlier.rows if isinstance(row, StepRecord) and not (row.handler or row.item)
    }
    if earlier.names is not None:
        steps = {
            name: msgspec.structs.replace(steps[was], name=name)
            for name, was in earlier.names.items()
            if was in steps
        }
    again: set[str] = set()
    kept: dict[str, StepRecord] = {}
    for name in TopologicalSorter({name: step.depends for name, step in plan.steps.items()}).static_order():
        if name == earlier.again_from or again.intersection(plan.steps[name].depends):
            again.add(name)
        if name in again or (step := steps.get(name)) is None:
            continue
        if step.status in GOOD:
            kept[name] = step
        # A skipped step is looked at again if something before it is about to run again.
        elif step.status is StepStatus.SKIPPED and kept.keys() >= set(plan.steps[name].depends):
            kept[name] = msgspec.structs.replace(step, covered=plan.steps[name].covers_skip)
    return kept


def _check_outputs(plan: GraphPlan, kept: Mapping[str, StepRecord], state: RunState) -> None:
    for name, step in kept.items():
        has_none = step.output is None and step.fields is None and not step.outputs
        if step.status in GOOD and plan.steps[name].has_outputs and has_none and not state.conclusion:
            error = _("The outputs of the step {name} are gone. Start a new run.", name=name)
            state.conclusion, state.skips_handlers = Conclusion(Status.FAILED, error), True
