// A batch of images, or of signals, which count as images of one row.
#pragma once

#include "operator.h"

namespace selective::operators {

struct Sizes {
  size_t batch, channels, height, width;

  size_t pixels() const { return height * width; }
  size_t count() const { return batch * channels * pixels(); }
  bool operator==(const Sizes& other) const { return !std::memcmp(this, &other, sizeof(Sizes)); }
};

struct Image : Sizes {
  // Fails unless it has three dimensions or four.
  explicit Image(Tensor floats);
  explicit Image(const IValue& value) : Image(checked_floats(value)) {}

  Tensor tensor;
  // That of a dimension of size 1 is whatever makes the others even.
  size_t batch_step, channel_step, row_step, pixel_step;

  const float* item(size_t place) const { return data(tensor) + place * batch_step; }
  // Only for one whose channels are last: all the pixels of an item, one to a row.
  Matrix pixels_of(size_t place) const { return {item(place), pixels(), channels, pixel_step, 1}; }

  // Itself or a copy, with adjacent channels and evenly spaced pixels.
  Image with_channels_last() const;
  // Repeated along its dimensions of size 1, with no copy.
  Image expanded(const Sizes& sizes) const;
  // A new tensor with as many dimensions.
  Tensor blank(const Sizes& sizes, bool has_channels_last = true) const;
  Tensor copied(bool has_channels_last) const;
};

} // namespace selective::operators
