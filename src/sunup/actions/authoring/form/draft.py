"""The root of the form: a draft's steps, handlers, parameters, variables, secrets and conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sunup.actions.authoring.form.models import FormGroup, FormNamedRows, FormRows, field_part, written_key
from sunup.actions.authoring.form.parts import FormPart, append, mismatch
from sunup.actions.authoring.form.step_kinds import new_step
from sunup.actions.authoring.form.steps import CONDITIONS, VARIABLES, FormStep, FormSteps
from sunup.i18n import LazyText
from sunup.workflow.inputs import Param
from sunup.workflow.mistakes import Mistake
from sunup.workflow.model import Workflow
from sunup.workflow.params import tokens
from sunup.workflow.shown import Shown
from sunup.workflow.yaml.editing import Document

HANDLERS = {
    "failure": LazyText("If the run fails"),
    "success": LazyText("If the run succeeds"),
    "exit": LazyText("At the end, whatever happens"),
    "init": LazyText("Before the first step"),
    "abort": LazyText("If the run is cancelled"),
    "wait": LazyText("When the run begins to wait for a person"),
}

_PARAMETERS = Shown(
    LazyText("Parameters"), LazyText("Values that you can give each run."), add=LazyText("Add a parameter")
)
_SECRETS = Shown(
    LazyText("Secrets"),
    LazyText("The passwords and keys that its steps may use."),
    add=LazyText("Add a secret"),
)


@dataclass(eq=False)
class FormDraft(FormPart):
    @classmethod
    def of(cls, document: Document) -> Self:
        return cls(None, "", (), document.data)

    def reread(self, document: Document) -> Self:
        return self.of(document)

    def read_children(self) -> Sequence[FormPart]:
        data, handlers = self.value, written_key(self.value, "handler_on")
        return [
            self._parameters(),
            field_part(self, Workflow, "env", data, VARIABLES),
            field_part(self, Workflow, "secrets", data, _SECRETS),
            field_part(self, Workflow, "preconditions", data, CONDITIONS),
            FormSteps(self, "steps", ("steps",), data.get("steps"), required=True),
            FormHandlers(self, "handler_on", (handlers,), data.get(handlers)),
        ]

    def _parameters(self) -> FormPart:
        value = self.value.get("params")
        common = (self, "params", ("params",), value, _PARAMETERS)
        if not isinstance(value, dict) or not value:
            return FormParameters(*common, model=Param)
        is_schema = isinstance(value.get("properties"), dict) or "schema" in value
        return FormPart(*common) if is_schema else FormNamedRows(*common)

    def names_in(self, key: str) -> list[str]:
        """Of its parameters, variables or secrets."""
        part = self.find(key)
        if isinstance(part, FormNamedRows):
            return [name for name in part.names if name]
        rows = (row.data for row in part.children if isinstance(row, FormGroup))
        return [data["name"] for data in rows if data and isinstance(data.get("name"), str) and data["name"]]

    def declare(self, document: Document, key: str, entry: dict[str, str]) -> None:
        """Add a parameter or a secret."""
        part = self.find(key)
        if isinstance(part, FormNamedRows):
            part.add_entry(document, entry["name"], entry.get("default", ""))
        elif isinstance(part, FormRows):
            append(part, document, entry)
        else:
            raise mismatch()


@dataclass(eq=False)
class FormParameter(FormGroup):
    def read_children(self) -> Sequence[FormPart]:
        parts = super().read_children()
        if self.data and self.data.keys() == {"name", "default"}:  # a name alone would be a mistake
            next(part for part in parts if part.key == "default").required = True
        return parts


@dataclass(eq=False)
class FormParameters(FormRows):
    """They may also be written `a=1 b=2`, `- a=1` or `- a: 1`."""

    def read_children(self) -> Sequence[FormPart]:
        items = self._of_text(self.value) if isinstance(self.value, str) else self.value
        return [self.row(index, item) for index, item in enumerate(items if self.given else ())]

    def row(self, index: int, item: object) -> FormPart:
        found: list[Any] = [item]
        if isinstance(item, str):
            found = [each for each in self._of_text(item) if not each["name"].isdecimal()]
        elif isinstance(item, dict) and item and "name" not in item:
            found = [{"name": name, "default": value or ""} for name, value in item.items()]
        if len(found) != 1 or not isinstance(found[0], dict):
            return FormPart(self, index, (index,), item, self.shown)
        long_form = None if found[0] is item else found[0]
        return FormParameter(self, index, (index,), item, self.shown, True, model=Param, long_form=long_form)

    def write_out(self, document: Document) -> None:
        if self.given and isinstance(document.get(self.path), str):
            document.set(self.path, self._of_text(self.value))

    @staticmethod
    def _of_text(text: str) -> list[dict[str, str]]:
        try:
            return [{"name": name, "default": value} for name, value in tokens(text)]
        except Mistake:
            return []


@dataclass(eq=False)
class FormHandlers(FormPart):
    @property
    def widget(self) -> str:
        return "handlers"

    @property
    def goes_when_empty(self) -> bool:
        return True

    def read_children(self) -> Sequence[FormPart]:
        data = self.value if isinstance(self.value, dict) else {}
        given = (event for event in HANDLERS if isinstance(data.get(event), str | dict))
        return [FormStep(self, event, (event,), data[event], Shown(HANDLERS[event])) for event in given]

    def add_handler(self, document: Document, event: str, kind: str) -> str:
        if event not in HANDLERS or self.child(event):
            raise mismatch()
        self.put(document, {**(self.value if isinstance(self.value, dict) else {}), event: new_step(kind)})
        return f"{self.place}.{event}"

    def remove_child(self, document: Document, child: FormPart) -> None:
        child.clear(document)
