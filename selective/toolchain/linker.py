"""What differs between ELF's linkers and Apple's. Each works in a folder laid out as a build."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from selective.binary.dylib import dsym_info
from selective.binary.link_map import Placement, read_link_map
from selective.binary.macho import with_hidden_symbols
from selective.system.process import attempt, first_error, run
from selective.system.reporter import Reporter
from selective.toolchain.probe import Toolchain, binary_tool, lto_link_flags

LINK_MAP = ".link.map"
"""It names the cache's files, so it stays there."""
DEBUG_SYMBOLS = "debug/libselective_runtime.so.debug"
DSYM_INFO = "debug/libselective_runtime.dylib.dSYM/Contents/Info.plist"
DSYM_SYMBOLS = DSYM_INFO.replace("Info.plist", "Resources/DWARF/libselective_runtime.dylib")

_EXPORTS, _INPUTS = "exports.map", "inputs.rsp"
# The first is bitcode, and large. The second numbers the symbols, so lld rejects it after objcopy.
_UNWANTED_SECTIONS = (".llvm.lto", ".llvm_addrsig")
_SMALLEST_LTO = ("-Xlinker", "--lto-newpm-passes=lto<Oz>,mergefunc")


@dataclass(frozen=True, kw_only=True)
class LibraryLink:
    inputs: Sequence[str]
    """Objects and libraries in link order, with any flags that go among them."""
    exports: Sequence[str]
    weak_references: Sequence[str] = ()
    """Symbols that no input need define."""
    wrapped: Mapping[str, str] = field(default_factory=dict)
    """Symbols, each with the input that defines it. Other inputs' calls go to `__wrap_SYMBOL`,
    and `__real_SYMBOL` is the original. Neither has Apple's leading underscore."""
    lto: bool = False
    is_for_size: bool = False


class Linker(Protocol):
    def link_library(self, link: LibraryLink, folder: Path, reporter: Reporter) -> None:
        """Leaves it, stripped, at `Platform.library`."""

    def link_program(self, main: Path, name: str, folder: Path) -> None:
        """A program that finds the library from a folder beside its own."""

    def archive(self, objects: Sequence[tuple[str, Path]], output: Path) -> None:
        """`objects` are pairs of a source file's name and its object."""


def linker_for(toolchain: Toolchain) -> Linker:
    return AppleLinker(toolchain) if toolchain.platform.is_apple else ElfLinker(toolchain)


def placements_in(folder: Path) -> list[Placement]:
    """Where the sections of the library that was linked here came from."""
    path = folder / LINK_MAP
    return read_link_map(os.fsdecode(path.read_bytes())) if path.exists() else []


@dataclass
class ElfLinker:
    toolchain: Toolchain

    _TRIM = "-Wl,--gc-sections,--as-needed"

    def link_library(self, link: LibraryLink, folder: Path, reporter: Reporter) -> None:
        library, objcopy = self.toolchain.platform.library, self.toolchain.objcopy
        exports = f"{{ global: {''.join(f'{symbol}; ' for symbol in link.exports)}local: *; }};\n"
        flags = [
            *([] if objcopy else ["-s"]),
            *("-shared", self._TRIM, "-pthread", "-ldl", "-lm", f"-Wl,-Map,{LINK_MAP}"),
            f"-Wl,-z,defs,-soname,{Path(library).name},--version-script,{_EXPORTS}",
            # Before Android 7, the loader warns of a run path.
            *["-Wl,-rpath,$ORIGIN"] * (self.toolchain.platform.system != "android"),
            *(f"-Wl,--wrap={symbol}" for symbol in link.wrapped),
        ]
        _link_library(self.toolchain, link, exports, flags, folder, reporter)
        if objcopy:
            (folder / DEBUG_SYMBOLS).parent.mkdir()
            for arguments in (
                ["--only-keep-debug", library, DEBUG_SYMBOLS],
                ["--strip-all", f"--add-gnu-debuglink={DEBUG_SYMBOLS}", library],
            ):
                run([objcopy, *arguments], doing="stripping the runtime", cwd=folder)

    def link_program(self, main: Path, name: str, folder: Path) -> None:
        flags = ["-s", self._TRIM, "-Wl,-rpath,$ORIGIN/../lib,-rpath-link,lib"]
        _link_program(self.toolchain, main, name, flags, folder)

    def archive(self, objects: Sequence[tuple[str, Path]], output: Path) -> None:
        folder, name = output.parent, output.name
        members = _copy_members(objects, folder)
        driver = [str(self.toolchain.cxx), *self.toolchain.flags]
        ar, objcopy = binary_tool(driver, "ar"), binary_tool(driver, "objcopy")
        removals = (f"--remove-section={section}" for section in _UNWANTED_SECTIONS)
        # D leaves out dates and owners. The index comes last, or ar's plug-in would read bitcode.
        run([ar, "qcSD", name, *members], doing="archiving", cwd=folder)
        run([objcopy, "-D", "--strip-debug", *removals, name], doing="stripping", cwd=folder)
        run([ar, "sD", name], doing="indexing the archive", cwd=folder)


@dataclass
class AppleLinker:
    toolchain: Toolchain

    _TRIM = "-Wl,-dead_strip,-S,-x"

    def link_library(self, link: LibraryLink, folder: Path, reporter: Reporter) -> None:
        name = Path(self.toolchain.platform.library).name
        exports = "".join(f"_{symbol}\n" for symbol in link.exports)
        has_dsym = self.toolchain.platform.system == "ios"
        flags = [
            *("-dynamiclib", "-Wl,-dead_strip" if has_dsym else self._TRIM),
            *(f"-Wl,-U,_{symbol}" for symbol in link.weak_references),
            f"-Wl,-install_name,@rpath/{name},-exported_symbols_list,{_EXPORTS},-map,{LINK_MAP}",
            # Room for the longer name that it has in a framework.
            "-Wl,-headerpad,0x100",
        ]
        _link_library(self.toolchain, _wrapping(link, folder), exports, flags, folder, reporter)
        if has_dsym:
            self._move_symbols_to_dsym(folder)

    def _move_symbols_to_dsym(self, folder: Path) -> None:
        library, driver = self.toolchain.platform.library, _driver(self.toolchain)
        dsymutil, strip = binary_tool(driver, "dsymutil"), binary_tool(driver, "strip")
        (folder / DSYM_SYMBOLS).parent.mkdir(parents=True)
        # Flat, since the bundle that dsymutil makes has a file with this machine's paths.
        run([dsymutil, "--flat", library, "-o", DSYM_SYMBOLS], doing="making the dSYM", cwd=folder)
        (folder / DSYM_INFO).write_bytes(dsym_info(Path(library).name))
        run([strip, "-S", "-x", library], doing="stripping the runtime", cwd=folder)

    def link_program(self, main: Path, name: str, folder: Path) -> None:
        flags = [self._TRIM, "-Wl,-rpath,@executable_path/../lib"]
        _link_program(self.toolchain, main, name, flags, folder)

    def archive(self, objects: Sequence[tuple[str, Path]], output: Path) -> None:
        ar = binary_tool([str(self.toolchain.cxx), *self.toolchain.flags], "ar")
        members = _copy_members(objects, output.parent)
        # Exported functions would count as used, and Apple's linker has no --exclude-libs.
        for path in (output.parent / member for member in members):
            path.write_bytes(with_hidden_symbols(path.read_bytes()))
        command = [str(ar), "qcs", output.name, *members]
        # Apple's ar has no D, and leaves out dates with this.
        run(command, doing="archiving", cwd=output.parent, env={"ZERO_AR_DATE": "1"})


def _copy_members(objects: Sequence[tuple[str, Path]], folder: Path) -> list[str]:
    # Numbered, because names repeat. The order is that of start-up.
    members = {f"{n:04}_{Path(source).stem}.o": path for n, (source, path) in enumerate(objects)}
    for member, path in members.items():
        shutil.copyfile(path, folder / member)
    return list(members)


def _wrapping(link: LibraryLink, folder: Path) -> LibraryLink:
    """Apple's linker has no --wrap. So a copy of each object spells the symbol differently."""
    inputs, copies = list(link.inputs), dict[str, Path]()
    for symbol, home in link.wrapped.items():
        renamed = f"{symbol[:-1]}$"
        content = copies.get(home, Path(home)).read_bytes()
        copy = copies.setdefault(home, folder / f".wrapped_{len(copies)}.o")
        copy.write_bytes(content.replace(f"_{symbol}\0".encode(), f"_{renamed}\0".encode()))
        inputs.append(f"-Wl,-alias,_{renamed},__real_{symbol},-alias,__wrap_{symbol},_{symbol}")
    return replace(link, inputs=[str(copies.get(each, each)) for each in inputs])


def _driver(toolchain: Toolchain) -> list[str]:
    return [str(toolchain.cxx), *toolchain.flags, *toolchain.link_flags]


def _link_library(
    toolchain: Toolchain,
    link: LibraryLink,
    exports: str,
    flags: Sequence[str],
    folder: Path,
    reporter: Reporter,
) -> None:
    library = toolchain.platform.library
    command = [*_driver(toolchain), "-o", library, f"@{_INPUTS}", *flags, *toolchain.libraries]
    lto_flags = (*lto_link_flags(toolchain.platform), *_SMALLEST_LTO * link.is_for_size)
    inputs = "\n".join(map(shlex.quote, link.inputs))
    with _temporary_file(folder / _INPUTS, inputs), _temporary_file(folder / _EXPORTS, exports):
        # Bitcode can keep a reference that was optimised out of the machine code, which is all
        # that the link graph sees.
        optimised = attempt([*command, *lto_flags], cwd=folder) if link.lto else None
        if optimised and optimised.returncode:
            cause = first_error(optimised.stderr)
            reporter.warn(f"linking without link-time optimisation, which failed:\n{cause}")
        if not optimised or optimised.returncode:
            run(command, doing="linking the runtime", cwd=folder)


def _link_program(
    toolchain: Toolchain, main: Path, name: str, flags: Sequence[str], folder: Path
) -> None:
    inputs = [str(main), toolchain.platform.library]
    command = [*_driver(toolchain), "-o", name, *inputs, *flags, *toolchain.libraries]
    run(command, doing=f"linking {Path(name).name}", cwd=folder)


@contextmanager
def _temporary_file(path: Path, text: str) -> Iterator[None]:
    """Stays after a failure, so that the logged command can be run again."""
    path.write_text(text)
    yield
    path.unlink()
