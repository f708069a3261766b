"""Fetching PyTorch's sources into the cache: pinned tarballs, or git if that is asked for."""

from __future__ import annotations

import os
import re
import tarfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from selective.catalog.recipe import DebianFile, SourcePins
from selective.catalog.release import Release
from selective.core.errors import InputError, ToolError
from selective.lite.building.source.download import download
from selective.system.cache import cache_folder, digest, made_once
from selective.system.process import run
from selective.system.programs import require_program
from selective.system.reporter import Reporter


class _OptionalFileError(Exception):
    def __init__(self, pin: DebianFile, cause: ToolError) -> None:
        super().__init__(f"{pin.only_for} will not be available. {cause}")
        self.pin = pin


def fetch_sources(release: Release, reporter: Reporter | None = None) -> Path:
    """The pinned source tree. Only the first call downloads anything."""
    reporter = reporter or Reporter()
    if url := git_url():
        return _from_git(release.pins, url, reporter)
    files = list(release.pins.debian)
    while True:
        try:
            return _from_tarballs(release.pins, files, reporter)
        except _OptionalFileError as error:
            # The tree without it has a folder of its own, so that the next call tries again.
            reporter.warn(str(error))
            files.remove(error.pin)


def git_url() -> str | None:
    return os.environ.get("SELECTIVE_GIT_URL") or None


def sources_folder(release: Release) -> Path:
    """Where `fetch_sources` puts the tree, if every file can be had."""
    url = git_url()
    return _git_folder(release.pins, url) if url else _debian_folder(release.pins.debian)


def _debian_folder(files: Sequence[DebianFile]) -> Path:
    key = digest(*(f"{pin.sha256} {pin.into} {pin.within}" for pin in files))
    return cache_folder("sources") / f"debian-{key[:12]}"


def _git_folder(pins: SourcePins, url: str) -> Path:
    key = digest(url, _git_commit(pins), *pins.submodules)
    return cache_folder("sources") / f"git-{key[:12]}"


def _from_tarballs(pins: SourcePins, files: Sequence[DebianFile], reporter: Reporter) -> Path:
    folder = _debian_folder(files)

    def archive_of(pin: DebianFile) -> Path:
        try:
            return download(pin, pins)
        except ToolError as error:
            if pin.only_for:
                raise _OptionalFileError(pin, error) from error
            raise

    def make() -> None:
        reporter.step(f"Fetching PyTorch {pins.version} from Debian's source packages")
        for pin, archive in [(pin, archive_of(pin)) for pin in files]:
            unpack(archive, folder / pin.into, within=pin.within)

    return made_once(folder, make, reporter)


def unpack(archive: Path, into: Path, *, within: str) -> None:
    # Not the tar program: slim systems lack the xz and bzip2 that it would call.
    depth = len(Path(within).parts)
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            parts = Path(member.name).parts
            name = Path(*parts[depth:])
            is_wanted = member.isfile() and fnmatchcase("/".join(parts[:depth]), within)
            if is_wanted and (content := tar.extractfile(member)):
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                (into / name).write_bytes(content.read())


def _git_commit(pins: SourcePins) -> str:
    commit = os.environ.get("SELECTIVE_GIT_COMMIT", "").lower() or pins.git_commit
    if not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise InputError("SELECTIVE_GIT_COMMIT must be a commit's 40 hexadecimal digits")
    return commit


def _from_git(pins: SourcePins, url: str, reporter: Reporter) -> Path:
    commit, folder = _git_commit(pins), _git_folder(pins, url)

    def git(doing: str, *words: str) -> str:
        program = require_program("git", purpose="for SELECTIVE_GIT_URL")
        # Line ends are part of the tree's digest, and of the scripts that CMake runs.
        command = [str(program), "-c", "core.autocrlf=false", *words]
        return run(
            command, doing=doing, cwd=folder, env={"GIT_TERMINAL_PROMPT": "0"}, may_prompt=True
        )

    def make() -> None:
        # Every server gives a tag, and not all give a commit that is asked for by name.
        wanted = f"refs/tags/{pins.git_tag}" if commit == pins.git_commit else commit
        reporter.step(f"Fetching PyTorch {wanted.removeprefix('refs/tags/')} from {url}")
        cloning = "cloning PyTorch"
        git(cloning, "init")
        remote = str(Path(url).resolve()) if Path(url).exists() else url
        git(cloning, "remote", "add", "--", "origin", remote)
        git(cloning, "fetch", "--depth", "1", "origin", wanted)
        if (found := git(cloning, "rev-parse", "FETCH_HEAD^{commit}").strip()) != commit:
            raise ToolError(
                f"its {pins.git_tag} is commit {found}, and PyTorch's is {commit}",
                where=url,
                hint=f"To build it all the same, set SELECTIVE_GIT_COMMIT={found}",
            )
        git(cloning, "checkout", "--detach", commit)
        update = ["submodule", "update", "--init", "--depth", "1", "--", *pins.submodules]
        git("fetching PyTorch's submodules", *update)

    return made_once(folder, make, reporter)
