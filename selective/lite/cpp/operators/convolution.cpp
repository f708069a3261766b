// Convolutions in one and two dimensions, with the addition and the activation that follow them.
#include "depthwise.h"
#include "layer_inputs.h"

namespace selective::operators {
namespace {

void fill(
    float* to, const Shape& shape, const Image& given, const Weight& weight, const Image* added,
    const Activation& activation) {
  const bool is_depthwise = shape.groups > 1 && shape.inputs == 1 && shape.outputs == 1;
  const bool is_pointwise = !is_depthwise && shape.y.is_pointwise() && shape.x.is_pointwise();
  const Image input = is_depthwise || is_pointwise ? given.with_channels_last() : given;
  const float* const packed = is_depthwise ? nullptr : weight.packed_for_products(shape.groups);
  const Scratch images(is_depthwise || is_pointwise ? 0 : shape.groups * shape.image_size());
  const auto is_even = [](const Image& of) { return of.batch_step == of.pixels() * of.pixel_step; };
  const size_t together =
      is_pointwise && is_even(input) && (!added || is_even(*added)) ? input.batch : 1;
  const size_t channels = weight.outputs, rows = together * shape.pixels();
  for (size_t item = 0; item < input.batch; item += together, to += rows * channels) {
    const Ending ending(
        activation, added ? added->pixels_of(item) : Matrix{}, to, channels,
        !is_depthwise || takes_one_pass(shape));
    if (is_depthwise) {
      convolve_each_channel(shape, input.pixels_of(item), weight, to, ending);
    } else if (!is_pointwise) {
      lay_out(shape, input.item(item), images.get());
      convolve(shape, images.get(), packed, to, true, layer_kernels(), ending);
    }
    for (size_t group = 0; is_pointwise && group < shape.groups; ++group) {
      compute_packed(
          {input.item(item) + group * shape.inputs, rows, shape.inputs, input.pixel_step, 1},
          packed + group * shape.packed_group(), shape.outputs, to + group * shape.outputs,
          channels, layer_kernels(), ending);
    }
  }
}

IValue convolution(const IValue* arguments) {
  const Image input(arguments[0]);
  const Weight weight(arguments + 1);
  const Shape shape =
      shape_of(input, weight.outputs, weight.depth, arguments + 3, arguments[7].toInt());
  const Activation activation(arguments + 9);
  const Sizes sizes{input.batch, weight.outputs, shape.y.output(), shape.x.output()};
  const Tensor output = input.blank(sizes);
  std::optional<Image> added;
  if (!is_absent(arguments[8])) added = Image(arguments[8]).with_channels_last();
  const bool is_apart = added && !(*added == sizes && added->tensor.dim() == output.dim());
  if (input.batch) {
    fill(
        writable(output), shape, input, weight, added && !is_apart ? &*added : nullptr,
        is_apart ? Activation() : activation);
  }
  return is_apart ? combined(add, Image(output), *added, activation) : output;
}

const Defined defined(
    "selective::convolution(Tensor input, Tensor weight, bool has_bias, int[] kernel, "
    "int[] stride, int[] padding, int[] dilation, int groups, Tensor? added, str activation, "
    "float[] parameters) -> Tensor",
    convolution);

} // namespace
} // namespace selective::operators
