"""Compiled programs give their modules' answers, call after call."""

import subprocess
import sys
import zipfile

import pytest
import torch
from desktop import assert_answers
from program_cases import Case, Function, cases, values
from torch.export.pt2_archive._package import package_pt2

import selective
from selective.read.models import read_model

CASES = cases()
DECOMPOSED = ("by_value", "layers", "size_arithmetic", "state", "strided", "written_input")


@pytest.mark.parametrize(
    ("name", "decompose"), [(name, False) for name in CASES] + [(name, True) for name in DECOMPOSED]
)
def test_a_program_gives_its_modules_answers(compiled, tmp_path, name, decompose):
    assert_answers(compiled(CASES[name].export(tmp_path / "model.pt2", decompose)), CASES[name])


def test_a_check_that_decomposing_wraps_in_a_token_stays(compiled, tmp_path):
    case = Case(Function(lambda _, x: torch.linalg.inv(x)), [(values(3, 3),)])
    model = compiled(case.export(tmp_path / "model.pt2", decompose=True))
    assert_answers(model, case)
    with pytest.raises(RuntimeError, match="singular"):
        model(torch.zeros(3, 3))


def test_programs_of_pytorch_2_6(compiled, fixtures):
    paths = sorted((fixtures / "programs").glob("*-2.6.pt2"))
    assert len(paths) > 5
    for path in paths:
        assert_answers(compiled(path), CASES[path.name.partition("-")[0]])


def test_weights_in_the_layout_of_pytorch_2_8(compiled, tmp_path):
    case = CASES["tied"]
    program = torch.export.load(case.export(tmp_path / "new.pt2"))
    with (
        zipfile.ZipFile(tmp_path / "new.pt2") as new,
        zipfile.ZipFile(tmp_path / "old.pt2", "w") as old,
    ):
        for name in new.namelist():
            if "/weights/" not in name and "/constants/" not in name:
                old.writestr(name, new.read(name))
        for folder, tensors in (("weights", program.state_dict), ("constants", program.constants)):
            with old.open(f"new/data/{folder}/model.pt", "w") as file:
                torch.save(tensors, file)
    assert torch.export.load(tmp_path / "old.pt2").state_dict.keys() == program.state_dict.keys()
    assert_answers(compiled(tmp_path / "old.pt2"), case)


def test_tied_weights_are_stored_once_and_views_without_their_base(compiled, tmp_path):
    compiled(CASES["tied"].export(tmp_path / "model.pt2"))
    storages = {each.stored.storage for each in read_model(tmp_path / "compiled.ptl").tensors}
    assert sorted(each.size for each in storages) == [4, 2 * 15 * 4, 500 * 16 * 4]


def test_the_file_is_the_same_each_time_and_holds_no_source(fixtures, tmp_path):
    program = "import sys; sys.modules['torch'] = None; import selective.cli as c; c.main()"
    model = fixtures / "graphs/model.pt2"
    command = [sys.executable, "-c", program, "compile", model, "-o", tmp_path / "a.ptl"]
    subprocess.run(command, check=True)
    lines = selective.compile_model(model, tmp_path / "b.ptl")
    content = (tmp_path / "a.ptl").read_bytes()
    assert content == (tmp_path / "b.ptl").read_bytes()
    assert b".py" not in content
    assert b'"model.py",15' in lines.read_bytes()
    with zipfile.ZipFile(tmp_path / "a.ptl") as archive:
        for entry in archive.infolist():
            assert content.index(archive.read(entry), entry.header_offset + 30) % 64 == 0 or (
                entry.file_size < 8
            )


def test_why_finds_the_line_through_the_file_beside_the_model(fixtures, tmp_path, run_cli):
    model = tmp_path / "model.ptl"
    lines = selective.compile_model(fixtures / "graphs/model.pt2", model)
    assert run_cli("why", "aten::sigmoid_", model).out.endswith("at model.py:16\n")
    lines.write_text(lines.read_text().replace('"lines_of":"', '"lines_of":"0'))
    assert "model.py" not in run_cli("why", "aten::sigmoid_", model).out


def test_the_programs_of_one_archive_are_methods_that_share_state(compiled, tmp_path):
    def program(function):
        module = Function(function, total=torch.zeros(3), big=values(1000))
        return torch.export.export(module, (torch.ones(3),))

    programs = {
        "model": program(lambda self, x: self.total.add_(x) + self.big.sum()),
        "peek": program(lambda self, x: self.total * x + self.big.sum()),
    }
    package_pt2(str(tmp_path / "both.pt2"), exported_programs=programs, extra_files={"a.txt": "é"})
    model = compiled(tmp_path / "both.pt2")
    model(torch.ones(3))
    second = model(torch.ones(3))
    torch.testing.assert_close(model.run_method("peek", torch.ones(3)), second)
    with zipfile.ZipFile(tmp_path / "compiled.ptl") as archive:
        assert archive.read("model/extra/a.txt").decode() == "é"
        assert [each.file_size for each in archive.infolist()].count(4000) == 1
