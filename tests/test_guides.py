"""The manual: its examples run, its links resolve, and its lists are complete.

docs/contributing.md says how to mark an example.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

import selective
from selective.catalog.release import load_release

ROOT = Path(__file__).parent.parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [
    README,
    ROOT / "CHANGELOG.md",
    *sorted(DOCS.rglob("*.md")),
    *sorted((ROOT / "fixtures").rglob("*.md")),
]
WITH_EXAMPLES = [
    README,
    # That one's commands need an Android app and the NDK.
    *sorted({*(DOCS / "guides").glob("*.md")} - {DOCS / "guides/from-org-pytorch.md"}),
    *(DOCS / f"reference/{name}.md" for name in ("compiling", "graphs", "python")),
]
NATIVE, NOT_RUN = "native", "not run"


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str | None
    mark: str
    line: int


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks_of(page):
    tokens = tokens_of(page)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            mark = before and re.fullmatch(r"<!-- test: (.*) -->\s*", before.content)
            file = re.search(r'title="(.+)"', token.info)
            language = token.info.partition(" ")[0]
            yield Block(
                language, token.content, file and file[1], mark[1] if mark else "", token.map[0] + 1
            )


def has_native_blocks(page):
    return any(block.mark == NATIVE for block in blocks_of(page))


@pytest.fixture
def checkout(tmp_path):
    """A folder like the checkout, where Python finds the package before any installed copy."""
    for name in ("selective", "cli", "configs"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures")
    return tmp_path


def run_block(block, folder):
    environment = {name: text for name, text in os.environ.items() if "GITHUB_" not in name}
    environment["PATH"] = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-o", "pipefail", "-c", block.text]
    if block.language == "python":
        # As after a plain `pip install .`: no hook of an editable install (-S), and no torch.
        setup = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r}); "
        setup += "" if "import torch" in block.text else "sys.modules['torch'] = None"
        command = [sys.executable, "-S", "-c", f"{setup}\n{block.text}"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def follow(page, folder, skipped):
    """Does what the page says, from top to bottom."""
    done, count = None, 0
    for block in blocks_of(page):
        where = f"{name_of(page)}:{block.line}"
        if block.file:
            (folder / block.file).write_text(block.text)
        elif block.mark in skipped:
            done = None
        elif block.language in ("sh", "python"):
            done, count = run_block(block, folder), count + 1
            code = 0 if block.mark in ("", NATIVE) else int(block.mark.removeprefix("exit "))
            assert done.returncode == code, f"{where}\n{done.stdout}{done.stderr}"
        elif block.language == "text" and done:
            for line in block.text.splitlines():
                pattern = ".*".join(map(re.escape, line.split("…")))
                assert re.search(f"(?m)^{pattern}$", done.stdout), f"{where}\n{done.stdout}"
    assert count, "the page has no example that runs"


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples_that_compile_nothing(page, checkout):
    follow(page, checkout, skipped=(NATIVE, NOT_RUN))


@pytest.mark.native
@pytest.mark.long
@pytest.mark.parametrize("page", list(filter(has_native_blocks, WITH_EXAMPLES)), ids=name_of)
def test_all_examples(page, checkout):
    follow(page, checkout, skipped=(NOT_RUN,))


def test_the_readmes_two_commands_are_run_elsewhere():
    install, test = (block.text.strip() for block in blocks_of(README) if block.mark == NOT_RUN)
    assert f"\n{test} || exit\n" in (ROOT / ".ci/run").read_text()
    build = install.rpartition(".venv/bin/")[2]
    assert f"{build}\n" in [block.text for block in blocks_of(DOCS / "guides/app.md")]


def links_of(page):
    """The file and the anchor of each relative link or picture."""
    inline = (child for token in tokens_of(page) for child in token.children or ())
    addresses = (each.attrs.get("href") or each.attrs.get("src") for each in inline)
    for link in map(urlsplit, filter(None, addresses)):
        if not link.scheme:
            yield (page.parent / link.path).resolve() if link.path else page, link.fragment


def anchors_of(page):
    """As GitHub makes them from headings."""
    tokens = tokens_of(page)
    titles = (tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in DOCS.rglob("*.md")} <= {f for f, _ in links_of(README)}


def test_pages_that_the_code_names_exist():
    files = [file for name in ("selective", "cli") for file in (ROOT / name).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and not [name for name in named if not (ROOT / name).is_file()]


def test_every_cut_and_part_has_a_row():
    release = load_release()
    text = (DOCS / "reference/modes.md").read_text()
    first_cells = " ".join(re.findall(r"(?m)^\|([^|]*)\|", text))
    names = [*release.cuts, *release.recipe.parts]
    assert not [name for name in names if f"`{name}`" not in first_cells]


def test_every_public_name_is_in_the_reference():
    text = " ".join(page.read_text() for page in (DOCS / "reference").glob("*.md"))
    assert not [name for name in selective.__all__ if not re.search(rf"[`.]{name}\b", text)]
