import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import musicbench
from musicbench.datamodules import download, maps
from musicbench.datamodules.download import Remote
from musicbench.datamodules.gtzan import Gtzan
from musicbench.datamodules.irmas import Irmas
from musicbench.datamodules.locate import open_dataset
from musicbench.errors import DownloadFailed, InputError
from musicbench.files import walk
from tests.helpers import write

NOISE = np.random.default_rng(0).bytes(1_000_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path not in server.files:
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.resumes else 0
        server.starts.append(start)
        body = server.files[self.path][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.hangs_up_after])

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    resumes, hangs_up_after = True, None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.starts = {}, []

    def offer(self, name, content, checksum=None, **options):
        self.files[f"/{name}"] = content
        url = f"http://127.0.0.1:{self.server_port}/{name}"
        return Remote(name, url, checksum or hashlib.md5(content).hexdigest(), **options)


@pytest.fixture
def server():
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    def through_irmas(remote, **options):
        monkeypatch.setattr(Irmas, "remotes", {"all": remote})
        return musicbench.data.download("irmas", data=tmp_path / "data", **options)[0]

    return through_irmas


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in walk(folder)}


def test_a_release_arrives_whole_and_only_once(server, fetch, generated, tmp_path):
    release = contents(generated / "irmas")
    remote = server.offer("irmas.zip", zipped(release), holds_audio=True)
    row = fetch(remote)
    assert (row["tracks"], row["fetched"]) == (40, ["all"])
    assert contents(tmp_path / "data/irmas") == release
    assert not list(tmp_path.rglob("*.zip"))
    assert (fetch(remote)["fetched"], len(server.starts)) == ([], 1)
    next(tmp_path.rglob("*.wav")).unlink()
    assert fetch(remote)["tracks"] == 40


def test_a_broken_download_resumes_where_it_stopped(server, fetch, tmp_path):
    remote = server.offer("a.bin", NOISE, hashlib.sha256(NOISE).hexdigest())
    server.hangs_up_after = 2**17
    with pytest.raises(DownloadFailed, match="again to resume"):
        fetch(remote)
    assert contents(tmp_path / "data") == {}
    server.hangs_up_after = None
    fetch(remote)
    assert server.starts == [0, 2**17, 2 * 2**17, 3 * 2**17]
    assert contents(tmp_path / "data/irmas") == {"a.bin": NOISE}


def test_a_server_that_cannot_resume_starts_over(server, fetch, tmp_path):
    remote, server.resumes, server.hangs_up_after = server.offer("a.bin", NOISE), False, 2**17
    with pytest.raises(DownloadFailed):
        fetch(remote)
    server.hangs_up_after = None
    fetch(remote)
    assert contents(tmp_path / "data/irmas") == {"a.bin": NOISE}


def test_a_wrong_checksum_or_a_dead_link_installs_nothing(server, fetch, tmp_path):
    with pytest.raises(DownloadFailed, match="checksum"):
        fetch(server.offer("a.bin", NOISE, "0" * 32))
    dead = server.offer("b.bin", NOISE)
    server.files.clear()
    with pytest.raises(DownloadFailed, match="404"):
        fetch(dead)
    assert contents(tmp_path / "data") == {}


def test_the_users_files_are_replaced_only_by_force(server, fetch, tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(write(tmp_path / "theirs", "theirs"), "notes.txt")
    remote = server.offer("a.tar.gz", buffer.getvalue())
    mine = write(tmp_path / "data/irmas/notes.txt", "mine")
    fetch(remote)
    assert mine.read_text() == "mine"
    fetch(remote, force=True)
    assert mine.read_text() == "theirs"


def test_annotations_for_a_read_only_folder_go_to_the_cache(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSICBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "_writable", lambda folder: False)  # root can write anywhere
    write(tmp_path / "gtzan/genres/jazz/jazz.00001.wav", "")
    expected = hashlib.sha256(b"gtzan_jazz_00001.bpm" + hashlib.sha256(b"99").digest()).hexdigest()
    archive = zipped({"repo-abc/tempo/gtzan_jazz_00001.bpm": "99", "repo-abc/README.md": "?"})
    remotes = {
        "tempo": server.offer("a.zip", archive, expected, members=(".bpm",)),
        "audio": server.offer("b.zip", b"", holds_audio=True),
    }
    monkeypatch.setattr(Gtzan, "remotes", remotes)
    dataset = Gtzan(tmp_path / "gtzan")
    with pytest.raises(InputError, match="read-only"):
        dataset.download()
    assert Gtzan(tmp_path / "gtzan").track("jazz.00001").tempo == 99
    monkeypatch.setattr(Gtzan, "size", 1)  # with all the audio there, none is fetched
    assert Gtzan(tmp_path / "gtzan").download() == []


def test_maps_takes_its_archives_from_the_record(server, generated, tmp_path, monkeypatch):
    release = contents(generated / "maps")
    archive = server.offer("AkPnBcht.zip", zipped(release))
    files = [
        {
            "key": "AkPnBcht.zip",
            "checksum": f"md5:{archive.checksum}",
            "links": {"self": archive.url},
        },
        {"key": "readme.txt", "checksum": "md5:0", "links": {"self": "unused"}},
    ]
    monkeypatch.setattr(
        maps, "RECORD", server.offer("1", json.dumps({"files": files}).encode()).url
    )
    monkeypatch.setattr(maps.Maps, "remotes", {})
    assert musicbench.data.download("maps", data=tmp_path)[0]["tracks"] == 10


def test_the_pinned_checksums_are_those_of_the_real_files(real_data, samples, tmp_path):
    gtzan, ballroom = open_dataset("gtzan", real_data), open_dataset("extended-ballroom", samples)
    everything = zipped(
        {f"repo/{f.name}": f.read_bytes() for f in gtzan.files if f.stat().st_size < 1e4}
    )
    built = dict.fromkeys(
        ["gtzan_tempo_beat.zip", "gtzan_key.zip"], write(tmp_path / "a.zip", everything)
    )
    for dataset in (gtzan, ballroom):
        for remote in dataset.remotes.values():
            if not remote.holds_audio:
                path = built.get(remote.filename, dataset.find(remote.filename))
                assert download._checksum(remote, path) == remote.checksum
