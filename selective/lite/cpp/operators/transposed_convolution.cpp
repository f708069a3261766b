// Transposed convolutions: each pixel's product with the weight is added to a patch of the result.
#include "../routes/convolution.h"
#include "ending.h"
#include "packing.h"

namespace selective::operators {
namespace {

constexpr size_t floats_of_a_band = 256 * 1024 / sizeof(float);

// `terms` has the channels of each tap in turn.
void add_patch(
    const Axis& y, const Axis& x, const Sizes& sizes, size_t pixel, const float* terms, float* to) {
  const size_t top = pixel / x.input * y.stride, left = pixel % x.input * x.stride;
  for (size_t down = 0; down < y.kernel; ++down) {
    const size_t row = top + down * y.dilation - y.padding;
    for (size_t across = 0; across < x.kernel; ++across, terms += sizes.channels) {
      const size_t column = left + across * x.dilation - x.padding;
      if (row >= sizes.height || column >= sizes.width) continue;
      float* const sums = to + (row * sizes.width + column) * sizes.channels;
      add(sums, terms, sums, sizes.channels);
    }
  }
}

IValue transposed_convolution(const IValue* arguments) {
  const Image input = Image(arguments[0]).with_channels_last();
  const IValue stored[] = {arguments[1], false};
  const Weight weight(stored);
  const size_t axes = arguments[3].toListRef().size();
  TORCH_CHECK(
      size_t(input.tensor.dim()) == axes + 2 && input.channels == weight.depth &&
          (input.pixels() || !input.batch),
      "Expected ", axes + 2, "-dimensional input with ", weight.depth,
      " channels to conv_transpose, but got input of size: ", input.tensor.sizes());
  const auto kernel = numbers(arguments[3], axes, 1), stride = numbers(arguments[4], axes, 1);
  const auto padding = numbers(arguments[5], axes, 0), more = numbers(arguments[6], axes, 0);
  const auto dilation = numbers(arguments[7], axes, 1);
  Axis y, x;
  Sizes sizes{input.batch, weight.outputs, 1, 1};
  for (size_t place = 0; place < axes; ++place) {
    const bool is_x = place == axes - 1;
    Axis& axis = is_x ? x : y;
    axis.input = is_x ? input.width : input.height;
    axis.kernel = kernel[place], axis.stride = stride[place];
    axis.padding = padding[place], axis.dilation = dilation[place];
    const double size = (axis.input - 1.0) * axis.stride + (axis.kernel - 1.0) * axis.dilation + 1 +
        more[place] - 2.0 * axis.padding;
    TORCH_CHECK(size >= 1 && size <= INT32_MAX, "Output size is too small, or too large");
    TORCH_CHECK(sizes.channels % axis.kernel == 0, "the weight does not fit the kernel");
    (is_x ? sizes.width : sizes.height) = size;
    sizes.channels /= axis.kernel;
  }
  const Tensor* const bias = floats(arguments[2]);
  TORCH_CHECK(
      bias ? size_t(bias->numel()) == sizes.channels && bias->is_contiguous()
           : is_absent(arguments[2]),
      "the bias does not fit the weight");
  const Activation activation(arguments + 8);
  const Tensor output = input.blank(sizes);
  const size_t size = sizes.pixels() * sizes.channels;
  const size_t band = rounded_up(pieces(floats_of_a_band, weight.outputs), 8 * kernels().rows);
  const Scratch terms(std::min(band, input.pixels()) * weight.outputs);
  for (size_t item = 0; item < input.batch; ++item) {
    float* const to = writable(output) + item * size;
    bias ? gather({data(*bias), sizes.pixels(), sizes.channels, 0, 1}, to, sizes.channels)
         : clear(to, size);
    for (size_t first = 0; first < input.pixels(); first += band) {
      const Matrix some = input.pixels_of(item).rows_from(first, band);
      compute_packed(
          some, weight.packed_for_products(1), weight.outputs, terms.get(), weight.outputs,
          layer_kernels());
      for (size_t at = 0; at < some.rows; ++at) {
        add_patch(y, x, sizes, first + at, terms.get() + at * weight.outputs, to);
      }
    }
    if (!activation.is_none()) activation(to, to, size);
  }
  return output;
}

const Defined defined(
    "selective::transposed_convolution(Tensor input, Tensor weight, Tensor? bias, int[] kernel, "
    "int[] stride, int[] padding, int[] output_padding, int[] dilation, str activation, "
    "float[] parameters) -> Tensor",
    transposed_convolution);

} // namespace
} // namespace selective::operators
