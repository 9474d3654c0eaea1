"""The wheel and the git URL, each in a new virtualenv."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.packaged import document, run

CHECKOUT = Path(__file__).resolve().parents[2]
DISPLAY_LIBRARIES = ("libEGL.so.1", "libGL.so.1", "libX11.so.6", "libxcb.so.1", "libglib-2.0.so.0")


def wheel(folder):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{CHECKOUT.as_uri()}"], ids=["wheel", "git"])
def test_an_install_finds_and_fixes_the_crash_with_no_display_libraries(apps, source, stage, tmp_path):
    venv, broken = tmp_path / "venv", tmp_path / "broken"
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, venv], cwd=tmp_path, check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", venv, source(tmp_path)], cwd=tmp_path, check=True)
    broken.mkdir()
    for name in DISPLAY_LIBRARIES:
        (broken / name).touch()
    staged, program = stage("graph-crash"), venv / "bin/xpu-doctor"
    env = staged.env | {"LD_LIBRARY_PATH": f"{broken}:{staged.env['LD_LIBRARY_PATH']}"}

    assert document(program, "scan", env=env)["findings"][0]["rule"] == "graph-capture-crash"
    assert document(program, "fix", "--yes", env=env)["remedy"]["proven"]
    assert staged.oracle(env, [str(program), "run", "--", *staged.client]) == "ok"
    window = run(program, env=env | {"QT_QPA_PLATFORM": "offscreen"})
    assert window.returncode == 2 and "xpu-doctor scan" in window.stderr
    assert list(venv.glob("lib/*/site-packages/xpu_doctor-*.dist-info/licenses/LICENSE"))
