"""The local Maven repository, and Gradle's substitution of it. Gradle runs offline."""

import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

import selective
from selective.packaging.archives import render_zip

ARTIFACT = "selective/pytorch-android-lite/1.0/pytorch-android-lite-1.0"
# A published library that, as Flutter's plugins do, brings PyTorch with it.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>camera</artifactId><version>1</version><dependencies>
<dependency><groupId>org.pytorch</groupId><artifactId>pytorch_android_torchvision_lite</artifactId>
<version>2.1.0</version></dependency></dependencies></project>"""
PLUGIN = """apply plugin: 'java-library'
repositories { maven { url = uri('../published') } }
dependencies { %s }"""
# What plugins and PyTorch's tutorials ask for.
PLUGINS = {
    "lite": "implementation 'org.pytorch:pytorch_android_lite:1.13.1'",
    "full": "implementation 'org.pytorch:pytorch_android:2.1.0',"
    " 'org.pytorch:pytorch_android_torchvision:2.1.0'",
    "mixed": "implementation 'org.pytorch:pytorch_android_lite:1.9.0',"
    " 'org.pytorch:pytorch_android_torchvision:1.9.0'",
    "bundled": "implementation files('../libs/pytorch_android-release.aar'), files('other.aar'),"
    " files('../libs/pytorch_android_torchvision-release.aar')",
    "flat": "implementation name: 'pytorch_android-release', ext: 'aar'",
}
APP = """apply plugin: 'java'
%s
dependencies { subprojects.each { implementation it }; implementation 'example:camera:1' }
task libraries { doLast { allprojects.each {
  println "$it.name ${it.configurations.runtimeClasspath*.name.join(' ')}" } } }"""
PUBLISHED = "repositories { maven { url = uri('%s') } }"


@pytest.fixture(scope="module")
def gradle(require_tool, unavailable, tmp_path_factory):
    command = [require_tool("gradle"), "--offline", "-g", tmp_path_factory.mktemp("gradle")]
    printed = subprocess.check_output([*command, "--version"], text=True)
    if int(re.search(r"^Gradle (\d+)", printed, re.MULTILINE)[1]) < 7:
        unavailable("Gradle is older than 7")
    return [*command, "--no-daemon", "-q"]


@pytest.fixture
def repository(android_build, tmp_path):
    return selective.package_maven([android_build], tmp_path / "it's $mine", api="org.pytorch").path


def test_both_apis_share_a_repository_with_the_users_files(repository, android_build, run_cli):
    (repository / "theirs.txt").write_text("kept")
    result = run_cli("package", android_build, "--format", "maven", "-o", repository)
    assert result.code == 0 and "as selective:runtime:1.0 " in result.out
    for stem in (ARTIFACT, "selective/runtime/1.0/runtime-1.0"):
        pom = ElementTree.parse(repository / f"{stem}.pom")
        assert pom.findtext("{*}packaging") == "aar" and pom.find("{*}dependencies") is None
        assert "classes.jar" in zipfile.ZipFile(repository / f"{stem}.aar").namelist()
    assert (repository / "theirs.txt").read_text() == "kept"


def test_a_script_of_the_users_is_not_replaced(android_build, run_cli, write):
    script = write("repository/selective.gradle", "theirs")
    options = ("--format", "maven", "--api", "org.pytorch", "-o", script.parent)
    assert run_cli("package", android_build, *options).code == 2
    assert [path.read_text() for path in script.parent.iterdir()] == ["theirs"]


@pytest.mark.parametrize("where", ["projects", "settings"])
def test_gradle_substitutes_it_for_what_plugins_ask(repository, gradle, write, tmp_path, where):
    shutil.copytree(repository, tmp_path / "app/it's $mine")
    write("app/published/example/camera/1/camera-1.pom", POM)
    write("app/published/example/camera/1/camera-1.jar", render_zip({"a": b""}))
    settings, plugin = "".join(f"include ':{name}'\n" for name in PLUGINS), PLUGIN
    if where == "settings":
        # As Android Studio starts a project.
        settings += "dependencyResolutionManagement {\n"
        settings += "repositoriesMode = RepositoriesMode.FAIL_ON_PROJECT_REPOS\n"
        settings += PUBLISHED % "published" + "\n}\n"
        plugin = plugin.replace(PUBLISHED % "../published", "")
    write("app/settings.gradle", settings + r"apply from: 'it\'s $mine/selective.gradle'")
    for name, dependencies in PLUGINS.items():
        write(f"app/{name}/build.gradle", plugin % dependencies)
    write("app/build.gradle", APP % (PUBLISHED % "published" if where == "projects" else ""))
    printed = subprocess.check_output([*gradle, "-p", tmp_path / "app", "libraries"], text=True)
    rows = (line.split() for line in printed.splitlines() if line.endswith("ar"))
    ours, jars = "pytorch-android-lite-1.0.aar", [f"{name}.jar" for name in PLUGINS]
    assert {name: sorted(files) for name, *files in rows} == {key: [ours] for key in PLUGINS} | {
        "bundled": ["other.aar", ours],
        "app": sorted([*jars, "camera-1.jar", "other.aar", ours]),
    }
