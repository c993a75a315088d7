"""What the editor's Steps tab calls on: the pickers of a kind, a value and a path, and the trial of a step."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack
from graphlib import CycleError
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from sunup.actions.authoring import folders, step_trial
from sunup.actions.authoring.form.draft import FormDraft
from sunup.actions.authoring.form.offers import offers_for
from sunup.actions.authoring.form.step_kinds import kinds_of_step
from sunup.actions.authoring.form.steps import FormStep, FormSteps
from sunup.actions.project import secrets
from sunup.actions.running.trial import Trial
from sunup.i18n import LazyText
from sunup.runs.state import StepRecord
from sunup.web.rendering import OUTSIDE, Ctx, fragment
from sunup.web.step_graph import GraphLayout, lay_out
from sunup.workflow.shown import Shown
from sunup.workflow.yaml.editing import Document

api_router = APIRouter(prefix="/editor", tags=["editor"])

_LOOK_SECONDS = 0.2
# The headings of Add a step, each with the first words of its actions. Any other action goes under the last.
_GROUPS = (
    (LazyText("Files"), ("file", "archive")),
    (LazyText("Web, mail and AI"), ("browser", "http", "mail", "chat", "sftp")),
    (LazyText("Programs"), ("run", "exec", "ssh", "docker", "computer", "harness")),
    (LazyText("People and waiting"), ("approval", "human", "wait")),
    (LazyText("Other steps"), ()),
)


class PlaceIn(BaseModel):
    project: str
    text: str
    place: str = Field(description="A part of the form, such as steps.0.")


class TrialIn(PlaceIn):
    name: str = Field("draft", pattern=r"^[^/\\\x00]{1,255}$")
    values: dict[str, str] = Field({}, description="By the references that /editor/trial-inputs gives.")


class FolderIn(BaseModel):
    project: str
    path: str = Field("", max_length=4096)
    working_dir: str = Field("", max_length=4096, description="What a relative path starts from.")


class DialogOut(BaseModel):
    html: str


class TrialInputOut(BaseModel):
    reference: str
    label: str
    step: str
    output: str


class StepsPicture(NamedTuple):
    layout: GraphLayout
    steps: list[FormStep]


@api_router.post("/values")
def values_for_a_field(context: Ctx, field: PlaceIn) -> DialogOut:
    """The parameters, secrets and results that a field of a draft can use."""
    stored = [each.ref for each in secrets.listed(context, field.project) if each.set_at]
    offers = offers_for(FormDraft.of(Document(field.text)), field.place, stored)
    return DialogOut(html=fragment(context, "editor/values.html", offers=offers, stored=stored))


@api_router.post("/folder", openapi_extra=OUTSIDE)
def list_a_folder(context: Ctx, folder: FolderIn) -> DialogOut:
    listing = folders.list_folder(context, folder.project, folder.working_dir, folder.path)
    return DialogOut(html=fragment(context, "editor/folder.html", listing=listing))


@api_router.post("/trial-inputs")
def trial_inputs(step: PlaceIn) -> list[TrialInputOut]:
    """The values that a step would get from the rest of a run."""
    return [TrialInputOut(**each._asdict()) for each in step_trial.inputs_of(step.text, step.place)]


@api_router.post("/trial", openapi_extra=OUTSIDE)
def try_a_step(context: Ctx, step: TrialIn) -> StreamingResponse:
    """Runs one step of a draft, and sends a line of JSON each time it gets further. Hanging up stops it."""
    trial = step_trial.prepare(context, step.project, step.name, step.text, step.place, step.values)
    return StreamingResponse(_follow(trial), media_type="application/x-ndjson")


async def _follow(trial: Trial) -> AsyncIterator[str]:
    ending, last = ExitStack(), None
    ending.enter_context(trial)
    try:
        while not (last and last.ended):
            await asyncio.sleep(_LOOK_SECONDS)
            now = await asyncio.to_thread(step_trial.progress, trial)
            yield json.dumps(now._asdict()) + "\n" if now != last else "\n"
            last = now
    finally:
        # Stopping a step takes a while, and a cancelled task can't wait.
        threading.Thread(target=ending.close, name="trial-ending", daemon=False).start()


def kind_groups() -> list[tuple[LazyText, list[tuple[str, Shown]]]]:
    left = kinds_of_step()
    groups = []
    for heading, families in _GROUPS:
        actions = [each for family in families for each in left if each.partition(".")[0] == family]
        groups.append(
            (heading, [(action, left.pop(action)) for action in (actions if families else list(left))])
        )
    return [group for group in groups if group[1]]


def picture_of(draft: FormDraft | None) -> StepsPicture | None:
    """None for steps that run in order, or that wait for each other in a circle."""
    steps = draft and draft.find("steps")
    if not isinstance(steps, FormSteps) or steps.in_order:
        return None
    records = [
        StepRecord(step.place, depends=[parent.place for parent in parents])
        for step, parents in steps.parents.items()
    ]
    try:
        return StepsPicture(lay_out(records), steps.members)
    except CycleError:
        return None
