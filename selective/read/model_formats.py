"""Recognises model files by their first bytes, and says how to convert those we cannot use."""

from __future__ import annotations

import re
from collections.abc import Collection

from selective.core.errors import InputError

HEAD_SIZE = 512
ZIP = "zip"
FLATBUFFER = "flatbuffer"
PROGRAM = "an ExecuTorch program (.pte)"
EXPORTED_PROGRAM = "a torch.export archive (.pt2)"

_SAVE = 'selective.save_model({}, example_inputs, "model.ptl")'
EXPORT_AGAIN = f"Export the PyTorch model with {_SAVE.format('model')}."
ADD_CODE = f"Load it into its nn.Module, then run {_SAVE.format('model')}."
CONVERT = "Convert it with " + _SAVE.format('torch.jit.load("model.pt")') + "."

_LFS = "a Git LFS pointer"
_TORCHSCRIPT = "a TorchScript archive with no bytecode"
_CHECKPOINT = "a state_dict or another torch.save checkpoint"
_PICKLE = "a pickle, such as a state_dict in torch.save's old format"
_SAFETENSORS = "a safetensors file of weights"
_TENSOR_DATA = "the weights of an ExecuTorch program (.ptd)"
_NEXT_STEPS = {
    _TENSOR_DATA: "Give the .pte file that they belong to.",
    PROGRAM: "Run `selective gen` on it.",
    _LFS: "Fetch the file that it points to with `git lfs pull`.",
    _TORCHSCRIPT: CONVERT,
    _CHECKPOINT: ADD_CODE,
    _PICKLE: ADD_CODE,
    _SAFETENSORS: ADD_CODE,
}

# A flatbuffer starts with a small offset. Its zero byte keeps text from matching.
_SIGNATURES = (
    (rb"PK\x03\x04", ZIP),
    (rb"...\0PTMF", FLATBUFFER),
    (rb"...\0TFL3", "a TensorFlow Lite model"),
    (rb"...\0(ET|BP)\d\d", PROGRAM),
    (rb"...\0FT\d\d", _TENSOR_DATA),
    (rb"...\0ORTM", "an ONNX Runtime model (.ort)"),
    (rb"....\0\0\0\0\{\"", _SAFETENSORS),
    (rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]", "an ONNX model"),
    (rb"\x80[\x02-\x05]", _PICKLE),
    (rb"GGUF.\0", "a GGUF model"),
    (rb"\x89HDF", "an HDF5 file, such as a Keras model"),
    (rb"version https://git-lfs\.github\.com/spec/", _LFS),
)


def identify(head: bytes) -> str | None:
    """`ZIP`, `FLATBUFFER`, the description of another kind of model file, or None."""
    # Compiling the patterns is a good part of `header`'s time, and only the last can match text.
    is_text = head.isascii() and head.decode().replace("\n", "").isprintable()
    for signature, kind in _SIGNATURES[-1:] if is_text else _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return None if kind == ZIP and _is_npz(head) else kind
    return None


def identify_archive(entries: Collection[str]) -> str:
    """The description of a zip archive that has no bytecode."""
    if ".data/extern_modules" in entries:
        return "a torch.package archive"
    if "archive_format" in entries or "serialized_exported_program.json" in entries:
        return EXPORTED_PROGRAM
    if "constants.pkl" in entries:
        return _TORCHSCRIPT
    return _CHECKPOINT if "data.pkl" in entries else "a zip archive with no bytecode.pkl"


def refusal(kind: str, where: str) -> InputError:
    return InputError(
        f"this is {kind}, not a model for the lite interpreter",
        where=where,
        hint=_NEXT_STEPS.get(kind, EXPORT_AGAIN),
    )


def _is_npz(head: bytes) -> bool:
    first_name_size = int.from_bytes(head[26:28], "little")
    return head[30 : 30 + first_name_size].endswith(b".npy")
