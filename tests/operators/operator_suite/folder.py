"""A suite on disk.

index.json                  the models, each with its group, operator, dtype and samples
selective.yaml              a project file with every model and the dtypes of its samples
models/OPERATOR.DTYPE.ptl   a model, with a method for each way of calling the operator
samples/OPERATOR.DTYPE/     its samples, in the format that `selective` reads
"""

import json
from dataclasses import asdict, dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    method: str
    file: str
    description: str
    refused: bool
    """Desktop PyTorch raises an error on it, so the runtime must too."""
    known_difference: str = ""
    reads_padding: bool = False


@dataclass(frozen=True)
class Model:
    group: str
    operator: str
    dtype: str
    file: str
    samples: list[Sample]
    input_dtypes: list[str]


def save_sample(path, inputs, outputs):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(
        path,
        **{f"input_{place}": array for place, array in enumerate(inputs)},
        **{f"output_{place}": array for place, array in enumerate(outputs)},
    )


def load_sample(path):
    """Its inputs and its outputs."""
    with np.load(path) as arrays:
        return [
            [arrays[name] for name in arrays if name.startswith(kind)]
            for kind in ("input_", "output_")
        ]


def write_index(folder, models):
    (folder / "index.json").write_text(json.dumps([asdict(model) for model in models], indent=1))
    write_project(folder / "selective.yaml", models)


def write_project(path, models):
    """Without samples: a build would start a process for each of thousands."""
    entries = [{"path": model.file, "dtypes": model.input_dtypes} for model in models]
    # Some cases of batch_norm are in training mode.
    path.write_text(json.dumps({"version": 1, "models": entries, "allow_training": True}, indent=1))


def read_index(folder):
    return [
        Model(**entry | {"samples": [Sample(**sample) for sample in entry["samples"]]})
        for entry in json.loads((folder / "index.json").read_text())
    ]
