// A narrow weight has a row for each output. own_operators.yaml describes the formats.
#pragma once

#include <cstddef>
#include <cstdint>

namespace selective::narrow {

enum class Format { int8, int4, float16, bfloat16 };

struct Rows {
  Format format;
  size_t outputs, depth;
  // Of int4 alone: how many values share a scale, and whether that is bfloat16 or float32.
  size_t block = 0, scale_bytes = 0;

  size_t blocks() const { return block ? depth / block : 0; }
  size_t value_bytes() const {
    return format == Format::int4 ? depth / 2 : format == Format::int8 ? depth : 2 * depth;
  }
  size_t row_bytes() const { return value_bytes() + blocks() * scale_bytes; }
  bool operator==(const Rows& other) const {
    return format == other.format && outputs == other.outputs && depth == other.depth &&
        block == other.block && scale_bytes == other.scale_bytes;
  }
};

inline uint8_t nibble(const uint8_t* bytes, size_t place) {
  return bytes[place / 2] >> place % 2 * 4 & 15;
}

// How some kernels want a weight: in panels that each hold a few rows.
struct Layout {
  virtual size_t panel_rows(const Rows& of) const = 0;
  virtual size_t panel_bytes(const Rows& of) const = 0;
  // `panel` is all zeros. `spare` has room for as many rows, and both are padded.
  virtual void pack(
      const Rows& of, const uint8_t* rows, size_t count, uint8_t* panel, uint8_t* spare) const = 0;
  // Gives back one row as it was stored. `row` is all zeros.
  virtual void unpack(const Rows& of, const uint8_t* panel, size_t place, uint8_t* row) const = 0;
};

} // namespace selective::narrow
