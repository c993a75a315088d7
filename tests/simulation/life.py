import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

from sunup.home import Home
from sunup.scheduler import engines
from sunup.store import ledger
from sunup.store.database import Store
from tests.simulation import checks
from tests.simulation.events import Eventful
from tests.simulation.flood import Flood
from tests.simulation.upheavals import Unsettled
from tests.simulation.world import Traveller, World

EVENTS = 30
SMALL_CAP = 25


@cache
def _new_database():
    """Going through the migrations would take a tenth of each life."""
    with tempfile.TemporaryDirectory() as folder:
        path = Home(Path(folder)).database
        Store.open(path).close()
        return path.read_bytes()


def live(seed, world_type=None, tell=None):
    """One life, and what was wrong with it.

    Every fifth has a small cap on missed rows, to go past it often. Every tenth is spent travelling,
    every tenth on a flooded queue, every fifth on events and waits, and three in ten on upheavals.
    """
    world_type = world_type or {
        7: Traveller,
        5: Flood,
        3: Eventful,
        8: Eventful,
        0: Unsettled,
        6: Unsettled,
        9: Unsettled,
    }.get(seed % 10, World)
    capped = seed % 5 == 4
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(ledger, "MISSED_ROWS_KEPT", SMALL_CAP if capped else 10**6),
        mock.patch.object(engines, "log") as engine_log,
    ):
        Home(Path(folder)).database.write_bytes(_new_database())
        world = world_type(Path(folder), seed)
        try:
            world.live(EVENTS)
            world.calm_down()
            faults = [
                f"an engine failed: {call.kwargs['exc_info']!r}" for call in engine_log.error.call_args_list
            ]
            return faults + list(
                world.faults() if world_type in (Eventful, Flood) else checks.complaints(world)
            )
        finally:
            world.store.close()
            for line in world.story if tell else ():
                tell(line)
