"""The installed version is the one that `--version` and every kind of package show."""

import io
import json
import zipfile
from importlib.metadata import version
from xml.etree import ElementTree

import selective
from selective.builds.folder import open_build
from selective.packaging.cmake_files import build_system_files
from selective.packaging.jar import render_jar

VERSION = version("selective")


def test_the_command_line(run_cli):
    assert run_cli("--version").out == f"selective {VERSION}\n"


def test_cmake_and_pkg_config(fake_build):
    files = build_system_files(open_build(fake_build("build")), None)
    assert f"\nVersion: {VERSION}\n" in files["lib/pkgconfig/selective.pc"].decode()
    cmake = files["lib/cmake/Selective/SelectiveConfigVersion.cmake"].decode()
    assert f'set(PACKAGE_VERSION "{VERSION}")' in cmake


def test_the_jar(fake_build):
    jar = render_jar([(open_build(fake_build("build")), b"")], "selective.runtime", {}, b"")
    manifest = zipfile.ZipFile(io.BytesIO(jar)).read("META-INF/MANIFEST.MF").decode()
    assert f"Implementation-Version: {VERSION}" in manifest.splitlines()


def test_maven_and_the_aar(android_build, tmp_path):
    folder = selective.package_maven([android_build], tmp_path / "repository").path
    pom = ElementTree.parse(next(folder.rglob("*.pom")))
    assert f"selective {VERSION}." in pom.findtext("{*}description")
    prefab = zipfile.ZipFile(next(folder.rglob("*.aar"))).read("prefab/prefab.json")
    assert json.loads(prefab)["version"] == VERSION
