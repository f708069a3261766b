"""`selective cache`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.commands.cache import cache_sizes, export_cache, keep_only, prune_cache
from selective.system.cache import cache_folder

from . import options
from .output import result


@click.command("cache")
@click.argument("builds", metavar="[BUILD]...", nargs=-1)
@click.option(
    "--prune-days",
    type=options.NOT_NEGATIVE,
    metavar="N",
    help="First remove what no build has used for N days. With 0, run no build meanwhile.",
)
@click.option(
    "--keep-only",
    "in_place",
    is_flag=True,
    help="First remove all that the BUILD folders do not need. Run no build meanwhile.",
)
@click.option(
    "--export",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Copy what the BUILD folders need into a new cache at DIR, and show that one.",
)
def command(
    builds: tuple[str, ...], prune_days: float | None, in_place: bool, export: Path | None
) -> None:
    """Show where the cache of sources and objects is, and its size.

    Cut down to some builds, it is small enough for CI to keep, and works at any path.
    """
    if in_place + (export is not None) + (prune_days is not None) > 1:
        raise click.UsageError("Give only one of --prune-days, --keep-only and --export.")
    if builds and not (in_place or export):
        raise click.UsageError(f"A build folder goes with --keep-only or --export: {builds[0]!r}")
    if (in_place or export) and not builds:
        raise click.UsageError("Name the build folders whose part of the cache is to be kept.")
    if prune_days is not None:
        prune_cache(prune_days)
    elif in_place:
        keep_only(builds)
    elif export:
        export_cache(builds, export)
    root = export.resolve() if export else cache_folder()
    sizes = cache_sizes(root)
    result(str(root))
    for name, size in (*sizes.items(), ("total", sum(sizes.values()))):
        result(f"{size / 1e6:10,.1f} MB  {name}")
