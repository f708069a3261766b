import re

import pytest

from selective.catalog.release import load_release
from selective.lite.building.source.configure import with_flags

NDK = "--target=armv7-none-linux-androideabi21 -march=armv7-a -mthumb"


@pytest.mark.parametrize(
    ("own", "users", "expected"),
    [
        ("", "", {"-march": "armv7-a", "mode": "-mthumb"}),
        ("-marm -march=armv8.2-a+dotprod", "", {"-march": "armv8.2-a+dotprod", "mode": "-marm"}),
        ("-march=armv6 -march=armv7-a", "-march=armv8-a", {"-march": "armv7-a"}),
        ("-mfpu=neon-vfpv4", "-mfpu=neon", {"-mfpu": "neon-vfpv4"}),
        ("", "-march=armv8-a -O3", {"-march": "armv8-a", "level": "-O3"}),
        ("-O2", "-O3", {"level": "-O3"}),
    ],
)
def test_a_files_own_processor_flags_win_and_otherwise_the_targets(own, users, expected):
    last = {}
    for flag in with_flags(f"cc {NDK} -Os {own}".split(), f"{NDK} {users}".split()):
        name, _, value = flag.partition("=")
        kind = "mode" if flag in ("-marm", "-mthumb") else "level" if "-O" in flag else name
        last[kind] = value or flag
    assert expected.items() <= last.items()


def test_each_edit_applies_to_the_pinned_sources(pytorch_source):
    edits = load_release().recipe.edits
    assert edits
    for name, pattern, _ in edits:
        assert len(re.findall(pattern, (pytorch_source / name).read_text())) == 1
