"""The HTML page, in headless Chromium."""

from dataclasses import replace
from itertools import combinations

import pytest
from selenium import webdriver

from selective.audit.render import render_report
from selective.audit.report import Input, Step
from selective.commands.audit import run_audit
from selective.core.findings import Finding
from selective.core.weights import PLAIN, WeightSize


@pytest.fixture(scope="module")
def browser(require_tool):
    options = webdriver.ChromeOptions()
    options.binary_location = require_tool("chromium", "chromium-browser", "google-chrome")
    # CI runs as root, in a container.
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(require_tool("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def show(browser, write):
    """`show(report)` opens its page, and gives a function that finds elements."""

    def open_page(report, width=1200, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.get(write("page.html", render_report(report, "html")).as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []


def operators(find):
    return [cell.text for cell in find("#operators tbody tr:not([hidden]) td:first-child")]


def test_sorting_searching_and_the_chain(show, build_folder):
    find = show(run_audit([build_folder]))
    assert operators(find) == ["aten::tanh", "aten::clamp_min", "aten::relu"]
    find("#operators th button")[1].click()
    assert operators(find) == ["aten::relu", "aten::clamp_min", "aten::tanh"]
    find("#operators th button")[0].click()
    assert operators(find) == ["aten::clamp_min", "aten::relu", "aten::tanh"]

    find("#search")[0].send_keys("CLAMP")
    assert operators(find) == ["aten::clamp_min"]
    [tile] = find(".tile:not(.dimmed)")
    for target in (tile, find("#operators tbody tr:not([hidden]) button")[0]):
        target.click()
        steps = [step.text for step in find("#detail li")]
        assert steps == ["a.ptl", "aten::relu", "calls aten::clamp_min"]
        find("#detail > button")[0].click()
        assert not find("#detail")[0].is_displayed()


def test_tiles_have_areas_in_proportion_and_do_not_overlap(show, build_folder, browser):
    report = run_audit([build_folder])
    find = show(report)
    find("#views [value=operator]")[0].click()
    boxes = browser.execute_script(
        "return [...document.querySelectorAll('.tile')].map(t => t.getBoundingClientRect())"
    )
    whole = find("#treemap")[0].size
    shares = [box["width"] * box["height"] / whole["width"] / whole["height"] for box in boxes]
    expected = [row.size / 10_000 for row in report.sizes.views["operator"]]
    assert sorted(shares) == pytest.approx(sorted(expected), abs=0.002)
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 0.1


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1400, "light")])
def test_it_fits_follows_the_theme_and_loads_nothing(show, two_models, browser, width, scheme):
    find = show(two_models, width, scheme)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    is_white = "255, 255, 255" in find("body")[0].value_of_css_property("background-color")
    assert is_white == (scheme == "light")
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_it_lists_the_tunings(show, two_models):
    cells = [cell.text for cell in show(two_models)("#tunings tbody td")]
    assert cells[::4] == [each.name for each in two_models.tunings]
    assert cells[2::4] == [each.reason for each in two_models.tunings]


def test_it_has_the_tables_of_models(show, two_models):
    name = '</script><img src="x">'
    weights = (WeightSize(name, "float32", 8000, 2000), WeightSize("b", "int8", 1600, 1600, PLAIN))
    find = show(replace(two_models, inputs=(Input(name, size=10_000, weights=weights),)))

    def texts(selector):
        return [cell.text for cell in find(f"{selector} td")]

    assert texts("#shipped tbody tr:last-child") == [name, "10,000", "4,000", "6,000", "7,575"]
    assert texts("#shipped tfoot")[:2] == ["total", f"{two_models.sizes.total + 10_000:,}"]
    assert texts("#dtype") == [name, "float32", "8,000", name, "int8", "1,600"]
    assert texts("#weight")[:8] == [name, name, "float32", "8,000", "4,000", "6,000", "6,875", ""]
    assert "widen b (int8) on every call" in find("#notes")[0].text
    assert not find("img")


def test_names_stay_text_and_sizes_are_optional(show, two_models):
    name = '</script><!--<img src="x">$style'
    entry = replace(two_models.entries[0], name=name, chain=(Step(name),), cost=None)
    finding = Finding("error", "code", name, name, name)
    find = show(replace(two_models, entries=(entry,), findings=(finding,), sizes=None))
    find("#operators tbody button")[0].click()
    assert find("#detail li")[0].text == name
    assert not find("img")
    assert not find("#map")[0].is_displayed()
