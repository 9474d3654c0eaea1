import os
import shutil
import subprocess
from pathlib import Path

import pytest
from PySide6.QtWidgets import QMessageBox

from support.command import XPU_DOCTOR
from xpu_doctor.core.errors import UserError
from xpu_doctor.doctor import menu_entry
from xpu_doctor.gui.licences import LicencesDialog

ENTRY, COMMAND = ".local/share/applications/xpu-doctor.desktop", ".local/bin/xpu-doctor"


@pytest.fixture
def home(enter, bare_env):
    enter(bare_env)
    return Path(bare_env["HOME"])


def download(path, contents=b"one"):
    path.write_bytes(b"\x7fELF\2\1\1\0AI\2" + contents)
    path.chmod(0o755)
    return str(path)


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_a_single_file_is_copied_so_that_its_entry_outlives_the_download(home, tmp_path):
    program = download(tmp_path / "app.AppImage")
    assert menu_entry.status(program) == "absent"
    menu_entry.add(program)
    os.unlink(program)
    kept = (home / COMMAND).resolve()
    assert kept.read_bytes().endswith(b"one") and os.access(kept, os.X_OK)
    assert f'Exec="{kept}"\n' in (home / ENTRY).read_text()
    assert menu_entry.status(str(kept)) == "present"
    menu_entry.remove()
    assert files_in(home) == []


def test_a_newer_download_replaces_the_kept_one(home, tmp_path):
    menu_entry.add(download(tmp_path / "old"))
    newer = download(tmp_path / "new", b"newer")
    assert menu_entry.status(newer) == "another copy"
    menu_entry.add(newer)
    assert menu_entry.status(newer) == "present"
    assert (home / COMMAND).read_bytes().endswith(b"newer")


def test_a_command_that_pipx_put_there_is_left_alone(home):
    (home / COMMAND).parent.mkdir(parents=True)
    (home / COMMAND).symlink_to(XPU_DOCTOR)
    menu_entry.add(str(home / COMMAND))
    assert f'Exec="{XPU_DOCTOR}"\n' in (home / ENTRY).read_text()
    menu_entry.remove()
    assert files_in(home) == [home / COMMAND]


def test_a_download_that_has_gone_is_refused_and_nothing_is_written(home, tmp_path):
    with pytest.raises(UserError, match="moved or deleted"):
        menu_entry.add(str(tmp_path / "gone"))
    assert files_in(home) == []


@pytest.mark.skipif(not shutil.which("desktop-file-validate"), reason="desktop-file-utils is not installed")
def test_the_entry_is_valid_whatever_the_folder_is_called(home, tmp_path):
    program = tmp_path / 'my "apps" $5 100% é' / "xpu-doctor"
    program.parent.mkdir()
    menu_entry.add(shutil.copy(XPU_DOCTOR, program))
    assert subprocess.run(["desktop-file-validate", home / ENTRY]).returncode == 0
    assert menu_entry.status(str(program)) == "present"


def test_the_window_offers_the_entry_until_it_is_there(open_window, bare_env, qtbot):
    offer, entry = open_window(bare_env).menu_offer, Path(bare_env["HOME"], ENTRY)
    offer.consider(XPU_DOCTOR)
    qtbot.waitUntil(offer.add_button.isVisible)
    assert not entry.exists() and not offer.remove_action.isVisible()
    offer.add_button.click()
    qtbot.waitUntil(offer.remove_action.isVisible)
    assert entry.exists() and not offer.add_button.isVisible()
    offer.remove_action.trigger()
    qtbot.waitUntil(offer.add_button.isVisible)
    assert not entry.exists()

    offer.consider("/gone/xpu-doctor")
    qtbot.waitUntil(offer.add_button.isVisible)
    offer.add_button.click()
    qtbot.waitUntil(lambda: offer.findChild(QMessageBox) is not None)
    assert "moved or deleted" in offer.findChild(QMessageBox).text()


def test_the_help_menu_shows_the_licence(open_window, bare_env):
    window = open_window(bare_env, wait=False)
    window.menuBar().actions()[-1].menu().actions()[-1].trigger()
    assert "MIT" in window.findChild(LicencesDialog).text.toPlainText()
