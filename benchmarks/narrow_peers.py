"""onnxruntime and ExecuTorch at a narrow precision, each quantised in its own usual way."""

import copy
from unittest.mock import patch

import torch
from torch import nn


def to_onnx(module, x, weights, path, calibration=()):
    """With `calibration`, the int8 is static."""
    from onnxruntime import quantization

    wide = path.with_name("float32.onnx")
    if not wide.exists():
        # The exporter lacks what these two take: several texts in one row, and grouped heads.
        with (
            patch("transformers.masking_utils.find_packed_sequence_indices", return_value=None),
            patch("transformers.integrations.sdpa_attention.use_gqa_in_sdpa", return_value=False),
        ):
            torch.onnx.export(module, (x,), wide, dynamo=False, input_names=["x"], opset_version=21)
    if weights == "int4":
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        kinds = {"op_types_to_quantize": ("MatMul", "Gather"), "accuracy_level": 4}
        quantizer = MatMulNBitsQuantizer(str(wide), block_size=32, is_symmetric=True, **kinds)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    elif calibration:
        feeds = iter([{"x": each.numpy()} for each in calibration])

        class Reader(quantization.CalibrationDataReader):
            def get_next(self):
                return next(feeds, None)

        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            wide, path, Reader(), per_channel=True, activation_type=unsigned
        )
    else:
        quantization.quantize_dynamic(wide, path, per_channel=True)


def _with_linear_layers(module):
    """A copy. The quantiser would pass over GPT-2's transposed ones."""
    module = copy.deepcopy(module)
    for name, each in list(module.named_modules()):
        if type(each).__name__ == "Conv1D":
            linear = nn.Linear(*each.weight.shape)
            linear.weight, linear.bias = nn.Parameter(each.weight.t().contiguous()), each.bias
            module.set_submodule(name, linear)
    return module


def with_pt2e(module, x, calibration):
    """Static if there is `calibration`, and otherwise dynamic."""
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
    from torchao.quantization.pt2e import quantize_pt2e

    config = xnnpack_quantizer.get_symmetric_quantization_config(
        is_per_channel=True, is_dynamic=not calibration
    )
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    if calibration:
        quantizer.set_global(config)
    else:
        # This step would turn the integers that are added to positions into floats.
        quantizer.transform_for_annotation = lambda graph: graph
        quantizer.set_operator_type(torch.ops.aten.linear.default, config)
    graph = torch.export.export(_with_linear_layers(module), (x,)).module()
    prepared = quantize_pt2e.prepare_pt2e(graph, quantizer)
    for each in calibration or [x]:
        prepared(each)
    return torch.export.export(quantize_pt2e.convert_pt2e(prepared), (x,))


def with_torchao_int4(module, x):
    from torchao import quantization, utils

    module = copy.deepcopy(module)
    config = quantization.Int8DynamicActivationIntxWeightConfig(
        torch.int4, quantization.PerGroup(32)
    )
    quantization.quantize_(module, config, lambda each, _: isinstance(each, nn.Linear))
    return torch.export.export(utils.unwrap_tensor_subclass(module), (x,))


def to_executorch(module, x, weights, path, calibration=()):
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    program = (
        with_torchao_int4(module, x) if weights == "int4" else with_pt2e(module, x, calibration)
    )
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    path.write_bytes(lowered.to_executorch().buffer)
