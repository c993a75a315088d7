"""`sunup runs`, `logs`, `cancel` and `retry`: the history, and what is done to one run."""

import time
from enum import StrEnum
from functools import partial

import click

from sunup.actions.context import Context
from sunup.actions.project import projects, workflows
from sunup.actions.running import history, overview
from sunup.actions.running import runs as run_actions
from sunup.actions.running.history import RunRow
from sunup.cli import following, output
from sunup.cli.completion import project_names, workflow_names
from sunup.cli.following import Follower, Screen, result_of
from sunup.cli.options import Choice, WholeNumber, json_option, latest_run_argument, open_context
from sunup.cli.usage import command
from sunup.errors import Conflict, NotFound
from sunup.host import presence
from sunup.i18n import _, ngettext
from sunup.rules.facts import sunup_command
from sunup.rules.names import full_name
from sunup.rules.runs import CatchUp, DropCause, Status, Wait
from sunup.rules.wording import dates, run_words
from sunup.runs.state import StepRecord

_DEFAULT_LIMIT = 20
_NO_LIMIT = 2**31
_LONGEST_ERROR = 100
_STOP_SECONDS = 15  # longer than the usual grace before a step is killed
_POLL_SECONDS = 0.05


@command("runs", help=_("List runs and missed times, newest first."))
@click.option(
    "--workflow", "-w", metavar="NAME", help=_("Only this workflow's."), shell_complete=workflow_names
)
@click.option("--project", help=_("Only this project's."), shell_complete=project_names)
@click.option("--missed", is_flag=True, help=_("Only missed times."))
@click.option("--failed", is_flag=True, help=_("Only runs that failed or were interrupted."))
@click.option(
    "--limit",
    "-n",
    type=WholeNumber(1),
    metavar="N",
    help=_("How many to list: 20, or all of them with --json."),
)
@json_option
def runs(
    workflow: str | None, project: str | None, missed: bool, failed: bool, limit: int | None, as_json: bool
) -> None:
    context = open_context()
    if project:
        projects.find(context, project)
    statuses = [
        status for status in Status if (missed and status is Status.MISSED) or (failed and status.bad)
    ]
    wanted = history.select(context, workflow=workflow, project=project, statuses=statuses)
    most = min(limit or (_NO_LIMIT if as_json else _DEFAULT_LIMIT), _NO_LIMIT)
    rows = history.page(context, wanted, most + 1)
    if as_json:
        zone = context.clock.zone()
        output.print_json([history.as_json(run, zone) for run in rows[:most]])
        return
    if not (workflow or project) and (absence := overview.latest_absence(context)):
        output.say(output.strong(absence.line), "\n")
    _show(context, rows[:most], _("No missed times.") if missed and not failed else _("No runs to show."))
    if len(rows) > most:
        output.say(output.faint(_("There are older ones. To see more, use --limit.")))
    if (missed or not failed) and (beyond := history.missed_beyond_cap(context, wanted)):
        output.say(
            ngettext(
                "{number} older missed time is counted, but not listed.",
                "{number} older missed times are counted, but not listed.",
                beyond,
                number=dates.number(beyond),
            )
        )


def _show(context: Context, rows: list[RunRow], otherwise: str) -> None:
    if not rows:
        output.say(otherwise)
    now = context.clock.now()
    holders = overview.holders_in_words(context, rows)
    seconds = any((run.scheduled_for or 0) % 60 for run in rows)
    when = partial(dates.when, now=now, zone=context.clock.zone(), seconds=seconds)
    output.table(
        [_("Run"), _("Workflow"), _("Status"), _("When"), _("Took"), _("Trigger"), _("Details")],
        (
            [
                None if run.status is Status.MISSED else run.id,
                full_name(run.project, run.workflow) + (f" ({run.child_name})" if run.child_name else ""),
                result_of(run.status, run.ending),
                when(run.at),
                dates.duration((run.finished_at or now) - run.started_at) if run.started_at else None,
                run_words.TRIGGERS[run.trigger],
                _missed(context, run) if run.status is Status.MISSED else _details(run, holders),
            ]
            for run in rows
        ),
    )
    worth_running = overview.worth_running_now(context, rows)
    for name in (full_name(run.project, run.workflow) for run in rows if run.id in worth_running):
        run_now, edit = sunup_command("run", name), sunup_command("edit", name)
        output.say(
            _(
                "To run it now: {run}. To look back further, raise catchup_window: {edit}",
                run=run_now,
                edit=edit,
            )
        )


def _missed(context: Context, row: RunRow) -> str:
    why = run_words.why_missed(row.reason, row.detail) if row.reason else ""
    return f"{why[:1].upper()}{why[1:]}. {_catch_up(context, row)}."


def _catch_up(context: Context, row: RunRow) -> str:
    if row.dropped_for is DropCause.RESTART_TIME:
        return str(run_words.RESTART_NOT_CAUGHT_UP)
    try:
        run = history.find(context, row.caught_up_by or "")
    except NotFound:
        if row.catch_up is CatchUp.DROPPED:
            return _why_dropped(row)
        return str(run_words.CATCH_UPS[row.catch_up]) if row.catch_up else ""
    time = dates.time_of_day(run.started_at or run.at, context.clock.zone())
    caught_up = _("Caught up by run {id} at {time}", id=run.id, time=time)
    return f"{caught_up} ({run_words.result(run.status, run.ending)})"


def _why_dropped(row: RunRow) -> str:
    return run_words.why_dropped(
        row.dropped_for, dates.look_back(row.lapsed_at - row.at) if row.lapsed_at else None
    )


def _details(run: RunRow, holders: dict[str, str]) -> str:
    if run.id in holders:
        return f"{run_words.waiting(Wait.QUEUE, run.queue)}. {holders[run.id]}"
    if run.waiting_for:
        return run_words.waiting(run.waiting_for, run.queue)
    error = (run.error or "").partition("\n")[0]
    return error if len(error) <= _LONGEST_ERROR else f"{error[:_LONGEST_ERROR]}…"


class StreamChoice(StrEnum):
    STDOUT = "stdout"
    STDERR = "stderr"


@command("logs", help=_("Show a run's output."))
@latest_run_argument
@click.option("--times", "-t", is_flag=True, help=_("Show each line's time."))
@click.option("--follow", "-f", is_flag=True, help=_("Go on until the run ends."))
@click.option("--step", help=_("Show this step alone."))
@click.option(
    "--only",
    type=Choice(StreamChoice),
    metavar="stdout|stderr",
    help=_("Print nothing but this stream, exactly as it was kept."),
)
@json_option
def logs(
    run_id: str, times: bool, follow: bool, step: str | None, only: StreamChoice | None, as_json: bool
) -> None:
    context = open_context()
    run = history.latest_named(context, run_id)
    if run.reason:
        why = run_words.why_missed(run.reason, run.detail)
        raise Conflict(_("This time was missed, so it has no output: {why}", why=why))
    names = [record.name for record in history.steps(context, run)]
    if step and names and step not in names:
        raise NotFound(
            _("This run has no step {name}. Its steps are: {names}", name=step, names=", ".join(names))
        )
    look = partial(following.stored_view, context)
    if as_json:
        if follow:
            following.wait_quietly(look, run.id)
        shown = following.stored_as_json(context, run.id)
        output.print_json(
            shown | {"steps": [each for each in shown["steps"] if step in (None, each["name"])]}
        )
        return
    screen = Screen(one_stream=True, headings=not only)
    follower = Follower(
        context, look, screen, partial(_wanted, step, only), children=not only, commands=not only
    )
    follower.times = context.clock.zone() if times else None
    when = output.local_time(run.started_at or run.at, context.clock.zone(), seconds=True)
    about = _(
        "Run {id} of {name}, in the project {project}", id=run.id, name=run.workflow, project=run.project
    )
    screen.line(output.faint(f"{about} · {when}"))
    view = follower.follow(run.id, to_the_end=follow)
    if view and not only:
        following.say_how_it_ended(screen, run.child_name or run.workflow, view)
    if view and view.stranded:
        output.note(
            output.caution(_("Sunup isn't running, so run {id} can't go on. To start it: sunup", id=run.id))
        )


def _wanted(name: str | None, only: StreamChoice | None, step: StepRecord, log: str) -> bool:
    if name and step.name != name:
        return False
    return not (only and log) or log == (step.stdout if only is StreamChoice.STDOUT else step.stderr)


@command("cancel", help=_("Stop a run, or cancel a workflow's catch-up."))
@click.argument(
    "run_id",
    required=False,
    metavar="RUN",
    help=_("A run's id, or a workflow's name for its active run."),
    shell_complete=workflow_names,
)
@click.option("--all", "every", is_flag=True, help=_("Cancel all the workflow's active runs."))
@click.option(
    "--catch-up",
    metavar="NAME",
    help=_("Drop every missed time that this workflow has yet to catch up."),
    shell_complete=workflow_names,
)
@json_option
def cancel(run_id: str | None, every: bool, catch_up: str | None, as_json: bool) -> None:
    if catch_up is not None and run_id is None:
        _cancel_catch_up(open_context(), catch_up, as_json=as_json)
    elif run_id is not None and catch_up is None:
        _cancel_runs(open_context(), run_id, every=every, as_json=as_json)
    else:
        raise click.UsageError(_("Give either a run's id, or --catch-up and a workflow's name."))


def _cancel_runs(context: Context, text: str, *, every: bool, as_json: bool) -> None:
    chosen = history.active_named(context, text)
    if not every:
        chosen = [run for run in chosen if run.status.under_way] or chosen
        if chosen[1:]:
            ids = ", ".join(run.id for run in chosen[:_DEFAULT_LIMIT])
            raise Conflict(
                _("{name} has several active runs. Give one, or add --all: {ids}", name=text, ids=ids)
            )
    ended = [_once_stopped(context, run) for run in run_actions.cancel_each(context, chosen)]
    if as_json:
        shown = [history.as_json(run, context.clock.zone()) for run in ended]
        output.print_json(shown if every else shown[0])
    for run in () if as_json else ended:
        _say_cancelled(context, run)


def _say_cancelled(context: Context, run: RunRow) -> None:
    if not (run.started_at or run.status.active):
        output.say(_("Run {id} was taken out of the queue.", id=run.id))
    elif not run.status.active:
        output.say(_("Run {id} has stopped.", id=run.id))
    elif presence.find(context.home):
        output.say(_("Run {id} is stopping.", id=run.id))
    else:
        output.say(_("Sunup isn't running. Run {id} will be ended when it starts.", id=run.id))


def _once_stopped(context: Context, run: RunRow) -> RunRow:
    deadline = context.clock.awake() + _STOP_SECONDS
    while run.status.active and context.clock.awake() < deadline and presence.find(context.home):
        time.sleep(_POLL_SECONDS)
        run = history.find(context, run.id)
    return run


def _cancel_catch_up(context: Context, name: str, *, as_json: bool) -> None:
    file = workflows.find(context, name)
    dropped = run_actions.cancel_catch_up(context, file)
    if as_json:
        output.print_json({"project": file.project, "workflow": file.name, "dropped": dropped})
    elif dropped:
        output.say(
            ngettext(
                "{count} missed time won't be caught up.", "{count} missed times won't be caught up.", dropped
            )
        )
    else:
        output.say(_("{name} has nothing to catch up.", name=name))


@command("retry", help=_("Queue a new run that goes on from this one's failed and unfinished steps."))
@latest_run_argument
@click.option("--from", "from_step", metavar="STEP", help=_("Also run this step again, and those after it."))
@click.option("--recorded", is_flag=True, help=_("Use the file as it was when the run began."))
@json_option
def retry(run_id: str, from_step: str | None, recorded: bool, as_json: bool) -> None:
    context = open_context()
    earlier = history.latest_named(context, run_id)
    changed = run_actions.changed_file(context, earlier)
    run = run_actions.retry(context, earlier.id, from_step=from_step, recorded=recorded)
    if changed and recorded:
        output.note(_("The file has changed since that run. This retry uses the earlier version."))
    elif changed:
        output.note(_("The file has changed since that run. This retry uses it as it is now."))
    if as_json:
        output.print_json(history.as_json(run, context.clock.zone()))
        return
    output.say(_("Retrying as run {id}. To follow it: sunup logs -f {id}", id=run.id))
    if run.waiting_for and run.waiting_for is not Wait.QUEUE:
        output.say(output.caution(run_words.waiting(run.waiting_for, run.queue)))
