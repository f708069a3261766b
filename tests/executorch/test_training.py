"""Programs with live dropout."""


def test_live_dropout_is_refused_unless_it_is_meant(run_cli, models, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = models / "refused/dropout.pte"
    for is_meant, codes in (("true", [0, 0, 0]), ("false", [2, 1, 1])):
        entry = f"{{path: '{model}', allow_training: {is_meant}}}"
        write("selective.yaml", f"version: 1\nmodels: [{entry}]")
        runs = [run_cli(command) for command in ("lock", "audit", "check")]
        assert [run.code for run in runs] == codes
        assert all(("training mode" in run.out + run.err) == bool(run.code) for run in runs)
