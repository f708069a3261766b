#include "integer_kernels.h"

#include <xnnpack/pack.h>

#include <cmath>
#include <cstring>

extern "C" void use_newer_kernels(xnn_gemm_config* int8, xnn_gemm_config* int4);

namespace selective::narrow {
namespace {

// The int4 kernels leave each value in the high half of a byte, so its scale is a sixteenth.
uint16_t scaled_bfloat16(const uint8_t* bytes, float factor) {
  uint16_t bits;
  std::memcpy(&bits, bytes, sizeof(bits));
  return float_as_uint32(uint32_as_float(uint32_t(bits) << 16) * factor) >> 16;
}

// A panel starts with a sum for each row. Those of int8 end with a scale and a bias for each, and
// those of int4 have scales after each block, and end with a bias.
struct Panel {
  explicit Panel(const Rows& of) : of(of), with(*integer_kernels(of.format)) {}

  const Rows& of;
  const xnn_gemm_config& with;
  const size_t rows = with.nr, run = 1 << with.log2_kr, shuffle = run << with.log2_sr;
  const size_t start = rows * sizeof(float);

  size_t end() const {
    return start + rows * (of.block ? of.row_bytes() : round_up_po2(of.depth, shuffle));
  }
  size_t size() const { return end() + rows * sizeof(float) * (of.block ? 1 : 2); }
  // SSE's int4 kernels need each panel aligned, which an odd number of blocks would undo.
  size_t step() const { return round_up_po2(size(), 16); }
  size_t block(size_t number) const { return start + number * rows * (of.block / 2 + 2); }
  size_t scale(size_t number, size_t row) const { return block(number + 1) - 2 * (rows - row); }
};

struct IntegerLayout final : Layout {
  size_t panel_rows(const Rows& of) const override { return Panel(of).rows; }

  size_t panel_bytes(const Rows& of) const override { return Panel(of).step(); }

  void pack(const Rows& of, const uint8_t* rows, size_t count, uint8_t* to, uint8_t* spare)
      const override {
    const Panel panel(of);
    const size_t turns = panel.shuffle / panel.run, blocks = of.blocks(), values = of.value_bytes();
    if (of.format == Format::int8) {
      const xnn_qs8_packing_params sums_alone{1};
      panel.with.pack_gemm_goi(
          1, count, of.depth, panel.rows, panel.run, turns, rows, nullptr, nullptr, to, 0,
          &sums_alone);
      float* const scales = reinterpret_cast<float*>(to + panel.end());
      for (size_t row = 0; row < count; ++row) scales[row] = 1;
      return;
    }
    uint8_t* const scales = spare + count * values;
    for (size_t row = 0; row < count; ++row, rows += of.row_bytes()) {
      std::memcpy(spare + row * values, rows, values);
      std::memcpy(scales + 2 * row * blocks, rows + values, 2 * blocks);
      for (size_t block = 0; block < blocks; ++block) {
        const uint16_t scale = scaled_bfloat16(rows + values + 2 * block, 1.0f / 16);
        std::memcpy(to + panel.scale(block, row), &scale, sizeof(scale));
      }
    }
    const xnn_qs8_qc4w_packing_params sums_alone{1, 8};
    panel.with.pack_gemm_goi_bl(
        1, count, of.depth, panel.rows, panel.run, turns, of.block, spare, nullptr, scales, to,
        2 * panel.rows, 0, &sums_alone);
  }

  void unpack(const Rows& of, const uint8_t* from, size_t place, uint8_t* row) const override {
    const Panel panel(of);
    const size_t run = panel.run, mask = panel.shuffle - 1;
    for (size_t first = 0; !of.block && first < round_up_po2(of.depth, panel.shuffle);
         first += run) {
      const size_t at = (first & ~mask) + ((first + place * run) & mask);
      const uint8_t* const values = from + panel.start + first * panel.rows + place * run;
      if (at < of.depth) std::memcpy(row + at, values, min(run, of.depth - at));
    }
    for (size_t block = 0; block < of.blocks(); ++block) {
      const uint8_t* pairs = from + panel.block(block) + place * run;
      const size_t end = (block + 1) * of.block;
      for (size_t first = block * of.block; first < end;
           first += 2 * run, pairs += panel.rows * run) {
        for (size_t low = first, high = first + run; low < first + run; ++low, ++high) {
          const uint8_t pair = pairs[low - first] ^ 0x88;
          row[low / 2] |= (pair & 15) << low % 2 * 4;
          row[high / 2] |= (pair >> 4) << high % 2 * 4;
        }
      }
      const uint16_t scale = scaled_bfloat16(from + panel.scale(block, place), 16);
      std::memcpy(row + of.value_bytes() + 2 * block, &scale, sizeof(scale));
    }
  }
};

struct Chosen {
  Chosen() {
    if (!xnn_init_hardware_config()) return;
    int8 = *xnn_init_qd8_f32_qc8w_gemm_config(), int4 = *xnn_init_qd8_f32_qb4w_gemm_config();
    use_newer_kernels(&int8, &int4);
  }

  xnn_gemm_config int8{}, int4{};
};

} // namespace

const xnn_gemm_config* integer_kernels(Format format) {
  static const Chosen chosen;
  const xnn_gemm_config& config = format == Format::int8 ? chosen.int8 : chosen.int4;
  return config.mr ? &config : nullptr;
}

const Layout& integer_layout() {
  static const IntegerLayout layout;
  return layout;
}

void multiply_tile(
    const Rows& of, const int8_t* left, size_t rows, const xnn_qd8_quantization_params* roundings,
    size_t step, const uint8_t* panels, size_t columns, float* to, size_t to_step) {
  const Panel panel(of);
  const xnn_gemm_config& with = panel.with;
  // The int8 kernels read its first two fields.
  const xnn_f32_qb4w_minmax_params unclamped{{-INFINITY, INFINITY, of.block}};
  // A kernel computes the last row again for each that is missing, and may store that instead.
  xnn_qd8_quantization_params all[XNN_MAX_MR];
  for (size_t row = 0; row < with.mr; ++row) all[row] = roundings[min(row, rows - 1) * step];
  // A tile costs the same however few of its rows are in use.
  const size_t each = 4 * rows <= with.mr || rows == 1 ? 1 : rows;
  // Each core of a mixed processor has its favourites, and the first core's run on all.
  const auto kernel = with.minmax.dqgemm[each == 1 ? 0 : with.mr - 1].function[0];
  const size_t width = panel.size() == panel.step() ? columns : panel.rows;
  for (size_t column = 0; column < columns; column += width, panels += panel.step()) {
    for (size_t row = 0; row < rows; row += each) {
      kernel(
          each, min(width, columns - column), of.depth, left + row * of.depth, of.depth, panels,
          to + row * to_step + column, to_step * sizeof(float), with.nr * sizeof(float), &unclamped,
          all + row);
    }
  }
}

void set_factors(const Rows& of, uint8_t* panels, const float* factors, const float* bias) {
  const Panel panel(of);
  for (size_t first = 0; first < of.outputs; first += panel.rows, panels += panel.step()) {
    float* const to = reinterpret_cast<float*>(panels + panel.end());
    for (size_t row = 0; row < min(panel.rows, of.outputs - first); ++row) {
      to[row] = factors ? factors[first + row] : 1;
      to[panel.rows + row] = bias ? bias[first + row] : 0;
    }
  }
}

bool can_gather(const Rows& of, size_t stretches) {
  const Panel panel(of);
  return of.format == Format::int8 && of.depth / stretches % panel.shuffle == 0 &&
      panel.size() == panel.step() && panel.with.minmax.dqigemm[panel.with.mr - 1].function[0];
}

void gather_tile(
    const Rows& of, const void** table, size_t stretches, size_t offset, size_t rows,
    const xnn_qd8_quantization_params& rounding, const uint8_t* panels, size_t columns, float* to,
    size_t to_step) {
  const xnn_gemm_config& with = *integer_kernels(of.format);
  const xnn_f32_minmax_params unclamped{{-INFINITY, INFINITY}};
  // Some kernels load more than one.
  xnn_qd8_quantization_params all[XNN_MAX_MR];
  for (auto& each : all) each = rounding;
  with.minmax.dqigemm[with.mr - 1].function[0](
      rows, columns, of.depth / stretches, stretches * with.mr * sizeof(void*), table, panels, to,
      to_step * sizeof(float), with.nr * sizeof(float), offset, nullptr, nullptr, &unclamped, all);
}

} // namespace selective::narrow
