# The operators that `selective compile` writes into models. They join the catalog when it is loaded.
# Their activations are float32 alone, and they call no other operator.
#
# Their schemas and meanings are a stored format. To add or change one, raise OPERATORS_VERSION in
# selective/core/compiled.py and in selective/lite/cpp/api_sources.cpp, and keep the old ones working.
#
# A layer's `weight` has a row for each output: the bias if `has_bias`, and then the factors in the
# order of the kernel's rows, its columns and the input's channels. No other operator may be given it.
# `added` is added to the sums, and then comes the `activation` with its `parameters`: none, clamp
# (low, high), leaky_relu (slope), hardswish, hardsigmoid, sigmoid, silu, tanh, gelu or gelu_tanh.
# An image has three dimensions or four. A new one has its channels last, unless an argument decides.
#
#   sources    our files under selective/lite/cpp, besides those that `all_need`

all_need: [operators/operator.cpp, operators/image.cpp, routes/route.cpp, routes/kernels.cpp, routes/product.cpp, routes/tiles.cpp]

groups:
  convolution:
    description: convolutions with their batch norm, residual addition and activation
    sources: [operators/convolution.cpp, operators/depthwise.cpp, operators/ending.cpp, operators/packing.cpp, routes/activation_kernels.cpp, routes/dense_convolution.cpp, routes/depthwise.cpp]
    schemas:
      # `padding` has two numbers for each axis: before, and after.
      - "selective::convolution(Tensor input, Tensor weight, bool has_bias, int[] kernel, int[] stride, int[] padding, int[] dilation, int groups, Tensor? added, str activation, float[] parameters) -> Tensor"
  transposed_convolution:
    description: transposed convolutions with their batch norm and activation
    sources: [operators/transposed_convolution.cpp, operators/ending.cpp, operators/packing.cpp, routes/activation_kernels.cpp]
    schemas:
      # Here `weight` has a row for each output of each tap, and no bias.
      - "selective::transposed_convolution(Tensor input, Tensor weight, Tensor? bias, int[] kernel, int[] stride, int[] padding, int[] output_padding, int[] dilation, str activation, float[] parameters) -> Tensor"
  linear:
    description: linear layers with their residual addition and activation
    sources: [operators/linear.cpp, operators/ending.cpp, operators/packing.cpp, routes/activation_kernels.cpp]
    schemas:
      - "selective::linear(Tensor input, Tensor weight, bool has_bias, Tensor? added, str activation, float[] parameters) -> Tensor"
  elementwise:
    description: sums, products and activations of images
    sources: [operators/elementwise.cpp, operators/ending.cpp, routes/activation_kernels.cpp]
    schemas:
      - "selective::add(Tensor input, Tensor other, str activation, float[] parameters) -> Tensor"
      - "selective::multiply(Tensor input, Tensor other, str activation, float[] parameters) -> Tensor"
      - "selective::activate(Tensor input, str activation, float[] parameters) -> Tensor"
  mean:
    description: global average pooling
    sources: [operators/mean.cpp]
    schemas:
      - "selective::mean(Tensor input, bool keepdim) -> Tensor"
  max_pool:
    description: max pooling
    sources: [operators/max_pool.cpp]
    schemas:
      - "selective::max_pool(Tensor input, int[] kernel, int[] stride, int[] padding, bool ceil_mode) -> Tensor"
  resize:
    description: nearest and bilinear resizing
    sources: [operators/resize.cpp]
    schemas:
      # `mode` is nearest, bilinear or aligned. A factor of 0 is taken from the sizes.
      - "selective::resize(Tensor input, int[]? size, float[] factors, str mode, bool channels_last) -> Tensor"
  concatenate:
    description: joining and shuffling channels
    sources: [operators/concatenate.cpp]
    schemas:
      - "selective::concatenate(Tensor[] inputs, int groups) -> Tensor"
  norms:
    description: layer norm and RMS norm over the last dimension
    sources: [operators/norms.cpp]
    schemas:
      - "selective::layer_norm(Tensor input, Tensor? gain, Tensor? bias, float epsilon) -> Tensor"
      - "selective::rms_norm(Tensor input, Tensor? gain, float epsilon) -> Tensor"
  rotate:
    description: rotary position embeddings
    sources: [operators/rotate.cpp]
    schemas:
      # input * cosines + cat([-the second half of each row, the first half]) * sines
      - "selective::rotate(Tensor input, Tensor cosines, Tensor sines) -> Tensor"
  layout:
    description: giving results PyTorch's strides
    sources: [operators/layout.cpp]
    schemas:
      - "selective::has_channels_last(Tensor input) -> bool"
      # It may give back its input. A mark that said so would keep it from running functionalized.
      - "selective::arrange(Tensor input, bool channels_last) -> Tensor"

  # A narrow `weight` is bytes: a multiple of 64 zeros, which leave room to pack it where it lies,
  # and then a row for each output. `shape` is the outputs, the values in a row, and the values in a
  # block or 0. Each output's sum is multiplied by its one of `factors`. The `format` of a row is:
  #   int8, float16, bfloat16   its values
  #   int4                      its values plus 8, two to a byte with the first in the low half, and
  #                             then a bfloat16 scale for each block, which has a multiple of 32
  #   int4_float32              the same with float32 scales, which integer layers do not take
  # An embedding may share its weight with layers. Those must be all narrow ones or all integer ones.
  narrow_layers:
    description: layers with narrow weights and float32 activations
    sources: [narrow/widening.cpp, narrow/layers.cpp, narrow/weight.cpp, operators/ending.cpp, routes/activation_kernels.cpp, routes/dense_convolution.cpp]
    schemas:
      - "selective::narrow_linear(Tensor input, Tensor weight, str format, int[] shape, Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters) -> Tensor"
      - "selective::narrow_convolution(Tensor input, Tensor weight, str format, int[] shape, Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, int[] kernel, int[] stride, int[] padding, int[] dilation) -> Tensor"
  narrow_embedding:
    description: embeddings with narrow weights
    sources: [narrow/embedding.cpp, narrow/weight.cpp]
    schemas:
      - "selective::narrow_embedding(Tensor indices, Tensor weight, str format, int[] shape, Tensor? factors) -> Tensor"

  # `rounding` says how activations become int8. If it is `fixed`, the `limits` are the scale and the
  # zero point. Otherwise those are chosen for `all` values, for a linear layer's `rows`, or for the
  # `items` of a convolution's batch. The `limits` are then the least scale, and the steps from zero
  # to the largest magnitude, or 0 to spread the 256 integers from the least value to the greatest.
  # `rows_twice` is as `rows`, and then rounds what that lost, and adds the two products.
  # A NaN, or an infinity with no fixed scale, makes a NaN of all that shares its scale in a layer.
  integer_layers:
    description: layers that multiply int8 activations with int8 or int4 weights
    sources: [narrow/integers.cpp, narrow/integer_kernels.cpp, narrow/newer_kernels.c, narrow/rounding.cpp, narrow/layers.cpp, narrow/weight.cpp, operators/ending.cpp, routes/activation_kernels.cpp, routes/dense_convolution.cpp]
    schemas:
      - "selective::integer_linear(Tensor input, Tensor weight, str format, int[] shape, Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, str rounding, float[] limits) -> Tensor"
      - "selective::integer_convolution(Tensor input, Tensor weight, str format, int[] shape, Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, int[] kernel, int[] stride, int[] padding, int[] dilation, str rounding, float[] limits) -> Tensor"
  rounding:
    description: rounding activations as a static quantiser does
    sources: [narrow/rounding.cpp, narrow/weight.cpp]
    schemas:
      # Here `rounding` must be `fixed`.
      - "selective::round_to_int8(Tensor input, str rounding, float[] limits) -> Tensor"
