"""A suite on disk.

index.json                  the models, each with its group, operator, dtype and samples
selective.yaml              a project file with every model and each sample that must match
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
    entries = []
    for model in models:
        by_method = {}
        for sample in model.samples:
            if not sample.refused and not sample.known_difference:
                by_method.setdefault(sample.method, []).append(sample.file)
        entries.append({"path": model.file, "samples": by_method})
    # Some cases of batch_norm are in training mode.
    project = {"version": 1, "models": entries, "allow_training": True}
    (folder / "selective.yaml").write_text(json.dumps(project, indent=1))


def read_index(folder):
    return [
        Model(**entry | {"samples": [Sample(**sample) for sample in entry["samples"]]})
        for entry in json.loads((folder / "index.json").read_text())
    ]
