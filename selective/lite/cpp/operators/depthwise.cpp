#include "depthwise.h"

#include <xnnpack/dwconv.h>

namespace selective::operators {
namespace {

// The most pixels in one call of a kernel, which bounds the table of their addresses.
constexpr size_t longest_stretch = 256;

struct Kernel {
  xnn_dwconv_unipass_ukernel_fn function;
  size_t taps, tile;
};

Kernel kernel_for(size_t taps) {
  if (const auto* found = has_vector_kernels() ? depthwise_kernel(taps) : nullptr) {
    return {found->minmax.unipass, found->primary_tile, found->channel_tile};
  }
  return {
      reinterpret_cast<xnn_dwconv_unipass_ukernel_fn>(xnn_f32_dwconv_ukernel_9p1c__scalar_acc2), 9,
      1};
}

// The address of each tap of some pixels in one row of the output. Those in the padding stay zeros.
void find_taps(
    const Shape& shape, const Matrix& pixels, size_t row, size_t first, size_t count, size_t taps,
    const void** addresses) {
  const Axis &y = shape.y, &x = shape.x;
  for (size_t down = 0; down < y.kernel; ++down) {
    const size_t line = row * y.stride + down * y.dilation - y.padding;
    for (size_t across = 0; line < y.input && across < x.kernel; ++across) {
      const void** address = addresses + down * x.kernel + across;
      size_t column = first * x.stride + across * x.dilation - x.padding;
      for (size_t left = count; left > 0; --left, column += x.stride, address += taps) {
        if (column < x.input) *address = pixels.data + (line * x.input + column) * pixels.row_step;
      }
    }
  }
}

} // namespace

bool takes_one_pass(const Shape& shape) {
  return has_vector_kernels() && depthwise_kernel(1) &&
      shape.taps() <= kernel_for(shape.taps()).taps;
}

void convolve_each_channel(
    const Shape& shape, const Matrix& pixels, const Weight& weight, float* output,
    const Ending& ending) {
  const Kernel kernel = kernel_for(shape.taps());
  const float* const packed = weight.packed_for_depthwise(kernel.taps, kernel.tile);
  const Axis& y = shape.y;
  const size_t channels = shape.groups, width = shape.x.output();
  const size_t passes = pieces(shape.taps(), kernel.taps), taps = passes * kernel.taps;
  const size_t pass_size = (kernel.taps + 1) * rounded_up(channels, kernel.tile);
  const size_t stretch = std::min(longest_stretch, width), stretches = pieces(width, stretch);
  const Scratch zeros(channels);
  clear(zeros.get(), channels);
  const double work = (work_of_a_move + 4 * shape.taps()) * channels * shape.pixels();
  spread_range(stretches * y.output(), 1, work, [&](size_t task, size_t end) {
    std::vector<const void*> addresses(stretch * taps);
    const Scratch partial(passes > 1 ? stretch * channels : 0);
    // A kernel adds an offset to every address but that of the zeros. So rows that do not reach
    // into the padding share a table.
    size_t rows_on = 0;
    for (bool is_shared = false; task < end; ++task) {
      const size_t row = task % y.output(), first = task / y.output() * stretch;
      const size_t count = std::min(stretch, width - first), top = row * y.stride;
      const bool is_inside = top >= y.padding && top + y.reach() <= y.padding + y.input;
      rows_on = is_shared && is_inside && row > 0 ? rows_on + 1 : 0;
      is_shared = is_inside;
      if (!rows_on) {
        for (const void*& address : addresses) address = zeros.get();
        find_taps(shape, pixels, row, first, count, taps, addresses.data());
      }
      const size_t offset = bytes(rows_on * y.stride * shape.x.input * pixels.row_step);
      float* const sums = output + (row * width + first) * channels;
      for (size_t pass = 0; pass < passes; ++pass) {
        kernel.function(
            channels, count, &addresses[pass * kernel.taps], packed + pass * pass_size,
            pass ? partial.get() : sums, taps * sizeof(void*), 0, offset, zeros.get(),
            &ending.bounds);
        if (pass) add(sums, partial.get(), sums, count * channels);
      }
      ending(sums, count, channels);
    }
  });
}

} // namespace selective::operators
