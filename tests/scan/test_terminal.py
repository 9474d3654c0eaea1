"""What a terminal gets that a pipe does not."""

import os
import subprocess

import pytest

from support.command import XPU_DOCTOR, doctor

MALFORMED = {"ONEAPI_DEVICE_SELECTOR": "gpu"}


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_a_terminal_gets_colours_unless_it_declines_them(bare_env, variables, coloured):
    ours, theirs = os.openpty()
    subprocess.run([XPU_DOCTOR, "scan", "--quick"], env=bare_env | MALFORMED | variables, stdout=theirs)
    start = b"\x1b[1;31mSYCL programs" if coloured else b"SYCL programs"
    assert os.read(ours, 100).startswith(start)


def test_a_pipe_gets_plain_lines_of_the_width_that_is_asked_for(bare_env):
    printed = doctor("scan", "--quick", env=bare_env | MALFORMED | {"COLUMNS": "50"}).stdout
    assert printed.startswith("SYCL programs stop at once, because the device\nselector")
    assert "\x1b" not in printed
