// Convolutions as indirect products over a channels-last image.
#include "convolution.h"

#include <vector>

namespace selective::routes {
namespace {

// The addresses that a kernel reads for a tile of pixels.
class Addresses {
 public:
  Addresses(const Shape& shape, const float* image, size_t rows)
      : shape_(shape),
        image_(image),
        rows_(rows),
        width_(shape.x.output()),
        line_(shape.x.padded() * shape.inputs),
        // Without dilation, a whole row of the kernel is one stretch of the image.
        across_(shape.x.dilation == 1 ? 1 : shape.x.kernel),
        // Arm's kernels load the next pointers before they know that there are none.
        table_((stretches() + 1) * rows, image) {}

  size_t stretches() const { return shape_.y.kernel * across_; }
  const void** table() { return table_.data(); }

  // Gives the bytes that the kernel is to add to each. Tiles within one row share a table.
  size_t move_to(size_t pixel, size_t count) {
    const Axis &y = shape_.y, &x = shape_.x;
    size_t down = pixel / width_, column = pixel % width_;
    const auto corner = [&] {
      return image_ + down * y.stride * line_ + column * x.stride * shape_.inputs;
    };
    const bool is_straight = count == rows_ && column + count <= width_;
    if (is_straight && straight_) return bytes(corner() - straight_);
    straight_ = is_straight ? corner() : nullptr;
    for (size_t row = 0; row < rows_; ++row) {
      const float* start = corner();
      const void** entry = table() + row;
      for (size_t tap = 0; tap < y.kernel; ++tap, start += y.dilation * line_) {
        for (size_t step = 0; step < across_; ++step, entry += rows_) {
          *entry = start + step * x.dilation * shape_.inputs;
        }
      }
      if (row + 1 < count && ++column == width_) column = 0, ++down;
    }
    return 0;
  }

 private:
  const Shape& shape_;
  const float* const image_;
  const size_t rows_, width_, line_, across_;
  std::vector<const void*> table_;
  const float* straight_ = nullptr; // The first corner, if the table is of such a tile.
};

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
