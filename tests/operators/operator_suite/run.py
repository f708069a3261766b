"""Running a suite through a build folder's C API, and comparing with the desktop's answers."""

import io
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .folder import Model, Sample, load_sample

# A C compiler and an emulator, by the architecture in the manifest.
TOOLS = {
    "x86_64": ("cc", []),
    "aarch64": ("aarch64-linux-gnu-gcc", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]),
}
LOADS = ("path", "borrowed")
_NUMBERS = {"u1": 0, "i1": 1, "i4": 3, "i8": 4, "f2": 5, "f4": 6, "f8": 7, "b1": 11}
_DTYPES = {number: name for name, number in _NUMBERS.items()} | {12: "i1", 13: "u1"}
_VALGRIND_SAYS = re.compile(r"^==\d+== (\S.*)", re.MULTILINE)
_ONLY_UNSET = re.compile("Syscall param write|An error that was seen before")
# What a build says when it lacks something, which is no way to refuse a sample.
_LEFT_OUT = re.compile("not selected|left out|Could not find schema|Could not run")


@dataclass(frozen=True)
class Result:
    model: Model
    sample: Sample
    verdict: str
    """`same`, `refused` (by both), `known`; or `wrong`, `error`, `accepted`, `memory`."""
    detail: str = ""

    @property
    def differs(self):
        return self.verdict not in ("same", "refused", "known")

    def __str__(self):
        sample = self.sample
        return f"{self.verdict}: {sample.file}: {sample.description}: {self.detail}"


def run_suite(
    suite,
    models,
    build,
    *,
    valgrind=False,
    threads=1,
    load="path",
    traces=None,
    emulator=None,
    compiler=None,
):
    """A result for each sample. A build that traces writes a file for each model into `traces`."""
    build = build.resolve()
    manifest = json.loads((build / "manifest.json").read_text())
    usual_compiler, usual = TOOLS.get(manifest["platform"]["architecture"], (None, None))
    with tempfile.TemporaryDirectory() as scratch:
        driver, libraries = Path(scratch) / "driver", build / "lib"
        flags = [f"-I{build}/include", f"-L{libraries}", "-lselective_runtime"]
        flags += ["-Xlinker", f"-rpath={libraries}", "-Xlinker", f"-rpath-link={libraries}"]
        flags += ["-DUNDER_VALGRIND"] * valgrind
        source = Path(__file__).with_name("driver.c")
        subprocess.run([*(compiler or [usual_compiler]), source, *flags, "-o", driver], check=True)
        command = [
            *(emulator or usual),
            *["valgrind", "-q", "--error-limit=no"] * valgrind,
            driver,
            str(threads),
            load,
        ]
        if not traces:
            return _run(command, suite, models, {})
        traces.mkdir(parents=True, exist_ok=True)
        results = []
        for model in models:
            trace = traces.resolve() / f"{Path(model.file).stem}.txt"
            trace.unlink(missing_ok=True)
            results += _run(command, suite, [model], {"SELECTIVE_TRACE": str(trace)})
        return results


def _run(command, suite, models, environment):
    """Starts again after each sample that crashes."""
    jobs = [(m, sample, *load_sample(suite / sample.file)) for m in models for sample in m.samples]
    requests = [_request(model, sample, inputs) for model, sample, inputs, _ in jobs]
    results = []
    while (start := len(results)) < len(jobs):
        process = subprocess.run(
            command,
            input=b"".join(requests[start:]),
            capture_output=True,
            cwd=suite,
            env=os.environ | environment,
        )
        before, *logs = process.stderr.decode(errors="replace").split("@sample\n")
        if not logs:
            raise RuntimeError(f"the driver did not start:\n{before}")
        replies = io.BytesIO(process.stdout)
        for place, log in enumerate(logs, start):
            model, sample, _, expected = jobs[place]
            if process.returncode and place == start + len(logs) - 1:
                verdict = "memory", f"exit code {process.returncode}: {log.strip()[:200]}"
            else:
                verdict = judge(sample, expected, *_reply(replies))
            for said in _VALGRIND_SAYS.findall(log)[:1]:
                if not (sample.reads_padding and _ONLY_UNSET.match(said) and "Invalid" not in log):
                    verdict = "memory", said
            results.append(Result(model, sample, *verdict))
    return results


def _request(model, sample, inputs):
    parts = [f"\n{model.file} {sample.method} {len(inputs)}\n".encode()]
    for array in inputs:
        numbers = [_NUMBERS[array.dtype.str[1:]], array.nbytes, array.ndim, *array.shape]
        parts += [f"tensor {' '.join(map(str, numbers))}\n".encode(), array.tobytes()]
    return b"".join(parts)


def _reply(stream):
    """How the sample ended, and its outputs or its message."""
    outputs = []
    while True:
        word, *rest = stream.readline().decode().split()
        if word == "done":
            return word, outputs
        if word != "tensor":
            return word, stream.read(int(rest[0])).decode(errors="replace").strip()
        dtype, size, _, *shape = map(int, rest)
        outputs.append(np.frombuffer(stream.read(size), _DTYPES[dtype]).reshape(shape))


def judge(sample, expected, ending, answer):
    if ending != "done":
        is_right = sample.refused and ending == "error" and not _LEFT_OUT.search(answer)
        return "refused" if is_right else "error", answer.partition("\n")[0][:200]
    if sample.refused:
        return "accepted", "PyTorch refuses it"
    found = difference(answer, expected)
    if found and sample.known_difference:
        return "known", sample.known_difference
    return ("wrong", found) if found else ("same", "")


def difference(actual, expected):
    """Words for the first output that is not as expected, or None."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, not {len(expected)}"
    for place, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"output {place} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        if (wrong := ~_close(ours, theirs)).any():
            example = f"{ours[wrong][0]} for {theirs[wrong][0]}"
            return f"output {place} differs in {wrong.sum()} of {wrong.size} values: {example}"
    return None


def _close(ours, theirs):
    if theirs.dtype.kind == "f":
        # Sums in another order differ by a share of their largest terms.
        share = 4e-3 if theirs.dtype == np.float16 else 1e-5
        scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=1))
        return np.isclose(ours, theirs, rtol=10 * share, atol=share * scale, equal_nan=True)
    if theirs.dtype in (np.uint8, np.int8):
        # These are quantized, and processors round a tie differently.
        return np.abs(ours.astype(int) - theirs) <= 1
    return np.asarray(ours == theirs)


def summary(results):
    verdicts = Counter(result.verdict for result in results)
    operators = {result.model.operator.removesuffix("-edges") for result in results}
    models = {result.model.file for result in results}
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"{len(operators)} operators, {len(models)} models, {len(results)} samples: {counts}"
