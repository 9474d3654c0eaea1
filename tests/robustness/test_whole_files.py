"""The one way in which files are replaced."""

import pytest

from support.systems import write
from xpu_doctor.core.whole_files import copy_whole, write_whole


def test_a_private_file_stays_private_and_a_link_to_it_stays_a_link(tmp_path):
    real = write(tmp_path / ("n" * 255), "old")
    real.chmod(0o600)
    (tmp_path / "link").symlink_to(real)
    write_whole(tmp_path / "link", b"new")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)
    assert (tmp_path / "link").is_symlink()


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    old = write(tmp_path / "file", "old")
    with pytest.raises(FileNotFoundError):
        copy_whole(tmp_path / "gone", old)
    with pytest.raises(TypeError):
        write_whole(old, "not bytes")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("file", "old")]
