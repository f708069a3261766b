"""`save_generator`: from a transformers model to a `.ptl`. Only calling it imports torch."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from selective.compiler.files import write_compiled
from selective.compiler.pipeline import CompileOptions
from selective.core.compiled import lines_beside
from selective.core.errors import InputError, SelectiveError, ToolError
from selective.export.narrow.report import WeightsReport
from selective.export.samples import sample_file
from selective.export.save import ExportWarning
from selective.graph.schemas import default_schemas
from selective.system.files import write_together
from selective.system.kinds import COMPILED_MODEL, SAVED_SAMPLE, SOURCE_LINES
from selective.system.ownership import require_replaceable


@dataclass(frozen=True)
class SavedGenerator:
    path: Path
    sample: Path
    """A run of calls, with the logits that transformers gave."""
    extra_files: tuple[str, ...]
    weights: WeightsReport | None = None
    """What narrowing did, if it was asked for."""


def save_generator(
    model: Any,
    path: str | os.PathLike[str],
    *,
    max_length: int,
    weights: str | None = None,
    max_error: float | None = None,
    processor: Any = None,
    log_mel: bool = False,
    encoder_input: Any = None,
    portable: bool = False,
) -> SavedGenerator:
    """Writes a transformers decoder or encoder-decoder as `NAME.ptl`, with its cache inside.

    It has the methods `forward(ids)`, `reset()` and, with an encoder, `encode(inputs)`.
    `max_length` is the most tokens that `forward` takes in all before it starts again.
    `weights` and `max_error` are as in `save_model`, measured on text that the model writes.
    `processor` is the tokenizer or processor whose files go in the model: by default, the one from
    where the model was loaded. With `log_mel`, `encode` takes audio in place of its features.
    `encoder_input` is an example for an encoder that takes neither text nor log-mel features.
    With `portable`, it uses only PyTorch's own operators.

    Raises `InputError`, and writes nothing, unless it gives the logits of transformers' own
    generation in float32. The model is left as it came.
    """
    _require_libraries()
    from selective.export.generator.conversion import Conversion
    from selective.export.generator.extras import extra_files, processor_of
    from selective.export.generator.judge import Judge
    from selective.export.generator.log_mel import LogMel
    from selective.export.generator.narrow import narrowing_of, with_narrow_answers
    from selective.export.generator.sources import sources_for
    from selective.export.narrow.narrowing import require_setting

    path = Path(path)
    _require_usable(model, path, max_length)
    if weights is not None or max_error is not None:
        require_setting(weights, max_error)
    sample, lines = path.with_suffix(".npz"), lines_beside(path)
    require_replaceable(path, COMPILED_MODEL)
    require_replaceable(sample, SAVED_SAMPLE)
    require_replaceable(lines, SOURCE_LINES)
    processor = processor_of(model) if processor is None else processor
    if processor is None and model.name_or_path:
        note = f"no tokenizer could be loaded from {model.name_or_path}. Pass one as `processor`."
        warnings.warn(f"{path.name}: {note}", ExportWarning, stacklevel=2)
    extras = extra_files(model, processor, max_length)
    options, schemas, narrowing = CompileOptions(portable=portable), default_schemas(), None
    with ExitStack() as files:
        staged = Path(files.enter_context(TemporaryDirectory(prefix="selective-")), "model.ptl")
        with _in_float32(model) as lent:
            front = LogMel(getattr(processor, "feature_extractor", processor)) if log_mel else None
            sources = sources_for(lent, encoder_input, front)
            conversion = Conversion(lent, max_length, sources, front, files)
            run = Judge(lent, conversion, front).sample(sources)
            if weights is not None:
                source = sources[0] if sources else None
                narrowing = narrowing_of(lent, conversion, source, front, (weights, max_error))
                run = with_narrow_answers(run, conversion, narrowing)
        module = conversion.module(extras, options, schemas)
        if narrowing:
            module = narrowing.applied(module, schemas)
        write_compiled(module, staged, options, schemas)
        write_together({path: staged, lines: lines_beside(staged), sample: sample_file(run)})
    return SavedGenerator(
        path, sample, tuple(sorted(extras)), narrowing.report if narrowing else None
    )


def _require_libraries() -> None:
    hint = "Install them: pip install 'selective[generation]'"
    try:
        versions = [import_module(name).__version__ for name in ("torch", "transformers")]
    except ImportError as error:
        message = f"save_generator needs PyTorch and transformers: {error}"
        raise ToolError(message, hint=hint) from error
    of_torch, of_transformers = (tuple(map(int, each.split(".")[:2])) for each in versions)
    if of_torch < (2, 11) or of_transformers < (5, 0):
        message = "save_generator needs torch 2.11 and transformers 5, and has {} and {}"
        raise ToolError(message.format(*versions), hint=hint)


def _require_usable(model: Any, path: Path, max_length: int) -> None:
    import transformers

    kind = type(model).__name__
    if path.suffix != ".ptl":
        raise InputError("the name of a saved model must end in .ptl", where=str(path))
    if not (isinstance(model, transformers.PreTrainedModel) and model.can_generate()):
        raise InputError(
            f"save_generator takes a transformers model that generates, not a {kind}",
            hint="Load it with a class such as AutoModelForCausalLM, or use save_model.",
        )
    if type(max_length) is not int or max_length < 1:
        raise InputError(f"max_length must be a positive integer, not {max_length!r}")
    if model.device.type != "cpu":
        raise InputError(f"the model is on {model.device}", hint="Move it with model.cpu().")


@contextmanager
def _in_float32(model: Any) -> Iterator[Any]:
    """Lends the model, quietly. Whatever goes wrong meanwhile is an `InputError` that names it."""
    import torch
    from transformers.utils import logging

    from selective.export.borrowing import borrowed
    from selective.export.causes import cause_of

    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    try:
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.random.fork_rng(devices=[]),
            warnings.catch_warnings(),
            borrowed(model) as lent,
        ):
            warnings.simplefilter("ignore")
            # The usual way to run a mixture of experts has an operator that the runtime lacks.
            if getattr(lent.config, "_experts_implementation", None) not in (None, "eager"):
                lent.set_experts_implementation("batched_mm")
            yield lent.float()
    except SelectiveError as error:
        error.where = error.where or type(model).__name__
        raise
    except Exception as error:
        raise InputError(f"it fails: {cause_of(error)}", where=type(model).__name__) from error
    finally:
        logging.set_verbosity(verbosity)
