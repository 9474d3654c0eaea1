"""Runs a packaged or installed copy of the command."""

import json
import subprocess

from .command import XPU_DOCTOR


def run(program, *arguments, env, **options):
    command = [program, *arguments]
    result = subprocess.run(
        command, env=env, input="", capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def document(program, *arguments, env):
    result = run(program, arguments[0], "--json", *arguments[1:], env=env, cwd=env["HOME"])
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def diagnosis(env, program=XPU_DOCTOR):
    """All of a scan but its facts, with the home's path taken out."""
    scanned = document(program, "scan", env=env)
    text = json.dumps({key: scanned[key] for key in ("verdict", "findings", "unchecked")})
    return json.loads(text.replace(env["HOME"].removesuffix("/home"), ""))
