"""All that passes between a run and a worker: attempts one way, and their results the other.

It is plain data, with nothing that only one machine would understand. No secret is in it: a stored secret
travels encrypted, and in any other value a secret is *sealed*, that is, replaced by its name.
"""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import Any, Protocol

from sunup.rules.runs import Trigger, Wait
from sunup.runs.encoding import Data

REMOTE = "remote-"  # how a worker's id begins if it stands for other machines


class WorkflowText(Data):
    """A workflow's file, as it was when the run began."""

    project: str
    file: str  # relative to the project's workflows
    digest: str
    text: str = ""


class RunSpec(Data):
    """What every attempt of a run needs to know of the run."""

    id: str
    name: str
    source: WorkflowText
    trigger: Trigger
    started_at: float
    origin_id: str  # the first run of a chain of retries, which share one work folder
    document: str | None = None  # which later document of the file it runs, if not the first
    params: dict[str, str] = {}  # unnamed ones are "1", "2", …
    evaluated: dict[str, str] = {}  # the parameters that were worked out by `eval`
    handler_outputs: dict[str, str] = {}
    secrets: dict[str, bytes] = {}  # encrypted, by ref
    scheduled_for: int | None = None
    webhook_body: bytes | None = None
    webhook_headers: dict[str, list[str]] | None = {}  # None if they can't be decrypted
    variables: dict[str, str] = {}  # what the event that started it says, such as TRIGGER_FILE
    caller: "RunSpec | None" = None
    output_key: bytes | None = None  # for secrets in outputs; only another machine needs to be given it
    trial: bool = False  # of a file, in the terminal


class Job(StrEnum):
    """What an attempt does. Most runs need only STEP."""

    SET_UP = "set_up"  # works out parameters, and checks the workflow's preconditions
    STEP = "step"
    EXPAND = "expand"  # works out the items of a foreach, or the calls of a dag.run
    COLLECT = "collect"  # works out a finished item's `collect`
    GATHER = "gather"  # ends a step whose items have all ended
    WAIT = "wait"  # one look at what a step waits for. It changes nothing, so one that is lost is made again.
    CLEAN_UP = "clean_up"  # removes the run's container, and what a dead worker left behind


class StepValues(Data):
    """What a step leaves for those after it."""

    stdout: str | None = None  # the names of its logs
    stderr: str | None = None
    exit_code: int | None = None
    output: str | None = None
    fields: str | None = None  # of a map `output`. JSON text, so that 19.90 stays as it was written.
    outputs: dict[str, str] = {}
    logged: bool = False


class Frame(Data):
    """A step, with what it sees. With no step, it is the end of an item."""

    step: str = ""
    handler: str = ""  # its key under handler_on, if it is a handler
    variables: dict[str, str] = {}  # the outputs of its ancestors
    results: dict[str, StepValues] = {}  # of the steps that it mentions, by id
    stdout: str | None = None
    stderr: str | None = None
    previous_stdout: str | None = None  # from before it was sent back
    # For a foreach around the attempt's step: which item this is.
    item: str | None = None  # JSON text
    index: int = 0
    key: str = ""


class Attempt(Data):
    key: str  # never used twice, so that a worker can tell an attempt that it already has
    job: Job
    run: RunSpec
    frames: list[Frame] = []  # each foreach around the step, outermost first, and then the step
    time_limit: float | None = None  # what is left of the run's timeout, or of an enclosing step's
    selector: dict[str, str] = {}  # the labels that its machine must have; none for the device
    machine: str = ""  # the very one, if it has files that this attempt needs
    preconditions: bool = True
    retries: int = 0  # so far, in this round
    rounds: int = 0  # of its repeat policy, so far
    logged: int = 0  # bytes, by earlier attempts of the step
    memories: list[Any] = []
    note: str | None = None  # for the run's own log
    # For SET_UP in a retry: the run that it goes on from, and the logs to bring over.
    earlier_id: str | None = None
    earlier_files: list[str] = []
    # For GATHER.
    items: list[dict[str, Any]] = []
    timed_out: bool = False  # also for WAIT
    # For WAIT: for how many seconds the step has been waiting. None at its first look.
    waited: float | None = None


class Call(Data):
    """A run that a step asks for."""

    run_id: str
    name: str
    is_document: bool = False  # a later document of the caller's file
    params: dict[str, str] = {}
    shown_params: dict[str, str] = {}  # with secrets masked
    enqueue: bool = False  # it joins a queue, and the step doesn't wait for it
    queue: str | None = None


class Item(Data):
    """One item of a foreach, or one call of a dag.run."""

    identity: str | None = None  # the same in every attempt, so that a retry can tell that it is done
    value: str | None = None  # JSON text
    key: str = ""
    call: Call | None = None


class Question(Data):
    """One value that a person is asked for."""

    name: str
    rules: dict[str, Any] = {}  # the keys of a parameter, by which the answer is checked
    title: str = ""
    labels: dict[str, str] = {}  # of its choices, by value


class StepWait(Data):
    """What a step waits for."""

    on: Wait
    text: str = ""  # the prompt, or the path or the site, with secrets masked
    until: float | None = None  # by the wall clock: the time that it waits for, or the limit for an answer
    delay: float = 0  # before the next look
    # For a person.
    is_approval: bool = False
    questions: list[Question] = []
    on_timeout: str = "fail"
    covered: bool = False  # failing for want of an answer is covered by its continue_on
    partial: bool = False  # the work to approve only partly succeeded


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    PARTIALLY_SUCCEEDED = "partially_succeeded"
    FAILED = "failed"
    UNMET = "unmet"  # a precondition doesn't hold
    UNCHECKABLE = "uncheckable"  # a precondition couldn't be checked
    EXPANDED = "expanded"
    WAITING = "waiting"
    NOT_SET_UP = "not_set_up"  # the run's variables couldn't be worked out, so nothing was done
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # its worker was told to stop
    LOST = "lost"  # its worker died, and nobody knows how far it got
    UNSTARTED = "unstarted"  # it is certain that no worker began it, or ever will
    STARTED = "started"  # a prefetched attempt has begun, and its real result follows


class Again(StrEnum):
    RETRY = "retry"
    REPEAT = "repeat"


class Result(Data):
    key: str
    outcome: Outcome
    at: float = 0  # when it ended or, if it was lost, was last known to be alive
    error: str | None = None
    started_at: float | None = None  # of a prefetched attempt
    covered: bool = False  # by its continue_on
    again: Again | None = None  # what the step's own policies ask for, after `delay` seconds
    delay: float = 0
    values: StepValues | None = None
    memory: Any = None
    attachments: list[str] = []
    logged: int = 0
    # A step's command as its file has it, and its folder. Both are masked, and only for showing.
    command: str | None = None
    folder: str | None = None
    items: list[Item] = []
    wait: StepWait | None = None
    evaluated: dict[str, str] = {}
    machine: str = ""  # that carried it out, unless it was the device


class Prefetch(Data):
    """Queued runs for a worker to start by itself, in order, each as a place in their queue comes free."""

    project: str
    queue: str
    places: int  # that it may keep filled. With none, it gives back all that it holds, as UNSTARTED.
    busy: list[str] = []  # the keys of the attempts that have those places. If one succeeds, its run is over.
    attempts: list[Attempt] = []  # one for each run. They go behind those that it holds.


def run_of(key: str) -> str:
    return key.partition(".")[0]


def prefetch_key(run_id: str) -> str:
    """Of its only step's attempt number 0. All other attempts count from 1."""
    return f"{run_id}.1.0"


class Transport(Protocol):
    """The way to some workers. It hands each result to a callback, at least once, until that is acknowledged."""

    def assign(self, attempt: Attempt) -> str:
        """The worker that will get this attempt. It goes on record before the attempt is submitted."""

    def submit(self, worker: str, attempt: Attempt) -> None:
        """Start it, at most once."""

    def prefetch(self, worker: str, orders: Sequence[Prefetch]) -> None:
        """One order for each queue whose runs it may go on holding. It has a start on disk before it makes it."""

    def attach(self, attempts: Mapping[str, str]) -> None:
        """Follow attempts that an earlier scheduler submitted, or was about to. It maps keys to workers."""

    def cancel(self, key: str) -> None:
        """Stop it. Its result follows."""

    def acknowledge(self, keys: Collection[str], ended_runs: Sequence[str]) -> None:
        """These results are on record and these runs are over, so workers may forget them."""
