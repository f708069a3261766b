import pytest

from selective.builds.command_line import command_line

LONG = {"string": ["str:" + "x" * 200_000], "list": ["list:900000", *["int:1"] * 900_000]}


@pytest.mark.parametrize("words", [*LONG.values(), ["str:é\n", "str:"]], ids=[*LONG, "letters"])
def test_what_a_command_line_may_not_hold_goes_in_a_file(words, tmp_path):
    option, name = command_line(words, tmp_path)
    assert option == "--arguments"
    assert (tmp_path / name).read_text(encoding="utf-8").split("\0") == [*words, ""]
