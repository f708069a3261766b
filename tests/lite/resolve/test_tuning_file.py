"""tuning.yaml names only what exists. A slip in it would otherwise do nothing, silently."""

import re

import pytest

from selective.catalog.recipe import matches
from selective.catalog.release import load_release
from selective.core.project import GOALS
from selective.lite.building.objects.variants import CPP

RELEASE = load_release()


def own_files(tuning):
    return {*tuning.sources, *tuning.replaces.values(), *tuning.includes.values()}


@pytest.mark.parametrize("name", RELEASE.tunings)
def test_a_tuning_names_only_what_exists(name):
    tuning, catalog = RELEASE.tunings[name], RELEASE.catalog
    assert tuning.description and tuning.reason and tuning.optimize in (None, *GOALS)
    assert {*tuning.parts, *tuning.unless_parts} <= RELEASE.recipe.parts.keys()
    assert [file for file in own_files(tuning) if not (CPP / file).is_file()] == []
    assert {*tuning.replaces, *tuning.includes, *tuning.drops} <= catalog.files.keys()
    for patterns, known in (
        (tuning.operators, catalog.operators),
        ((*tuning.flags, *tuning.cold), catalog.files),
    ):
        assert [p for p in patterns if not any(matches(each, [p]) for each in known)] == []


def test_every_route_and_tuning_file_is_used():
    used = {CPP / file for each in RELEASE.tunings.values() for file in own_files(each)}
    pending = list(used)
    while pending:
        path = pending.pop()
        names = re.findall(r'#include "(.+)"', path.read_text())
        found = {
            each for name in names if (each := (path.parent / name).resolve()).is_file()
        } - used
        used |= found
        pending += found
    files = {each for name in ("operators", "routes", "tuning") for each in (CPP / name).iterdir()}
    assert files and files - used == set()
