"""What the C API promises of threads."""

import subprocess

import pytest

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def play(built, models, fixtures, tmp_path_factory, require_tool):
    """`play(scene, *tool)` runs a scene of threads.c, and gives its exit code and its messages."""
    folder, program = built / "lib", tmp_path_factory.mktemp("threads") / "threads"
    flags = (f"-I{built}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lselective_runtime")
    source = fixtures / "consumers/threads.c"
    subprocess.check_call([require_tool("cc"), source, *flags, "-pthread", "-o", program])

    def run(scene, *tool):
        command = [*tool, program, scene, models / "stateful.ptl"]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, result.stderr

    return run


def test_threads_point_at_one_weight_of_a_borrowed_model(play):
    assert play("point") == (0, "")


@pytest.mark.parametrize("load", ["path", "borrowed"])
def test_threads_that_share_models_and_values_do_not_race(play, load, require_tool):
    helgrind = (require_tool("valgrind"), "-q", "--tool=helgrind", "--fair-sched=yes")
    assert play(load, *helgrind) == (0, "")


def test_a_run_inside_a_run_ends_while_the_pool_waits_to_change(play):
    assert play("nest") == (0, "")
