# The operators that `selective compile` writes into models. They join the catalog when it is loaded.
# They take and give float32 alone, and call no other operator.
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
  layout:
    description: giving results PyTorch's strides
    sources: [operators/layout.cpp]
    schemas:
      - "selective::has_channels_last(Tensor input) -> bool"
      # It may give back its input. A mark that said so would keep it from running functionalized.
      - "selective::arrange(Tensor input, bool channels_last) -> Tensor"
