"""What outputs call the files that they were made from."""

from __future__ import annotations

from collections import Counter
from pathlib import Path


def unique_names(given_as: dict[Path, Path]) -> dict[Path, str]:
    """File names, with as many folders in front as it takes to tell them apart."""
    names = {real: path.name for real, path in given_as.items()}
    for depth in range(2, max(len(real.parts) for real in names) + 1):
        counts = Counter(names.values())
        for real, name in names.items():
            if counts[name] > 1:
                names[real] = "/".join(real.parts[1:][-depth:])
    # Names go into outputs, which are UTF-8 even when a file's name is not.
    return {real: name.encode(errors="backslashreplace").decode() for real, name in names.items()}
