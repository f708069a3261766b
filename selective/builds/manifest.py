"""`manifest.json`: what a build holds, why, and what it was shown to run.

The records are the JSON. To add a field, give it a default: it is then written only where it has
another value, and older manifests stay readable.
"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import msgspec

from selective.core.errors import InputError
from selective.core.platforms import Platform
from selective.core.profile import Profile, grouped, paired
from selective.core.reasons import WORDING
from selective.core.samples import SampleKey, parse_argument

FORMAT_VERSION = 1
BUILD_AGAIN = "Run `selective build` again."
NOT_A_BUILD = "Give a folder that `selective build` wrote."

# These become file names, and words in CMake and pkg-config files.
PlainName = Annotated[str, msgspec.Meta(pattern=r"(?a)\A\w[\w.+-]*\Z")]
# A target of the user's own is called after its file, whatever that is called.
FolderName = Annotated[str, msgspec.Meta(pattern=r"\A(?!\.\.?\Z)[^/\0]+\Z")]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Fields that it does not know are passed over."""


class ReasonRecord(Record, frozen=True):
    kind: str
    by: str = ""
    source: str = ""
    """`Reason.origin`."""

    def __post_init__(self) -> None:
        if self.kind not in WORDING:
            raise ValueError("unknown kind of reason")


class OperatorRecord(Record, frozen=True):
    root: bool
    reason: ReasonRecord


class SampleRecord(Record, frozen=True):
    name: str
    method: str
    inputs: tuple[str, ...]
    """The dtype and shape of each tensor."""
    compared: bool
    arguments: tuple[str, ...] = ()
    """The tensors among the other arguments, if there are others."""

    def __post_init__(self) -> None:
        for text in (*self.inputs, *self.arguments):
            parse_argument(text)

    @staticmethod
    def of(name: str, key: SampleKey, *, compared: bool) -> SampleRecord:
        tensors, arguments = (tuple(map(str, each)) for each in (key.tensors, key.arguments))
        return SampleRecord(
            name, key.method, tensors, compared, () if arguments == tensors else arguments
        )

    @property
    def key(self) -> SampleKey:
        return SampleKey(self.method, tuple(map(parse_argument, self.arguments or self.inputs)))


class ProfileRecord(Record, frozen=True):
    input_dtypes: dict[str, tuple[str, ...]]
    root_dtypes: dict[str, tuple[str, ...]]
    dtypes: tuple[str, ...]
    cuts: tuple[str, ...]

    @staticmethod
    def of(profile: Profile) -> ProfileRecord:
        dtypes, cuts = tuple(sorted(profile.dtypes)), tuple(sorted(profile.cuts))
        return ProfileRecord(grouped(profile.inputs), grouped(profile.calls), dtypes, cuts)

    def as_profile(self) -> Profile:
        return Profile(
            inputs=paired(self.input_dtypes),
            calls=paired(self.root_dtypes),
            dtypes=frozenset(self.dtypes),
            cuts=frozenset(self.cuts),
        )


class ModelRecord(Record, frozen=True, kw_only=True):
    fingerprint: str
    roots: tuple[str, ...]
    methods: dict[str, tuple[str, ...]]
    """The roots of each, by qualified name."""
    unreached_roots: tuple[str, ...] | None
    """None if the model was not traced."""
    samples: tuple[SampleRecord, ...]
    roots_run: tuple[str, ...] | None = None
    """Those that a traced sample ran. One can also be unreached, in another method."""
    unsampled_methods: tuple[str, ...] = ()
    """Of a traced model."""
    typed: ProfileRecord | None = None
    graph: str | None = None
    """A digest of what chooses its kernel paths, where the fingerprint is not that."""
    weights: str | None = None
    """A digest of their values."""
    outputs: tuple[str, ...] = ()
    """A digest of each sample's expected outputs, which belong to those weights."""
    rtol: float | None = None
    atol: float | None = None
    """The tolerances that the command line gave."""
    size: int | None = None
    """Of its file."""


class LibraryRecord(Record, frozen=True):
    size: Annotated[int, msgspec.Meta(gt=0, lt=2**62)]
    sha256: PlainName


class PlatformRecord(Record, frozen=True):
    system: PlainName
    architecture: PlainName
    android_abi: PlainName | None
    android_api_level: int | None
    is_simulator: bool = False

    @staticmethod
    def of(platform: Platform) -> PlatformRecord:
        return PlatformRecord(**asdict(platform))

    def as_platform(self) -> Platform:
        return Platform(**msgspec.structs.asdict(self))


class _Versioned(Record, frozen=True, kw_only=True):
    format_version: int


class Holdings(Record, frozen=True, kw_only=True):
    """What a library holds and why. It is the same for any weights."""

    library: LibraryRecord
    backends: tuple[str, ...]
    keeps_all_dtypes: bool
    operators: dict[str, OperatorRecord]
    kernel_dtypes: dict[str, dict[str, ReasonRecord]]
    custom_classes: dict[str, ReasonRecord]
    build_features: dict[str, ReasonRecord]
    parts: dict[str, ReasonRecord]
    compiled_files: tuple[str, ...]
    cuts: dict[PlainName, tuple[str, ...]] = {}
    """The operators and kernel tags that each one keeps out."""
    left_out_methods: tuple[str, ...] = ()
    corrections: tuple[str, ...] = ()
    unsampled_bytes: int = 0
    """An estimate of what a traced build holds only for the methods that have no sample."""
    optimize: PlainName | None = None
    """None for a build from before there were goals, which was tuned for neither."""
    tunings: tuple[PlainName, ...] = ()


class Manifest(Holdings, frozen=True, kw_only=True):
    format_version: int
    runtime: str
    pytorch_version: PlainName
    target: FolderName
    platform: PlatformRecord
    compiler: str
    mode: str
    traced_on: str | None
    verified: bool
    lto: bool
    shared_libraries: dict[PlainName, int]
    """The sizes of those that a build of the first release needed beside it. Now empty."""
    inputs: tuple[str, ...]
    models: dict[str, ModelRecord]
    rig: bool = False
    """It was built with stand-ins for the platform's own libraries, and does not run there."""
    selective_version: str | None = None
    """Of the program that made the build. None before 0.2.0."""

    @property
    def roots(self) -> frozenset[str]:
        return frozenset(name for name, entry in self.operators.items() if entry.root)


def render_manifest(manifest: Manifest) -> str:
    return json.dumps(msgspec.to_builtins(manifest), indent=1, sort_keys=True) + "\n"


def read_manifest(path: Path) -> Manifest:
    try:
        return parse_manifest(path.read_bytes(), str(path))
    except OSError as error:
        message = f"cannot be read: {error.strerror}"
        raise InputError(message, where=str(path), hint=NOT_A_BUILD) from error


def parse_manifest(content: bytes, where: str) -> Manifest:
    try:
        # Not msgspec's own parser, which refuses the escapes of a name that is not UTF-8.
        data = json.loads(content)
        version = msgspec.convert(data, _Versioned).format_version
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError("is not the manifest of a build", where=where, hint=NOT_A_BUILD) from error
    if version > FORMAT_VERSION:
        message = f"has format version {version}, and this program reads up to {FORMAT_VERSION}"
        raise InputError(message, where=where, hint="Upgrade selective.")
    try:
        return msgspec.convert(data, Manifest)
    except msgspec.ValidationError as error:
        message = f"is damaged or incomplete: {error}"
        raise InputError(message, where=where, hint=BUILD_AGAIN) from error
