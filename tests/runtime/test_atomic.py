import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from regscale.runtime.atomic import atomic_write

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, contents, error=None):
    with atomic_write(path) as file:
        file.write(contents)
        if error:
            raise error


def test_readers_see_the_old_file_until_the_block_ends(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_error_keeps_the_old_file_and_leaves_nothing_behind(tmp_path, error):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(error):
        write(path, b"new", error)
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_reported_under_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.json"):
        write(tmp_path / "absent" / "model.json", b"")


@posix
def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    write(link, b"new")
    assert link.is_symlink()
    assert path.read_bytes() == b"new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        write(pipe, b"new")
        assert received.result() == b"new"
    assert pipe.is_fifo()


def test_a_read_only_file_is_refused(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        write(path, b"new")
    assert path.read_bytes() == b"old"


@posix
def test_a_descriptor_that_appends_keeps_what_it_had(tmp_path):
    log, link = tmp_path / "log", tmp_path / "stdout"
    log.write_bytes(b"old ")
    with open(log, "ab") as stream:
        link.symlink_to(f"/dev/fd/{stream.fileno()}")
        write(link, b"new")
    assert log.read_bytes() == b"old new"


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"model\.json"):
        write(tmp_path / "model.json", b"", OSError(errno.ENOSPC, "No space left on device"))
    assert not list(tmp_path.iterdir())
