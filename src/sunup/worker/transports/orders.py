"""What a scheduler says to a local worker. The worker answers with lists of results."""

from sunup.runs.attempts import Attempt, Prefetch, WorkflowText
from sunup.runs.encoding import Data
from sunup.worker.settings import WorkerSettings

WORKER, SCHEDULER = b"worker", b"scheduler"  # who each end says that it is


class Orders(Data):
    """They are carried out in this order."""

    # First of all, from a scheduler: the attempts that it has on record for this worker.
    attach: list[str] | None = None
    settings: WorkerSettings | None = None
    sources: list[WorkflowText] = []  # each text is sent once, and attempts then name it by its digest
    preload: bool = False  # their runs are about to come
    submit: list[Attempt] = []
    cancel: list[str] = []
    acknowledge: list[str] = []
    release: list[str] = []  # runs that have ended
    prefetch: list[Prefetch] = []
    quit: bool = False  # as with SIGTERM
