"""The packaging changes nothing that a scan, a trial, a fix or the user's program sees."""

import os
import re
import shutil
from pathlib import Path

import pytest

import lab
from support.command import XPU_DOCTOR
from support.packaged import diagnosis, document, run

QUICK_SETUPS = ("graph-crash", "dangling-icd")
NETWORK = {
    name: value for name, value in os.environ.items() if name.upper().endswith(("_PROXY", "CERT_FILE"))
}


@pytest.mark.parametrize("name", lab.SETUPS)
def test_the_findings_are_the_checkouts(image, started_before, name, tmp_path, request):
    if name not in QUICK_SETUPS:
        request.getfixturevalue("slow")
    ours, checkouts = (lab.stage(lab.SETUPS[name], tmp_path / each).env for each in "ab")
    started_before(ours)
    assert diagnosis(ours, image) == diagnosis(checkouts)


def test_a_loader_that_needs_a_newer_cxx_library_fails_here_too(image, started_before, stage):
    env = stage(loader=None).env
    env["LD_LIBRARY_PATH"] += f":{lab.parts.loader('1.33.1', bare=True)}"
    started_before(env)
    assert diagnosis(env, image) == diagnosis(env)


def test_no_library_of_the_app_can_answer_for_a_drivers_in_a_trial(image, started_before, stage, tmp_path):
    env = stage("graph-crash").env | {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{tmp_path}/linker"}
    folder = re.escape(str(started_before(env)))
    document(image, "scan", env=env)
    logs = [path.read_text() for path in tmp_path.glob("linker.*")]
    trials = "".join(log for log in logs if re.search("calling init: .*lib(ur_loader|OpenCL)", log))
    assert re.search("calling init: .*libstdc", trials)
    loaded = set(re.findall(f"calling init: {folder}.*/(.*)", trials))
    # Python's modules, our private names, and NumPy's.
    assert loaded and not [
        each for each in loaded if not re.search(r"\.cpython-|^xpu-doctor-|-[0-9a-f]{8}", each)
    ]
    searched = set(re.findall(f"trying file={folder}.*/(.*)", trials))
    assert not [each for each in searched if re.match("lib(ze_|ur_|umf|sycl|intel|igd)", each)]


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"LD_LIBRARY_PATH": "", "LC_CTYPE": "C", "PYTHONHOME": "/nowhere", "not.a-name": "a\nb"},
        {"LD_LIBRARY_PATH": "/a:/b", "LD_PRELOAD": "libm.so.6", "APPIMAGE": "/x", "QT_PLUGIN_PATH": "/qt"},
    ],
)
def test_run_passes_on_the_users_environment_untouched(image, unpacked, tmp_path, variables):
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(unpacked.parents[1]), **variables}
    seen = run(image, "run", "--", "/usr/bin/env", "-0", env=env).stdout
    assert dict(each.split("=", 1) for each in seen.split("\0")[:-1]) == env
    assert str(unpacked) not in run(image, "run", "--", "/bin/ls", "-l", "/proc/self/fd", env=env).stdout


def test_a_users_command_is_tried_with_the_variables_that_the_checkout_gives(
    image, started_before, stage, tmp_path
):
    env = stage().env
    started_before(env)

    def seen_under(program):
        script = 'env | grep -v "CACHE_\\|LOG_DIR" | sort > "$0"; exit 7'
        run(program, "fix", "v1-adapter", "--yes", "--", "sh", "-c", script, tmp_path / "seen", env=env)
        return (tmp_path / "seen").read_text()

    assert seen_under(image) == seen_under(XPU_DOCTOR)


@pytest.mark.parametrize(
    ("remedy", "scope"), [("patched-adapter", "app"), ("v1-adapter", "user"), ("newer-loader", "app")]
)
def test_a_fix_outlives_the_app_and_a_moved_copy_takes_it_back(
    image, started_before, stage, tmp_path, remedy, scope, request
):
    if remedy != "patched-adapter":
        request.getfixturevalue("slow")
    staged, download = stage("graph-crash"), Path(shutil.copy(image, tmp_path))
    env, home = staged.env | NETWORK, Path(staged.env["HOME"])
    folder = started_before(env)
    applied = document(download, "fix", remedy, "--yes", "--scope", scope, "--", *staged.client, env=env)
    assert applied["remedy"]["proven"]
    moved = download.rename(tmp_path / "moved")
    folder.parent.rename(tmp_path / "cache")

    login = ["sh", "-lc", " ".join(["exec", *staged.client])]
    start = [str(each) for each in home.glob(".local/bin/*")] if scope == "app" else login
    assert staged.oracle(argv=start) == "ok"
    (tmp_path / "cache").rename(folder.parent)
    assert run(moved, "undo", "--all", "--yes", env=env).returncode == 0
    assert staged.oracle(argv=login) == "crash" and not list(home.glob(".local/bin/*"))


def test_workloads_bundles_and_explanations_work(image, started_before, stage, tmp_path):
    env = stage().env
    started_before(env)
    options = ("--workload=memory-bandwidth", "--backend=level-zero-v2", "--seconds=0.1")
    assert [each["outcome"] for each in document(image, "bench", *options, env=env)["results"]] == ["passed"]
    run(image, "bundle", "-o", tmp_path / "a.zip", env=env)
    assert document(image, "scan", "--bundle", tmp_path / "a.zip", env=env)["verdict"] == "healthy"
    (tmp_path / "log").write_text("UR_RESULT_ERROR_DEVICE_LOST")
    assert document(image, "explain", tmp_path / "log", env=env)["findings"]
