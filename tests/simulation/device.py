"""What every simulated life has: a daemon that may crash in a turn, and a user who goes on acting."""

from contextlib import suppress

from sunup.errors import Conflict, DiskFull
from tests.support.bench import Bench, Crash


class Device(Bench):
    def turn(self):
        try:
            return super().turn()
        except Crash:
            self.kill_daemon()
            return None

    def act(self, action, *arguments):
        """False if it was refused. An action is another process, so the daemon's crash isn't its own."""
        armed, self.store.writes_until_crash = self.store.writes_until_crash, None
        try:
            with suppress(Conflict, DiskFull):
                action(self.context, *arguments)
                return True
            return False
        finally:
            self.store.writes_until_crash = armed
