// In place of xnnpack/OpContext.cpp, whose convolutions do not check their input's shape.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/ConvUtils.h>
#include <ATen/native/xnnpack/Convolution.h>
#include <ATen/native/xnnpack/Linear.h>

namespace at::native::xnnpack::internal::checked_convolution2d {

using convolution2d::create;

static bool gives_output(const ContextConv2D& layer, IntArrayRef input, size_t axis) {
  const int64_t length = input[2 + axis], padding = 2 * layer.padding_[axis];
  const int64_t reach = layer.dilation_[axis] * (layer.weight_size_[2 + axis] - 1) + 1;
  return layer.transposed_
      ? (length - 1) * layer.stride_[axis] + reach + layer.output_padding_[axis] > padding
      : length + padding >= reach;
}

static Tensor run(ContextConv2D& layer, const Tensor& input) {
  const auto& weight = layer.weight_size_;
  const int64_t channels = layer.transposed_ ? weight[0] : weight[1] * layer.groups_;
  TORCH_CHECK(
      input.dim() == 4 && input.size(1) == channels,
      "a convolution of a batch with ", channels, " channels got an input of size ", input.sizes());
  if (layer.transposed_ && input.size(2) > 0 && input.size(3) > 0) {
    const std::vector<int64_t> sizes = conv_input_size(
        input.sizes(), weight, layer.padding_, layer.output_padding_, layer.stride_,
        layer.dilation_, layer.groups_);
    // As the layer that it replaces gives.
    if (std::min(sizes[2], sizes[3]) == 0) return Tensor(at::detail::empty_cpu(sizes, kFloat));
  }
  TORCH_CHECK(
      gives_output(layer, input.sizes(), 0) && gives_output(layer, input.sizes(), 1),
      "an input of size ", input.sizes(), " is too small for the convolution's kernel");
  return convolution2d::run(layer, input);
}

} // namespace at::native::xnnpack::internal::checked_convolution2d

#define convolution2d checked_convolution2d
#include <ATen/native/xnnpack/OpContext.cpp>
