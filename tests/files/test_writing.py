import csv
import errno
import os
import stat

import polars as pl
import pytest

from poisonbound.core.errors import InputError
from poisonbound.files.tables import read_table
from poisonbound.files.writing import refuse_overwrite, replacing, write_csv


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "traffic.csv"
    path.write_text("old")
    return path


def test_an_input_is_protected_under_every_name(tmp_path, old):
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    (tmp_path / "folder").symlink_to(tmp_path)
    for name in (old.name, "soft", "hard", f"folder/{old.name}", f"../{tmp_path.name}/{old.name}"):
        with pytest.raises(InputError, match="would overwrite the input"):
            refuse_overwrite([None, tmp_path / name], [None, old])
    refuse_overwrite([tmp_path / "new.csv"], [old])


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a", "./a"], "overwrite the output"), (["."], "is a folder"), (["no/a"], "no folder")],
)
def test_outputs_that_cannot_be_written_are_refused_early(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        refuse_overwrite([tmp_path / name for name in names], [])


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(old, fault, raised):
    def write():
        with replacing(old) as file:
            file.write(b"half")
            raise fault

    with pytest.raises(raised):
        write()
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_replacing_keeps_links_and_permissions(old):
    old.chmod(0o600)
    link = old.with_name("link")
    link.symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
        assert old.read_text() == "old"
    assert (link.is_symlink(), old.read_text(), old.stat().st_mode & 0o777) == (True, "new", 0o600)


def save(path, **options):
    with replacing(path, **options) as file:
        file.write(b"new")
        return stat.S_IMODE(os.fstat(file.fileno()).st_mode)


def test_only_a_new_private_file_is_hidden_from_others(old):
    usual = stat.S_IMODE(old.stat().st_mode)
    assert save(old.with_name("model"), private=True) == 0o600
    assert save(old.with_name("report")) == usual
    old.chmod(0o664)
    assert save(old, private=True) == stat.S_IMODE(old.stat().st_mode) == 0o664


def test_replacing_asks_for_the_old_owner_and_group(old, monkeypatch):
    asked = []
    monkeypatch.setattr(os, "fchown", lambda _, owner, group: asked.append((owner, group)))
    save(old)
    assert asked == [(-1, old.stat().st_gid), (old.stat().st_uid, -1)]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_replacing_keeps_the_owner_and_never_widens_access(old, monkeypatch):
    os.chown(old, 1234, 5678)
    old.chmod(0o640)
    assert (save(old), old.stat().st_uid, old.stat().st_gid) == (0o640, 1234, 5678)
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    assert save(old) == 0o600


def test_a_folder_that_cannot_be_synced_is_no_failed_write(old, monkeypatch):
    def sync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync_files_only)
    save(old)
    assert old.read_text() == "new"


def test_text_cannot_run_as_a_formula_and_reads_back(old):
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1", "'=1", "'plain", "plain"]
    frame = pl.DataFrame({"=name": texts, "size": [-0.1 - 0.2] * len(texts)})
    write_csv(old, [frame[:4], frame[4:]])
    with old.open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0][0] for row in rows] == ["'"] * 9 + ["p"]
    assert rows[1][1] == "-0.30000000000000004"
    assert read_table(old).equals(frame)
