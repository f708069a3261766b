"""The licence notices of all the code that can be in a runtime."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from selective.core.errors import InputError
from selective.packaging.carried import Notices
from selective.packaging.resources import DATA

_USUAL_FILES = ("LICEN[CS]E*", "COPYING*", "NOTICE*")
_OWN_FILES = {
    # Its other licences are those of modules and benchmarks that PyTorch does not include.
    "third_party/eigen": ("COPYING.MPL2", "COPYING.BSD", "COPYING.APACHE"),
}
# Headers: no compiled file shows whether they are used.
_ALWAYS_LISTED = (
    *("FP16", "FXdiv", "eigen", "flatbuffers", "fmt", "gemmlowp", "nlohmann"),
    *("pocketfft", "psimd"),
)
_REMARKS = {"third_party/eigen": "Eigen's source code is at https://eigen.tuxfamily.org."}
_PREAMBLE = """\
This runtime is built from PyTorch {version} and the software below, under these licences.
A library of headers is listed even if none of its code was kept.
"""


def collect_notices(source: Path, compiled_files: Iterable[str]) -> Notices:
    """Those of the tree, of each folder above a compiled file, and of the header libraries."""
    folders = {folder for name in compiled_files for folder in PurePosixPath(name).parents}
    folders.update(
        PurePosixPath("third_party", name)
        for name in _ALWAYS_LISTED
        # Configuring leaves an empty header where an optional library is missing.
        if any(
            path.is_file() and path.stat().st_size
            for path in (source / "third_party" / name).rglob("*")
        )
    )
    notices = {"selective: LICENSE": _text(DATA / "LICENSE")}
    # Its own list of licences names every submodule, used or not.
    for folder in sorted({PurePosixPath(), *folders} - {PurePosixPath("third_party")}):
        patterns = _OWN_FILES.get(str(folder), _USUAL_FILES)
        files = _matching(source / folder, patterns)
        is_library = folder.parent.name == "third_party"
        if not files and is_library:
            # PyTorch wraps some submodules in a folder of its own, as with gemmlowp/gemmlowp.
            files = _matching(source / folder, [f"*/{each}" for each in patterns])
        if not files and (not folder.parts or is_library):
            raise InputError(
                f"the sources have no licence file for {folder.name or 'PyTorch'}",
                hint=f"Put its LICENSE in {folder}/ of the source tree, and build again.",
            )
        remark = f"{_REMARKS[str(folder)]}\n\n" if str(folder) in _REMARKS else ""
        for path in files:
            title = f"{folder.name or 'PyTorch'}: {path.name}"
            if notices.setdefault(title, text := remark + _text(path)) != text:
                notices[path.relative_to(source).as_posix()] = text
            remark = ""
    return notices


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for each in patterns for path in sorted(folder.glob(each)) if path.is_file()]


def ndk_notices(compiler: Path) -> Notices:
    """An Android library holds a copy of libc++, whose notice is above the NDK's `bin`."""
    files = _matching(compiler.parent.parent, ("NOTICE", "NOTICE.toolchain"))
    brief = (
        "libc++ is under the Apache License 2.0 with LLVM Exceptions: https://llvm.org/LICENSE.txt"
    )
    return {"libc++ and the NDK's other runtime libraries": _text(files[0]) if files else brief}


def render_notices(notices: Notices, pytorch_version: str) -> bytes:
    rule = "=" * 79
    titles = sorted(notices, key=lambda title: (not title.startswith("PyTorch"), title.lower()))
    sections = (f"{rule}\n{title}\n{rule}\n\n{notices[title]}\n" for title in titles)
    return "\n".join([_PREAMBLE.format(version=pytorch_version), *sections]).encode()


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip("\n")
