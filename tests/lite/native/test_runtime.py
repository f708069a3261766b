"""What the pruned runtimes run, and what they really lack."""

import shutil
import subprocess

import numpy as np
import pytest

import selective
from selective.builds.layout import publish_builds
from selective.builds.publish import require_ours

pytestmark = pytest.mark.native

BEST_STOCK_SIZE = 3_842_240
BUILDS = {"typed": "typed_build", "traced": "traced", "safe": "safe"}


def test_mobilenet_is_smaller_than_the_best_stock_build(mobilenet):
    assert len(mobilenet.library) < BEST_STOCK_SIZE
    assert f"{len(mobilenet.library):,} bytes" in mobilenet.printed
    assert "mobilenet_v2.ptl: matches mobilenet_v2.npz" in mobilenet.printed


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_one_runtime_matches_pytorch_on_all_three_models(request, mode, three_models, fixtures):
    runtime = request.getfixturevalue(BUILDS[mode])
    assert runtime.manifest["mode"] == mode
    assert runtime.printed.count(": matches ") == 3
    for model in three_models:
        runtime.assert_matches(model, fixtures / f"samples/{model.stem}.unseen.npz")


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_a_branch_and_a_method_that_no_sample_ran_still_work(request, mode, fixtures):
    runtime, model = request.getfixturevalue(BUILDS[mode]), fixtures / "scripted.ptl"
    runtime.assert_matches(model, fixtures / "samples/scripted.other_branch.npz")
    runtime.assert_matches(model, fixtures / "samples/scripted.combine.npz", method="combine")


def test_the_manifest_gives_reasons_and_what_tracing_missed(traced):
    manifest = traced.manifest
    assert "aten::cumsum" in manifest["models"]["scripted.ptl"]["unreached_roots"]
    assert manifest["models"]["mobilenet_v2.ptl"]["unreached_roots"] == []
    assert {"Float", "Double", "Long"} <= manifest["kernel_dtypes"]["cumsum_out_cpu"].keys()
    assert manifest["kernel_dtypes"]["batch_norm"].keys() == {"Float"}
    reason = manifest["operators"]["aten::native_batch_norm"]["reason"]
    assert (reason["kind"], reason["by"]) == ("traced", "aten::_batch_norm_impl_index")


def test_the_upgraders_are_kept_for_the_one_model_that_could_need_them(traced, mobilenet, run_cli):
    assert "upgraders" not in mobilenet.manifest["parts"]
    assert traced.manifest["parts"]["upgraders"]["by"] == "aten::gelu"
    chain = run_cli("why", "upgraders", traced.folder).out
    assert "transformer.ptl" in chain and "mobilenet_v2.ptl" not in chain


def test_a_safe_build_takes_other_shapes_and_dtypes(safe, fixtures, export, doubler):
    safe.assert_matches(fixtures / "transformer.ptl", fixtures / "samples/transformer.longer.npz")
    for dtype in ("int64", "int8", "float16", "float64", "complex64", "bool"):
        safe.assert_matches(*export(dtype, doubler, np.arange(6).astype(dtype)))


def test_an_unselected_dtype_is_absent(mobilenet, export, doubler):
    mobilenet.assert_matches(*export("float", doubler, np.ones(3, np.float32)))
    with pytest.raises(selective.VerificationError, match=r"'Long' not selected .* tag add_stub"):
        mobilenet.assert_matches(*export("long", doubler, np.ones(3, np.int64)))


@pytest.mark.parametrize("name", ["transformer", "scripted", "more/stateful"])
def test_loading_names_every_unselected_operator(mobilenet, fixtures, run_cli, name):
    model = fixtures / f"{name}.ptl"
    result = run_cli("run", mobilenet.folder, model, model.with_suffix(".npz"))
    named = set(result.err.partition("runtime: ")[2].partition(". Build")[0].split(", "))
    absent = selective.read_inputs([model]).selection.operators.keys()
    absent -= mobilenet.manifest["operators"].keys()
    always_there = {"aten::Bool.Tensor", "aten::dim", "prim::TupleIndex", "prim::unchecked_cast"}
    assert result.code == 1
    assert absent - always_there <= named <= absent


def test_an_unselected_operator_is_not_in_the_file(mobilenet, traced):
    for text in (b"cumsum(Tensor self", b"native_layer_norm(Tensor input", b"cumsum_out_cpu"):
        assert text in traced.library and text not in mobilenet.library


def test_a_part_that_was_left_out_is_named(mobilenet, export, doubler):
    assert "flatbuffer" not in mobilenet.manifest["parts"]
    with pytest.raises(selective.VerificationError, match="part 'flatbuffer' was left out"):
        mobilenet.assert_matches(*export("flat", doubler, np.ones(3, np.float32), flatbuffer=True))


def test_prepacked_quantized_and_other_kinds_of_model_share_a_runtime(build, fixtures, tmp_path):
    runtime = build(fixtures / "more")
    assert runtime.printed.count(": matches ") == 4
    assert "bundled.ptl: runs the bundled inputs of forward" in runtime.printed
    classes = runtime.manifest["custom_classes"].keys()
    assert {"Conv2dOpContext", "Conv2dPackedParamsBase"} <= classes
    assert "CellParamsBase" not in classes
    for name in ("prepacked", "quantized"):
        model = fixtures / f"more/{name}.ptl"
        selective.compile_model(model, tmp_path / "compiled.ptl")
        for each in (model, tmp_path / "compiled.ptl"):
            runtime.assert_matches(each, fixtures / f"samples/{name}.unseen.npz")


def test_run_writes_the_outputs_from_a_folder_that_was_moved(traced, fixtures, run_cli, tmp_path):
    moved = shutil.copytree(traced.folder, tmp_path / "moved here")
    sample = fixtures / "scripted.npz"
    result = run_cli("run", moved, fixtures / "scripted.ptl", sample, "-o", tmp_path / "out.npz")
    assert result.code == 0, result.err
    with np.load(tmp_path / "out.npz") as outputs, np.load(sample) as expected:
        assert sorted(outputs) == sorted(name for name in expected if "output" in name)
        last = f"output_{len(outputs) - 1}"
        assert outputs[last].item() == expected[last].item()
        assert repr(expected[last].item()) in result.out


def test_a_c_program_uses_the_header_and_the_library(
    mobilenet, export, doubler, fixtures, require_tool, tmp_path
):
    model, _ = export("doubler", doubler, np.ones(3, np.float32))
    library = mobilenet.folder / "lib"
    command = [require_tool("cc"), "-std=c99", "-Wall", "-Werror", fixtures / "app.c", "-o", "app"]
    command += [f"-I{mobilenet.folder}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    subprocess.run([*command, "-lselective_runtime"], cwd=tmp_path, check=True)

    assert subprocess.check_output([tmp_path / "app", model], text=True) == "2 4 6\n"
    failed = subprocess.run([tmp_path / "app", "absent.ptl"], capture_output=True, text=True)
    assert (failed.returncode, "cannot open absent.ptl" in failed.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["int:3"], "argument 'x' has a value of the wrong type: Int"),
        ([], "argument 'x' is missing"),
        (["none"] * 3, "takes 2 arguments, not 3"),
        (["--method", "combine", "str:a", "list:1", "str:b"], "'shape' has a value of the wrong"),
        (["--arguments", "absent"], "cannot read absent"),
        (["--method", "absent"], "'absent' is not defined"),
    ],
)
def test_wrong_arguments_are_errors_and_not_crashes(traced, fixtures, words, message):
    command = [traced.folder / "bin/selective-run", fixtures / "scripted.ptl", *words]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert message in result.stderr


def test_a_string_may_be_longer_than_a_command_line(traced, fixtures, tmp_path):
    title = "é\n" * 100_000
    arrays = dict(np.load(fixtures / "samples/scripted.combine.npz")) | {"input_0": title}
    np.savez(sample := tmp_path / "long.npz", **arrays)
    outputs = selective.run_model(
        traced.folder, fixtures / "scripted.ptl", sample, method="combine"
    )
    assert outputs[2].item() == title


def test_every_file_of_a_build_is_known_as_ours_and_goes_when_it_is_stale(traced, tmp_path):
    folder = shutil.copytree(traced.folder, tmp_path / "out")
    files = [path for path in folder.rglob("*") if path.is_file()]
    require_ours(folder, (path.relative_to(folder).as_posix() for path in files))
    publish_builds({folder: {}})
    assert [path for path in files if path.exists()] == []


def test_the_library_exports_only_the_c_api(mobilenet, require_tool):
    library = mobilenet.folder / "lib/libselective_runtime.so"
    listed = subprocess.check_output(
        [require_tool("nm"), "-Dj", "--defined-only", library], text=True
    )
    header = (mobilenet.folder / "include/selective_runtime.h").read_text()
    assert len(listed.split()) == header.count("\nSELECTIVE_API ")
    assert all(f" {name}(" in header for name in listed.split())
