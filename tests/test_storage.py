import os
import sys

import pytest

from btwizard.errors import WizardError
from btwizard.storage import check_writable, read_text, write_atomically

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and modes")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_short_text_keeps_its_few_accents(tmp_path, encoding):
    (path := tmp_path / "s.toml").write_bytes((text := 'name = "Stratégie"\n').encode(encoding))
    assert read_text(path) == text


def test_what_is_no_text_is_refused(tmp_path):
    (path := tmp_path / "s.toml").write_bytes(bytes(range(256)))
    with pytest.raises(WizardError, match="not a text file"):
        read_text(path)


@posix
def test_a_link_is_written_through_and_the_files_permissions_stay(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o600)
    link.symlink_to(file)
    write_atomically(link, "new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o600)


@posix
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(WizardError, match="not a file"):
        write_atomically(pipe, "new")
    assert pipe.is_fifo()


@posix
def test_a_name_of_the_greatest_length_is_written(tmp_path):
    write_atomically(path := tmp_path / ("n" * 255), "new")
    assert [*tmp_path.iterdir()] == [path]


def test_a_read_only_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(WizardError, match="read-only"):
        check_writable(tmp_path / "out.csv")
