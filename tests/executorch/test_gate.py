"""`lock`, `check` and `diagnose` for ExecuTorch, and its project files."""

import json
from importlib.metadata import version

import pytest

from selective.commands.inputs import read_inputs

FLOATS = "v1/6;0,1|6;0,1|6;0,1"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def calls(write):
    """An input that calls one operator with these keys."""

    def save(name, operator, *keys):
        return write(f"{name}.yaml", json.dumps({"et_kernel_metadata": {operator: keys}}))

    return save


def test_a_lock_passes_its_models_and_names_what_others_add(run_cli, models, tmp_path):
    assert run_cli("lock", models / "methods.pte", models / "classifier.pte").code == 0
    assert "runtime: executorch" in (tmp_path / "selective.lock").read_text()
    assert run_cli("check", models / "methods.pte").code == 0
    run = run_cli("check", models / "dynamic.pte", models / "delegated.pte")
    assert run.code == 1
    assert "operator aten::sin.out in forward: not selected" in run.out
    assert "aten::sym_size.int" in run.out and "delegate XnnpackBackend" in run.out


def test_no_kernel_exists_is_told_apart_from_not_selected(run_cli, models, write):
    run_cli("lock", models / "methods.pte")
    extra = write("extra.txt", "aten::digamma.out\naten::abs.out")
    run = run_cli("check", models / "methods.pte", extra)
    assert run.code == 1
    assert "aten::abs.out: not selected" in run.out
    assert "aten::digamma.out: no kernel exists" in run.out
    assert run_cli("check", models / "methods.pte", extra, "--no-lock").code == 1
    assert run_cli("lock", models / "methods.pte", extra).code == 2


@pytest.mark.parametrize(
    "text",
    [
        "aten::add, aten::tanh.out, aten::cumsum.out",
        # An omitted include_all_overloads is true, but ExecuTorch's generator goes by the keys.
        "operators: {aten::add: {}, aten::tanh.out: {}, aten::cumsum.out: {}}\n"
        "et_kernel_metadata:\n"
        "  {aten::add: default, aten::tanh.out: default, aten::cumsum.out: default}",
    ],
)
def test_a_bare_name_fails_the_gate_which_prints_the_exact_one(run_cli, models, write, text):
    arguments = ("check", models / "methods.pte", "--no-lock", "--build")
    run = run_cli(*arguments, write("list.yaml", text))
    assert run.code == 1
    assert "operator aten::add.out in count, forward: not selected. It has aten::add," in run.out
    assert run_cli(*arguments, write("list.yaml", text.replace("::add", "::add.out"))).code == 0


def test_a_new_dtype_needs_the_header_to_keep_it(run_cli, gen, calls):
    shipped = [calls("a", "aten::relu.out", FLOATS), calls("b", "aten::tanh.out", FLOATS)]
    _, folder = gen(*shipped)
    run_cli("lock", *shipped)
    doubles = FLOATS.replace("6", "7")
    for operator, key, on_lock, on_folder in [
        ("aten::relu.out", "v1/6;0|6;0|6;0", 0, 0),
        ("aten::relu.out", doubles, 1, 1),
        ("aten::relu.out", "default", 1, 1),
        ("aten::tanh.out", doubles, 1, 0),
    ]:
        new = calls("new", operator, key)
        assert run_cli("check", new).code == on_lock, (operator, key)
        assert run_cli("check", new, "--no-lock", "--build", folder).code == on_folder


def test_mixing_known_dtypes_needs_a_wider_switch(run_cli, calls):
    run_cli("lock", calls("a", "aten::add.out", "v1/0;0|0;0|0;0|0;0", "v1/1;0|1;0|1;0|1;0"))
    run = run_cli("check", calls("b", "aten::add.out", "v1/0;0|1;0|1;0|1;0"))
    assert run.code == 1 and "all dtypes in the dtype switch add.out" in run.out


def test_a_kernel_for_one_key_does_not_serve_another(run_cli, gen, calls, write):
    library = write(
        "mine.yml",
        "- func: my::f.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)\n"
        "  type_alias: {T: [Float]}\n  dim_order_alias: {D: [0, 1]}\n"
        "  kernels: [{kernel_name: my::f, arg_meta: {x: [T, D], out: [T, D], result: [T, D]}}]",
    )
    old, new = calls("a", "my::f.out", FLOATS), calls("b", "my::f.out", "v1/6;0|6;0|6;0")
    _, folder = gen(old, "--kernels", library)
    assert run_cli("lock", old, "--kernels", library).code == 0
    for options in ([], ["--kernels", library], ["--no-lock", "--build", folder]):
        assert run_cli("check", old, *options).code == 0
        assert "a kernel of my::f.out for v1/6;0|" in run_cli("check", new, *options).out
    library.write_text(library.read_text().replace("my::f,", "my::g,"))
    assert "mine.yml is new or has changed" in run_cli("check", old, "--kernels", library).out


def test_an_edited_or_damaged_folder_proves_nothing(run_cli, gen, models):
    _, folder = gen(models / "methods.pte")
    arguments = ("check", models / "methods.pte", "--no-lock", "--build", folder)
    registry = folder / "register_selected_kernels.cpp"
    registry.write_bytes(registry.read_bytes().replace(b"\n", b"\r\n"))
    assert run_cli(*arguments).code == 0
    registry.write_text("")
    run = run_cli(*arguments)
    assert run.code == 1 and registry.name in run.out
    (folder / "selective_kernels.json").write_text('{"format_version": 1}')
    assert "is damaged" in run_cli(*arguments).err


def test_a_folder_says_which_version_wrote_it(gen, models):
    _, folder = gen(models / "methods.pte")
    record = json.loads((folder / "selective_kernels.json").read_text())
    assert record["selective_version"] == version("selective")


def test_deny_lists_and_budgets(run_cli, models, wheel):
    arguments = ("check", models / "methods.pte", "--no-lock")
    assert run_cli(*arguments, "--deny", "aten::fft*").code == 0
    assert "aten::tanh forbids it" in run_cli(*arguments, "--deny", "aten::tanh").out
    assert run_cli(*arguments, "--max-size", "1GB").code == 1
    library = ("--build", wheel / "lib/libexecutorch.so")
    assert run_cli(*arguments, *library, "--max-size", "1GB").code == 0
    assert run_cli(*arguments, *library, "--max-size", "1kB").code == 1


def test_a_lock_serves_one_runtime(run_cli, models, fixtures):
    run_cli("lock", models / "methods.pte")
    run = run_cli("check", fixtures / "scripted.ptl")
    assert run.code == 2 and "executorch" in run.err


def test_a_project_names_the_runtime_and_the_libraries(run_cli, write, models):
    write("app/mine.yaml", "- op: abs.out\n  kernels: [{kernel_name: mine::abs}]")
    text = "version: 1\nruntime: executorch\noperators: [aten::abs.out]\n"
    text += "kernels: [portable, mine.yaml]"
    project = write("app/selective.yaml", text)
    inputs = read_inputs([project])
    assert (inputs.runtime, inputs.kernels) == (
        "executorch",
        ("portable", project.with_name("mine.yaml")),
    )
    assert "only the kernel from mine.yaml" in run_cli("gen", project, "-o", "out").err

    write("m.pte", (models / "methods.pte").read_bytes())
    assert "selective gen" in run_cli("init").err
    assert "aten::cumsum.out" in run_cli("scan").out


def diagnoses(run_cli, write, message, *options):
    log = write("device.log", f"E 00:00:00.000852 executorch:method.cpp:1] {message}\n")
    return json.loads(run_cli("diagnose", log, "--format", "json", *options).out)["diagnoses"]


@pytest.mark.parametrize(
    ("message", "cause", "names"),
    [
        ("Missing operator: [2] aten::relu.out", "operator", ["aten::relu.out"]),
        ("kernel 'aten::sym_numel' not found.", "operator", ["aten::sym_numel"]),
        ("Missing operator: [0] aten::digamma.out", "no-kernel", ["aten::digamma.out"]),
        ("Missing operator: [0] aten::linear.out", "library", ["aten::linear.out"]),
        ("dtype '4' not selected for operator add.out", "dtype", ["Long", "add.out"]),
        ("Unhandled dtype UInt64 for relu.out", "no-kernel", ["UInt64", "relu.out"]),
        ("Backend XnnpackBackend is not registered.", "delegate", ["XnnpackBackend"]),
        ("Re-registering aten::add.out, from NOT_SUPPORTED", "duplicate", ["aten::add.out"]),
        (
            "The total number of kernels to be registered is larger than the limit 9. 3 kernels",
            "capacity",
            ["MAX_KERNEL_NUM=9"],
        ),
    ],
)
def test_each_message_has_its_cause(run_cli, write, message, cause, names):
    (found,) = diagnoses(run_cli, write, message)
    assert (found["cause"], found["names"]) == (cause, names)


def test_the_selection_tells_a_dropped_registry_from_a_missing_operator(
    run_cli, gen, write, models
):
    _, folder = gen(models / "methods.pte")
    run_cli("lock", models / "methods.pte")
    for evidence in (["--build", folder], ["--lock", "selective.lock"]):
        (found,) = diagnoses(run_cli, write, "Missing operator: [0] aten::add.out", *evidence)
        assert found["cause"] == "linker"
        model = ["--model", models / "branch.pte"]
        (found,) = diagnoses(
            run_cli, write, "Missing operator: [0] aten::cos.out", *evidence, *model
        )
        assert found["cause"] == "operator" and "- aten::exp.out" in found["add"]


def test_the_lock_is_for_its_kernel_libraries_in_their_order(run_cli, calls):
    def check(*libraries):
        return run_cli("check", app, *(f"--kernels={each}" for each in libraries))

    app = calls("app", "aten::add.out", FLOATS)
    run_cli("lock", app)
    assert check("portable", "quantized").code == 0
    assert "portable, quantized, not portable, optimized" in check("portable", "optimized").out
    run_cli("lock", app, "--kernels=portable", "--kernels=optimized")
    choices = [("portable", "optimized"), ("optimized", "portable"), ()]
    assert [check(*each).code for each in choices] == [0, 1, 1]


def test_two_kernel_files_of_one_name_have_a_digest_each(run_cli, calls, write):
    entry = "- op: {}.out\n  kernels: [{{arg_meta: null, kernel_name: my::{}}}]\n"
    files = [write(f"{name}/ops.yaml", entry.format(name, name)) for name in ("add", "mul")]
    app, options = calls("app", "aten::add.out", FLOATS), [f"--kernels={each}" for each in files]
    run_cli("lock", app, *options)
    assert run_cli("check", app, *options).code == 0
    assert run_cli("check", app, options[0]).code == 1
    files[0].write_text(entry.format("add", "other"))
    assert "add/ops.yaml is new or has changed" in run_cli("check", app, *options).out


def test_the_default_libraries_do_not_stand_in_for_a_locks_own(run_cli, calls, write):
    library = write(
        "mine.yml",
        "- op: relu.out\n  type_alias: {T: [Float]}\n  dim_order_alias: {D: [0, 1]}\n"
        "  kernels: [{kernel_name: my::f, arg_meta: {self: [T, D], out: [T, D], x: [T, D]}}]",
    )
    old, new = calls("a", "aten::relu.out", FLOATS), calls("b", "aten::relu.out", "v1/6;0|6;0|6;0")
    assert run_cli("lock", old, "--kernels", library).code == 0
    assert [run_cli("check", each).code for each in (old, new)] == [0, 1]
