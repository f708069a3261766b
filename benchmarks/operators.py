"""Compares the runtime with desktop PyTorch, operator by operator.

    python benchmarks/operators.py all FOLDER           everything below, for x86-64 and Arm
    python benchmarks/operators.py write SUITE          models, samples and a project file
    python benchmarks/operators.py run SUITE BUILD      a suite on any build folder

Writing needs torch 2.6.0 and expecttest. `all` also needs `selective` on the path, valgrind, and
the tools of the linux-aarch64 target. It exits 1 if anything differs.
"""

import argparse
import importlib
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/operators"))

from operator_suite.folder import read_index, write_project
from operator_suite.run import LOADS, run_suite, summary

GROUPS = ["mobile", "prepacked", "quantized", "route", "layer", "op_db"]


def write(suite, groups):
    from operator_suite.export import write_suite

    cases = {name: importlib.import_module(f"operator_suite.{name}_cases").cases for name in groups}
    models = write_suite(suite, cases)
    print(f"{suite}: {len(models)} models, {sum(len(each.samples) for each in models)} samples")


def chosen(suite, groups, patterns=("*",)):
    return [
        model
        for model in read_index(suite)
        if model.group in groups and any(fnmatch(Path(model.file).stem, p) for p in patterns)
    ]


def compare(title, suite, models, build, **options):
    """Prints the counts, and returns whether all was the same."""
    results = run_suite(suite, models, build, **options)
    differences = [result for result in results if result.differs]
    print(*differences, f"{title}: {summary(results)}", sep="\n", flush=True)
    return bool(results) and not differences


def build(suite, models, target, mode):
    folder, project = suite.parent / target, suite / f"{target}.yaml"
    write_project(project, models)
    options = ["--target", target, "--mode", mode, "--no-lto"]
    subprocess.run(["selective", "build", project, *options, "-o", folder], check=True)
    return folder


def everything(folder, mode):
    suite = folder / "suite"
    write(suite, GROUPS)
    models = chosen(suite, GROUPS)
    host = build(suite, models, "host", mode)
    arm = build(suite, models, "linux-aarch64", mode)
    return all(
        [
            compare("x86-64", suite, models, host),
            compare("x86-64, 4 threads", suite, models, host, threads=4),
            compare("x86-64, borrowed", suite, models, host, load="borrowed"),
            compare("x86-64, borrowed, 4 threads", suite, models, host, load="borrowed", threads=4),
            compare("x86-64, valgrind", suite, models, host, valgrind=True),
            compare("Arm", suite, models, arm),
            compare("Arm, borrowed", suite, models, arm, load="borrowed"),
        ]
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    whole, writer, runner = map(commands.add_parser, ("all", "write", "run"))
    whole.add_argument("folder", type=Path)
    whole.add_argument("--mode", default="typed")
    for each in (writer, runner):
        each.add_argument("suite", type=Path)
        each.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    runner.add_argument("build", type=Path)
    runner.add_argument("--models", nargs="+", default=["*"], help="globs, such as 'conv*.float32'")
    runner.add_argument("--threads", type=int, default=1)
    runner.add_argument("--load", choices=LOADS, default="path")
    runner.add_argument("--valgrind", action="store_true")
    runner.add_argument("--traces", type=Path, help="where a library linked for tracing records")
    given = parser.parse_args()
    if given.command == "write":
        return write(given.suite, given.groups)
    if given.command == "all":
        return int(not everything(given.folder, given.mode))
    models = chosen(given.suite, given.groups, given.models)
    options = {name: getattr(given, name) for name in ("threads", "load", "valgrind", "traces")}
    return int(not compare(given.build, given.suite, models, given.build, **options))


if __name__ == "__main__":
    sys.exit(main())
