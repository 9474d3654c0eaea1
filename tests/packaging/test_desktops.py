"""The Linux file's window, on X11, on Wayland, and where nothing but Debian's base is installed."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab.store import cached
from lab.store import run as build_step
from support.packaged import run


def test_every_page_opens_on_x11_though_the_users_paths_hold_another_qt(
    image, started_before, stage, display, background, tour, tmp_path
):
    env = stage("graph-crash").env | {"DISPLAY": display, "XDG_RUNTIME_DIR": str(tmp_path)}
    started_before(env)
    (tmp_path / "libQt6Core.so.6").touch()
    env["LD_LIBRARY_PATH"] += f":{tmp_path}"
    assert tour(background(image, env=env, stderr=subprocess.PIPE)) == ""


def test_the_window_is_drawn_on_wayland(
    image, slow, started_before, bare_env, background, wait_until, tmp_path
):
    started_before(bare_env)
    log = tmp_path / "protocol"
    with tempfile.TemporaryDirectory() as sockets, log.open("w") as stderr:  # A socket's path must be short.
        env = bare_env | {"XDG_RUNTIME_DIR": sockets}
        weston = background(
            "weston", "--backend=headless-backend.so", "--socket=test", "--no-config", env=env
        )
        wait_until(Path(sockets, "test").exists)
        app = background(image, env=env | {"WAYLAND_DISPLAY": "test", "WAYLAND_DEBUG": "1"}, stderr=stderr)
        wait_until(lambda: re.search(r"wl_surface.\d+\.attach\(wl_buffer", log.read_text()) or app.poll())
        assert 'set_app_id("xpu-doctor")' in log.read_text()
        app.terminate()
        assert app.wait(60) == 0
        weston.terminate()
        weston.wait()


@pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")
def test_it_runs_in_a_minimal_debian_with_no_network(image, slow, display, background, tour, tmp_path):
    def bootstrap(folder):
        build_step("debootstrap", "--variant=minbase", "bookworm", folder)

    root, user = cached("minimal-debian", ["bookworm"], bootstrap), tmp_path / "user"
    assert not [*root.glob("usr/bin/python*"), *root.glob("usr/lib/*/libxcb*"), *root.glob("etc/fonts")]
    user.mkdir()
    shutil.copy(image, user / "app")
    os.chown(user, 1000, 1000)
    script = (
        'mkdir -p "$0/tmp/.X11-unix" && mount --bind /tmp/.X11-unix "$0/tmp/.X11-unix" && '
        'mount -t proc proc "$0/proc" && mount --bind "$1" "$0/home" && shift && '
        'exec chroot --userspec=1000:1000 "$0" /home/app "$@"'
    )
    inside = ("unshare", "--mount", "--net", "sh", "-c", script, root, user)
    env = {"HOME": "/home", "LANG": "C.UTF-8", "PATH": "/usr/sbin:/usr/bin"}
    assert "No oneAPI runtime" in run(*inside, "scan", env=env).stdout
    printed = tour(background(*inside, env=env | {"DISPLAY": display}, stderr=subprocess.PIPE))
    assert "Traceback" not in printed and "font" not in printed.lower()
