"""Steps in a real PowerShell 7. A start is dear, so the commands of the tables below share one."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from sunup.worker.command import Shell, for_shell
from sunup.worker.scope import Scope
from tests.support import powershell

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

VALUE = "é'; exit 9; \" $(exit 9) `n ‘’ & C:\\a b\\"
# A script, its exit code and its output. `quit N` is a program that ends with that code.
CASES = [
    ("quit 3", 3, ""),
    ("quit 3; echo on", 3, ""),
    ("echo a\nquit 3 # why\necho on\nquit 0", 3, "a"),
    ("param($a)\r\n./quit 3 `\r\n  --format=%H a,b\r\necho on", 3, ""),
    ("$x = quit 4\necho on", 4, ""),
    ("$x = (quit 4 a).Trim()\necho on", 4, ""),
    ("quit 5 | Out-File f\necho on", 5, ""),
    ("quit 5 | quit 0\necho on", 1, ""),
    ("function f { quit 6; echo in }\nf\necho on", 6, ""),
    ("1..2 | % { quit $_ }\necho on", 1, ""),
    ("if ($true) {\n  & 'quit' 7\n}\necho on", 7, ""),
    ("quit 0 && quit 8\necho on", 8, ""),
    ("Set-Content s.ps1 'exit 9'\n./s.ps1\necho on", 9, ""),
    ("robocopy 8\necho on", 8, ""),
    ("Get-Item nothing\necho on", 1, ""),
    ("no-such-program\necho on", 1, ""),
    ("echo a\nexit 12", 12, "a"),
    ("$ErrorActionPreference = 'Continue'; quit 3", 3, ""),
    ("$ErrorActionPreference = 'Continue'\nquit 3\necho on\nquit 0", 0, "on"),
    ("robocopy 1\necho on", 0, "on"),
    ("quit 3 || echo caught\necho on", 0, "caught\non"),
    ("try { quit 3; echo in } catch { echo $_.Exception.Message }\necho on", 0, "exit code 3\non"),
    ("quit 3\necho a\nif ($LASTEXITCODE -eq 3) { echo three }", 0, "a\nthree"),
    ("quit 3\nif (-not $?) { echo failed }\nquit 4\necho on", 4, "failed"),
    ("$n = 3\ndo { quit (--$n) } while ($LASTEXITCODE)\necho $n", 0, "0"),
    ("quit 3 a | Select-Object -First 1\necho on", 0, "a\non"),
    ("$h = @{\n  A = 1\n  B = quit 0 b\n}\necho $h.B", 0, "b"),
    ("quit 0 ${params.x}", 0, VALUE),
    ("echo \"<${params.x}>\" '<${params.x}>' $x\n", 0, f"<{VALUE}>\n<{VALUE}>\n{VALUE}"),
    ("echo @'\n$a ${params.x}\n'@", 0, f"$a {VALUE}"),
    ("echo ${params.n}.txt '\\${params.n}'", 0, "7.txt\n${params.n}"),
    (
        r"""echo C:\out\${params.n}.txt 'C:\My files\${params.n}' "${params.n}\${params.n}" """,
        0,
        "C:\\out\\7.txt\nC:\\My files\\7\n7\\7",
    ),
]
# What is written for 5.1 must at least mean the same in 7.
LEGACY_CASES = [
    ('quit 0 a 2>&1 | % { "<$_>" }\necho $ErrorActionPreference', 0, "<a>\nStop"),
    ("echo b | cat 2>$null\nquit 3 2>&1\necho on", 3, "b"),
]

DRIVER = """
$results = foreach ($case in Get-Content -Raw cases.json | ConvertFrom-Json) {
    $case.variables.PSObject.Properties | ForEach-Object { Set-Item "env:$($_.Name)" $_.Value }
    $global:LASTEXITCODE = $null
    $lines = [Collections.Generic.List[string]]::new()
    try {
        & $case.file | ForEach-Object { $lines.Add($_) }
        $code = if ($?) { 0 } else { $LASTEXITCODE }
    } catch { $code = 1 }
    , @($code, ($lines -join "`n"))
}
ConvertTo-Json $results | Set-Content results.json
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    for name in ("quit", "robocopy"):
        (tmp_path / name).write_text('#!/bin/sh\n[ $# != 2 ] || printf "%s\\n" "$2"\nexit $1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


def test_scripts_end_and_quote_as_their_authors_meant(tmp_path, programs):
    def save(suffix, data):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_bytes(data)
        return str(path)

    values, cases = {"x": VALUE, "n": "7"}, []
    scope = Scope(SimpleNamespace(workflow=SimpleNamespace(env=())), values, values, {}, {})
    for shell, table in (("pwsh", CASES), ("powershell", LEGACY_CASES)):
        for script, _code, _output in table:
            command = for_shell(script, Shell((shell,)), scope, save)
            cases.append({"file": save(".ps1", command.argv[-1].encode()), "variables": command.variables})
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    subprocess.run(
        [powershell.program(), "-NoProfile", "-File", save(".ps1", DRIVER.encode())], cwd=tmp_path, check=True
    )
    results = json.loads((tmp_path / "results.json").read_text())
    expected = CASES + LEGACY_CASES
    assert [(case[0], *result) for case, result in zip(expected, results, strict=True)] == expected


@pytest.mark.parametrize(
    ("script", "code", "complaint"),
    [
        ("echo ${params.x}; sh -c 'exit 3'; echo on", 3, ""),
        ("echo ${params.x}\nsh -c 'exit 3'\necho on", 3, ""),
        ("echo ${params.x}\nGet-Item nothing\necho on", 1, "nothing"),
    ],
)
def test_a_step_gets_the_output_and_the_exit_code(stage, script, code, complaint):
    workflow = {"shell": powershell.program(), "params": {"x": ""}, "steps": [{"run": script}]}
    played = stage.run(workflow, params={"x": VALUE})
    assert (played.status, played.step().exit_code, played.out().strip()) == ("failed", code, VALUE)
    assert complaint in played.err()


def test_a_precondition_whose_program_is_missing_gives_no_answer(stage):
    tests = {"missing": "chek-disk", "asked": "Get-Command chek-disk", "met": "sh -c 'exit 0'"}
    steps = [{"id": name, "action": "noop", "preconditions": [test]} for name, test in tests.items()]
    played = stage.run({"shell": powershell.program(), "steps": [steps[2], steps[1]]})
    assert played.statuses == {"met": "succeeded", "asked": "skipped"}
    played = stage.run({"shell": powershell.program(), "steps": steps[:1]})
    assert (played.status, "exit code 127" in played.error) == ("failed", True)


def test_the_rig_survives_collecting_garbage_while_another_thread_computes():
    """Any script may meet this by chance, so an emulator that can't take it fails the tests above now and then."""
    script = """
        $busy = [powershell]::Create().AddScript('while ($true) { $n++ }').BeginInvoke()
        1..100 | ForEach-Object { [GC]::Collect(0); [Threading.Thread]::Sleep(5) }
        [Environment]::Exit(7)
    """
    ended = subprocess.run([powershell.program(), "-NoProfile", "-Command", script], check=False)
    assert ended.returncode == 7
