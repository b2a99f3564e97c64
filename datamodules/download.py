"""Downloads that resume, are checked, and unpack whole. mirdata's own cannot resume."""

import hashlib
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import requests
from filelock import FileLock

from musicbench.datamodules.quiet_mirdata import RemoteFileMetadata, extractall_unicode
from musicbench.errors import DownloadFailed, InputError
from musicbench.files import checksum, walk, whole
from musicbench.progress import progress_bar, say

TIMEOUT_SECONDS = 60
ATTEMPTS = 3
ALGORITHM_BY_LENGTH = {32: "md5", 40: "sha1", 64: "sha256"}


class Remote(RemoteFileMetadata):
    """A file to fetch. `checksum` is an MD5, as in mirdata, a SHA-1 or a SHA-256.

    GitHub's archives of a commit are not stable byte for byte. For those, `members` gives the
    suffixes of the files wanted, and the checksum covers their names and contents.
    """

    def __init__(
        self,
        filename: str,
        url: str,
        checksum: str,
        destination_dir: str | None = None,
        *,
        holds_audio: bool = False,
        members: tuple[str, ...] = (),
    ) -> None:
        super().__init__(filename, url, checksum, destination_dir)
        self.holds_audio, self.members = holds_audio, members


def zenodo_archives(record_url: str) -> dict[str, Remote]:
    """The zip files of a Zenodo record, with the checksums that it publishes."""
    try:
        response = requests.get(record_url, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        files = response.json()["files"]
    except requests.RequestException as error:
        raise DownloadFailed(f"Could not list {record_url}: {error}") from error
    return {
        Path(file["key"]).stem: Remote(
            Path(file["key"]).name,
            file["links"]["self"],
            file["checksum"].removeprefix("md5:"),
            holds_audio=True,
        )
        for file in files
        if file["key"].endswith(".zip")
    }


def install(remote: Remote, home: Path, spare: Path | None, overwrite: bool, cleanup: bool) -> bool:
    """Fetch and unpack into `home`, or into `spare` if that is read-only. False if all there.

    Files that are already there stay as they are, unless `overwrite`.
    """
    if not _writable(home):
        if spare is None:
            raise InputError(f"{home} is read-only. Give --data a folder that you can write to.")
        home = spare
    work = home / ".downloads" / remote.checksum[:16]
    work.mkdir(parents=True, exist_ok=True)
    download, unpacked, done = work / remote.filename, work / "unpacked", work / "done"
    with FileLock(work / "lock"):
        installed = json.loads(done.read_bytes()) if done.exists() else []
        if installed and not overwrite and all((home / file).exists() for file in installed):
            return False
        say(f"Downloading {remote.url}")
        if not (download.exists() and _checksum(remote, download) == remote.checksum):
            _fetch(remote.url, download)
            if (found := _checksum(remote, download)) != remote.checksum:
                download.unlink()
                raise DownloadFailed(
                    f"{remote.url} has the checksum {found}, not {remote.checksum}. "
                    "It was discarded; run the command again."
                )
        shutil.rmtree(unpacked, ignore_errors=True)
        _unpack(remote, download, unpacked)
        installed = []
        for file in walk(unpacked):
            installed.append(str(Path(remote.destination_dir or "", file.relative_to(unpacked))))
            target = home / installed[-1]
            if overwrite or not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
        with whole(done) as scratch:
            scratch.write_text(json.dumps(installed))
        shutil.rmtree(unpacked)
        if cleanup:
            download.unlink()
    return True


def _writable(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)


def _fetch(url: str, path: Path) -> None:
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            return _fetch_the_rest(url, path)
        except requests.RequestException as error:
            if not attempts_left:
                raise DownloadFailed(
                    f"Could not download {url}: {error}. Run the command again to resume."
                ) from error


def _fetch_the_rest(url: str, path: Path) -> None:
    have = path.stat().st_size if path.exists() else 0
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={have}-"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == requests.codes.range_not_satisfiable and have:
            return  # there is no rest; the checksum decides
        response.raise_for_status()
        resumed = response.status_code == requests.codes.partial_content
        size = int(response.headers.get("Content-Length", 0)) or None
        with path.open("ab" if resumed else "wb") as stream, progress_bar() as bar:
            task = bar.add_task(path.name, total=size)
            for chunk in response.iter_content(1 << 16):
                bar.advance(task, stream.write(chunk))


def _checksum(remote: Remote, path: Path) -> str:
    if not remote.members:
        return checksum(path, ALGORITHM_BY_LENGTH[len(remote.checksum)])
    total = hashlib.sha256()
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for member in _wanted(remote, archive):
                content = hashlib.sha256(archive.read(member))
                total.update(Path(member).name.encode() + content.digest())
    return total.hexdigest()


def _wanted(remote: Remote, archive: zipfile.ZipFile) -> list[str]:
    members = [name for name in archive.namelist() if name.endswith(remote.members)]
    return sorted(members, key=lambda name: Path(name).name)


def _unpack(remote: Remote, download: Path, folder: Path) -> None:
    folder.mkdir()
    if download.suffix == ".zip":
        with zipfile.ZipFile(download) as archive:
            if remote.members:
                archive.extractall(folder, _wanted(remote, archive))
            else:
                extractall_unicode(archive, str(folder))  # IRMAS's names are not marked as UTF-8
    elif ".tar" in download.suffixes:
        with tarfile.open(download) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            tar.extractall(folder)
    else:
        shutil.copyfile(download, folder / download.name)
