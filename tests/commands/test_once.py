"""No command repeats its slow steps."""

from unittest.mock import patch

import pytest

from selective.compiler import staged
from selective.lite.resolve.typed import flow


@pytest.mark.parametrize("words", [["audit"], ["lock"], ["check", "--deny", "aten::svd"]])
def test_a_models_code_is_followed_once(fixtures, run_cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    model = fixtures / "mobilenet_v2.ptl"
    run_cli("lock", model)
    with patch.object(flow, "_follow", wraps=flow._follow) as follow:
        assert run_cli(*words, model).code == 0
    assert follow.call_count == 1


def test_gen_compiles_a_program_once(fixtures, pytorch_source, run_cli, tmp_path):
    with patch.object(staged, "compiled_programs", wraps=staged.compiled_programs) as compiling:
        assert run_cli("gen", fixtures / "programs/layers-2.6.pt2", "-o", tmp_path).code == 0
    assert [call.args[2].portable for call in compiling.call_args_list] == [True]
