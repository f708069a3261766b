"""limits.yaml and the lapack part, against the catalog, PyTorch's source and a newer torch."""

import re
from collections import defaultdict

import yaml

from selective.catalog.recipe import matches
from selective.catalog.release import load_release
from selective.core.bytecode import OPCODES
from selective.core.dtypes import DTYPES
from selective.lite.building.objects.variants import CPP
from selective.lite.findings.context import Context
from selective.lite.findings.obstacles import always_failing
from selective.lite.resolve.names import may_name_a_class

RELEASE = load_release()
LIMITS, OPERATORS = RELEASE.limits, RELEASE.catalog.operators
NATIVE = "aten/src/ATen/native"
SERVED_TAGS = {"lu_cpu", "linalg.lu_solve_cpu", "cholesky_cpu", "cholesky_solve_cpu"}
# Of the macros that decide whether a kernel is there, those that are on.
ENABLED = ("C10_MOBILE", "USE_PYTORCH_QNNPACK", "USE_XNNPACK", "AT_POCKETFFT_ENABLED")
LIBRARIES = ("USE_FBGEMM", "AT_MKL_ENABLED", "AT_MKLDNN_ENABLED", "AT_NNPACK_ENABLED")


def matching(patterns):
    return {name for name in OPERATORS if matches(name, patterns)}


def leading_to(tags):
    callers, found = defaultdict(set), set()
    for name, facts in OPERATORS.items():
        for reach in facts.kernels.values():
            found |= {name} if reach.tags & tags else set()
            for callee in reach.calls:
                callers[callee].add(name)
    while more := set().union(*(callers[name] for name in found)) - found:
        found |= more
    return found


def test_every_pattern_names_an_operator():
    for lack in LIMITS.lacks.values():
        for pattern in (*lack.operators, *(p for each in lack.when for p in each.operators)):
            assert matching([pattern]), pattern
    for newer in LIMITS.newer_operators:
        assert not matching(newer.operators)


def test_the_part_is_for_just_the_operators_that_reach_its_routines():
    assert matching(RELEASE.recipe.parts["lapack"].operators) == leading_to(SERVED_TAGS)


def test_those_that_reach_another_routine_are_refused():
    tags = RELEASE.catalog.files[f"{NATIVE}/BatchLinearAlgebraKernel.cpp"].tags.keys()
    lack = LIMITS.lacks["lapack"]
    listed = matching([*lack.operators, *(p for each in lack.when for p in each.operators)])
    # Triangular systems need only BLAS.
    assert listed == leading_to(tags - SERVED_TAGS - {"triangular_solve_cpu"})


def test_each_routine_that_pytorch_calls_is_defined_once(pytorch_source):
    text = (pytorch_source / NATIVE / "BatchLinearAlgebra.cpp").read_text()
    called = set(re.findall(r'extern "C" void (\w+)_\(', text)) - {f"{t}trsm" for t in "sdcz"}
    letters = {"BOTH": "sdcz", "ROUTINE": "sdcz", "REAL": "sd", "COMPLEX": "cz"}
    ours = "".join(path.read_text() for path in (CPP / "lapack").iterdir())
    uses = re.findall(rf"\b({'|'.join(letters)})\((?!name)(\w+)\)", ours)
    assert sorted(t + name for macro, name in uses for t in letters[macro]) == sorted(called)


def as_configured(text):
    """Without comments and the branches that are off. Only simple conditions are understood."""
    kept, branches = [], []
    for line in re.sub(r"//.*|(?s:/\*.*?\*/)", "", text).splitlines():
        match = re.match(r"\s*#\s*(if\w*|elif|else|endif)\s*(.*)", line)
        if not match:
            kept += [line] * all(is_on for is_on, _ in branches)
            continue
        directive, condition = match.groups()
        is_on = any(name in condition for name in ENABLED)
        is_on ^= directive == "ifndef" or condition.lstrip("(").startswith("!")
        if directive.startswith("if"):
            branches.append((is_on, is_on))
        elif directive == "endif":
            branches.pop()
        else:
            _, was_on = branches.pop()
            is_on = not was_on and (is_on or directive == "else")
            branches.append((is_on, was_on or is_on))
    return "\n".join(kept)


def only_throwing(text):
    """The functions, or for `run` the classes, whose body fails before any branch or result."""
    check = r"(?:TORCH_CHECK\w*|TORCH_INTERNAL_ASSERT)\(\s*false"
    for match in re.finditer(rf"\)\s*{{(?:(?!\b(?:return|if|case)\b)[^{{}}])*?{check}", text):
        head = re.split(r"[;}]", text[max(match.start() - 3000, 0) : match.start()])[-1]
        if re.search(r"\b(if|for|switch)\b", head):
            continue
        if names := re.findall(r"(?:class|struct) (\w+)", head) or re.findall(r"(\w+)\s*\(", head):
            yield names[0]


def test_every_kernel_that_only_throws_is_refused(pytorch_source):
    throwing, kernels = set(), defaultdict(set)
    for name in RELEASE.catalog.files:
        if name.startswith(NATIVE) and name.endswith(".cpp") and "qnnpack/" not in name:
            text = (pytorch_source / name).read_text()
            if any(macro in text for macro in (*ENABLED, *LIBRARIES)):
                text = as_configured(text)
                throwing.update(only_throwing(text))
                registration = (
                    r'm\.impl\(\s*TORCH_SELECTIVE_NAME\("([^"]+)"\),\s*(?:TORCH_FN\()?(\w+)'
                )
                for operator, kernel in re.findall(registration, text):
                    kernels[kernel].add(operator)
    declared = (pytorch_source / NATIVE / "native_functions.yaml").read_bytes()
    for entry in yaml.load(declared, yaml.CSafeLoader):
        name = entry["func"].partition("(")[0]
        for keys, kernel in entry.get("dispatch", {"CPU": name.partition(".")[0]}).items():
            if re.search(r"\bCPU|Composite", keys) and not name.startswith("_empty_"):
                kernels[kernel].add(f"aten::{name}")
    failing = set().union(*(kernels[name] for name in throwing)) & OPERATORS.keys()
    assert {"aten::mkldnn_convolution", "quantized::linear_tanh"} <= failing and len(failing) > 30
    context = Context(RELEASE)
    unrefused = sorted(name for name in failing if not always_failing(name, context))
    assert not unrefused, " ".join(unrefused)


def test_the_dtypes_that_cannot_be_converted():
    to, of = (each.arguments for each in LIMITS.lacks["mobile_dtypes"].when)
    names = {dtype.number: dtype.name for dtype in DTYPES}
    converted = RELEASE.catalog.dtypes["copy_"]
    assert [names[number] for number in to["dtype"]] == of["self.dtype"]
    assert converted.isdisjoint(of["self.dtype"])
    assert {names[number] for number in of["dtype"]} == converted


def test_nothing_resolves_a_lazy_conjugate():
    fallbacks = {name.rpartition("/")[2] for name in RELEASE.catalog.files if "Fallback" in name}
    assert fallbacks and fallbacks.isdisjoint({"ConjugateFallback.cpp", "NegateFallback.cpp"})


def test_the_instructions(pytorch_source):
    jit = pytorch_source / "torch/csrc/jit"
    table = (
        (jit / "runtime/instruction.cpp").read_text().partition("supported_ops_in_mobile[] {")[2]
    )
    loaded = set(re.findall(r"\w+", table.partition("}")[0]))
    run = set(re.findall(r"case (\w+):", (jit / "mobile/interpreter.cpp").read_text()))
    assert set(LIMITS.refused_instructions) == set(OPCODES) - loaded
    assert set(LIMITS.failing_instructions) == loaded - run


def test_only_the_listed_schemas_have_changed_in_a_newer_torch():
    import torch

    def signature(schema):
        arguments = [
            (str(a.type), a.has_default_value(), a.default_value) for a in schema.arguments
        ]
        return arguments, [str(each.type) for each in schema.returns]

    gained, context = {}, Context(RELEASE)
    for new in torch._C._jit_get_all_schemas():
        name = ".".join(filter(None, (new.name, new.overload_name)))
        if name in OPERATORS and OPERATORS[name].schema and not always_failing(name, context):
            old = torch._C.parse_schema(OPERATORS[name].schema)
            (before, results), (after, new_results) = signature(old), signature(new)
            assert (before, results) == (after[: len(before)], new_results), name
            if more := after[len(before) :]:
                assert [each[1:] for each in more] == [(True, None)], name
                gained[name] = new.arguments[-1].name
    assert gained == LIMITS.newer_arguments


def test_the_operators_whose_schemas_can_name_a_class():
    assert all(may_name_a_class(name) for name, facts in OPERATORS.items() if facts.classes)
