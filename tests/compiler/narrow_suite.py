"""The cases of narrow_cases.py as compiled models, each with a sample that a build verifies."""

import numpy as np
from narrow_cases import CASES, SAVED

import selective

QUICK = (
    *("tokens_int8", "tokens_int4", "tokens_float16", "images_int8", "chosen_int8"),
    *("outlier_int8", "outlier_in_a_row"),
    *("int8", "int4", "int8_dynamic", "pt2e_dynamic", "pt2e_static", "pt2e_residual"),
)
"""They need hardly any of PyTorch's kernels."""


def write_narrow_models(folder, names=(*SAVED, *CASES)):
    """Gives each one's path, and for a program some inputs with desktop PyTorch's answers."""
    written = {}
    for name in names:
        path, calls = folder / f"{name}.ptl", []
        if name in SAVED:
            SAVED[name].save(path)
        else:
            calls = CASES[name].make(folder / f"{name}.pt2")
            selective.compile_model(folder / f"{name}.pt2", path)
            outputs = {f"output_{place}": each for place, each in enumerate(calls[0][1])}
            np.savez(path.with_suffix(".npz"), input_0=calls[0][0], **outputs)
        written[name] = path, calls
    return written
