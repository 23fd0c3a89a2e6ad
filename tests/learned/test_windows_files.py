"""Training under Windows' rules for open files, which are imitated here."""

import errno
import os
from contextlib import suppress
from pathlib import Path

import pytest

from support.training import recipe, train

fcntl = pytest.importorskip("fcntl")
pytestmark = pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc to see the open files")


def open_files():
    paths = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            paths.append(descriptor.readlink())
    return paths


@pytest.fixture
def windows(monkeypatch):
    """Only a writable file can be flushed, and no open file is deleted."""
    fsync, unlink = os.fsync, os.unlink

    def strict_fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        fsync(descriptor)

    def strict_unlink(path, *, dir_fd=None):
        folder = Path.cwd() if dir_fd is None else Path(f"/proc/self/fd/{dir_fd}").readlink()
        if folder / path in open_files():
            raise PermissionError(errno.EACCES, "The file is in use")
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "fsync", strict_fsync)
    monkeypatch.setattr(os, "unlink", strict_unlink)


@pytest.mark.usefixtures("windows")
def test_a_training_ends_and_leaves_no_work_folder():
    card = train(out="trained", **recipe("union") | {"examples": 8})
    assert card["recipe"] == "union"
    assert Path("trained/adapter_config.json").exists()
    assert not Path("trained/.unfinished").exists()


def test_a_loaded_generator_is_kept_though_its_folder_cannot_move(monkeypatch):
    replace = Path.replace

    def strict_replace(source, target):
        if source.is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", strict_replace)
    train(out="trained", **recipe("manplts") | {"examples": 8})
    assert Path("trained/generator/adapter_config.json").exists()
