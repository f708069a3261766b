// What an indirect product is given in place of the rows of a matrix.
#pragma once

#include "convolution.h"

#include <vector>

namespace selective::routes {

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

} // namespace selective::routes
