import errno

import pytest

from coffe_core.errors import InputError, MachineError
from coffe_core.storage.outputs import Output
from tests.curation.samples import files_of


def test_a_full_disk_leaves_the_earlier_files_and_no_litter(tmp_path):
    output = Output(tmp_path, ["rows", "summary"], force=True)
    output.write("old rows", "old summary")
    with pytest.raises(MachineError, match="No space"), output.draft() as draft:
        (draft / "rows").write_text("new rows")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert files_of(tmp_path) == {"rows": b"old rows", "summary": b"old summary"}


def test_of_two_runs_at_once_the_later_is_refused_and_neither_loses_its_draft(tmp_path):
    with pytest.raises(InputError, match="exists already"), Output(tmp_path / "out", ["file"]).draft() as slow:
        (slow / "file").write_text("slow")
        Output(tmp_path / "out", ["file"]).write("quick")
        assert (slow / "file").exists()
    assert files_of(tmp_path) == {"out/file": b"quick"}


def test_a_file_in_the_way_of_a_folder_is_named(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes is not a folder"):
        Output(tmp_path / "notes/out", ["file"])


def test_earlier_files_of_a_pattern_go_and_others_stay(tmp_path):
    for name in ("1.gz", "mine.gz"):
        (tmp_path / name).touch()
    with Output(tmp_path, ["list"], patterns=["[0-9].gz"], force=True).draft() as draft:
        for name in ("2.gz", "list"):
            (draft / name).touch()
    assert files_of(tmp_path).keys() == {"2.gz", "list", "mine.gz"}
