"""Downloads, from a server on this machine that stands for both a mirror and the archive."""

import base64
import hashlib
import io
import random
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from selective import ToolError
from selective.catalog.recipe import DebianFile
from selective.catalog.release import load_release
from selective.lite.building.source import download as downloading
from selective.lite.building.source.download import download
from selective.lite.building.source.fetch import fetch_sources
from selective.system.reporter import Reporter

pytestmark = pytest.mark.usefixtures("cache")


def pinned(name, **fields):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:xz") as tar:
        member = tarfile.TarInfo(f"top-1.0/include/{name}.h")
        member.size = 500
        tar.addfile(member, io.BytesIO(random.Random(name).randbytes(member.size)))
    data = archive.getvalue()
    sums = (hashlib.new(kind, data).hexdigest() for kind in ("sha256", "sha1"))
    return DebianFile(f"pool/{name}_1.0+x~1.tar.xz", len(data), *sums, name, **fields), data


PIN, DATA = pinned("a")
ON_MIRROR, IN_ARCHIVE = f"/debian/{PIN.file}", f"/file/{PIN.sha1}"


@pytest.fixture
def server(monkeypatch):
    """`server.answers[path]` lists what each request gets in turn. The last one stays."""
    state, finished = SimpleNamespace(answers={}, asked=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(path := unquote(self.path))
            state.login = self.headers["Proxy-Authorization"]
            answers = state.answers.get(path, [404])
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
            if answer == "silence":
                finished.wait(5)
            elif isinstance(answer, int):
                self.send_error(answer)
            else:
                code, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
                self.send_response(code)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{listening.server_port}"
        state.url = url
        state.pins = replace(load_release().pins, mirror=f"{url}/main", archive=f"{url}/file")
        monkeypatch.setenv("SELECTIVE_MIRROR", f"{url}/debian/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SELECTIVE_ARCHIVE", raising=False)
        monkeypatch.delenv("SELECTIVE_GIT_URL", raising=False)
        monkeypatch.setattr(downloading, "_RETRY", downloading._RETRY.new(backoff_factor=0))
        yield state
        finished.set()
        listening.shutdown()


def test_the_mirror_comes_first_and_is_asked_once(server):
    server.answers = {ON_MIRROR: [DATA], IN_ARCHIVE: [DATA]}
    for _ in range(2):
        assert download(PIN, server.pins).read_bytes() == DATA
    assert server.asked == [ON_MIRROR]


@pytest.mark.parametrize("answer", [404, 403, DATA[::-1]], ids=["gone", "forbidden", "changed"])
def test_a_file_that_left_the_mirror_comes_from_the_archive(server, answer):
    server.answers = {ON_MIRROR: [answer], IN_ARCHIVE: [DATA]}
    assert download(PIN, server.pins).read_bytes() == DATA
    assert server.asked == [ON_MIRROR, IN_ARCHIVE]


def test_a_busy_silent_or_interrupted_server_is_tried_again(server, monkeypatch):
    monkeypatch.setattr(downloading, "_TIMEOUT", 1.0)
    cut_short = (200, {"Content-Length": len(DATA)}, DATA[:100])
    server.answers = {ON_MIRROR: [503], IN_ARCHIVE: [429, "silence", cut_short, DATA]}
    assert download(PIN, server.pins).read_bytes() == DATA
    assert server.asked == [ON_MIRROR] * 5 + [IN_ARCHIVE] * 4


def test_it_waits_as_long_as_the_server_asks_within_reason(server, monkeypatch):
    pauses = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=pauses.append))
    busy = [(code, {"Retry-After": seconds}, b"") for code, seconds in ((429, 7), (503, 9999))]
    server.answers = {ON_MIRROR: [*busy, DATA]}
    assert download(PIN, server.pins).read_bytes() == DATA
    assert pauses == [7, 120]


def test_a_redirect_is_followed_and_a_tarball_is_not_unzipped_on_the_way(server):
    moved, labelled = (302, {"Location": "/a"}, b""), (200, {"Content-Encoding": "gzip"}, DATA)
    server.answers = {ON_MIRROR: [moved], "/a": [labelled]}
    assert download(PIN, server.pins).read_bytes() == DATA


def test_the_machines_proxy_is_used_with_its_login(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:p%40ss@"))
    server.answers = {server.url + ON_MIRROR: [DATA]}
    assert download(PIN, server.pins).read_bytes() == DATA
    assert server.login == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_a_folder_can_be_the_mirror(server, write, tmp_path, monkeypatch):
    write(f"my mirror/{PIN.file}", DATA)
    monkeypatch.setenv("SELECTIVE_MIRROR", (tmp_path / "my mirror").as_uri())
    assert (download(PIN, server.pins).read_bytes(), server.asked) == (DATA, [])


def test_a_failure_names_each_cause_and_leaves_no_file(server, cache):
    server.answers = {IN_ARCHIVE: [DATA[::-1]]}
    with pytest.raises(ToolError, match=r"MIRROR: .*404.*\nthe archive: .*another checksum"):
        download(PIN, server.pins)
    assert not list((cache / "downloads").iterdir())


def test_the_archive_can_be_replaced_or_turned_off(server, monkeypatch):
    server.answers = {f"/copy/{PIN.sha1}": [DATA], IN_ARCHIVE: [DATA]}
    monkeypatch.setenv("SELECTIVE_ARCHIVE", "")
    with pytest.raises(ToolError, match="404"):
        download(PIN, server.pins)
    monkeypatch.setenv("SELECTIVE_ARCHIVE", f"{server.url}/copy")
    assert download(PIN, server.pins).read_bytes() == DATA
    assert IN_ARCHIVE not in server.asked


def test_a_mirror_that_is_no_url_is_passed_over(server, monkeypatch):
    monkeypatch.setenv("SELECTIVE_MIRROR", "nearest")
    with pytest.raises(ToolError, match="SELECTIVE_MIRROR: this is not a URL\nthe archive"):
        download(PIN, server.pins)


def test_a_damaged_download_is_fetched_again(server):
    server.answers = {ON_MIRROR: [DATA]}
    download(PIN, server.pins).write_bytes(DATA[:10])
    assert download(PIN, server.pins).read_bytes() == DATA


def test_each_of_apts_mirrors_is_tried(server, write, tmp_path, monkeypatch, require_tool):
    require_tool("/usr/lib/apt/apt-helper")
    write(f"mirror/{PIN.file}", DATA)
    mirrors = [f"file:{tmp_path}/{name}" for name in ("absent", "mirror")]
    monkeypatch.delenv("SELECTIVE_MIRROR")
    monkeypatch.setattr(downloading, "_apt_mirrors", lambda: mirrors)
    path = download(PIN, server.pins)
    assert (path.read_bytes(), path.is_symlink(), server.asked) == (DATA, False, [])


def release_of(server, *files):
    return SimpleNamespace(pins=replace(server.pins, debian=files))


@pytest.mark.parametrize("places", [[f"/main/{PIN.file}"], [f"/main/{PIN.file}", IN_ARCHIVE]])
def test_a_machine_without_apt_or_git_tries_the_main_mirror_first(
    server, tmp_path, monkeypatch, places
):
    monkeypatch.delenv("SELECTIVE_MIRROR")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(downloading, "_APT_HELPER", tmp_path / "absent")
    server.answers = {places[-1]: [DATA], IN_ARCHIVE: [DATA]}
    assert (fetch_sources(release_of(server, PIN)) / "a/include/a.h").stat().st_size == 500
    assert server.asked == places


def test_a_missing_optional_file_is_asked_for_again(server):
    class Warnings(Reporter, list):
        warn = list.append

    optional, data = pinned("fft", only_for="Fourier transforms")
    release, warnings = release_of(server, PIN, optional), Warnings(["start"])
    server.answers = {ON_MIRROR: [DATA], f"/file/{optional.sha1}": [404, data]}
    first = fetch_sources(release, warnings)
    assert (first / "a/include/a.h").exists() and not (first / "fft").exists()
    assert (fetch_sources(release, warnings) / "fft/include/fft.h").exists()
    assert [each.partition(" will not")[0] for each in warnings] == ["start", "Fourier transforms"]


def test_the_pins_describe_the_files_that_were_downloaded(pytorch_source):
    files = [
        (pin, path.read_bytes())
        for pin in load_release().pins.debian
        if (path := pytorch_source.parents[1] / "downloads" / pin.file.rpartition("/")[2]).exists()
    ]
    if not files:
        pytest.skip("these sources were not downloaded")
    for pin, data in files:
        assert (len(data), hashlib.sha1(data).hexdigest()) == (pin.size, pin.sha1)
