import io
import stat
import tarfile
import zipfile

import pytest

from coffe_core import archives
from coffe_core.archives import unpack
from coffe_core.errors import InputError


def zipped(path, members):
    """A member is bytes, or the text of a link."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFLNK if isinstance(content, str) else stat.S_IFREG) << 16
            archive.writestr(entry, content)
    return path


def tarred(path, members):
    with tarfile.open(path, "w:xz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


pytestmark = pytest.mark.parametrize("pack", [zipped, tarred])


def refused(archive, words):
    with pytest.raises(InputError, match=words):
        unpack(archive, archive.parent / "out")
    assert list(archive.parent.iterdir()) == [archive]


def test_files_are_unpacked(pack, tmp_path):
    unpack(pack(tmp_path / "archive", {"./a/b.txt": b"b", "c": b""}), tmp_path / "out")
    assert (tmp_path / "out/a/b.txt").read_text() == "b" and (tmp_path / "out/c").is_file()


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{folder}/escaped"])
def test_no_path_leaves_the_folder(pack, name, tmp_path):
    refused(pack(tmp_path / "archive", {"fine": b"", name.format(folder=tmp_path): b"x"}), "leaves its folder")


def test_links_are_refused(pack, tmp_path):
    refused(pack(tmp_path / "archive", {"up": "..", "up/escaped": b"x"}), "is a link")


@pytest.mark.parametrize(("limit", "amount"), [("MAX_UNPACKED_BYTES", 1500), ("MAX_MEMBERS", 1)])
def test_an_archive_past_a_limit_is_refused(pack, limit, amount, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, amount)
    refused(pack(tmp_path / "archive", {"a": bytes(1000), "b": bytes(1000)}), "our limit")


def test_a_cut_archive_is_refused(pack, tmp_path):
    archive = pack(tmp_path / "archive", {"a": bytes(range(256)) * 99})
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    refused(archive, "not a whole zip or tar file")
