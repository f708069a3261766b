"""The cases of own_cases.py as a suite of compiled models, which `run_suite` takes."""

from operator_suite.folder import Model, Sample, save_sample
from own_cases import cases

import selective

FORMS = ("program", "trace")


def write_own_suite(folder, forms=FORMS, given=None):
    """FOLDER/models holds the compiled models, as CASE.FORM.ptl."""
    for name in ("given", "models"):
        (folder / name).mkdir(exist_ok=True)
    models = []
    for name, case in (given or cases()).items():
        for form in forms:
            file = f"models/{name}.{form}.ptl"
            selective.compile_model(case.save(folder / "given" / name, form), folder / file)
            samples = []
            for place, x in enumerate(case.inputs(with_edges=form == "trace")):
                answer, sample = case.answer(x), f"samples/{name}.{form}.{place}.npz"
                save_sample(folder / sample, [x.numpy()], [each.numpy() for each in answer or ()])
                samples.append(Sample("forward", sample, str(list(x.shape)), answer is None))
            models.append(Model(form, name, "float32", file, samples, ["float32"]))
    return models
