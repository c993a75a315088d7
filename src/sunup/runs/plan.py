"""The part of a workflow that decides the order of a run. All else is the worker's business."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple


class Shape(StrEnum):
    PLAIN = "plain"  # a worker carries it out in one go
    WAIT = "wait"
    FOREACH = "foreach"
    CALL = "call"  # of other workflows


class StepPlan(NamedTuple):
    name: str
    id: str | None
    work: str  # the same for two steps that do the same, whatever they are called
    depends: tuple[str, ...]
    shape: Shape
    mentions: frozenset[str]  # the ids that its references may name
    output: str | None  # the variable that it sets
    has_outputs: bool  # of any form
    merged_logs: bool
    covers_skip: bool
    timeout: float
    selector: Mapping[str, str] | None  # None follows the foreach that it is in, or the run
    rewind_to: str | None = None  # the step that its approval sends back to, if not itself
    # Of a foreach or a dag.run.
    at_once: int = 1
    body: "GraphPlan | None" = None
    collects: bool = False


class GraphPlan(NamedTuple):
    steps: Mapping[str, StepPlan]  # by name, in written order
    dependents: Mapping[str, Sequence[str]]


class Plan(NamedTuple):
    graph: GraphPlan
    handlers: Mapping[str, StepPlan]  # by key under handler_on
    documents: Mapping[str, "Plan"]
    secret_refs: tuple[str, ...]
    has_preconditions: bool
    evaluates: bool  # some parameter has an `eval`
    needs_clean_up: bool
    timeout: float
    selector: Mapping[str, str] | None
    max_active_steps: int
    delay: float

    @property
    def is_one_attempt(self) -> bool:
        """If all goes well, its run is a single attempt on the device, with no time limit to count."""
        step, more = next(iter(self.graph.steps.values())), len(self.graph.steps) > 1
        before_or_after = self.has_preconditions or self.evaluates or self.handlers or self.needs_clean_up
        return step.shape is Shape.PLAIN and not (
            more or before_or_after or self.timeout or self.selector or step.selector
        )
