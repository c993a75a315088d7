"""What a run takes from the store as it starts: its inputs, its secrets, and the run that it goes on from."""

from sunup.home import Home
from sunup.rules.runs import Trigger
from sunup.runs import starting
from sunup.runs.attempts import Call, RunSpec
from sunup.runs.state import RunState
from sunup.scheduler.definitions import Definition, Definitions
from sunup.secrets import headers
from sunup.store import run_state, runs, secrets
from sunup.store.database import Store
from sunup.store.history import RunRow


def of_run(store: Store, row: RunRow, definition: Definition) -> RunSpec:
    spec = RunSpec(
        row.id,
        row.child_name or row.workflow,
        definition.source,
        row.trigger,
        row.started_at or 0,
        row.origin_id,
    )
    spec.scheduled_for, spec.document = row.scheduled_for, row.child_name
    spec.secrets = _secrets(store, row, definition)
    if row.trigger is not Trigger.SCHEDULE:
        payload = runs.payload_of(store, row)
        spec.params, spec.variables = dict(payload.params), dict(payload.variables)
        if request := payload.request:
            spec.webhook_body = request.body
            spec.webhook_headers = headers.unseal(Home(store.path.parent), request.sealed_headers)
    return spec


def of_child(store: Store, caller: RunSpec, row: RunRow, definition: Definition, state: RunState) -> RunSpec:
    call = Call(row.id, row.child_name or row.workflow, row.child_name is not None, state.params)
    spec = starting.child_spec(caller, call, definition.source, row.started_at or 0)
    spec.secrets = _secrets(store, row, definition)
    return spec


def _secrets(store: Store, row: RunRow, definition: Definition) -> dict[str, bytes]:
    return secrets.encrypted(store, row.project, definition.plan_for(row.child_name).secret_refs)


def earlier_run(
    store: Store, definitions: Definitions, row: RunRow, definition: Definition
) -> starting.EarlierRun | None:
    """None unless it is a retry."""
    if (earlier := runs.last_with_steps(store, row)) is None:
        return None
    was = definitions.of(earlier) if earlier.definition_id != definition.id and not row.child_name else None
    return starting.EarlierRun(
        earlier.id,
        run_state.rows_of(store, earlier),
        run_state.memos_of(store, earlier),
        runs.retry_from(store, row),
        starting.earlier_names(was.plan.graph, definition.plan.graph) if was else None,
    )
