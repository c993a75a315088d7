"""Files: writing one so that a crash leaves the old content or the new, and names and links on each OS."""

import os
import re
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from sunup.rules.names import RESERVED_ON_WINDOWS

DRAFT_PREFIX = ".sunup-draft-"  # of a folder in which something is built before it gets its name

# Windows refuses to replace a file while any program, a virus scanner included, has it open.
_REPLACE_PAUSES = (0.01, 0.05, 0.2, 0.5, 1)


def write_atomically(path: Path, content: bytes, *, check: Callable[[], None] = lambda: None) -> None:
    """A new file is its owner's alone. An existing one keeps its permissions, and a link is written through.

    `check` is called at the last moment, and raises to call the write off.
    """
    path = path.resolve()
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        replace_patiently(draft, path, check)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def replace_patiently(draft: Path, path: Path, check: Callable[[], None] = lambda: None) -> None:
    for pause in _REPLACE_PAUSES:
        check()
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    check()
    draft.replace(path)


def flush(path: Path) -> None:
    """Have a closed file's content written to its disk."""
    # Windows flushes only what is open for writing, and so can't flush a read-only file.
    with suppress(PermissionError), path.open("r+b" if sys.platform == "win32" else "rb") as file:
        os.fsync(file.fileno())


def flush_fully(path: Path) -> None:
    """As SQLite does for a commit. On macOS, `fsync` leaves the data in the drive's own cache."""
    with path.open("r+b", buffering=0) as file:
        if sys.platform == "darwin":
            import fcntl

            with suppress(OSError):  # not every file system has it
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
                return
        os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Have the names in it written to its disk. Windows can't be asked to, and nor can some file systems."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def allow_removal(paths: Iterable[Path]) -> None:
    """Windows alone refuses to remove a read-only file."""
    if sys.platform == "win32":
        for path in paths:
            if not path.is_symlink():
                path.chmod(stat.S_IWRITE)


def can_be_named(name: str) -> bool:
    """Whether this is one plain name in a folder, and not a way to another folder or to a device."""
    if sys.platform == "win32" and (
        re.search(r'[<>:"\\|?*\x00-\x1f]|[. ]$', name) or RESERVED_ON_WINDOWS.fullmatch(name)
    ):
        return False
    return name not in ("", ".", "..") and not re.search(r"[/\0]", name)


def is_junction(path: Path) -> bool:
    """Windows keeps some that nobody may open, such as My Music in Documents."""
    if sys.platform == "win32":
        return path.lstat().st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def is_link(path: Path) -> bool:
    """A symbolic link or a Windows junction, whether or not it leads anywhere."""
    try:
        path.readlink()
    except (OSError, ValueError):
        return False
    return True


def link_to_folder(path: Path, target: Path) -> None:
    """On Windows a symbolic link takes a privilege, and a junction doesn't."""
    try:
        path.symlink_to(target, target_is_directory=True)
    except OSError:
        if sys.platform != "win32":
            raise
        # In variables, so that cmd.exe reads nothing in the names as a command.
        names = {"SUNUP_LINK": str(path), "SUNUP_TARGET": str(target)}
        command = 'cmd.exe /d /v:off /c mklink /J "%SUNUP_LINK%" "%SUNUP_TARGET%"'
        if subprocess.run(command, env={**os.environ, **names}, capture_output=True, check=False).returncode:
            raise
