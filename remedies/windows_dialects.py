"""A plan's variables in the languages of cmd.exe and PowerShell. Values stay text in both."""

import re
from collections.abc import Sequence

from ..core.errors import UserError
from .dialects import saved_name
from .plan import Plan

CODE_PAGE = "_xpu_doctor_code_page"
# cmd.exe reads each line in the console's code page, and ours are UTF-8.
CHCP = r'"%SystemRoot%\System32\chcp.com"'
ENTER_UTF8 = (
    f'@for /f "tokens=2 delims=:." %%a in (\'{CHCP}\') do @set "{CODE_PAGE}=%%a"',
    f"@{CHCP} 65001 > nul",
)
LEAVE_UTF8 = f'@{CHCP} %{CODE_PAGE}% > nul & set "{CODE_PAGE}="'


def cmd_lines(plan: Plan) -> list[str]:
    lines = [f'@set "{name}={cmd_text(value)}"' for name, value in plan.variables.items()]
    return lines + [
        f'@set "{name}={cmd_text(";".join(each))};%{name}%"' for name, each in plan.prepend.items()
    ]


def cmd_saving(plan: Plan, fix_id: int) -> list[str]:
    # The "x" keeps it defined where the variable is not.
    return [
        f'@if not defined {saved} set "{saved}=x%{name}%"'
        for name in plan.variables
        for saved in [saved_name(fix_id, name)]
    ]


def cmd_restoring(plan: Plan, fix_id: int) -> list[str]:
    lines = [
        line
        for name in plan.variables
        for saved in [saved_name(fix_id, name)]
        for line in (f'@if defined {saved} call set "{name}=%%{saved}:~1%%"', f'@set "{saved}="')
    ]
    # The environment changes PATH too, so only our part of it is taken out.
    for name, folders in plan.prepend.items():
        if re.search("[%=]", joined := ";".join(folders)):
            raise UserError(f"cmd.exe cannot take {joined} off {name} again, for the % or = in it.")
        lines.append(f'@set "{name}=%{name}:{joined};=%"')
    return lines


def cmd_start(command: Sequence[str]) -> list[str]:
    # Backslashes before the closing quote would escape it.
    words = (re.sub(r"\\+$", r"\g<0>\g<0>", cmd_text(word)) for word in command)
    line = " ".join(f'"{word}"' for word in words) + " %*"
    return [f"@{line}"] if line.isascii() else [*ENTER_UTF8, f"{LEAVE_UTF8} & {line}"]


def in_utf8(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(lines) if "".join(lines).isascii() else (*ENTER_UTF8, *lines, LEAVE_UTF8)


def cmd_text(text: str) -> str:
    """For use between double quotes."""
    if '"' in text:
        raise UserError(f"A batch file cannot safely hold the double quote in {text}")
    return text.replace("%", "%%")


def powershell_lines(plan: Plan, fix_id: int) -> list[str]:
    lines: list[str] = []
    for name, value in plan.variables.items():
        saved = saved_name(fix_id, name)
        lines.append(
            f'if (-not $env:{saved}) {{ $env:{saved} = "x$env:{name}" }}; $env:{name} = {_quoted(value)}'
        )
    return lines + [f"$env:{name} = {_first(each)} + $env:{name}" for name, each in plan.prepend.items()]


def powershell_restoring(plan: Plan, fix_id: int) -> list[str]:
    lines = [
        f"if ($env:{saved}) {{ $env:{name} = if ($env:{saved} -ne 'x') {{ $env:{saved}.Substring(1) }}; "
        f"$env:{saved} = $null }}"
        for name in plan.variables
        for saved in [saved_name(fix_id, name)]
    ]
    return lines + [
        f"$env:{name} = $env:{name}.Replace({_first(each)}, '')" for name, each in plan.prepend.items()
    ]


def _first(folders: Sequence[str]) -> str:
    return _quoted("".join(f"{each};" for each in folders))


def _quoted(text: str) -> str:
    """In ASCII, because Windows PowerShell reads a file in the ANSI code page."""
    units = memoryview(re.sub(r'[`$"]', r"`\g<0>", text).encode("utf-16-le", "surrogatepass")).cast("H")
    return '"' + "".join(chr(each) if each < 128 else f"$([char]{each:#x})" for each in units) + '"'
