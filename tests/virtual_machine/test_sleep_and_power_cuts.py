"""The real daemon on a kernel that really suspends, and on a disk whose power is cut. Too slow for CI."""

import json
import os
import random
import re
import time
from collections import Counter

import pytest

from tests.support import virtual_machine
from tests.support.daemon import instant

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.timeout(0),
    pytest.mark.skipif(
        not os.environ.get("SUNUP_TEST_VIRTUAL_MACHINE"), reason="run it with: python scripts/dev.py vm"
    ),
]

CUTS = 20
CUTS_IN_A_FLOOD = 6
QUEUED = 1000
PERIOD = 10
WORKFLOWS = ("a", "b", "c", "d", "e")

PRELUDE = f"""
set -e
touch /tmp/booted
sunup() {{ python3 -m sunup "$@"; }}
start() {{
    python3 -m sunup "$@" &
    daemon=$!
    # A power cut leaves the last daemon's file behind.
    until [ $SUNUP_HOME/daemon.json -nt /tmp/booted ] && grep -q '"ready": true' $SUNUP_HOME/daemon.json
    do kill -0 $daemon; sleep 1; done
}}
report() {{
    kill $daemon; wait $daemon
    sunup runs --json > /tmp/runs
    echo "<runs>$(cat /tmp/runs)</runs>"
}}
workflows=$SUNUP_HOME/projects/default/workflows
mkdir -p $workflows
OFTEN='schedule: "*/{PERIOD} * * * * *"'
"""

SLEEP = """
sunup config set wake on
echo "$OFTEN
steps: [{run: 'true'}]" > $workflows/often.yaml
start service run
slot=$(( $(date +%s) + 150 ))
echo "schedule: '$(date -d @$slot '+%S %M %H') * * *'
wake: true
steps: [{run: touch /tmp/woken}]" > $workflows/woken.yaml
until grep -qs '^clockid: 8$' /proc/$daemon/fdinfo/*; do sleep 1; done
echo "asleep at $(date +%s)"
echo mem > /sys/power/state
echo "awake at $(date +%s), after $(cat /sys/power/suspend_stats/success) suspend"
until [ -e /tmp/woken ]; do sleep 1; done
report
"""

# Each step tells the console, which no power cut takes back, that it ran.
BURST = f"""
for name in {" ".join(WORKFLOWS)}; do
    [ -e $workflows/$name.yaml ] || echo "$OFTEN
steps: [{{run: 'echo ran \\$DAG_RUN_ID. > /dev/console'}}]" > $workflows/$name.yaml
done
sync
start serve --port 0
[ -n "$LAST" ] || wait
sleep {3 * PERIOD}
report
python3 -c "import sqlite3
print('integrity', *sqlite3.connect('$SUNUP_HOME/sunup.db').execute('PRAGMA integrity_check').fetchone())"
"""

# No run is brief on an emulated machine, so the spans that prefetching counts on are stretched.
FLOOD = f"""
package=/usr/local/lib/python3.11/dist-packages/sunup
sed -i 's/^_BRIEF_SECONDS = .*/_BRIEF_SECONDS = 5/' $package/scheduler/prefetch.py
sed -i 's/^HOLD_SECONDS = .*/HOLD_SECONDS = 60/' $package/worker/transports/lines.py
if [ ! -e $workflows/job.yaml ]; then
    echo "steps: [{{run: 'echo ran \\$SUNUP_STEP > /dev/console'}}]" > $workflows/job.yaml
    python3 -c "
from sunup.actions.context import Context
from sunup.actions.project import workflows
from sunup.actions.running import runs
context = Context.open()
file = workflows.find(context, 'job')
with context.store.write():
    for _ in range({QUEUED}):
        runs.start(context, file)"
fi
sync
start serve --port 0
[ -n "$LAST" ] || wait
python3 -c "import sqlite3, time
database = sqlite3.connect('$SUNUP_HOME/sunup.db')
while database.execute('SELECT 1 FROM runs WHERE finished_at IS NULL LIMIT 1').fetchall():
    time.sleep(2)"
report
"""


@pytest.fixture(scope="module")
def sunup_archive(tmp_path_factory):
    return virtual_machine.pack_sunup(tmp_path_factory.mktemp("guest"))


def reported(console):
    return json.loads(console.partition("<runs>")[2].partition("</runs>")[0])


def assert_each_slot_once(rows, workflow):
    slots = sorted(
        int(instant(row["scheduled_for"]))
        for row in rows
        if row["workflow"] == workflow and (row["status"] == "missed" or row["trigger"] == "schedule")
    )
    assert slots == list(range(slots[0], slots[-1] + 1, PERIOD))


def test_the_timer_wakes_the_machine_and_the_slots_that_it_slept_through_are_caught_up(
    sunup_archive, tmp_path
):
    console = virtual_machine.Guest(tmp_path, sunup_archive, PRELUDE + SLEEP).run_to_the_end()
    asleep, awake = (int(re.search(rf"{state} at (\d+)", console)[1]) for state in ("asleep", "awake"))
    assert "after 1 suspend" in console
    rows = reported(console)

    [woken] = (row for row in rows if row["workflow"] == "woken")
    assert (woken["trigger"], woken["status"]) == ("schedule", "succeeded")
    assert 0 < instant(woken["scheduled_for"]) - awake <= 61

    assert_each_slot_once(rows, "often")
    slept_through = [row for row in rows if row.get("reason") == "asleep"]
    assert len(slept_through) >= 3
    assert all(asleep <= instant(row["scheduled_for"]) <= awake for row in slept_through)
    assert {row["catch_up"] for row in slept_through} == {"done"}


def test_power_cuts_in_a_burst_lose_and_double_no_slot(sunup_archive, tmp_path):
    guest = virtual_machine.Guest(tmp_path, sunup_archive, PRELUDE + BURST)
    chance, consoles = random.Random(1), []
    for _cut in range(CUTS):
        with guest.booted():
            guest.wait_for("ran ")
            time.sleep(chance.uniform(0, PERIOD))
        consoles.append(guest.said)
    consoles.append(guest.run_to_the_end("LAST=1"))

    assert "integrity ok" in consoles[-1]
    rows = reported(consoles[-1])
    ran = Counter(re.findall(r"ran ([\w-]+)\.", "\n".join(consoles)))
    assert set(ran.values()) == {1}
    by_id = {row["id"]: row for row in rows}
    assert ran.keys() <= by_id.keys()
    assert {row["id"] for row in rows if row["status"] == "succeeded"} <= ran.keys()
    assert len({(by_id[run]["workflow"], by_id[run]["scheduled_for"]) for run in ran}) == len(ran)
    for workflow in WORKFLOWS:
        assert_each_slot_once(rows, workflow)


def test_power_cuts_in_a_flood_double_no_run_and_spare_those_that_the_worker_only_held(
    sunup_archive, tmp_path
):
    guest = virtual_machine.Guest(tmp_path, sunup_archive, PRELUDE + FLOOD)
    chance, consoles = random.Random(1), []
    for _cut in range(CUTS_IN_A_FLOOD):
        with guest.booted():
            guest.wait_for(".1.0.")  # in the key of a prefetched attempt
            time.sleep(chance.uniform(0, 2))
        consoles.append(guest.said)
    consoles.append(guest.run_to_the_end("LAST=1"))

    rows = reported(consoles[-1])
    ran = Counter(re.findall(r"ran ([\w-]+)\.", "\n".join(consoles)))
    assert set(ran.values()) == {1}
    assert {row["id"] for row in rows if row["status"] == "succeeded"} <= ran.keys()
    ended = Counter(row["status"] for row in rows)
    assert ended["succeeded"] + ended["interrupted"] == QUEUED
    assert ended["interrupted"] <= 5 * CUTS_IN_A_FLOOD
