"""Each runtime's words for each failure."""

import re
import textwrap
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from selective.catalog.release import load_release
from selective.commands.diagnose import diagnose_log
from selective.executorch.gate.error_codes import NAMES

ROOT = Path(__file__).parents[2]
WORDINGS = yaml.safe_load((ROOT / "fixtures/logs/wordings.yaml").read_text(encoding="utf-8"))
MESSAGES = [(re.sub("[«»]", "", text), *rest) for rows in WORDINGS.values() for text, *rest in rows]
PREFIX = "01-01 00:00:00.000  4100  4100 E Model   : "


def verdicts(log):
    return [("probably " * bool(d.doubt) + d.cause, list(d.names)) for d in diagnose_log(log)]


@pytest.fixture
def executorch_root(unavailable):
    try:
        return Path(metadata.distribution("executorch").locate_file("executorch"))
    except metadata.PackageNotFoundError:
        unavailable("executorch is not installed")


@pytest.mark.parametrize(("message", "cause", "names"), MESSAGES, ids=[m[0][:50] for m in MESSAGES])
def test_each_wording_has_its_cause_however_it_is_wrapped(message, cause, names):
    line = PREFIX + message
    # Each copy has its own number of columns, and failures that are alike are reported once.
    cut = [f"{line[:at].rstrip()}\n{line[at:]}" for at in range(len(PREFIX) + 1, len(line))]
    if any("::" in name and not name.startswith("aten::") for name in names):
        # Where a name is in no catalog, a break before a capital or a digit is taken for its end.
        cut = [each for each in cut if not re.search(r"\w\n[A-Z\d]", each[len(PREFIX) :])]
    filled = [textwrap.fill(line, width, break_on_hyphens=False) for width in (60, 80, 120)]
    for copies in ([line], cut, filled):
        log = "".join(f"{each}\nException raised from main\n" for each in copies)
        assert verdicts(log) == [(cause, names)]


def fixed_words(rows):
    return [words for text, *_ in rows for words in re.split("«.*?»", text)]


@pytest.mark.parametrize("file", [name for name in WORDINGS if "/" in name])
def test_the_words_are_pytorchs(pytorch_source, file):
    source = (pytorch_source / file).read_text().replace('\\"', '"')
    source = re.sub(r'",\s*"', "", source) + source
    assert [words for words in fixed_words(WORDINGS[file]) if words not in source] == []


def test_the_words_and_codes_are_executorchs(executorch_root):
    files = [executorch_root / "lib/libexecutorch.so"]
    files += executorch_root.glob("extension/pybindings/_*.so")
    binary = b"".join(file.read_bytes() for file in files)
    assert [w for w in fixed_words(WORDINGS["executorch"]) if w.encode() not in binary] == []
    header = (executorch_root / "include/executorch/runtime/core/error.h").read_text()
    codes = {int(code, 16): name for name, code in re.findall(r"(\w+) = (0x\w+),", header)}
    assert codes == {0: "Ok", **NAMES}


def test_every_kernel_of_executorchs_own_libraries_is_placed(executorch_root):
    binary = (executorch_root / "extension/llm/custom_ops/libcustom_ops_aot_lib.so").read_bytes()
    names = {each.decode() for each in re.findall(rb"\0([a-z]+::\w+\.out)(?=\0)", binary)}
    assert "llama::custom_sdpa.out" in names
    for file in executorch_root.glob("backends/**/*.yaml"):
        names.update(re.findall(r"func: *(\w+::[\w.]+)", file.read_text()))
    log = "".join(f"kernel '{name}' not found.\n" for name in names if "aten::" not in name)
    assert {each.cause for each in diagnose_log(log)} == {"library"}


def test_a_symbol_without_a_name_is_traced_to_its_tuning():
    (found,) = diagnose_log(f"{PREFIX}the name of PyTorch's symbol number 412 was left out")
    assert found.cause == "configuration" and "symbol_names" in found.fix
    assert "symbol_names" in load_release().tunings


def test_each_cut_is_explained():
    for name, cut in load_release().cuts.items():
        (found,) = diagnose_log(f"the cut '{name}' left a function out of this runtime. Build it")
        assert cut.description in found.fix and cut.fact in found.fix
        assert yaml.safe_load("\n".join(found.add)) == {"uncut": [name]}


@pytest.mark.parametrize(
    "line",
    [
        "bt_stack: connection failed with status 0x14",
        "vold: mount failed, error 20",
        "java.lang.NumberFormatException: Format error",
        "ExecuTorch loaded the model with status 1",
        "Execution of method forward failed with status 0x140",
        "Backend service is not available",
        "java.lang.IllegalStateException: Buffer underflow\n\tat com.example.Main.run(Main.java:4)",
        "java.lang.IllegalStateException: no\n\tat a.B.c(B.java:4)\n\tat org.pytorch.Module.run",
        "mount: unknown option --fast, and cannot read /etc/fstab",
        "Calling the server on a CPU tensor",
    ],
)
def test_other_programs_lines_are_passed_over(line):
    assert verdicts(f"{PREFIX}{line}\n") == []
