"""What is stored of a run. Each step and each item is a row of its own, so a change writes only itself.

Deadlines and delays are in awake time, counted across restarts of the machine. Only `StepWait.until` is not.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import msgspec

from sunup.rules.runs import Decision, EndCause, Status, StepStatus, Wait
from sunup.runs.attempts import Call, Job, StepWait
from sunup.runs.encoding import Data

GOOD = (StepStatus.SUCCEEDED, StepStatus.PARTIALLY_SUCCEEDED)

# Past these numbers of steps, a run's page leaves out the items that succeeded, and then those that failed.
_SHOWN_WITH_SUCCESSES = 200
_SHOWN_WITH_FAILURES = 500


class Node(Data, kw_only=True):
    """A part of a run that can have an attempt under way: a step, an item, or the run itself."""

    number: int = 0  # unique in the run
    job: Job | None = None  # of the attempt under way
    worker: str = ""  # that has it
    serial: int = 0  # of its latest attempt, of any job
    machine: str = ""  # that carried out its last one, unless it was the device
    halting: bool = False  # it has been told to stop

    def key_in(self, run_id: str) -> str:
        """Of its latest attempt."""
        return f"{run_id}.{self.number}.{self.serial}"


class Reply(Data):
    """A person's answer to a waiting step."""

    step: int
    serial: int  # the step's when it asked, so that an answer to an earlier round counts for nothing
    decision: Decision
    at: float
    by: str = ""  # empty if the time limit decided
    values: dict[str, str] = {}
    comment: str = ""


class StepRecord(Node, tag="step"):
    name: str  # in a foreach, `outer[0].inner`
    status: StepStatus = StepStatus.PENDING
    depends: list[str] = []
    handler: str = ""  # its key under handler_on, if it is a handler
    item: int = 0  # the number of the item that it is for, if it is in a foreach
    started_at: float | None = None
    finished_at: float | None = None
    attempts: int = 0
    command: str | None = None  # once an attempt has ended
    folder: str | None = None
    exit_code: int | None = None
    error: str | None = None
    covered: bool = False  # by its continue_on
    # Relative to the run's log folder. A file exists only once something was written to it.
    stdout: str | None = None
    stderr: str | None = None
    attachments: list[str] = []
    logged: int = 0
    children: list[str] = []
    # What it hands on, with secrets sealed.
    output: str | None = None
    fields: str | None = None
    outputs: dict[str, str] = {}
    memory: Any = None
    # Where it is in its retry and repeat policies.
    retries: int = 0
    rounds: int = 0
    resume_at: float | None = None
    # While its items run.
    deadline: float | None = None
    timed_out: bool = False
    # While it waits. `resume_at` is then its next look, and `deadline` its timeout.
    wait: StepWait | None = None
    announced: bool = False  # the wait handler has been started for it
    replies: list[Reply] = []  # one for each time that it asked
    inputs: dict[str, str] = {}  # the variables that its approval hands on
    sent_back: list[Reply] = []  # the answers that had it done again
    previous_stdout: str | None = None

    @property
    def asks(self) -> bool:
        """It waits for a person, who hasn't answered."""
        answered = self.replies and self.replies[-1].serial == self.serial
        return bool(self.wait and self.wait.on is Wait.PERSON and not answered)


class ItemRecord(Node, tag="item"):
    step: int  # the number of its foreach or dag.run step
    index: int
    status: StepStatus = StepStatus.PENDING
    memo: str | None = None  # the key under which the run remembers that it is done
    value: str | None = None
    key: str = ""
    call: Call | None = None
    called: bool = False  # the child run exists
    result: dict[str, Any] = {}  # its entry in the step's output, with an "error" if it failed


Row = StepRecord | ItemRecord


class Phase(StrEnum):
    SET_UP = "set_up"
    INIT = "init"
    STEPS = "steps"
    OUTCOME = "outcome"  # the success, failure or abort handler
    EXIT = "exit"
    CLEAN_UP = "clean_up"
    DONE = "done"


class Conclusion(Data):
    status: Status
    error: str | None = None
    ending: EndCause | None = None


class Place(StrEnum):
    """A run's place in its queue. One that only waits is *parked*: it has given up its place."""

    HELD = "held"
    GIVEN_UP = "given_up"
    WANTED = "wanted"  # its wait is over, and it has more to do


class RunState(Node):
    """The run as a whole. For a plain run every field keeps its default, and nothing need be written."""

    phase: Phase = Phase.STEPS
    handler: str = ""  # the one that this phase has started
    conclusion: Conclusion | None = None
    stop: Conclusion | None = None  # the first request to stop
    timed_out: bool = False
    set_up: bool = False  # some worker has worked out its variables
    skips_handlers: bool = False
    lost_at: float | None = None  # an attempt was lost, and was last alive then
    will_retry: bool = False  # if it fails, the workflow's retry policy tries again
    given_up: bool = False  # it is a retry that won't be made, and is here to run the failure handler
    earlier_id: str | None = None  # the run that it goes on from
    deadline: float | None = None
    caller_deadline: float | None = None
    next_start_at: float | None = None  # by delay_sec
    place: Place = Place.HELD
    paused_at: float | None = None  # since when only people are waited for, which no timeout counts
    last_number: int = 0  # kept when rows are removed, so that no number comes twice
    selector: dict[str, str] = {}  # its workflow's, or else that of the step which called it
    params: dict[str, str] = {}  # of a called run, with its caller's secrets sealed


def shown_steps(rows: Iterable[Row]) -> list[StepRecord]:
    """A run's steps as people see them, those of a foreach after it."""
    steps: dict[int, list[StepRecord]] = {}
    items: dict[int, list[ItemRecord]] = {}
    for row in rows:
        if isinstance(row, StepRecord):
            steps.setdefault(row.item, []).append(row)
        else:
            items.setdefault(row.step, []).append(row)
    shown: list[StepRecord] = []

    def add(step: StepRecord) -> None:
        own = sorted(items.get(step.number, ()), key=lambda item: item.index)
        under_way = [item.call.run_id for item in own if item.call and item.called]
        shown.append(
            msgspec.structs.replace(step, children=[*step.children, *under_way]) if under_way else step
        )
        for item in own:
            limit = _SHOWN_WITH_SUCCESSES if item.status in GOOD else _SHOWN_WITH_FAILURES
            if item.status is StepStatus.RUNNING or len(shown) < limit:
                for inner in steps.get(item.number, ()):
                    add(inner)

    for step in steps.get(0, ()):
        add(step)
    return shown
