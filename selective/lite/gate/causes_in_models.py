"""Failures that no selection mends: of the file, or of what was exported."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from selective.gate.diagnosis import Diagnosis
from selective.gate.messages import Found, Message, always
from selective.lite.gate import remedies as say
from selective.lite.gate.known import Evidence

_TELL = "Give --model FILE to tell."
# An app can ask for these when it loads a model, or move an input there.
_PHONE_GPUS = ("vulkan", "metal")


def other_device(known: Evidence, backend: str) -> Diagnosis:
    is_phones = backend.lower() in _PHONE_GPUS
    if known.models and not known.devices:
        return say.chosen_device(backend) if is_phones else say.constant_device(backend)
    if is_phones and not known.models:
        doubt = "Or the app chose the device, as with Device.VULKAN or .metal(): use the CPU."
        return replace(say.lowered(backend), doubt=f"{doubt} {_TELL}")
    return say.lowered(backend) if is_phones else say.device(backend)


def _unlinked_device(known: Evidence, message: Message) -> Found:
    name = message.groups[0] if message.groups else message.word(r"\w+", ("cuda", *_PHONE_GPUS))
    yield say.linker([]) if name.lower() == "cpu" else other_device(known, name)


def _number_in(message: Message) -> int:
    """Versions have at most two digits. A third is the start of the next line."""
    return int(message.word(r"\d{1,9}", [str(each) for each in range(20)]) or 0)


def _bytecode(_: Evidence, message: Message) -> Found:
    oldest, newest = map(int, message.groups)
    if found := _number_in(message):
        yield say.version("bytecode", found, oldest if found < oldest else newest)


def _archive(_: Evidence, message: Message) -> Found:
    if nearest := _number_in(message):
        yield say.version("archive", int(message.groups[0]), nearest)


def _no_bytecode(known: Evidence, _: Message) -> Found:
    if known.archives:
        return [
            say.full_jit() if "constants.pkl" in e else say.checkpoint() for e in known.archives
        ]
    if known.models:
        fix = "The model that you gave has bytecode, so the app loaded another file. Ship this one."
        return [Diagnosis("file", (), fix)]
    doubt = f"A checkpoint from torch.save gives this message too, and needs exporting. {_TELL}"
    return [say.full_jit(doubt)]


RULES: dict[str, Callable[[Evidence, Message], Found]] = {
    r"PyTorch is not linked with support for (\w+?) devices": _unlinked_device,
    r"Allocator for (\w+?) is not set": _unlinked_device,
    r"supported devices include CPU[\w,]{0,60}? however got": _unlinked_device,
    r"without ATen_(\w+?) library": _unlinked_device,
    r"version must be between (\d{1,9}) and (\d{1,9}) [Bb]ut the model version is": _bytecode,
    r"with version (\d{1,20}), but the m(?:ax|in)imum supported version for reading is": _archive,
    r"failed locating file bytecode\.pkl": _no_bytecode,
    r"file not found: [^/\0]{1,200}/bytecode\.pkl": _no_bytecode,
    # The full JIT reads this first.
    r"failed locating file constants\.pkl": always(say.checkpoint),
    r"file not found: [^/\0]{1,200}/constants\.pkl": always(say.checkpoint),
}
