"""`selective bench`: a model's times and memory on a finished build."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from selective.builds.bench import BenchOptions, BenchResult, bench_call
from selective.builds.bench_generation import generation_call, generator_in
from selective.builds.folder import open_build
from selective.builds.provenance import machine_for_build
from selective.compiler.staged import runnable_model, running
from selective.core.compiled import advice_to_compile
from selective.core.errors import InputError
from selective.core.model import Model
from selective.core.platforms import BENCH
from selective.read.models import model_selection, sample_beside
from selective.read.samples import Call, find_method, read_calls


def bench_model(
    build: str | Path,
    model: str | Path,
    sample: str | Path | None = None,
    options: BenchOptions | None = None,
) -> BenchResult:
    """With no `sample`, it looks for inputs as `build` does. With none found, it only loads."""
    build, model, options = Path(build), Path(model), options or BenchOptions()
    folder = open_build(build)
    if not folder.library.is_file():
        message = f"has no {folder.platform.library}"
        raise InputError(message, where=str(build), hint="Build it again.")
    if not (build / BENCH).is_file():
        hint = "Earlier releases did not make one. Build it again."
        raise InputError(f"has no {BENCH}", where=str(build), hint=hint)
    read, examples = runnable_model(model)
    example = next((each.path for each in examples if each.method == options.method), None)
    chosen = Path(sample) if sample else sample_beside(model, options.method) or example
    if options.method == "forward" and (generator := generator_in(read)):
        given = read_calls(chosen, find_method(read, "forward"), read)[0] if chosen else None
        call = generation_call(generator, given, options.prompt, options.tokens)
    elif options.prompt or options.tokens:
        message = "a prompt and tokens can be given only for `forward` of a generator"
        raise InputError(message, where=str(model), hint="Save the model with save_generator.")
    else:
        call = _call_to_time(read, chosen, options.method)
    call = call.functionalized if options.functionalize else call
    with running(read) as file:
        result = bench_call(folder, file, call, options, machine_for_build(build))
    advice = [] if read.compiled else advice_to_compile(model.name, model_selection(read).operators)
    return replace(result, advice=tuple(advice))


def _call_to_time(model: Model, sample: Path | None, name: str) -> Call:
    method = find_method(model, name)
    if sample:
        return read_calls(sample, method, model)[0]
    if getter := dict(model.bundled_inputs).get(name):
        return Call("its first bundled input", name, ("--bundled", getter))
    if method.arguments is not None and all(each.has_default for each in method.arguments):
        return Call("no arguments", name)
    return Call("the loader", None)
