import io
import stat
import tarfile
import zipfile
from contextlib import suppress

import pytest

from coffe_core.errors import InputError
from coffe_core.storage import archives
from coffe_core.storage.archives import unpack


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


@pytest.mark.parametrize(
    "members", [{"../escaped": b"x"}, {"a/../../escaped": b"x"}, {"{}/escaped": b"x"}, {"up": "..", "up/escaped": b"x"}]
)
def test_no_path_or_link_leaves_the_folder(pack, members, tmp_path):
    archive = pack(tmp_path / "archive", {name.format(tmp_path): content for name, content in members.items()})
    with suppress(InputError):
        unpack(archive, tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} <= {"archive", "out"}


@pytest.mark.parametrize(("limit", "amount"), [("MAX_UNPACKED_BYTES", 1500), ("MAX_MEMBERS", 1)])
def test_an_archive_past_a_limit_is_refused(pack, limit, amount, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, amount)
    refused(pack(tmp_path / "archive", {"a": bytes(1000), "b": bytes(1000)}), "our limit")


def test_a_cut_archive_is_refused(pack, tmp_path):
    archive = pack(tmp_path / "archive", {"a": bytes(range(256)) * 99})
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    refused(archive, "not a whole zip or tar file")
