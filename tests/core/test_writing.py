import errno

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.writing import atomic_folder


def test_a_failure_leaves_the_old_folder_and_no_litter(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()
    with pytest.raises(MachineError, match="No space"), atomic_folder(tmp_path / "out", replace=True) as draft:
        (draft / "new").touch()
        raise OSError(errno.ENOSPC, "No space left on device")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "out"]


def test_of_two_runs_at_once_the_later_is_refused_and_neither_loses_its_draft(tmp_path):
    with pytest.raises(InputError, match="exists already"), atomic_folder(tmp_path / "out") as slow:
        (slow / "slow").touch()
        with atomic_folder(tmp_path / "out") as quick:
            (quick / "quick").touch()
        assert (slow / "slow").exists()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "quick"]


def test_a_file_in_the_way_of_a_folder_is_named(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes is a file, not a folder"), atomic_folder(tmp_path / "notes/out"):
        pass
