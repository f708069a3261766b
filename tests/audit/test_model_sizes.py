"""What `audit` and the budgets say of the models themselves."""

import csv
import json

import pytest


@pytest.fixture
def static(fixtures):
    return fixtures / "programs/narrow-static-1.ptl"


def test_each_weight_has_its_name_format_and_way(static, run_cli):
    (model,) = json.loads(run_cli("audit", static, "--format", "json").out)["inputs"]
    assert model["size"] == static.stat().st_size
    largest = model["weights"][0]
    assert (largest["format"], largest["way"], largest["size"]) == ("int8", "integers", 32 * 192)
    assert 0.5 < sum(each["size"] for each in model["weights"]) / model["size"] < 1


def test_the_table_adds_up_and_says_what_narrower_weights_would_save(fixtures, run_cli):
    path = fixtures / "mobilenet_v2.ptl"
    shipped = run_cli("audit", path).out.partition("What the app ships")[2].splitlines()[3:6]
    runtime, model, total = (
        [int(word.replace(",", "")) for word in line.split() if word[0].isdigit()]
        for line in shipped
    )
    assert total == [runtime[0] + path.stat().st_size]
    assert model[2] == 1.5 * model[1] < model[3] < model[0]


def test_csv_has_the_same_tables(static, run_cli):
    rows = list(csv.DictReader(run_cli("audit", static, "--format", "csv").out.splitlines()))
    (runtime, model, total), dtypes, weights = (
        [row for row in rows if row["kind"] == kind] for kind in ("shipped", "dtype", "weight")
    )

    def summed(rows, column="exclusive"):
        return sum(int(row[column] or 0) for row in rows)

    assert (model["name"], summed([model])) == (static.name, static.stat().st_size)
    assert summed([total]) == summed([runtime, model]) and summed(dtypes) == summed(weights)
    assert summed([model], "int4_would_save") == summed(weights, "int4_would_save") > 0
    largest = [weights[0][key] for key in ("needed_by", "variants", "role", "exclusive")]
    assert largest == [static.name, "int8", "integer activations", str(32 * 192)]


def test_a_budget_can_cover_the_models(static, run_cli, write):
    def check(*arguments):
        return run_cli("check", *arguments, "--no-lock", "--no-github")

    def estimate(option):
        return int(
            check(static, option, "1kB").out.split("estimated ")[1].split()[0].replace(",", "")
        )

    total = estimate("--max-total-size")
    assert total == estimate("--max-size") + static.stat().st_size
    for limit, code in ((total, 0), (total - 1, 1)):
        text = f"version: 1\nmodels: [{json.dumps(str(static))}]\nmax_total_size: {limit}\n"
        assert check(write("selective.yaml", text)).code == code
