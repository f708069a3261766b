// What layers do with their input, whatever their weights are.
#pragma once

#include "../routes/convolution.h"
#include "image.h"

#include <climits>

namespace selective::operators {

inline Tensor contiguous(const Tensor& tensor) {
  if (tensor.is_contiguous()) return tensor;
  const Tensor copy = empty(tensor.sizes());
  make_dense(data(tensor), tensor.sizes(), tensor.strides(), writable(copy));
  return copy;
}

inline Tensor linear_output(const Tensor& input, size_t depth, size_t outputs) {
  TORCH_CHECK(
      input.dim() > 0 && size_t(input.size(-1)) == depth,
      "mat1 and mat2 shapes cannot be multiplied (", input.sizes(), " and ", depth, "x", outputs,
      ")");
  c10::DimVector sizes(input.sizes());
  sizes.back() = outputs;
  return empty(sizes);
}

// Undefined if it is absent.
inline Tensor linear_addend(const IValue& optional, const Tensor& output) {
  if (is_absent(optional)) return {};
  const Tensor added = contiguous(checked_floats(optional));
  TORCH_CHECK(
      added.sizes() == output.sizes(), "a linear layer cannot add ", added.sizes(), " to ",
      output.sizes());
  return added;
}

// From four arguments: the kernel, the stride, the padding before and after, and the dilation.
inline Shape shape_of(
    const Image& input, size_t outputs, size_t depth, const IValue* arguments, int64_t groups) {
  const size_t axes = arguments[0].toListRef().size();
  TORCH_CHECK(
      size_t(input.tensor.dim()) == axes + 2, "Expected ", axes + 2, "-dimensional input to conv",
      axes, "d, but got input of size: ", input.tensor.sizes());
  const auto kernel = numbers(arguments[0], axes, 1), stride = numbers(arguments[1], axes, 1);
  const auto padding = numbers(arguments[2], 2 * axes, 0),
             dilation = numbers(arguments[3], axes, 1);
  Shape shape{};
  for (size_t place = 0; place < axes; ++place) {
    const bool is_x = place == axes - 1;
    Axis& axis = is_x ? shape.x : shape.y;
    axis.input = is_x ? input.width : input.height;
    axis.input_step = is_x ? input.pixel_step : input.row_step;
    axis.kernel = kernel[place], axis.stride = stride[place], axis.dilation = dilation[place];
    axis.padding = padding[2 * place], axis.padding_after = padding[2 * place + 1];
    TORCH_CHECK(
        double(axis.kernel - 1) * axis.dilation < axis.padded() && (axis.input || !input.batch),
        "Kernel size can't be greater than actual input size, which is ", input.tensor.sizes());
  }
  TORCH_CHECK(
      groups > 0 && outputs % groups == 0 && depth % shape.y.kernel == 0 &&
          depth / shape.y.kernel % shape.x.kernel == 0,
      "the weight does not fit the kernel and the groups");
  shape.groups = groups, shape.channel_step = input.channel_step;
  shape.inputs = depth / shape.taps(), shape.outputs = outputs / groups;
  TORCH_CHECK(
      input.channels == shape.groups * shape.inputs, "Given groups=", groups, ", expected input",
      input.tensor.sizes(), " to have ", shape.groups * shape.inputs, " channels, but got ",
      input.channels, " channels instead");
  TORCH_CHECK(
      (double(shape.y.input) + shape.y.padding + shape.y.padding_after) *
              (double(shape.x.input) + shape.x.padding + shape.x.padding_after) * input.channels <
          std::min<double>(UINT_MAX, PTRDIFF_MAX / sizeof(float)),
      "the image is too large");
  return shape;
}

} // namespace selective::operators
