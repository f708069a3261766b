import hashlib
import json

import pytest

from selective.builds.folder import open_build
from selective.builds.names import API_HEADER, API_SOURCES
from selective.packaging.carried import AndroidParts, Carried, render_carried

REASON = {"kind": "runtime"}
ARCHITECTURES = {"arm64-v8a": "aarch64", "armeabi-v7a": "armv7", "x86_64": "x86_64"}


@pytest.fixture
def fake_build(write, complete_manifest):
    """`fake_build(name, abi, **fields)` writes a build folder whose library is only a label."""

    def make(name, abi=None, api_level=21, **fields):
        library = f"the runtime of {name}".encode()
        manifest = {
            "format_version": 1,
            "target": f"android-{abi}" if abi else "host",
            "pytorch_version": "2.6.0",
            "library": {"size": len(library), "sha256": hashlib.sha256(library).hexdigest()},
            "optimize": "speed",
            "models": {"model.ptl": {"fingerprint": "1234"}},
            "operators": {
                "aten::relu": {"root": True, "reason": REASON},
                f"aten::only_on_{abi}": {"root": False, "reason": REASON},
            },
            "compiled_files": [],
        }
        if abi:
            manifest["platform"] = {
                "system": "android",
                "architecture": ARCHITECTURES[abi],
                "android_abi": abi,
                "android_api_level": api_level,
            }
        write(f"{name}/lib/libselective_runtime.so", library)
        write(f"{name}/include/selective_runtime.h", "int registered(void);\n")
        return write(
            f"{name}/manifest.json", json.dumps(complete_manifest(manifest | fields))
        ).parent

    return make


@pytest.fixture
def android_build(fake_build, write, require_tool):
    """A made-up build that carries all that packaging needs."""
    require_tool("javac")
    folder = fake_build("android", "x86_64")
    carried = Carried({"PyTorch": "its licence"}, AndroidParts(b"the JNI library", 27))
    files = render_carried(open_build(folder), carried)
    for name, content in (files | {API_HEADER: (API_SOURCES / API_HEADER).read_bytes()}).items():
        write(f"android/{name}", content)
    return folder
