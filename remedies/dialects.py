"""A plan's variables in the language of each shell and settings file. Values stay text in all of them."""

import json
import re
import shlex
from collections.abc import Mapping

from .plan import SEPARATORS, Plan


def sh_lines(plan: Plan) -> list[str]:
    """For sh, bash and zsh. Safe under `set -eu`, and when read twice."""
    lines = [f"export {name}={shlex.quote(value)}" for name, value in plan.variables.items()]
    for name, folders in plan.drop.items():
        for folder in folders:
            lines.append(
                f'_x=":${{{name}-}}:"; _y={shlex.quote(f":{folder}:")}; '
                'while [ "${_x#*"$_y"}" != "$_x" ]; do _x="${_x%%"$_y"*}:${_x#*"$_y"}"; done; '
                f'_x="${{_x#:}}"; export {name}="${{_x%:}}"; unset _x _y'
            )
    for name, folders in plan.prepend.items():
        separator = SEPARATORS.get(name, ":")
        first = shlex.quote(separator.join(folders))
        lines.append(
            f'case "${{{name}-}}{separator}" in {first}{separator}*) ;; '
            f'*) export {name}={first}"${{{name}:+{separator}${name}}}" ;; esac'
        )
    return lines


def sh_guarded(plan: Plan, lines: list[str]) -> list[str]:
    """The lines take effect only while the plan's originals are unchanged."""
    tests = [
        f'[ "$(sha256sum 2>/dev/null < {shlex.quote(path)})" = {shlex.quote(f"{digest}  -")} ]'
        for path, digest in plan.originals.items()
    ]
    if not tests:
        return lines
    notice = "echo 'XPU Doctor: the runtime has changed, so its fix is left out.' >&2"
    return [f"if {' && '.join(tests)}; then {'; '.join(lines)}; else {notice}; fi"]


def sh_saving(plan: Plan, fix_id: int) -> list[str]:
    # The "=" tells an empty variable from one that is not set.
    return [f'{saved_name(fix_id, name)}="${{{name}+=${name}}}"' for name in plan.names]


def sh_restoring(plan: Plan, fix_id: int) -> list[str]:
    return [
        f'case "${{{saved}-never}}" in never) ;; "") unset {name} ;; '
        f'*) export {name}="${{{saved}#?}}" ;; esac; unset {saved}'
        for name in plan.names
        for saved in [saved_name(fix_id, name)]
    ]


def fish_lines(plan: Plan) -> list[str]:
    """Fish keeps a variable whose name ends in PATH as a list, and exports it joined by colons."""
    lines = [f"set -gx {name} {_fish(value)}" for name, value in plan.variables.items()]
    for name, folders in plan.drop.items():
        lines += [
            f"while set -l at (contains -i -- {_fish(each)} ${name}); set -e {name}[$at]; end"
            for each in folders
        ]
    lines += [
        f"set -gx {name} {' '.join(map(_fish, folders))} ${name}" for name, folders in plan.prepend.items()
    ]
    return lines


def fish_saving(plan: Plan, fix_id: int) -> list[str]:
    return [f"set -g {saved_name(fix_id, name)} saved ${name}" for name in plan.names]


def fish_restoring(plan: Plan, fix_id: int) -> list[str]:
    return [
        f"if set -q {saved}[2]; set -gx {name} ${saved}[2..-1]; else if set -q {saved}; set -e {name}; end; "
        f"set -e {saved}; true"
        for name in plan.names
        for saved in [saved_name(fix_id, name)]
    ]


def session_lines(variables: Mapping[str, str]) -> list[str]:
    """For environment.d(5), which expands `$`."""
    return [f'{name}="{_backslashed(value).replace("$", "$$")}"' for name, value in variables.items()]


def unit_lines(variables: Mapping[str, str]) -> list[str]:
    """For systemd.exec(5), which expands `%` but not `$`."""
    return [
        f'Environment="{name}={_backslashed(value).replace("%", "%%")}"' for name, value in variables.items()
    ]


def desktop_exec(path: str) -> str:
    """The Desktop Entry Specification quotes the argument, then escapes the line."""
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", path).replace("%", "%%")
    return '"' + quoted.replace("\\", "\\\\") + '"'


def docker_flags(variables: Mapping[str, str]) -> str:
    return " ".join(f"--env {shlex.quote(f'{name}={value}')}" for name, value in variables.items())


def compose_lines(variables: Mapping[str, str]) -> str:
    lines = (f"  {name}: {json.dumps(value.replace('$', '$$'))}" for name, value in variables.items())
    return "\n".join(["environment:", *lines])


def saved_name(fix_id: int, name: str) -> str:
    return f"_xpu_doctor_{fix_id}_{name}"


def _fish(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _backslashed(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", text)
