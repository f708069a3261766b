// Convolutions in one and two dimensions, as indirect products over a channels-last image.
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
  const size_t depth = shape.depth(), panel = kernels()->columns;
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

// Each group's channels become an image of their own, channels last, with the padding written out.
void lay_out(const Shape& shape, const float* input, float* images) {
  const Axis &y = shape.y, &x = shape.x;
  const size_t line = x.padded() * shape.inputs, margin = x.padding * shape.inputs;
  const double work = work_of_a_move * shape.groups * shape.image_size();
  spread_range(shape.groups * y.padded(), 1, work, [&](size_t first, size_t end) {
    for (size_t place = first; place < end; ++place) {
      const size_t group = place / y.padded(), row = place % y.padded() - y.padding;
      float* const to = images + place * line;
      if (row >= y.input) {
        clear(to, line);
        continue;
      }
      clear(to, margin);
      clear(to + line - margin, margin);
      const float* from = input + group * shape.inputs * shape.channel_step + row * y.input_step;
      rearrange(
          {from, x.input, shape.inputs, x.input_step, shape.channel_step}, to + margin,
          shape.inputs);
    }
  });
}

// The sums of pixels [first, end) for some packed channels, a pixel to a row.
void convolve_pixels(
    const Shape& shape, const float* image, size_t first, size_t end, const float* packed,
    size_t channels, float* to, size_t to_step, const void** starts) {
  const Kernels& with = *kernels();
  const Axis &y = shape.y, &x = shape.x;
  // Without dilation, a whole row of the kernel is one stretch of the image.
  const size_t across = x.dilation == 1 ? 1 : x.kernel, stretches = y.kernel * across;
  const size_t line = x.padded() * shape.inputs, width = x.output();
  const size_t length = bytes(shape.depth() / stretches);
  for (size_t pixel = first; pixel < end; pixel += with.rows, to += with.rows * to_step) {
    for (size_t row = 0; row < with.rows; ++row) {
      const unsigned at = std::min(pixel + row, end - 1), down = at / unsigned(width);
      const float* corner =
          image + down * y.stride * line + (at - down * width) * x.stride * shape.inputs;
      const void** start = starts + row;
      for (size_t tap = 0; tap < y.kernel; ++tap, corner += y.dilation * line) {
        for (size_t step = 0; step < across; ++step, start += with.rows) {
          *start = corner + step * x.dilation * shape.inputs;
        }
      }
    }
    with.indirect_gemm(
        std::min(with.rows, end - pixel), channels, length, stretches * with.rows * sizeof(void*),
        starts, packed, to, bytes(to_step), bytes(with.columns), 0, nullptr, &unclamped);
  }
}

void convolve(
    const Shape& shape, const float* images, const float* packed, float* output, bool is_last) {
  const size_t pixels = shape.pixels(), channels = shape.groups * shape.outputs;
  const size_t width = std::min(block_width(shape.depth()), shape.outputs);
  const size_t blocks = pieces(shape.outputs, width), tile = 16 * kernels()->rows;
  const double work = double(pixels) * channels * shape.depth();
  const size_t band =
      rounded_up(pieces(pixels, pieces(tasks_for(work), shape.groups * blocks)), tile);
  const size_t bands = pieces(pixels, band);
  spread(shape.groups * blocks * bands, work, [&](size_t task) {
    const size_t group = task / bands / blocks, first = task / bands % blocks * width;
    const size_t count = std::min(width, shape.outputs - first),
                 channel = group * shape.outputs + first;
    const float* image = images + group * shape.image_size();
    const float* block = packed + group * shape.packed_group() + packed_size(shape.depth(), first);
    const Scratch sums(is_last ? 0 : tile * count);
    // Arm's kernels load the next pointers before they know that there are none.
    std::vector<const void*> starts((shape.taps() + 1) * kernels()->rows, image);
    const size_t start = task % bands * band, stop = std::min(pixels, start + band);
    for (size_t pixel = start; pixel < stop; pixel += tile) {
      const size_t end = std::min(stop, pixel + tile);
      float* const to = is_last ? output + pixel * channels + channel : sums.get();
      convolve_pixels(
          shape, image, pixel, end, block, count, to, is_last ? channels : count, starts.data());
      if (!is_last)
        transpose(to, count, output + channel * pixels + pixel, pixels, end - pixel, count);
    }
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
      (is_depthwise && (shape.outputs > 1 || !has_depthwise_kernels()))) {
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
