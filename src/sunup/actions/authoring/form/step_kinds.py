"""The kinds of step that the form offers, and what a new step of each begins as."""

from typing import Any

from sunup.actions.authoring.form.models import FormGroup
from sunup.actions.authoring.form.parts import mismatch
from sunup.i18n import LazyText
from sunup.workflow.builtin import RunFields
from sunup.workflow.fields import Section
from sunup.workflow.model import Foreach
from sunup.workflow.shown import Shown
from sunup.workflow.step_reading import ACTIONS, action_model

# Offered as a kind of its own: a step that does nothing, and then waits.
APPROVAL = Shown(LazyText("Ask for approval"), LazyText("Go on only once someone agrees."))


def kinds_of_step() -> dict[str, Shown]:
    """Each kind's title and summary, by its action."""
    kinds = {action: model_of(action).SHOWN for action in ("run", *ACTIONS, "foreach")}
    return kinds | {"approval": APPROVAL}


def model_of(action: str) -> type[Section]:
    model = {"run": RunFields, "foreach": Foreach}.get(action) or action_model(action)
    return model if model and issubclass(model, Section) else Section


def new_step(action: str) -> dict[str, Any]:
    if action == "run":
        return {"run": ""}
    if action == "foreach":
        return {"foreach": {"items": [], "steps": []}}
    if action == "approval":
        return {"action": "noop", "approval": {}}
    if action not in ACTIONS:
        raise mismatch()
    fields = FormGroup(None, "", (), {}, required=True, model=model_of(action)).start()
    return {"action": action} | ({"with": fields} if fields else {})
