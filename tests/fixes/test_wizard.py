"""Clicking through the wizard."""

import shlex
from pathlib import Path

from PySide6.QtWidgets import QLabel

from support.command import XPU_DOCTOR, doctor
from support.systems import write
from support.window import advance, open_wizard


def test_a_crash_is_fixed_in_five_clicks_and_undone_in_one(qtbot, stage, open_window, capsys):
    staged = stage("graph-crash")
    under_run = [XPU_DOCTOR, "run", "--", *staged.client]
    window = open_window(staged.env)
    wizard = open_wizard(qtbot, window)
    remedies = advance(qtbot, wizard)
    assert remedies.choices["patched-adapter"].isChecked()
    remedies.choices["newer-loader"].click()
    assert wizard.next_button.text() == "&Agree and try it"
    remedies.choices["patched-adapter"].click()
    scopes = advance(qtbot, wizard)
    assert [scope for scope, choice in scopes.choices.items() if choice.isEnabled()] == ["run", "app"]
    assert "+UR_ADAPTERS_SEARCH_PATH" in advance(qtbot, wizard).diff.toPlainText()
    assert "in force" in advance(qtbot, wizard).headline.text()
    wizard.next_button.click()
    assert staged.oracle(argv=under_run) == "ok"
    assert "Level-Zero V2" in capsys.readouterr().out

    qtbot.waitUntil(lambda: window.state.phase == "done", timeout=120_000)
    assert window.state.report.verdict == "healthy"
    page = window.open_page("Fixes")
    qtbot.waitUntil(lambda: 1 in page.undo_buttons)
    page.undo_buttons[1].click()
    qtbot.waitUntil(lambda: not page.undo_buttons and window.state.phase == "done", timeout=120_000)
    assert doctor(*under_run[1:], env=staged.env).returncode == 139


def test_remedies_are_tried_on_the_users_command_and_a_failed_one_cannot_be_chosen(qtbot, stage, open_window):
    staged = stage(loader="1.28.2")
    wizard = open_wizard(qtbot, open_window(staged.env))
    wizard.step.command.setText("'unclosed")
    advance(qtbot, wizard)
    assert "cannot be read" in wizard.status.text()
    wizard.step.command.setText(shlex.join(staged.client))
    remedies = advance(qtbot, wizard)
    assert not remedies.choices["opencl-backend"].isEnabled()
    assert any("Your program passed" in label.text() for label in remedies.findChildren(QLabel))


def test_a_failed_check_is_rolled_back_and_says_why(qtbot, stage, open_window):
    env = stage("selector-matches-nothing").env
    profile = write(Path(env["HOME"], ".profile"), "exit 0\n")
    wizard = open_wizard(qtbot, open_window(env))
    for _ in range(4):
        advance(qtbot, wizard)
    assert "rolled back" in wizard.status.text()
    assert profile.read_text() == "exit 0\n"


def test_a_guided_remedy_shows_its_steps_and_is_remembered(qtbot, stage, open_window):
    env = stage("wrong-results").env
    wizard = open_wizard(qtbot, open_window(env))
    advance(qtbot, wizard)
    assert any("1.  Install" in label.text() for label in advance(qtbot, wizard).findChildren(QLabel))
    advance(qtbot, wizard)
    assert "update-driver" in doctor("fixes", env=env).stdout
