import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from xpu_doctor import __version__

CHECKOUT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
ENTRY = CHECKOUT / "assets/desktop/xpu-doctor.desktop"
(APPSTREAM,) = CHECKOUT.glob("assets/desktop/*.metainfo.xml")


def test_the_wheel_lists_every_folder_of_code():
    tops = [each.parent for each in CHECKOUT.glob("*/__init__.py") if each.parent.name != "assets"]
    folders = {source.parent.relative_to(CHECKOUT) for top in tops for source in top.rglob("*.py")}
    expected = {
        "xpu_doctor",
        "xpu_doctor.assets",
        *(".".join(("xpu_doctor", *each.parts)) for each in folders),
    }
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == expected


@pytest.mark.parametrize(
    "command",
    [["desktop-file-validate", ENTRY], ["appstreamcli", "validate", "--no-net", "--pedantic", APPSTREAM]],
)
def test_the_desktops_own_validators_accept_the_metadata(command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_metadata_names_this_release_and_its_entry():
    component = ElementTree.parse(APPSTREAM)
    assert component.find("releases/release").get("version") == PROJECT["project"]["version"] == __version__
    assert component.findtext("launchable") == ENTRY.name
    assert APPSTREAM.name == f"{component.findtext('id')}.metainfo.xml"


def test_the_apps_carry_every_qt_module_that_the_window_names():
    source = "".join(path.read_text() for path in CHECKOUT.glob("gui/**/*.py"))
    carried = tomllib.loads((CHECKOUT / "tools/package/contents.toml").read_text())["qt-modules"]
    assert {"QtCore"} < set(re.findall(r"(?:PySide6\.|\")(Qt[A-Z]\w+)", source)) <= set(carried)
