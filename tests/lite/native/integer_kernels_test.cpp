// Packs random weights for this processor's integer kernels, and compares with plain sums.
// For each format it prints the kernels' tile: rows, columns, and the values in a run.
#include "integer_kernels.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

using namespace selective::narrow;

namespace {

uint8_t* zeros(size_t count) {
  void* const memory = std::aligned_alloc(64, count / 64 * 64 + 256);
  return static_cast<uint8_t*>(std::memset(memory, 0, count + 128));
}

double weight_at(const Rows& of, const uint8_t* row, size_t place) {
  if (!of.block) return int8_t(row[place]);
  const uint8_t* const scale = row + of.value_bytes() + place / of.block * 2;
  return (nibble(row, place) - 8) * uint32_as_float(uint32_t(scale[0] | scale[1] << 8) << 16);
}

bool is_right(const Rows& of, size_t rows) {
  const Layout& layout = integer_layout();
  const size_t each = layout.panel_rows(of), panel = layout.panel_bytes(of), size = of.row_bytes();
  uint8_t *const stored = zeros(of.outputs * size),
                 *const packed = zeros((of.outputs / each + 1) * panel);
  for (size_t at = 0; at < of.outputs * size; ++at) {
    const bool is_exponent = at % size >= of.value_bytes() && at % 2;
    stored[at] = is_exponent ? 0x3C | (std::rand() & 0x80) : std::rand();
  }
  for (size_t first = 0; first < of.outputs; first += each) {
    const size_t count = min(each, of.outputs - first);
    layout.pack(of, stored + first * size, count, packed + first / each * panel, zeros(panel));
  }
  auto* const left = reinterpret_cast<int8_t*>(zeros(rows * of.depth));
  for (size_t at = 0; at < rows * of.depth; ++at) left[at] = std::rand();
  xnn_qd8_quantization_params roundings[XNN_MAX_MR];
  for (auto& rounding : roundings) rounding = {int8_t(std::rand()), 1.0f / (1 + std::rand() % 9)};
  std::vector<float> sums(rows * of.outputs);
  multiply_tile(of, left, rows, roundings, 1, packed, of.outputs, sums.data(), of.outputs);

  for (size_t output = 0; output < of.outputs; ++output) {
    uint8_t* const again = zeros(size);
    layout.unpack(of, packed + output / each * panel, output % each, again);
    if (std::memcmp(again, stored + output * size, size)) return false;
    for (size_t row = 0; row < rows; ++row) {
      double sum = 0, bulk = 0;
      for (size_t at = 0; at < of.depth; ++at) {
        const double weight = weight_at(of, again, at) * roundings[row].inv_scale;
        sum += weight * (left[row * of.depth + at] - roundings[row].zero_point);
        bulk += std::abs(weight) * 255;
      }
      if (!(std::abs(sums[row * of.outputs + output] - sum) <= 1e-6 * bulk)) return false;
    }
  }
  return true;
}

} // namespace

int main() {
  const Rows shapes[] = {
      {Format::int8, 37, 3},         {Format::int8, 64, 64},         {Format::int8, 5, 147},
      {Format::int4, 37, 96, 32, 2}, {Format::int4, 64, 128, 64, 2},
  };
  for (const Rows& of : shapes) {
    for (size_t rows = 1; rows <= integer_kernels(of.format)->mr; ++rows) {
      if (is_right(of, rows)) continue;
      std::printf(
          "wrong for %zu rows, %zu outputs and a depth of %zu\n", rows, of.outputs, of.depth);
      return 1;
    }
  }
  for (const Format format : {Format::int8, Format::int4}) {
    const xnn_gemm_config& with = *integer_kernels(format);
    std::printf("%dx%dc%d\n", with.mr, with.nr, 1 << with.log2_kr);
  }
}
