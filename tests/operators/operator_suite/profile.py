"""Which of a library's functions each sample ran. A route's answer does not show that it ran."""

import re
from bisect import bisect_right

from selective.system.cache import cache_folder
from selective.toolchain.linker import placements_in

_LIBRARY = "lib/libselective_runtime.so"


def callgrind_command(valgrind, folder):
    """For `run_suite`'s emulator. It leaves a profile of each sample in the folder."""
    return [
        *(valgrind, "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/profile"),
        *("--dump-instr=yes", "--compress-strings=no", "--compress-pos=no"),
        *("--zero-before=selective_model_run", "--dump-after=selective_model_run"),
    ]


def functions_run(folder, build):
    """For each sample, the sections that it entered, which are named after their functions."""
    placements = _link_map(build)
    starts = [each.address for each in placements]
    for profile in sorted(folder.glob("profile.*"), key=lambda path: int(path.suffix[1:])):
        parts = (part.partition("\n") for part in profile.read_text().split("\nob=")[1:])
        own = "\n".join(lines for name, _, lines in parts if name.endswith(_LIBRARY))
        addresses = {int(each, 16) for each in re.findall(r"(?m)^0x\w+", own)}
        yield {placements[bisect_right(starts, each) - 1].section for each in addresses}


def _link_map(build):
    """The library is stripped, but its map stays in the cache."""
    content = (build / _LIBRARY).read_bytes()
    linked = cache_folder("builds").glob(f"*/{_LIBRARY}")
    return placements_in(next(path for path in linked if path.read_bytes() == content).parents[1])
