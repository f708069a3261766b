"""`selective package`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.packaging.java_apis import DEFAULT_JAVA_API, JAVA_APIS
from selective.packaging.resources import CMAKE_MODULES

from .output import result

_KINDS_BY_SUFFIX = {".aar": "aar", ".jar": "jar", ".xcframework": "xcframework"}
# What each holds, and what a static library adds.
_CONTENTS = {
    "cmake": ("Selective::shared", ", Selective::static"),
    "aar": ("Selective::shared, the Java binding", ""),
    "jar": ("the Java binding", ""),
    "maven": ("a Maven repository with the Java binding", ""),
    "xcframework": ("a framework with the C API", ", the LibTorch-Lite pod"),
}


def _print_cmake_dir(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(CMAKE_MODULES)
        context.exit()


@click.command("package")
@click.argument("arguments", metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_CONTENTS)),
    help="cmake also has pkg-config files, and xcframework a Swift package and podspecs."
    " jar is for desktop JVMs, and maven is a local repository with the AAR or the JAR."
    " The default follows the ending of OUT, and is otherwise cmake.",
)
@click.option(
    "--api",
    type=click.Choice(list(JAVA_APIS)),
    help=f"The Java API of an aar, jar or maven package. The default is {DEFAULT_JAVA_API}."
    " org.pytorch is that of pytorch_android_lite.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="OUT",
    help="The package's folder, or the .aar or .jar file."
    " With NAME.xcframework, the rest goes beside it.",
)
@click.option(
    "--shared-only",
    is_flag=True,
    help="Leave the static library and PyTorch's headers out. They alone need the cache.",
)
@click.option(
    "--pod-version",
    metavar="VERSION",
    help="The version that the LibTorch-Lite pod claims, for pods that depend on it. The default"
    " is 1.13.0.1.",
)
@click.option(
    "--cmake-dir",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_cmake_dir,
    help="Print the folder of SelectiveRuntime.cmake, which has selective_add_runtime(), and exit.",
)
# For SelectiveRuntime.cmake. The arguments are then the inputs of a build.
@click.option("--depfile", type=click.Path(dir_okay=False, path_type=Path), hidden=True)
def command(
    arguments: tuple[str, ...],
    kind: str | None,
    api: str | None,
    output: Path | None,
    shared_only: bool,
    pod_version: str | None,
    depfile: Path | None,
) -> None:
    """Package builds for an app, with the licence notices of all that is in them.

    Each DIR is a folder that `selective build` wrote, for one target or several. An AAR gets an
    ABI from each build, and an XCFramework a slice. With several, CMake packages go to OUT/TARGET.
    """
    if depfile:
        from selective.commands.depfile import write_depfile

        write_depfile(arguments, depfile)
    elif output is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    else:
        kind = kind or _KINDS_BY_SUFFIX.get(output.suffix, "cmake")
        if api and kind not in ("aar", "jar", "maven"):
            raise click.UsageError("--api needs --format aar, jar or maven.")
        if pod_version is not None and (kind != "xcframework" or shared_only):
            raise click.UsageError(
                "--pod-version needs --format xcframework, without --shared-only."
            )
        _package(arguments, output, kind, api or DEFAULT_JAVA_API, not shared_only, pod_version)


def _package(
    builds: tuple[str, ...],
    output: Path,
    kind: str,
    api: str,
    static: bool,
    pod_version: str | None,
) -> None:
    from selective.commands import package as commands
    from selective.packaging.apple_manifests import POD_VERSION
    from selective.packaging.maven import coordinates

    from .progress import TerminalReporter

    with TerminalReporter() as reporter:
        if kind == "maven":
            packages = [commands.package_maven(builds, output, api=api, reporter=reporter)]
        elif kind in ("aar", "jar"):
            write = commands.package_aar if kind == "aar" else commands.package_jar
            packages = [write(builds, output, api=api, reporter=reporter)]
        elif kind == "xcframework":
            version = POD_VERSION if pod_version is None else pod_version
            packages = [
                commands.package_xcframework(
                    builds, output, static=static, pod_version=version, reporter=reporter
                )
            ]
        else:
            packages = commands.package_cmake(builds, output, static=static, reporter=reporter)
    for package in packages:
        holds, if_static = _CONTENTS[kind]
        holds += if_static * package.has_static_library
        holds += f" as {coordinates(api)}" * (kind == "maven")
        result(f"{package.path}: {holds} for {', '.join(package.targets)}")
