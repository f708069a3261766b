# Faults in PyTorch, nearly all in code that only its mobile builds run. Each `source`, a file of
# ours in selective/lite/cpp/corrections, is compiled in place of PyTorch's `file`.
# A fault under native/quantized is only in its operators' kernels for quantized tensors.
# `operators` hold the fault, and `remedy` is for people who compile PyTorch themselves.

global_average_pool:
  file: aten/src/ATen/native/xnnpack/AveragePooling.cpp
  source: global_average_pool.cpp
  operators: [aten::adaptive_avg_pool2d]
  fault: >-
    Pooling to 1x1 gives wrong numbers or corrupts memory when the input has one channel or is
    1x1 already, and fails when it has no batch dimension.
  remedy: Make use_global_average_pool return false.

hardswish:
  file: aten/src/ATen/native/xnnpack/Activation.cpp
  source: hardswish.cpp
  operators: [aten::hardswish, aten::hardswish_]
  fault: >-
    It fails on more than six dimensions, and makes a permuted input contiguous, so that a later
    view can fail.
  remedy: Make use_hardswish return false.

max_pool:
  file: aten/src/ATen/native/xnnpack/MaxPooling.cpp
  source: max_pool.cpp
  operators: [aten::max_pool2d]
  fault: >-
    It fails on an input with no batch dimension, loses NaNs on x86, and can read outside a small
    input when it has both padding and dilation.
  remedy: Make use_max_pool2d return false, before all else, for those inputs.

linear:
  file: aten/src/ATen/native/xnnpack/Linear.cpp
  source: linear.cpp
  operators: [aten::linear, prepacked::linear_clamp_run]
  fault: >-
    With weights that require no gradient, a channels-last input gives wrong numbers, an input of
    the wrong width is not refused, an empty weight fails, and on x86 a NaN becomes an infinity.
  remedy: >-
    In `run`, use MemoryFormat::Contiguous for suggest_memory_format() and check the last size,
    and make use_linear return false for an empty weight or an input that is not finite.

prepacked_convolution:
  file: aten/src/ATen/native/xnnpack/OpContext.cpp
  source: prepacked_convolution.cpp
  operators: [prepacked::conv2d_clamp_run, prepacked::conv2d_transpose_clamp_run]
  fault: >-
    An input with the wrong number of channels, or one too small for the kernel, is not refused,
    and gives wrong numbers or corrupts memory.
  remedy: Check the input's sizes before the calls of convolution2d::run.

convolution_strides:
  file: aten/src/ATen/native/Convolution.cpp
  source: convolution_strides.cpp
  operators: [aten::_convolution]
  fault: >-
    A channels-last input or weight gives a contiguous output, where the desktop's is
    channels-last, so that a later view can fail. A transposed convolution fails if its result is
    empty.
  remedy: >-
    Make _convolution's output channels-last where thnn_conv_use_channels_last says so, and return
    an empty tensor where calc_output_size gives a 0.

expanded_dot:
  file: aten/src/ATen/native/BlasKernel.cpp
  source: expanded_dot.cpp
  operators: [aten::dot, aten::vdot]
  fault: The product of two vectors is 0 if one of them is expanded.
  remedy: In dot_impl_floating and vdot_impl, call dot_naive if incx or incy is 0.

overlapping_queries:
  file: aten/src/ATen/native/transformers/attention.cpp
  source: overlapping_queries.cpp
  operators: [aten::_scaled_dot_product_flash_attention_for_cpu]
  fault: >-
    Queries that overlap, as those from unfold do, can give wrong numbers, on the desktop too.
  remedy: Make the output of _scaled_dot_product_flash_attention_cpu dense in its last dimension.

half_products:
  file: aten/src/ATen/native/LinearAlgebra.cpp
  source: half_products.cpp
  operators: [aten::addmm, aten::mm]
  fault: Matrix products of float16 fail as not implemented.
  remedy: Define C10_MOBILE_HALF.

depthwise_convolution:
  file: aten/src/ATen/native/xnnpack/Convolution.cpp
  source: depthwise_convolution.cpp
  operators: [aten::_convolution]
  fault: >-
    In a depthwise or one-channel convolution, a NaN or an infinity can spread to outputs whose
    windows do not hold it.
  remedy: Make use_convolution2d return false for an input that is not finite.

quantize_overflow:
  file: aten/src/ATen/native/quantized/AffineQuantizerBase.cpp
  source: quantize_overflow.cpp
  operators:
    - aten::quantize_per_tensor
    - aten::quantize_per_tensor.tensor_qparams
    - aten::quantize_per_channel
  fault: On x86, infinity and very large numbers become the lowest integer instead of the highest.
  remedy: In quantize_val, clamp the value before converting it to int64_t.

quantized_clamp:
  file: aten/src/ATen/native/quantized/cpu/qclamp.cpp
  source: quantized_clamp.cpp
  operators: [aten::clamp, aten::hardtanh, aten::hardtanh.out, aten::hardtanh_, quantized::clamp]
  fault: >-
    A quantized channels-last input, such as a convolution's output, is scrambled, and a clamp with
    one bound fails.
  remedy: Remove both QNNPACK branches from quantized_clamp_impl.

quantized_hardsigmoid:
  file: aten/src/ATen/native/quantized/cpu/qhardsigmoid.cpp
  source: quantized_hardsigmoid.cpp
  operators: [aten::hardsigmoid, aten::hardsigmoid.out]
  fault: An empty quantized batch ends the process with a division by zero.
  remedy: Take the QNNPACK branch only for an input that has dimensions and elements.

quantized_hardswish:
  file: aten/src/ATen/native/quantized/cpu/qhardswish.cpp
  source: quantized_hardswish.cpp
  operators: [quantized::hardswish]
  fault: An empty batch ends the process with a division by zero.
  remedy: Take the QNNPACK branch only for an input that has dimensions and elements.

quantized_adaptive_pool:
  file: aten/src/ATen/native/quantized/cpu/AdaptiveAveragePooling.cpp
  source: quantized_adaptive_pool.cpp
  operators: [aten::_adaptive_avg_pool2d]
  fault: It fails on a quantized input with no batch dimension.
  remedy: Take the QNNPACK branch only for four dimensions.

quantized_average_pool:
  file: aten/src/ATen/native/quantized/cpu/AveragePool2d.cpp
  source: quantized_average_pool.cpp
  operators: [aten::avg_pool2d]
  fault: >-
    On a quantized input it ignores count_include_pad=False and divisor_override, and fails with a
    1x1 window or no batch dimension.
  remedy: Do not take the QNNPACK branch in those cases.

quantized_max_pool:
  file: aten/src/ATen/native/quantized/cpu/Pooling.cpp
  source: quantized_max_pool.cpp
  operators:
    - aten::quantized_max_pool1d
    - aten::quantized_max_pool2d
    - quantized::max_pool1d
    - quantized::max_pool2d
  fault: >-
    Padding together with dilation gives wrong numbers, and a 1x1 window or no batch dimension
    fails.
  remedy: Do not take the QNNPACK branch in those cases.

quantized_softmax:
  file: aten/src/ATen/native/quantized/cpu/qsoftmax.cpp
  source: quantized_softmax.cpp
  operators: [quantized::softmax]
  fault: >-
    A permuted or sliced input can give wrong numbers, a negative `dim` can fail, and an empty one
    ends the process.
  remedy: Do not take the QNNPACK branch in those cases.

quantized_linear:
  file: aten/src/ATen/native/quantized/cpu/qlinear.cpp
  source: quantized_linear.cpp
  operators: [quantized::linear, quantized::linear_relu, _quantized::linear]
  fault: >-
    An input of the wrong width is not refused, and a signed channels-last input gives wrong
    numbers.
  remedy: Take cols_w from weight_sizes and check it, and make apply_impl_xnnp's output contiguous.

quantized_linear_dynamic:
  file: aten/src/ATen/native/quantized/cpu/qlinear_dynamic.cpp
  source: quantized_linear_dynamic.cpp
  operators:
    - quantized::linear_dynamic
    - quantized::linear_relu_dynamic
    - _quantized::linear_dynamic
  fault: An input of the wrong width is not refused, and the layer then reads past its weights.
  remedy: Check the input's last size against weight_sizes.

quantized_convolution:
  file: aten/src/ATen/native/quantized/cpu/qconv.cpp
  source: quantized_convolution.cpp
  operators:
    - quantized::conv1d
    - quantized::conv1d_relu
    - quantized::conv2d
    - quantized::conv2d.new
    - quantized::conv2d_relu
    - quantized::conv2d_relu.new
    - quantized::conv3d
    - quantized::conv3d.new
    - quantized::conv3d_relu
    - quantized::conv3d_relu.new
  fault: >-
    An input too small for a strided kernel, or a signed one with the wrong number of channels, is
    not refused, and gives wrong numbers or ends the process.
  remedy: Check the input's sizes at the start of apply_impl and apply_impl_xnnp.
