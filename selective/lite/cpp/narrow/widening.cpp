// Layers whose activations stay float32. A few columns of the weight are widened at a time, into
// the layout of the float32 kernels.
#include "layers.h"

namespace selective::narrow {
namespace {

// Widening a block pays only if several tiles of rows pass over it.
constexpr size_t rows_worth_a_block = 16;
// Of the scales of a block of int4, so that a product with them takes few calls.
constexpr size_t copies_of_scales = 8;

template <size_t size>
void copy_items(const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step, size_t count) {
  for (; count; --count, from += from_step * size, to += to_step * size)
    std::memcpy(to, from, size);
}

void copy_items(
    size_t size, const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step, size_t count) {
  const auto copy = size == 1 ? copy_items<1> : size == 2 ? copy_items<2> : copy_items<4>;
  copy(from, from_step, to, to_step, count);
}

// A panel is the transposition of its rows. A byte of int4 pairs a value from the first half of a
// block with one from the second, so that each half widens as a whole.
struct Transposed final : Layout {
  size_t panel_rows(const Rows&) const override { return kernels().columns; }
  size_t panel_bytes(const Rows& of) const override { return panel_rows(of) * of.row_bytes(); }

  void pack(
      const Rows& of, const uint8_t* rows, size_t count, uint8_t* panel, uint8_t*) const override {
    const size_t width = panel_rows(of), values = of.value_bytes(), half = of.block / 2;
    for (size_t place = 0; place < count; ++place, rows += of.row_bytes()) {
      if (!of.block) {
        const size_t size = values / of.depth;
        copy_items(size, rows, 1, panel + place * size, width, of.depth);
        continue;
      }
      uint8_t* to = panel + place;
      for (size_t first = 0; first < of.depth; first += of.block) {
        for (size_t at = first; at < first + half; ++at, to += width) {
          *to = nibble(rows, at) | nibble(rows, at + half) << 4;
        }
      }
      uint8_t* const scales = panel + width * values + place * of.scale_bytes;
      copy_items(of.scale_bytes, rows + values, 1, scales, width, of.blocks());
    }
  }

  void unpack(const Rows& of, const uint8_t* panel, size_t place, uint8_t* row) const override {
    const size_t width = panel_rows(of), values = of.value_bytes(), half = of.block / 2;
    if (!of.block) {
      const size_t size = values / of.depth;
      return copy_items(size, panel + place * size, width, row, 1, of.depth);
    }
    const uint8_t* from = panel + place;
    for (size_t first = 0; first < of.depth; first += of.block) {
      for (size_t at = first; at < first + half; ++at, from += width) {
        row[at / 2] |= (*from & 15) << at % 2 * 4;
        row[(at + half) / 2] |= (*from >> 4) << at % 2 * 4;
      }
    }
    const uint8_t* const scales = panel + width * values + place * of.scale_bytes;
    copy_items(of.scale_bytes, scales, width, row + values, 1, of.blocks());
  }
};

// `spare` has room for the copies of the scales, and then for a byte of each value of a block.
void widen_nibbles(const Rows& of, const uint8_t* panel, size_t width, float* to, float* spare) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  const size_t half = of.block / 2 * width, run = copies_of_scales * width;
  const uint8_t* scales = panel + width * of.value_bytes();
  uint8_t* const values = reinterpret_cast<uint8_t*>(spare + run);
  for (size_t block = 0; block < of.blocks(); ++block, scales += width * of.scale_bytes) {
    for (size_t at = 0; at < half; at += sizeof(Bytes), panel += sizeof(Bytes)) {
      Bytes pairs;
      std::memcpy(&pairs, panel, sizeof(pairs));
      const Bytes low = pairs & 15, high = pairs >> 4;
      std::memcpy(values + at, &low, sizeof(low));
      std::memcpy(values + half + at, &high, sizeof(high));
    }
    widen_bytes(values, 8, 1, to, 2 * half);
    widen_scales(of, scales, spare, width);
    for (size_t done = width; done < run; done *= 2) std::memcpy(spare + done, spare, bytes(done));
    for (const float* end = to + 2 * half; to < end; to += run) multiply(to, spare, to, run);
  }
}

struct Widening final : Multiplier {
  const Layout& layout() const override {
    static const Transposed layout;
    return layout;
  }

  Activations prepare(const float* values, size_t rows, size_t) const override {
    return {
        reinterpret_cast<const uint8_t*>(values), rows, sizeof(float), nullptr, true, Scratch()};
  }

  void multiply(
      const Activations& left, size_t first, size_t end, const Rows& of, const uint8_t* panels,
      size_t columns, float* to, const Finish& finish) const override {
    const size_t each = kernels().columns, depth = of.depth, panel = packed_size(depth, each);
    const size_t width = end - first < rows_worth_a_block ? each : block_width(depth);
    const Matrix rows{
        reinterpret_cast<const float*>(left.data) + first * depth, end - first, depth, depth, 1};
    const Scratch block(packed_size(depth, std::min(width, columns)));
    const Scratch spare(of.block ? (copies_of_scales + of.block / 4) * each : 0);
    for (size_t column = 0; column < columns; column += width) {
      const size_t count = std::min(width, columns - column);
      for (size_t done = 0; done < count; done += each, panels += each * of.row_bytes()) {
        float* const bias = block.get() + done / each * panel;
        clear(bias, each);
        if (of.format == Format::int4) {
          widen_nibbles(of, panels, each, bias + each, spare.get());
        } else if (of.format == Format::int8) {
          widen_bytes(panels, 0, 1, bias + each, depth * each);
        } else {
          widen_halves(of.format, panels, bias + each, depth * each);
        }
      }
      multiply_packed(rows, block.get(), count, to + column, of.outputs, kernels(), finish);
    }
  }
};

const Defined defined[] = {
    {"selective::narrow_linear(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters) -> Tensor",
     [](const IValue* arguments) -> IValue { return linear(arguments, Widening()); }},
    {"selective::narrow_convolution(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, "
     "int[] kernel, int[] stride, int[] padding, int[] dilation) -> Tensor",
     [](const IValue* arguments) -> IValue { return convolution(arguments, Widening()); }},
};

} // namespace
} // namespace selective::narrow
