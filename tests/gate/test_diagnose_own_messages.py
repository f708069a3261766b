"""Every message of ours has a cause. They are read out of our C++ and Java."""

import itertools
import re
from pathlib import Path

import pytest

from selective.commands.diagnose import diagnose_log
from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK
from selective.gate.diagnosis import CAUSES

PACKAGE = Path(__file__).parents[2] / "selective"
LITERAL = r'"(?:[^"\\]|\\.)*"|\'"\''
RAISING = r"\b(TORCH_CHECK\w*|TORCH_INTERNAL_ASSERT|AT_ERROR|require|throw (?:new )?[\w:]+)\("
# What may stand between two literals.
VALUES = ("aten::relu", "sparse", "Half", "3", "a tensor", "Tensor")
# The programs put their names before what they print, and a failure to open is known by that.
PROGRAMS = ("run.cpp", "bench.cpp", "program.h", "npy.h")


def our_messages():
    """Each with its file, what raises it, and its text in pieces around the values."""
    for file in sorted(PACKAGE.rglob("*")):
        if file.suffix in (".c", ".cpp", ".h", ".java"):
            for match in re.finditer(rf"{RAISING}((?:{LITERAL}|[^;{{])*)\);", file.read_text()):
                pieces = re.split(f"({LITERAL})", match[2].replace('c10::Join(", ",', "("))
                if len(pieces) > 1:
                    yield file, match[1], pieces


def readings(file, raiser, pieces):
    texts = [piece[1:-1].replace('\\"', '"') for piece in pieces[1::2]]
    gaps = [VALUES if re.search(r"\w", gap) else [""] for gap in pieces[2::2]]
    first = "3" if texts[0].startswith(" ") else ""
    for values in itertools.product(*gaps):
        text = first + "".join(map(str.__add__, texts, values))
        if file.suffix == ".java":
            kind = raiser.split()[-1].replace("require", "IllegalArgumentException")
            package = "org.pytorch" if "pytorch" in file.parts else "selective.runtime"
            yield f"java.lang.{kind}: {text}\n\tat {package}.{file.stem}.f({file.name}:1)"
        elif file.name in PROGRAMS or text.startswith("cannot open"):
            yield f"selective-run: {text}."
        else:
            yield f"{text}."


def test_each_message_has_a_cause_and_one_about_an_input_says_so():
    messages = [list(readings(*each)) for each in our_messages()]
    everything = "\n".join(itertools.chain(*messages))
    for words in ("the cut", "input features", "an argument is NULL", "IValue type", "cannot read"):
        assert words in everything
    unknown = []
    for each in messages:
        causes = {found.cause for found in diagnose_log("\n".join(each), runtime="lite")}
        is_of_input = re.search("an input of size|a map of size|argument '|method takes", each[0])
        if not causes or causes - CAUSES.keys() or (is_of_input and causes != {"input"}):
            unknown.append((each[0], causes))
    assert not unknown, "Add them to selective/lite/gate/causes.yaml"


def test_the_runners_word_for_a_failed_allocation():
    assert [each.cause for each in diagnose_log("selective-run: out of memory")] == ["memory"]


def test_the_model_says_whether_it_is_older_or_newer(models, tmp_path):
    from torch.jit.mobile import _backport_for_mobile

    new, old = models / "base.ptl", tmp_path / "old.ptl"
    assert _backport_for_mobile(str(new), str(old), 5)
    log = "Expected IntList but got GenericList"
    found = [diagnose_log(log, models=given)[0] for given in ([old], [new], [])]
    assert [each.cause for each in found] == ["older-model", "newer-model", "newer-model"]
    assert ["older PyTorch" in each.doubt for each in found[1:]] == [False, True]


@pytest.mark.parametrize("prefix", [INPUT_CONDITION, MODEL_CHECK])
def test_a_compiled_models_condition_is_named(prefix):
    conditions = ["`ids` must have dtype int64", "`x`.size(1) must be at most 512, and is 600"]
    thrown = "E/Model: selective.runtime.SelectiveException: {}{}\nE/Model: \tat a.B.c(B.java:1)\n"
    found = diagnose_log("".join(thrown.format(prefix, each) for each in conditions))
    assert [(each.cause, each.names, each.doubt) for each in found] == [
        ("input", (each,), None) for each in conditions
    ]
