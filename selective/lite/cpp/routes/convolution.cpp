// The route of convolutions in one and two dimensions.
#include "convolution.h"
#include "weights.h"

#include <ATen/native/ConvUtils.h>

#include <climits>

namespace selective::routes {
namespace {

// One number stands for every axis.
bool read(const IValue& list, size_t axis, size_t axes, int64_t least, size_t& value) {
  if (!list.isList()) return false;
  const auto items = list.toListRef();
  if (items.size() != 1 && items.size() != axes) return false;
  const IValue& item = items[items.size() == 1 ? 0 : axis];
  if (!item.isInt() || item.toInt() < least || item.toInt() > SHRT_MAX) return false;
  value = item.toInt();
  return true;
}

std::optional<Shape> shape_of(const Tensor& input, const Tensor& weight, const IValue* arguments) {
  const int64_t rank = input.dim(), groups = arguments[8].isInt() ? arguments[8].toInt() : 0;
  if (rank < 3 || rank > 4 || weight.dim() != rank || arguments[6].toBool() || groups < 1 ||
      weight.size(0) % groups != 0 || input.size(1) != weight.size(1) * groups) {
    return {};
  }
  Shape shape{{}, {}, size_t(groups), size_t(weight.size(1)), size_t(weight.size(0) / groups)};
  shape.channel_step = input.stride(1);
  for (int64_t dim = 2; dim < rank; ++dim) {
    Axis& axis = dim == rank - 1 ? shape.x : shape.y;
    axis.input = input.size(dim), axis.input_step = input.stride(dim),
    axis.kernel = weight.size(dim);
    size_t unused = 0;
    if (!read(arguments[3], dim - 2, rank - 2, 1, axis.stride) ||
        !read(arguments[4], dim - 2, rank - 2, 0, axis.padding) ||
        !read(arguments[4], dim - 2, rank - 2, 0, axis.padding_after) ||
        !read(arguments[5], dim - 2, rank - 2, 1, axis.dilation) ||
        !read(arguments[7], dim - 2, rank - 2, 0, unused) ||
        double(axis.kernel - 1) * axis.dilation >= axis.padded()) {
      return {};
    }
  }
  const double floats = double(shape.y.padded()) * shape.x.padded() * input.size(1);
  return floats < INT_MAX / sizeof(float) ? std::optional(shape) : std::nullopt;
}

// The depth runs over the kernel's rows, then its columns, then the channels.
void pack_weight(const Shape& shape, const Tensor& given, float* packed) {
  const Tensor weight = padded(given);
  const size_t depth = shape.depth(), panel = kernels().columns;
  const size_t panels = pieces(shape.outputs, panel);
  const bool is_in_order = !weight.is_contiguous() || shape.taps() == 1 || shape.inputs == 1;
  spread(shape.groups * panels, work_of_a_move * weight.numel(), [&](size_t task) {
    const size_t group = task / panels, first = task % panels * panel;
    const size_t count = std::min(panel, shape.outputs - first);
    const float* from = data(weight) + (group * shape.outputs + first) * depth;
    const Scratch reordered(is_in_order ? 0 : count * depth);
    for (size_t at = 0; !is_in_order && at < count * depth; at += depth) {
      transpose(
          from + at, shape.taps(), reordered.get() + at, shape.inputs, shape.inputs, shape.taps());
    }
    pack(
        {is_in_order ? from : reordered.get(), depth, count, 1, depth}, nullptr,
        packed + group * shape.packed_group() + packed_size(depth, first));
  });
}

// With channels first, this is the weight times the image, and nothing needs to be rearranged.
void mix_channels(
    const Shape& shape, const Tensor& input, const Tensor& weight, const float* bias, float* to) {
  const size_t pixels = shape.pixels();
  const Matrix left{data(weight), shape.outputs, shape.inputs, shape.inputs, 1};
  for (int64_t image = 0; image < input.size(0); ++image) {
    const float* from = data(input) + image * shape.inputs * pixels;
    compute({left, {from, shape.inputs, pixels, pixels, 1}, to, pixels});
    for (size_t channel = 0; channel < shape.outputs; ++channel, to += pixels) {
      if (bias) add(to, bias[channel], to, pixels);
    }
  }
}

IValue convolution(const IValue* arguments) {
  const Tensor *given = floats(arguments[0]), *weight = floats(arguments[1]);
  const Tensor* const added = floats(arguments[2]);
  const auto found = given && weight ? shape_of(*given, *weight, arguments) : std::nullopt;
  if (!found) return {};
  const Shape& shape = *found;
  const int64_t channels = weight->size(0), pixels = shape.pixels();
  const bool has_bias =
      added && added->dim() == 1 && added->numel() == channels && added->is_contiguous();
  const bool is_dense =
      weight->is_contiguous() || weight->is_contiguous(c10::MemoryFormat::ChannelsLast);
  const bool is_depthwise = shape.inputs == 1 && shape.groups > 1;
  // With one channel or one pixel, the result's strides depend on which kernel PyTorch chooses.
  if (!(has_bias || is_absent(arguments[2])) || !is_dense || channels == 1 || pixels == 1 ||
      (is_depthwise && (shape.outputs > 1 || !depthwise_kernel(1)))) {
    return {};
  }
  const bool is_image = given->dim() == 4;
  const bool is_last = is_image && at::native::thnn_conv_use_channels_last(*given, *weight);
  c10::DimVector sizes{
      given->size(0), channels, int64_t(shape.y.output()), int64_t(shape.x.output())};
  if (!is_image) sizes.erase(sizes.begin() + 2);
  const Tensor output =
      empty(sizes, is_last ? c10::MemoryFormat::ChannelsLast : c10::MemoryFormat::Contiguous);
  const float* const bias = has_bias ? data(*added) : nullptr;
  if (shape.y.is_pointwise() && shape.x.is_pointwise() && shape.groups == 1 && !is_last &&
      given->is_contiguous()) {
    mix_channels(shape, *given, *weight, bias, writable(output));
    return output;
  }

  const Tensor input = padded(*given);
  if (is_depthwise) {
    const Tensor taps = padded(*weight);
    for (int64_t image = 0; image < input.size(0); ++image) {
      convolve_depthwise(
          shape, data(input) + image * input.stride(0), data(taps), bias,
          writable(output) + image * channels * pixels, is_last);
    }
    return output;
  }

  const size_t size = shape.groups * shape.packed_group();
  const auto fill = [&](float* to) { pack_weight(shape, *weight, to); };
  float* packed = packed_once(*weight, Layout::convolution, shape.groups, size, fill);
  const Scratch for_this_call(packed ? 0 : size), images(shape.groups * shape.image_size());
  if (!packed) fill(packed = for_this_call.get());
  for (size_t group = 0; group < shape.groups; ++group) {
    const float* own = bias ? bias + group * shape.outputs : nullptr;
    set_bias(packed + group * shape.packed_group(), shape.depth(), shape.outputs, own);
  }
  for (int64_t image = 0; image < input.size(0); ++image) {
    lay_out(shape, data(input) + image * input.stride(0), images.get());
    convolve(shape, images.get(), packed, writable(output) + image * channels * pixels, is_last);
  }
  return output;
}

const Routed route("_convolution", "", convolution);

} // namespace
} // namespace selective::routes
