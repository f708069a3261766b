"""How right and how quick the audit is.

    python benchmarks/audit.py reference                   # remakes what estimates start from
    python benchmarks/audit.py fit BUILD...                # a new calibration for the rest
    python benchmarks/audit.py estimate FOLDER MODEL...    # each one's estimate, against a build
    python benchmarks/audit.py models FOLDER MODEL...      # exclusive bytes, against a rebuild
    python benchmarks/audit.py removal BUILD OPERATOR...   # the same for operators
    python benchmarks/audit.py speed MODEL

FOLDER gets a NAME.build for each build. Those that are there are used again, so remove them after a
change to the runtime.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import selective
from selective.builds.folder import open_build
from selective.builds.names import LIBRARY
from selective.catalog.release import load_release
from selective.commands.audit import run_audit
from selective.lite.building.objects.link import link
from selective.lite.building.origin import reopen_build
from selective.lite.resolve.recorded import resolution_of
from selective.lite.sizes.estimate import REFERENCE, Calibration, estimate_shares
from selective.lite.sizes.sizes_file import read_sizes, render_sizes

FIXTURES = Path(__file__).parent.parent / "fixtures"


def built(folder, *models):
    out = folder / f"{'+'.join(model.stem for model in models)}.build"
    if not (out / LIBRARY).exists():
        selective.build_runtime(selective.read_inputs(models), out)
    return out


def size_of(build):
    return open_build(build).manifest.library.size


def write_reference(build):
    """The linker's own tables grow with the rest, so they are spread over it."""
    measurement = read_sizes(build)
    scale = size_of(build) / sum(share.size for share in measurement.shares)
    shares = [replace(share, size=round(share.size * scale)) for share in measurement.shares]
    needs = {REFERENCE: resolution_of(open_build(build).manifest)}
    text = render_sizes(replace(measurement, shares=shares, needs=needs))
    load_release().reference_sizes_path.write_bytes(gzip.compress(text.encode(), mtime=0))


def reference():
    from common_operators import export

    with tempfile.TemporaryDirectory() as scratch:
        compiled = sorted(FIXTURES.glob("programs/*-1.ptl"))
        write_reference(built(Path(scratch), export(Path(scratch, "common.ptl")), *compiled))


def fit(builds):
    """Least squares of the relative error."""

    def total(build, factors):
        resolution = resolution_of(open_build(build).manifest)
        shares = estimate_shares(resolution, load_release(), Calibration(*factors))
        return sum(share.size for share in shares)

    sizes = np.array([size_of(each) for each in builds])
    measured = np.array([total(each, np.zeros(3)) for each in builds])
    terms = np.array([[total(each, unit) for unit in np.eye(3)] for each in builds])
    terms -= measured[:, None]
    factors = np.linalg.lstsq(terms / sizes[:, None], 1 - measured / sizes, rcond=None)[0]
    print(
        "| build | bytes | of which measured | error once refitted |\n| --- | ---: | ---: | ---: |"
    )
    for build, size, known, row in zip(builds, sizes, measured, terms, strict=True):
        print(
            f"| {build.name} | {size:,} | {known:,} | {(known + row @ factors) / size - 1:+.1%} |"
        )
    print(f"\nFor lite/sizes/estimate.py: {Calibration(*factors.round(2).tolist())}")


def against(figure, truth):
    return f"{figure:,} ({figure / truth - 1:+.1%})"


def estimate(folder, models):
    print("| model | bytes | estimate |\n| --- | ---: | ---: |")
    for model in models:
        size = size_of(built(folder, model))
        print(f"| {model.stem} | {size:,} | {against(run_audit([model]).sizes.total, size)} |")


def exclusive_bytes(folder, models):
    together = built(folder, *models)
    views = [run_audit(paths).sizes.views["model"] for paths in ([together], models)]
    print("| left out | saved by rebuilding | measured | estimated |\n| --- | ---: | ---: | ---: |")
    for model in models:
        saved = size_of(together) - size_of(built(folder, *(m for m in models if m != model)))
        sizes = (row.size for rows in views for row in rows if Path(row.name).name == model.name)
        print(f"| {model.stem} | {saved:,} | {' | '.join(against(s, saved) for s in sizes)} |")


def removal(folder, operators):
    costs = {entry.name: entry.cost for entry in run_audit([folder]).of_kind("operator")}
    build = reopen_build(folder, selective.Reporter())
    lto = build.manifest.lto
    print("| left out | exclusive | saved by rebuilding |\n| --- | ---: | ---: |")
    for name in operators:
        kept = {each: why for each, why in build.resolution.operators.items() if each != name}
        smaller = replace(build.resolution, operators=kept, roots=build.resolution.roots - {name})
        with tempfile.TemporaryDirectory() as scratch:
            link(build.compiler, build.compiler.compile(smaller), Path(scratch), lto=lto)
            saved = build.manifest.library.size - Path(scratch, LIBRARY).stat().st_size
        print(f"| `{name}` | {costs[name].exclusive:,} | {saved:,} |")


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "selective", *arguments], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(model):
    mobilenet = FIXTURES / "mobilenet_v2.ptl"
    print("| command | CPU s, best of 5 |\n| --- | ---: |")
    for command in (
        ["audit", FIXTURES / "operators/flat.yaml"],
        ["audit", mobilenet],
        ["audit", model, "--format", "html"],
        ["why", "addmm", model],
        ["diff", mobilenet, model],
    ):
        words = " ".join(getattr(word, "name", word) for word in command)
        print(f"| `{words}` | {min(cpu_seconds(*command) for _ in range(5)):.2f} |")


if __name__ == "__main__":
    commands = {
        "reference": reference,
        "fit": lambda *builds: fit(builds),
        "estimate": lambda folder, *models: estimate(folder, models),
        "models": lambda folder, *models: exclusive_bytes(folder, models),
        "removal": lambda build, *operators: removal(build, map(str, operators)),
        "speed": speed,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=commands)
    parser.add_argument("words", nargs="*", type=Path)
    arguments = parser.parse_args()
    commands[arguments.what](*arguments.words)
