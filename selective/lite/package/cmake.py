"""All the files of a CMake package, with PyTorch's headers and the static library."""

from __future__ import annotations

from selective.builds.folder import BuildFolder
from selective.builds.names import API_HEADER, MANIFEST_NAME
from selective.lite.building.origin import Reopened
from selective.lite.package.headers import pytorch_definitions, pytorch_headers
from selective.lite.package.static_library import static_library, system_libraries
from selective.packaging.cmake_files import SHARE, StaticFlags, build_system_files
from selective.packaging.resources import NOTICES_NAME, STATIC_LIBRARY


def cmake_package(build: BuildFolder, notices: bytes, static: Reopened | None) -> dict[str, bytes]:
    """With `static`, the static library is made from its objects."""
    files = {f"lib/{build.library.name}": build.read_library()}
    files[API_HEADER] = build.read(API_HEADER)
    files[f"{SHARE}/{MANIFEST_NAME}"] = build.read(MANIFEST_NAME)
    files[f"{SHARE}/{NOTICES_NAME}"] = notices
    if static is None:
        return files | build_system_files(build, None)
    workspace = static.compiler.planner.workspace
    files[f"lib/{STATIC_LIBRARY}"] = static_library(static)
    headers = pytorch_headers(workspace)
    files |= {f"include/pytorch/{name}": content for name, content in headers.items()}
    flags = StaticFlags(pytorch_definitions(workspace), system_libraries(workspace.toolchain))
    return files | build_system_files(build, flags)
