// Convolutions as indirect products over a channels-last image.
#include "addresses.h"

namespace selective::routes {
namespace {

// The sums of pixels [first, end) for some packed channels, a pixel to a row.
void convolve_pixels(
    Addresses& addresses, size_t depth, size_t first, size_t end, const float* packed,
    size_t channels, float* to, size_t to_step, const Kernels& with, const Finish& finish) {
  const size_t length = bytes(depth / addresses.stretches());
  const size_t table_size = addresses.stretches() * with.rows * sizeof(void*);
  const size_t rest = with.in_half_panel(channels), whole = channels - rest;
  const float* const last = packed + packed_size(depth, whole);
  for (size_t pixel = first; pixel < end; pixel += with.rows, to += with.rows * to_step) {
    const size_t rows = std::min(with.rows, end - pixel), offset = addresses.move_to(pixel, rows);
    if (whole) {
      with.indirect_gemm(
          rows, whole, length, table_size, addresses.table(), packed, to, bytes(to_step),
          bytes(with.columns), offset, nullptr, &finish.bounds);
    }
    if (rest) {
      with.half_indirect_gemm(
          rows, rest, length, table_size, addresses.table(), last, to + whole, bytes(to_step), 0,
          offset, nullptr, &finish.bounds);
    }
  }
}

} // namespace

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
      clear(to + margin + x.input * shape.inputs, x.padding_after * shape.inputs);
      const float* from = input + group * shape.inputs * shape.channel_step + row * y.input_step;
      rearrange(
          {from, x.input, shape.inputs, x.input_step, shape.channel_step}, to + margin,
          shape.inputs);
    }
  });
}

void convolve(
    const Shape& shape, const float* images, const float* packed, float* output, bool is_last,
    const Kernels& with, const Finish& finish) {
  const size_t pixels = shape.pixels(), channels = shape.groups * shape.outputs;
  const size_t width = std::min(block_width(shape.depth()), shape.outputs);
  const size_t blocks = pieces(shape.outputs, width), tile = 16 * kernels().rows;
  const double work = double(pixels) * channels * shape.depth();
  const size_t band =
      rounded_up(pieces(pixels, pieces(tasks_for(work), shape.groups * blocks)), with.rows);
  const size_t bands = pieces(pixels, band);
  spread(shape.groups * blocks * bands, work, [&](size_t task) {
    const size_t group = task / bands / blocks, first = task / bands % blocks * width;
    const size_t count = std::min(width, shape.outputs - first),
                 channel = group * shape.outputs + first;
    const float* image = images + group * shape.image_size();
    const float* block = packed + group * shape.packed_group() + packed_size(shape.depth(), first);
    const Scratch sums(is_last ? 0 : tile * count);
    Addresses addresses(shape, image, with.rows);
    const size_t start = task % bands * band, stop = std::min(pixels, start + band);
    for (size_t pixel = start; pixel < stop; pixel += tile) {
      const size_t end = std::min(stop, pixel + tile);
      float* const to = is_last ? output + pixel * channels + channel : sums.get();
      convolve_pixels(
          addresses, shape.depth(), pixel, end, block, count, to, is_last ? channels : count, with,
          finish);
      is_last ? finish(to, end - pixel, count)
              : transpose(to, count, output + channel * pixels + pixel, pixels, end - pixel, count);
    }
  });
}

} // namespace selective::routes
