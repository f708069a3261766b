"""The files of a package for CMake and pkg-config. They name no absolute path."""

from __future__ import annotations

from pathlib import Path

from selective.native.manifest import MANIFEST_NAME
from selective.native.origin import Reopened
from selective.packaging.builds import API_HEADER, Build
from selective.packaging.headers import pytorch_definitions, pytorch_headers
from selective.packaging.notices import NOTICES_NAME
from selective.packaging.resources import CMAKE_MODULES, fill_template, package_version
from selective.packaging.static_library import STATIC_LIBRARY, static_library, system_libraries

_CMAKE, _SHARE = "lib/cmake/Selective", "share/selective"
_IMPORTS = "SelectiveImports.cmake"


def cmake_package(build: Build, notices: bytes, static: Reopened | None) -> dict[str, bytes]:
    """With `static`, the static library is made from its objects."""
    files = {f"lib/{name}": content for name, content in build.shared_libraries().items()}
    files[API_HEADER] = build.read(API_HEADER)
    files[f"{_SHARE}/{MANIFEST_NAME}"] = build.read(MANIFEST_NAME)
    files[f"{_SHARE}/{NOTICES_NAME}"] = notices
    definitions: list[str] = []
    if static:
        workspace = static.compiler.planner.workspace
        definitions = pytorch_definitions(workspace)
        files[f"lib/{STATIC_LIBRARY}"] = static_library(static)
        headers = pytorch_headers(workspace)
        files |= {f"include/pytorch/{name}": content for name, content in headers.items()}
    return files | build_system_files(build, definitions, has_static=bool(static))


def build_system_files(
    build: Build, definitions: list[str], *, has_static: bool
) -> dict[str, bytes]:
    """`definitions` are the macros that users of the static library need."""
    libraries = [*(f"-l:{name}" for name in build.companions), *system_libraries(build.system)]
    define_flags = " ".join(f"-D{each}" for each in definitions)
    values = {
        "version": package_version(),
        "pytorch_version": build.pytorch_version,
        "target": build.target,
        "system": build.system,
        "architecture": build.architecture,
        "verified": str(build.is_verified).upper(),
        "library": Path(build.library).name,
        "companions": " ".join(build.companions),
        "has_static": str(has_static).upper(),
        "definitions": " ".join(definitions),
        "define_flags": define_flags,
        "libraries": " ".join(libraries),
        "system_libraries": " ".join(system_libraries(build.system)),
    }
    templated = [
        *(f"{_CMAKE}/SelectiveConfig.cmake", f"{_CMAKE}/SelectiveConfigVersion.cmake"),
        "lib/pkgconfig/selective.pc",
        *["lib/pkgconfig/selective-static.pc"] * has_static,
    ]
    files = {name: fill_template(Path(name).name, **values) for name in templated}
    files[f"{_CMAKE}/{_IMPORTS}"] = (CMAKE_MODULES / _IMPORTS).read_bytes()
    if has_static:
        # For `selective_add_runtime`, which defines its target before these are known. Link options
        # come before the objects, where --as-needed would drop a library.
        kept = " ".join(("-Wl,--push-state,--no-as-needed", *libraries, "-Wl,--pop-state"))
        files[f"{_SHARE}/static-compile.rsp"] = f"{define_flags}\n".encode()
        files[f"{_SHARE}/static-link.rsp"] = f"{kept}\n".encode()
    return files
