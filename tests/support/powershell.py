"""A real PowerShell 7, as a program named `pwsh`. It shows nothing about Windows PowerShell 5.1."""

import os
import platform
import shlex
import shutil
import subprocess
import sys

from tests.support import rigs
from tests.support.programs import require, unavailable

_SETTINGS = (
    "DOTNET_EnableWriteXorExecute=0",  # the emulator can't follow code that is mapped twice
    # QEMU 7.2 misaligns the stack of signal handlers, which crashes the one that pauses a thread for the collector.
    "DOTNET_INTERNAL_ThreadSuspendInjection=0",
    "DOTNET_TC_CallCounting=0",  # so no thread compiles again, and patches, code that another is running
    "DOTNET_gcConcurrent=0",
    "DOTNET_GCHeapHardLimit=0x20000000",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
    "POWERSHELL_TELEMETRY_OPTOUT=1",
    "POWERSHELL_UPDATECHECK=Off",
)


def _on_one_core():
    """Emulated threads that run side by side can crash .NET now and then."""
    return [require("taskset"), "--cpu-list", min(os.sched_getaffinity(0))]


def program():
    """conda-forge has it for x86_64 alone, so elsewhere it is emulated, at 6 s of CPU for each start."""
    if sys.platform != "linux":
        return shutil.which("pwsh") or unavailable("PowerShell 7 isn't installed")
    micromamba, native = require("micromamba"), platform.machine() == "x86_64"

    def build(folder):
        root = folder / "env"
        create = [micromamba, "create", "-y", "-q", "-p", root, "--platform", "linux-64", "-c", "conda-forge"]
        subprocess.run([*create, "powershell>=7.4", "sysroot_linux-64"], check=True, capture_output=True)
        system, libraries = root / "x86_64-conda-linux-gnu/sysroot", f"LD_LIBRARY_PATH={root / 'lib'}"
        emulator = [] if native else [*_on_one_core(), require("qemu-x86_64"), "-L", system, "-E", libraries]
        command = shlex.join(map(str, ["env", *_SETTINGS, *emulator, root / "powershell/pwsh"]))
        (folder / "pwsh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "pwsh").chmod(0o755)

    return str(rigs.cached("powershell-3", build) / "pwsh")


if __name__ == "__main__":
    print(program())
