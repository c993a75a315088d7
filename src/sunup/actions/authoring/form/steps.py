"""Steps in the form: each one's fields, and the order of a list of them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sunup.actions.authoring.form.models import FormGroup, as_part, field_part, is_given, written_key
from sunup.actions.authoring.form.parts import FormLines, FormPart, FormValue, append, rearranged
from sunup.actions.authoring.form.step_kinds import APPROVAL, model_of, new_step
from sunup.errors import Refused
from sunup.i18n import LazyText, _
from sunup.workflow.fields import Section, as_list
from sunup.workflow.legacy_syntax import todays_step
from sunup.workflow.mistakes import KeyPath
from sunup.workflow.model import Foreach, Step
from sunup.workflow.shown import Shown
from sunup.workflow.values import RESERVED_IDS
from sunup.workflow.yaml.editing import Document
from sunup.workflow.yaml.scalars import is_null

MOST_RELINKED = 100  # each link is an edit of its own, which reads the whole file again
CONDITIONS = Shown(LazyText("Conditions"), add=LazyText("Add a condition"))
VARIABLES = Shown(LazyText("Variables"), widget="pairs", add=LazyText("Add a variable"))

_COMMAND = Shown(LazyText("Command"), widget="code")
_COMMAND_LIST = Shown(LazyText("Commands"), widget="code")
_ITEMS = Shown(LazyText("Items"), LazyText("One a line, or a value that holds a list."))
# A step's own keys, in the order in which they are written.
_OF_ANY_STEP = {
    "working_dir": Shown(LazyText("Folder for this step"), widget="folder"),
    "env": VARIABLES,
    "preconditions": CONDITIONS,
    "output": Shown(LazyText("Keep what it prints in the variable"), widget="name"),
    "approval": Shown(LazyText("Then wait for approval")),
    "timeout_sec": Shown(LazyText("Time limit, in seconds")),
    "retry_policy": Shown(LazyText("If it fails, try again")),
    "continue_on": Shown(LazyText("If it fails"), widget="inline"),
}
_NOT_FOR_A_TASK = ("output", "approval", "timeout_sec", "retry_policy")
_COMMAND_KEYS = ("run", "command", "script")


def identifier(words: str) -> str:
    """`Résumé du mois` gives `resume_du_mois`."""
    letters = "".join(
        each for each in unicodedata.normalize("NFKD", words) if not unicodedata.combining(each)
    )
    return "_".join(re.findall(r"[a-z0-9]+", letters.lower())).lstrip("_0123456789")[:30].rstrip("_")


@dataclass(eq=False)
class FormStep(FormPart):
    stage: int = 0  # the steps of a group start together, and share it
    listed_as: str = ""  # its key, where steps are a map

    @property
    def widget(self) -> str:
        return "step"

    @cached_property
    def data(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {"run": self.value}

    def text(self, key: str) -> str:
        value = self.data.get(key)
        return value if isinstance(value, str) and not is_null(value) else ""

    @cached_property
    def action(self) -> str:
        action = todays_step(self.data).data.get("action")
        return str(action) if action else "foreach" if "foreach" in self.data else "run"

    @property
    def model(self) -> type[Section]:
        return model_of(self.action)

    @property
    def kind_title(self) -> str:
        return str((APPROVAL if self._kind == "approval" else self.model.SHOWN).label or self.action)

    @property
    def _kind(self) -> str:
        return "approval" if self.action == "noop" and "approval" in self.data else self.action

    @property
    def _usual_id(self) -> str:
        return identifier(self._kind.removesuffix(".run")) or "step"

    @property
    def heading(self) -> str:
        """An id that was made up from its kind says less than the kind's title."""
        made_up = re.fullmatch(rf"({self._usual_id}(_\d+)?)?", self.text("id"))
        return self.name or (self.kind_title if made_up else self.text("id"))

    @property
    def name(self) -> str:
        return self.text("name") or self.listed_as

    @property
    def words(self) -> list[str]:
        """What `depends` may call it, the best first."""
        return [word for word in (self.text("id"), self.name) if word]

    @property
    def title(self) -> str:
        return f"{self.key + 1}. {self.heading}" if isinstance(self.key, int) else self.heading

    @property
    def summary(self) -> str:
        """Its main values, for while it is closed."""
        fields = self.child("with")
        values = [part for part in (fields.children if fields else ()) if isinstance(part, FormValue)]
        shown = (part for part in values if not part.tucked_away and part.kind not in ("switch", "secret"))
        return " · ".join(part.text.partition("\n")[0][:100] for part in shown if part.text)

    @property
    def depends(self) -> list[str]:
        return [each for each in as_list(self.data.get("depends")) if isinstance(each, str) and each]

    @property
    def steps(self) -> "FormSteps | None":
        """The list that it is in. A handler is in none."""
        return self.parent if isinstance(self.parent, FormSteps) else None

    def read_children(self) -> Sequence[FormPart]:
        name = FormStepName(self, "name", ("name",), self.data.get("name"), kind="name")
        own = [key for key in _OF_ANY_STEP if self.action != "human.task" or key not in _NOT_FOR_A_TASK]
        return [
            name,
            *self._what_it_does(),
            *(field_part(self, Step, key, self.data, _OF_ANY_STEP[key]) for key in own),
        ]

    def _what_it_does(self) -> Iterator[FormPart]:
        data = self.data
        commands = [key for key in _COMMAND_KEYS if key in data]
        if self.action == "run" and len(commands) < 2:
            key = commands[0] if commands else "run"
            shown = _COMMAND_LIST if isinstance(data.get(key), list) else _COMMAND
            command = field_part(self, Step, "run", {"run": data.get(key)}, shown)
            command.written, command.required = (key,), True
            yield as_part(command, FormCommand, kind="code") if isinstance(self.value, str) else command
            if key != "run":
                return
        key = "foreach" if self.action == "foreach" else "with"
        blank = FormPart(self, key, (key,), data.get(key), Shown(self.model.SHOWN.label))
        todays = data.keys() & {"run", "action", "foreach"} and self.model is not Section
        readable = isinstance(blank.value, dict) or not blank.given
        yield (
            as_part(blank, FormLoop if key == "foreach" else FormGroup, model=self.model)
            if todays and readable
            else blank
        )

    def write_out(self, document: Document) -> None:
        super().write_out(document)
        if isinstance(document.get(self.path), dict):
            return
        if isinstance(self.path[-1], str):
            document.nest(self.path, "run")
        else:
            document.set(self.path, {"run": self.value})

    def put_key(self, document: Document, key: str, value: object) -> None:
        """For the keys that have no field of their own."""
        self.write_out(document)
        later = [each for each in self.data if key == "id" or each not in ("id", "name")]
        document.set((*self.path, key), value, before=later)

    def give_id(self, document: Document) -> str:
        """Its id, which is made up if it has none."""
        if own := self.text("id"):
            return own
        taken = {
            word for step in steps_within(self.root.reread(document).find("steps")) for word in step.words
        } | RESERVED_IDS
        stem = identifier(self.name) or self._usual_id
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
        made = next(each for each in numbered if each not in taken)
        self.put_key(document, "id", made)
        return made


@dataclass(eq=False)
class FormCommand(FormValue):
    """Of a step that is nothing but its command, and stays so."""

    def put(self, document: Document, value: object) -> None:
        assert self.parent
        self.parent.put(document, value)


@dataclass(eq=False)
class FormStepName(FormValue):
    def set(self, document: Document, text: str) -> None:
        """What called the step by its old name goes on meaning this step."""
        step = self.parent
        assert isinstance(step, FormStep)
        callers = [
            (other, path)
            for other in (step.steps.members if step.steps and step.name != step.text("id") else ())
            for path in _mentions(other, step.name)
        ]
        word = text.strip() or step.listed_as or (step.give_id(document) if callers else "")
        if text.strip():
            step.reread(document).put_key(document, "name", text.strip())
        else:
            self.clear(document)
        for other, path in callers:
            document.set((*other.path, *path), word)


def _mentions(step: FormStep, word: str) -> Iterator[KeyPath]:
    depends, approval = step.data.get("depends"), step.data.get("approval")
    if isinstance(depends, list):
        yield from (("depends", index) for index, each in enumerate(depends) if each == word)
    elif word and depends == word:
        yield ("depends",)
    if (
        word
        and isinstance(approval, dict)
        and approval.get(key := written_key(approval, "rewind_to")) == word
    ):
        yield ("approval", key)


@dataclass(eq=False)
class FormLoop(FormGroup):
    def read_children(self) -> Sequence[FormPart]:
        data = self.data or {}
        items = field_part(self, Foreach, "items", data, _ITEMS)
        if isinstance(items, FormValue):
            items = as_part(items, FormItems)
        at_once = Shown(LazyText("How many at once"), more=True)
        steps = FormSteps(self, "steps", ("steps",), data.get("steps"), required=True)
        return [items, field_part(self, Foreach, "max_concurrent", data, at_once), steps]


@dataclass(eq=False)
class FormItems(FormLines):
    """A list of texts, or one reference to a list."""

    def set(self, document: Document, text: str) -> None:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        whole = len(lines) == 1 and re.fullmatch(r"\$\{[^}]+\}|\$\w+|\[.*\]", lines[0])
        self.put(document, lines[0] if whole else lines)


@dataclass(eq=False)
class FormSteps(FormPart):
    """The workflow's steps, or those of a `foreach`."""

    @property
    def widget(self) -> str:
        return "steps"

    @property
    def is_map(self) -> bool:
        return isinstance(self.value, dict) and not self.value.keys() & {"run", "action", "command"}

    @cached_property
    def members(self) -> list[FormStep]:
        found: list[tuple[int, KeyPath, Any]] = []
        if self.is_map:
            found = [(stage, (name,), self.value[name]) for stage, name in enumerate(sorted(self.value))]
        elif isinstance(self.value, dict):
            found = [(0, (), self.value)]
        for stage, item in enumerate(self.value if isinstance(self.value, list) else ()):
            group = enumerate(item) if isinstance(item, list) else None
            found += (
                [(stage, (stage, at), each) for at, each in group] if group else [(stage, (stage,), item)]
            )
        return [
            FormStep(self, number, path, item, stage=stage, listed_as=str(path[0]) if self.is_map else "")
            for number, (stage, path, item) in enumerate(
                each for each in found if isinstance(each[2], str | dict)
            )
        ]

    def read_children(self) -> Sequence[FormPart]:
        return self.members

    @property
    def declared_type(self) -> str:
        return str(self.root.value.get("type")).strip().lower()

    @property
    def nested(self) -> bool:
        return self.place != "steps"

    @cached_property
    def in_order(self) -> bool:
        if self.declared_type == "chain" and not self.nested:
            return True
        return self.declared_type != "graph" and not any(
            is_given(step.data, "depends") for step in self.members
        )

    @cached_property
    def parents(self) -> dict[FormStep, list[FormStep]]:
        """The steps that each one directly waits for."""
        if not self.in_order:
            known = {word: step for step in self.members for word in step.words}
            return {step: [known[word] for word in step.depends if word in known] for step in self.members}
        stages: dict[int, list[FormStep]] = {}
        for step in self.members:
            stages.setdefault(step.stage, []).append(step)
        groups = list(stages.values())
        return {step: before for before, group in zip([[], *groups], groups, strict=False) for step in group}

    def ancestors(self, step: FormStep) -> set[FormStep]:
        return _reachable(step, self.parents)

    def may_follow(self, step: FormStep) -> list[FormStep]:
        """The steps that this one runs after, or could be made to."""
        if self.in_order:
            return [other for other in self.members if other.stage < step.stage]
        children: dict[FormStep, list[FormStep]] = {each: [] for each in self.members}
        for child, parents in self.parents.items():
            for parent in parents:
                children[parent].append(child)
        later = _reachable(step, children) - set(self.parents[step])
        return [other for other in self.members if other is not step and other not in later]

    def add(self, document: Document, kind: str) -> str:
        steps, count = self._as_list(document), len(self.members)
        append(steps, document, new_step(kind))
        if count and not self.in_order:
            self.reread(document).link(document, count, count - 1)
        if kind == "human.task":  # its answers are known by its id
            self.reread(document).members[count].give_id(document)
        return f"{self.place}.{count}"

    def remove_child(self, document: Document, child: FormPart) -> None:
        """The steps that waited for it now wait for those that it waited for."""
        steps = self._as_list(document)
        gone = steps.members[int(child.key)]
        for step in steps.members:
            if set(step.depends) & set(gone.words):
                words = (
                    new for old in step.depends for new in (gone.depends if old in gone.words else [old])
                )
                _set_depends(document, step, list(dict.fromkeys(words)))
        in_group = sum(step.stage == gone.stage for step in steps.members) > 1
        path = gone.path if in_group else (*steps.path, gone.stage)
        document.arrange(path[:-1], rearranged(len(document.get(path[:-1])), int(path[-1]), None))
        steps = self.reread(document)
        if steps.in_order and not self.in_order and len(steps.members) > 1:
            _set_depends(document, steps.members[0], [])

    def move_child(self, document: Document, child: FormPart, by: int) -> str:
        """A step in a group takes the group along."""
        steps = self._as_list(document)
        step = steps.members[int(child.key)]
        document.arrange(steps.path, rearranged(len(steps.value), step.stage, by))
        passed = sum(other.stage == step.stage + by for other in steps.members)
        return f"{self.place}.{int(child.key) + by * passed}"

    def link(self, document: Document, number: int, earlier: int) -> None:
        """Make one step wait for another."""
        other = self.members[earlier]
        word = other.words[0] if other.words else other.give_id(document)
        step = self.reread(document).members[number]
        if not set(step.depends) & {word, *other.words}:
            _set_depends(document, step, [*step.depends, word])

    def unlink(self, document: Document, number: int, earlier: int) -> None:
        step, other = self.members[number], self.members[earlier]
        _set_depends(document, step, [word for word in step.depends if word not in other.words])

    def set(self, document: Document, text: str) -> None:
        """Its order: `in_order`, or else by `depends`, which begin as the order that it had."""
        if (text == "in_order") == self.in_order:
            return
        if len(self.members) > MOST_RELINKED:
            raise Refused(_("Beyond {limit} steps, change their order in the YAML.", limit=MOST_RELINKED))
        if self.declared_type in ("chain", "graph") and not self.nested:
            document.remove(("type",))
        if text == "in_order":
            for step in self.members:
                document.remove((*step.path, "depends"))
            return
        for number, parents in enumerate(self.parents.values()):
            if not parents:
                _set_depends(document, self.reread(document).members[number], [])
            for parent in parents:
                self.reread(document).link(document, number, int(parent.key))

    def _as_list(self, document: Document) -> "FormSteps":
        self.write_out(document)
        if self.is_map and self.value:
            names = list(self.value)
            document.list_steps(self.path)
            document.arrange(self.path, [(names.index(name), None) for name in sorted(names)])
        elif isinstance(self.value, dict) and self.value:
            document.nest(self.path, 0)
        return self.reread(document)


def _set_depends(document: Document, step: FormStep, words: list[str]) -> None:
    """An empty list is kept: with no `depends` at all, steps would run in order."""
    old = step.data.get("depends")
    if len(words) > 1 and isinstance(old, str) and step.depends:
        document.nest((*step.path, "depends"), 0)
    step.put_key(
        document, "depends", words[0] if len(words) == 1 and not (isinstance(old, list) and old) else words
    )


def _reachable(start: FormStep, links: dict[FormStep, list[FormStep]]) -> set[FormStep]:
    found: set[FormStep] = set()
    waiting = list(links[start])
    while waiting:
        if (step := waiting.pop()) not in found:
            found.add(step)
            waiting += links[step]
    return found


def steps_within(part: FormPart) -> Iterator[FormStep]:
    """Those in a list or among the handlers, and those inside their loops."""
    for step in part.children:
        if isinstance(step, FormStep):
            yield step
            if step.action == "foreach" and isinstance(loop := step.child("foreach"), FormLoop):
                yield from steps_within(loop.find("steps"))
