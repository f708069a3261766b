"""Both Java APIs from their JARs, under -Xcheck:jni."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import selective

pytestmark = pytest.mark.native

UPSTREAM = "android/pytorch_android/src/androidTest/java/org/pytorch/PytorchTestBase.java"
JUNIT = [Path("/usr/share/java", name) for name in ("junit4.jar", "hamcrest-core.jar")]
OPTIONS = (
    *("-Xcheck:jni", "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"),
    *("-XX:TieredStopAtLevel=1", "-XX:MaxDirectMemorySize=1g"),
    "-Djava.util.concurrent.ForkJoinPool.common.parallelism=4",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "WARNING" not in result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def jars(built, tmp_path_factory, require_tool):
    require_tool("javac")
    folder = tmp_path_factory.mktemp("jars")
    apis = ("org.pytorch", "selective.runtime")
    return [selective.package_jar([built], folder / f"{api}.jar", api=api).path for api in apis]


@pytest.fixture(scope="module")
def outcomes(jars, models, fixtures, pytorch_source, tmp_path_factory, unavailable):
    """`outcomes(name)` runs a class of JUnit tests."""
    if not all(map(Path.exists, JUNIT)):
        unavailable("junit4 is not installed")
    classes, java = tmp_path_factory.mktemp("classes"), fixtures / "consumers/java"
    path = os.pathsep.join(map(str, (classes, *jars, *JUNIT)))
    sources = (*java.glob("tests/*"), *java.glob("android/**/*.java"), pytorch_source / UPSTREAM)
    run("javac", "-encoding", "UTF-8", "-cp", path, "-d", classes, *sources)

    def run_class(name):
        temporary = tmp_path_factory.mktemp("temporary")
        options = (*OPTIONS, f"-Djava.io.tmpdir={temporary}", "-cp", path)
        printed = run("java", *options, "Outcomes", name, cwd=models)
        assert not list(temporary.iterdir())
        return dict(line.split("\t") for line in printed.splitlines())

    return run_class


def test_pytorchs_own_tests_of_its_binding_pass(outcomes, pytorch_source):
    """The others pass no value either way. Each runs a model that calls dozens of operators."""
    text = (pytorch_source / UPSTREAM).read_text()
    of_operators = re.findall(r"void (test\w+)\(\)[^}]*?runModel\(", text)
    rest = {
        name: how for name, how in outcomes("UpstreamTests").items() if name not in of_operators
    }
    assert len(of_operators) == 33
    assert rest == dict.fromkeys(rest, "passed") and len(rest) == 23


@pytest.mark.parametrize("name", ["OrgPytorchTests", "RuntimeTests"])
def test_our_own_tests_pass(outcomes, fixtures, name):
    text = (fixtures / f"consumers/java/tests/{name}.java").read_text()
    assert outcomes(name) == dict.fromkeys(re.findall(r"public void (\w+)", text), "passed")


def test_a_jar_needs_nothing_of_android_and_names_its_platforms(jars, models, write):
    source = write(
        "App.java",
        """class App { public static void main(String[] words) {
          org.pytorch.PyTorchAndroid.setNumThreads(1);
          System.out.print(org.pytorch.LiteModuleLoader.load(words[0]).runMethod("weight").toTensor());
        } }""",
    )
    run("javac", "-cp", jars[0], source)
    command = ("-cp", f"{jars[0]}{os.pathsep}{source.parent}", "App", models / "probe.ptl")
    assert run("java", *command) == "Tensor([4], dtype=torch.float32)"
    elsewhere = subprocess.run(["java", "-Dos.arch=mips", *command], capture_output=True, text=True)
    assert "has no runtime for linux-mips, only [linux-" in elsewhere.stderr


def test_a_jar_is_reproducible_and_replaces_only_its_like(jars, built, run_cli, write):
    theirs, ours = write("theirs.jar", "not ours"), write("ours.jar", jars[1].read_bytes())
    assert run_cli("package", built, "-o", theirs).code == 2
    assert theirs.read_text() == "not ours"
    assert run_cli("package", built, "--api", "org.pytorch", "-o", ours).code == 0
    assert ours.read_bytes() == jars[0].read_bytes()
