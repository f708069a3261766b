"""The runtimes that are set beside ours: onnxruntime, ExecuTorch and desktop PyTorch."""

import importlib
import time
import warnings

import onnxruntime
import torch
from pretrained_models import MODELS, FirstOutput

FEWEST_RUNS = 3
EXECUTORCH_BINDING = "executorch.extension.pybindings.portable_lib"


@torch.no_grad()
def export_onnx(name, folder):
    """FOLDER/onnx/NAME.onnx, made if it is not there. Text models take any batch and length."""
    path = folder / "onnx" / f"{name}.onnx"
    if path.exists():
        return path
    pretrained = MODELS[name]
    module, example = pretrained.load(pretrained.hub_name), pretrained.example(pretrained.hub_name)
    free = {0: "batch", 1: "length"}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    # The exporter that traces, as our side's does.
    torch.onnx.export(
        FirstOutput(module, example).eval(),
        tuple(example.values()),
        partial,
        dynamo=False,
        input_names=list(example),
        output_names=["output"],
        dynamic_axes=dict.fromkeys([*example, "output"], free) if "input_ids" in example else None,
    )
    return partial.rename(path)


def onnx_runner(path, inputs, threads):
    """Loads the model. The result runs it once, and gives its output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = dict(zip((each.name for each in session.get_inputs()), inputs, strict=True))
    return lambda: session.run(None, feed)[0]


def torch_runner(path, inputs, threads):
    """Likewise, on the very file that ours runs: a .ptl also holds the traced module."""
    torch.set_num_threads(threads)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        module = torch.jit.load(path)
    tensors = [torch.from_numpy(each) for each in inputs]
    return torch.inference_mode()(lambda: module(*tensors).numpy())


def executorch_runner(path, inputs, threads):
    """Likewise, on a program that is delegated to XNNPACK. All programs share the threads."""
    binding = importlib.import_module(EXECUTORCH_BINDING)
    binding._unsafe_reset_threadpool(threads)
    module = binding._load_for_executorch(str(path))
    tensors = [torch.from_numpy(each) for each in inputs]
    return lambda: module.forward(tensors, clone_outputs=False)[0].numpy()


def times_of(run, options):
    """Milliseconds, with the warm-up and the number of runs of `selective bench`."""
    for _ in range(1 + options.warmup):
        run()
    times = []
    while len(times) < FEWEST_RUNS or sum(times) < options.seconds * 1000:
        started = time.perf_counter()
        run()
        times.append((time.perf_counter() - started) * 1000)
    return times
