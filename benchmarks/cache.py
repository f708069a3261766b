"""The size of the cache that CI would keep for MobileNetV2, and the time of builds from it.

    python benchmarks/cache.py [OPTION OF `selective build`]...

Prints Markdown. It builds once with your cache, of which it removes nothing. Each timed build then
starts from a fresh copy of the trimmed cache, at another path and with new dates. It needs tar,
gzip and zstd.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from build import MODEL, with_one_more_operator, with_other_weights

SELECTIVE = [sys.executable, "-m", "selective"]


def timed(*command, **environment):
    """Wall and CPU seconds."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime


def row(label, seconds, compiled=""):
    print(f"| {label} | {seconds[0]:.1f} | {seconds[1]:.1f} | {compiled} |", flush=True)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def report_sizes(trimmed, archive):
    sizes = {f"`{each.name}`": size_of(each) for each in sorted(trimmed.iterdir())}
    sizes["all"] = size_of(trimmed)
    for program in ("gzip", "zstd"):
        sizes[f"all, as a tar file with {program}"] = len(
            subprocess.check_output([program, "-c", archive])
        )
    print("| trimmed cache | MB |\n| --- | ---: |")
    for label, size in sizes.items():
        print(f"| {label} | {size / 1e6:.1f} |")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trimmed, restored, archive = folder / "trimmed", folder / "restored", folder / "cache.tar"
        build = [*SELECTIVE, "build", "-o", folder / "out", *sys.argv[1:]]
        timed(*build, MODEL)
        trimming = timed(*SELECTIVE, "cache", "--export", trimmed, folder / "out")
        timed("tar", "-cf", archive, "-C", trimmed, ".")
        report_sizes(trimmed, archive)

        print("\n| step | wall s | CPU s | files compiled |\n| --- | ---: | ---: | ---: |")
        row("trimming", trimming)
        for label, models in {
            "nothing changed": [MODEL],
            "other weights": [with_other_weights(folder)],
            "one more operator": [MODEL, with_one_more_operator(folder)],
        }.items():
            restored.mkdir()
            timed("tar", "-xmf", archive, "-C", restored)
            before = set(restored.glob("objects/*"))
            seconds = timed(*build, *models, SELECTIVE_CACHE=str(restored))
            row(f"restored, {label}", seconds, len(set(restored.glob("objects/*")) - before))
            shutil.rmtree(restored)


if __name__ == "__main__":
    main()
