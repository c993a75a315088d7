from pathlib import Path

import pytest

from sunup.actions.authoring.editor import blank_text
from sunup.actions.authoring.form.draft import FormDraft
from sunup.actions.authoring.form.edits import apply_edits
from sunup.actions.authoring.form.offers import offers_for
from sunup.actions.authoring.form.step_kinds import kinds_of_step
from sunup.workflow.yaml.editing import Document
from tests.support.editing import edited, form_edit
from tests.support.workflow_files import workflow_of

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.yaml"))
GRAPH = "steps:\n  - {id: a, run: a}\n  - {name: B, run: b, depends: a}\n  - {run: c, depends: [B]}\n  - d\n"


def draft_of(text):
    return FormDraft.of(Document(text))


def every_part(part):
    for child in part.children:
        if child.in_form:
            yield child
            yield from every_part(child)


def order_of(text):
    workflow = workflow_of(text)
    commands = {step.name: step.run[0] for step in workflow.steps}
    return [(step.run[0], *(commands[name] for name in step.depends)) for step in workflow.steps]


@pytest.mark.parametrize("action", kinds_of_step())
def test_every_kind_has_a_title_and_a_label_for_each_field(action):
    shown = kinds_of_step()[action]
    assert shown.label
    assert shown.help
    step = draft_of(edited(blank_text(), ("add", "steps", action))).find("steps.0")
    assert step.kind_title == str(shown.label)
    fields = [part for part in every_part(step) if part.key not in ("name", "steps")]
    assert [part.place for part in fields if not part.shown.label or part.widget == "yaml"] == []


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_setting_a_field_to_what_it_shows_changes_no_meaning(path):
    text = path.read_text("utf-8")
    parts = [part for part in every_part(draft_of(text)) if hasattr(part, "kind") and part.given]
    edits = [
        ("set", part.place, str(part.on).lower() if part.kind == "switch" else part.text) for part in parts
    ]
    assert workflow_of(edited(text, *edits)).model_dump(warnings=False) == workflow_of(text).model_dump(
        warnings=False
    )


def test_a_new_workflow_reads_as_if_written_by_hand():
    text = edited(
        blank_text(),
        ("add", "steps", "browser.run"),
        ("set", "steps.0.with.url", "https://example.com"),
        ("add", "steps.0.with.do", "click"),
        ("set", "steps.0.with.do.0.click.text", "Sign in"),
        ("add", "steps.0.with.do", "fill"),
        ("set", "steps.0.with.do.1.fill.label", "Code"),
        ("set", "steps.0.with.do.1.fill.value", "007"),
        ("up", "steps.0.with.do.1"),
        ("set", "steps.0.name", "Sign in"),
        ("set", "steps.0.retry_policy", "true"),
        ("set", "steps.0.timeout_sec", "90"),
        ("add", "steps", "run"),
        ("set", "steps.1.run", "echo 1\necho a: b"),
        ("set", "steps.1.continue_on.failure", "true"),
        ("add", "handler_on.failure", "log.write"),
        ("set", "handler_on.failure.with.message", "Oh"),
        ("add", "env"),
        ("set", "env.0.name", "MODE"),
        ("set", "env.0.value", "full"),
    )
    assert text == (
        'name:\nworking_dir: "~"\nenv:\n  MODE: full\nsteps:\n'
        "  - name: Sign in\n    action: browser.run\n    with:\n      url: https://example.com\n      do:\n"
        '        - fill:\n            label: Code\n            value: "007"\n'
        "        - click:\n            text: Sign in\n"
        "    timeout_sec: 90\n    retry_policy:\n      limit: 3\n      interval_sec: 60\n"
        "  - run: |\n      echo 1\n      echo a: b\n    continue_on:\n      failure: true\n"
        "handler_on:\n  failure:\n    action: log.write\n    with:\n      message: Oh\n"
    )


@pytest.mark.parametrize(
    ("old", "edit", "new"),
    [
        ("steps:\n- ls\n", ("set", "steps.0.run", "pwd"), "steps:\n- pwd\n"),
        (
            "steps:\n- command: a\n  timeoutSec: 5\n",
            ("set", "steps.0.timeout_sec", "6"),
            "steps:\n- command: a\n  timeoutSec: 6\n",
        ),
        ("steps:\n- command: a\n", ("set", "steps.0.run", "b"), "steps:\n- command: b\n"),
        ("steps:\n- run: [a, b]\n", ("set", "steps.0.run", "a\nc"), "steps:\n- run: [a, c]\n"),
        (
            "steps:\n- run: a\n  continue_on: failed\n",
            ("set", "steps.0.continue_on.failure", "false"),
            "steps:\n- run: a\n",
        ),
        (
            "steps:\n- run: a\n  approval:\n",
            ("set", "steps.0.approval.prompt", "Go?"),
            "steps:\n- run: a\n  approval:\n    prompt: Go?\n",
        ),
        ("steps:\n- run: a\n  approval: Go?\n", ("set", "steps.0.approval", "false"), "steps:\n- run: a\n"),
        ("steps:\n  run: a\n", ("add", "steps", "noop"), "steps:\n  - run: a\n  - action: noop\n"),
        ("env: [A=1, B=2]\n", ("set", "env.1.value", "3"), 'env: [A=1, {B: "3"}]\n'),
        ("env:\n  A: 1  # one\n  B: 2\n", ("set", "env.0.name", "C"), "env:\n  C: 1  # one\n  B: 2\n"),
        ("env:\n- A: 1\n- B: 2\n", ("remove", "env.0"), "env:\n- B: 2\n"),
        ("params: {a: 1}\n", ("set", "params.0.value", "x"), "params: {a: x}\n"),
        (
            "params:\n- a: x\n",
            ("set", "params.0.required", "true"),
            "params:\n- name: a\n  default: x\n  required: true\n",
        ),
        (
            "params: [{name: a, default: x}]\n",
            ("set", "params.0.default", ""),
            'params: [{name: a, default: ""}]\n',
        ),
        ("params: a=x b=y\n", ("remove", "params.0"), "params:\n  - name: b\n    default: y\n"),
        (
            "preconditions: test -d a\n",
            ("set", "preconditions.0.negate", "true"),
            "preconditions:\n  - condition: test -d a\n    negate: true\n",
        ),
    ],
)
def test_a_short_form_is_written_out_only_if_it_must_be(old, edit, new):
    assert edited(old, edit) == new


@pytest.mark.parametrize(
    ("text", "edit", "order"),
    [
        ("steps: [a, b]", ("down", "steps.0"), [("b",), ("a", "b")]),
        ("steps: [a, [b, c], d]", ("up", "steps.2"), [("b",), ("c",), ("a", "b", "c"), ("d", "a")]),
        ("steps: [a, [b, c], d]", ("remove", "steps.1"), [("a",), ("c", "a"), ("d", "c")]),
        ("steps:\n  y: b\n  x:\n    run: a\n", ("down", "steps.0"), [("b",), ("a", "b")]),
        ("type: chain\nsteps: [a, [b, c]]", ("set", "steps", "linked"), [("a",), ("b", "a"), ("c", "a")]),
        (GRAPH, ("set", "steps", "in_order"), [("a",), ("b", "a"), ("c", "b"), ("d", "c")]),
        (GRAPH, ("remove", "steps.1"), [("a",), ("c", "a"), ("d",)]),
        (GRAPH, ("link", "steps.0", "steps.3"), [("a", "d"), ("b", "a"), ("c", "b"), ("d",)]),
        (GRAPH, ("set", "steps.1.name", "New"), [("a",), ("b", "a"), ("c", "b"), ("d",)]),
        (GRAPH, ("set", "steps.1.name", ""), [("a",), ("b", "a"), ("c", "b"), ("d",)]),
        ("steps: [{id: a, run: a}, b, {run: c, depends: a}]", ("remove", "steps.2"), [("a",), ("b",)]),
        (
            "steps: [{id: a, run: a}, {run: b, depends: a}]",
            ("unlink", "steps.1", "steps.0"),
            [("a",), ("b",)],
        ),
    ],
)
def test_the_steps_of_any_file_can_be_rearranged(text, edit, order):
    assert order_of(edited(text, edit)) == order


@pytest.mark.parametrize("text", ["steps: [a, b]", "type: graph\nsteps: [a, b]", "steps: {x: a, y: b}"])
def test_a_new_step_runs_after_the_last(text):
    assert order_of(edited(text, ("add", "steps", "run"), ("set", "steps.2.run", "c")))[-1] == ("c", "b")


def test_a_step_cannot_be_made_to_wait_for_one_that_waits_for_it():
    steps = draft_of(GRAPH).find("steps")
    assert [step.place for step in steps.may_follow(steps.members[0])] == ["steps.3"]


def test_a_loop_has_steps_of_its_own():
    text = edited(
        blank_text(),
        ("add", "steps", "foreach"),
        ("set", "steps.0.foreach.items", "a\nb"),
        ("add", "steps.0.foreach.steps", "run"),
    )
    (item,) = (
        each
        for each in offers_for(draft_of(text), "steps.0.foreach.steps.0.run", []).of_the_run
        if "item" in each.label
    )
    text = edited(text, ("insert", "steps.0.foreach.steps.0.run", {**item._asdict(), "before": "echo "}))
    loop = workflow_of(text).steps[0].foreach
    assert (loop.items, loop.steps[0].run) == (("a", "b"), ("echo ${foreach.item}",))


def test_a_picked_value_is_declared_once():
    picks = [
        {"source": "parameter", "name": "Année du bilan", "default": "2027"},
        {"source": "secret", "name": "path"},
        {"source": "trigger_file", "name": "~/Scans/"},
    ]
    text = edited(
        "steps: [a, b, c]\n", *(("insert", f"steps.{n}.run", pick) for n, pick in 2 * list(enumerate(picks)))
    )
    workflow = workflow_of(text)
    assert [step.run[0] for step in workflow.steps] == [
        "${params.annee_du_bilan}",
        "${PATH_}",
        "${TRIGGER_FILE}",
    ]
    assert [(param.name, param.default) for param in workflow.params] == [("annee_du_bilan", "2027")]
    assert [(secret.name, secret.ref) for secret in workflow.secrets] == [("PATH_", "path")]
    assert [trigger.file for trigger in workflow.triggers] == ["~/Scans/*"]


def test_a_picked_result_gets_its_name_and_its_dependency():
    text = "type: graph\nsteps:\n- {name: Count, run: a}\n- {action: file.stat, with: {path: a}}\n- b\n- c\n"
    text = edited(
        text,
        ("insert", "steps.2.run", {"source": "printed", "step": "steps.0", "before": "<", "after": ">"}),
        ("insert", "steps.3.run", {"source": "output", "step": "steps.1", "name": "size"}),
    )
    count, stat, third, fourth = workflow_of(text).steps
    assert (count.output, third.run, third.depends) == ("COUNT_RESULT", ("<${COUNT_RESULT}>",), ("Count",))
    assert (fourth.run, fourth.depends) == (("${steps.file_stat.outputs.size}",), (stat.name,))


@pytest.mark.parametrize(
    ("link", "edit"),
    [
        ("", ("remove", "steps.0")),
        ("", ("up", "steps.1")),
        (", depends: a", ("unlink", "steps.1", "steps.0")),
    ],
)
def test_a_step_never_loses_a_result_that_it_uses(link, edit):
    text = f"steps:\n- {{id: a, run: a, output: A}}\n- {{run: echo $A{link}}}\n"
    result = apply_edits(text, [form_edit(*edit)])
    assert result.text == text
    assert "uses ${A}" in result.refused[edit[1]]
    assert "$A" not in edited(text, ("set", "steps.1.run", "b"), edit)


def test_an_unfinished_step_offers_what_it_always_gives():
    (offers,) = offers_for(draft_of("steps: [{action: file.move}, b]"), "steps.1.run", []).results.values()
    assert [offer.label for offer in offers] == ["The file or folder", "What it prints"]


def test_only_earlier_steps_offer_their_results():
    assert list(offers_for(draft_of("steps: [a, b, c]"), "steps.1.run", []).results) == ["1. Command"]


def test_an_edit_that_is_refused_costs_no_other():
    text = "env: {A: 1, B: 2}\nsteps:\n- &one {run: a}\n- *one\n- b\n"
    edits = [
        ("set", "steps.0.run", "x"),
        ("set", "env.0.name", "B"),
        ("remove", "steps.7"),
        ("set", "steps.2.run", "y"),
    ]
    result = apply_edits(text, [form_edit(*edit) for edit in edits])
    assert result.text == text.replace("- b", "- y")
    assert (list(result.refused), list(result.unfinished)) == (["steps.0.run", "steps.7"], ["env.0.name"])
