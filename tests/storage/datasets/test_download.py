import hashlib

import pytest

from nodelore.errors import StageError
from nodelore.storage.datasets.download import Remote, download

CONTENT = bytes(range(256)) * 10


@pytest.mark.parametrize(("ranges", "later"), [(True, CONTENT), (False, CONTENT), (True, CONTENT[::-1])], ids=range(3))
def test_an_interrupted_download_resumes(publisher, tmp_path, ranges, later):
    remote = Remote("a.zip", f"{publisher.url}/a.zip", hashlib.sha256(later).hexdigest())
    publisher.files["a.zip"], publisher.cut_at, publisher.ranges = CONTENT, 1000, ranges
    with pytest.raises(StageError, match=r"1,000 of 2,560 bytes.*--data-dir"):
        download(remote, tmp_path)
    assert not (tmp_path / "a.zip").exists()
    publisher.files["a.zip"], publisher.cut_at = later, None
    download(remote, tmp_path)
    download(remote, tmp_path)
    assert (tmp_path / "a.zip").read_bytes() == later
    assert publisher.asked == [None, "bytes=999-"]


@pytest.mark.parametrize(
    ("content", "sha256", "cause"),
    [(b"other", "0" * 64, "checksum"), (b"<!DOCTYPE html>Quota exceeded", None, "web page"), (None, None, "404")],
)
def test_a_wrong_file_is_not_kept(publisher, tmp_path, content, sha256, cause):
    publisher.files["a.zip"] = content
    with pytest.raises(StageError, match=cause):
        download(Remote("a.zip", f"{publisher.url}/a.zip", sha256), tmp_path)
    assert not (tmp_path / "a.zip").exists() and not (tmp_path / "a.zip.part").exists()
