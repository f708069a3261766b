"""The manual's recipes that keep the cache. They cannot run here, so they are checked as text."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from selective.cli.build import command as build_command
from selective.cli.cache import command as cache_command

GUIDE = (Path(__file__).parents[2] / "docs/guides/ci.md").read_text()
GITHUB, GITLAB = re.findall(r"(?s)```yaml\n(.*?)```", GUIDE.partition("\n## Build in CI")[2])


def test_actionlint_accepts_the_workflow(require_tool, write):
    def lint(text):
        command = [require_tool("actionlint"), write("workflow.yml", text)]
        return subprocess.run(command, capture_output=True, text=True)

    assert (lint(GITHUB).returncode, lint(GITHUB).stdout) == (0, "")
    assert "is not defined" in lint(GITHUB.replace("restore-keys", "restore-key")).stdout


@pytest.mark.parametrize("recipe", [GITHUB, GITLAB], ids=["GitHub", "GitLab"])
def test_the_cache_is_trimmed_to_the_folder_that_was_built(recipe):
    (first, *build), (second, *trim) = map(shlex.split, re.findall(r"[-:] selective (.*)", recipe))
    assert (first, second) == ("build", "cache")
    built = build_command.make_context(first, build).params
    trimmed = cache_command.make_context(second, trim).params
    assert trimmed["in_place"] and trimmed["builds"] == (str(built["folder"]),)


def test_the_folder_that_is_saved_is_the_cache():
    job = yaml.safe_load(GITHUB)["jobs"]["runtime"]
    (saved,) = (step["with"] for step in job["steps"] if "actions/cache" in step.get("uses", ""))
    assert job["env"]["SELECTIVE_CACHE"] == "${{ github.workspace }}/" + saved["path"]
    assert saved["key"].startswith(saved["restore-keys"]) and job["runs-on"] in saved["key"]

    job = yaml.safe_load(GITLAB)["runtime"]
    assert job["variables"]["SELECTIVE_CACHE"] == "$CI_PROJECT_DIR/" + job["cache"]["paths"][0]
