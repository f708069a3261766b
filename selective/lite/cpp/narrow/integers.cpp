// Layers whose activations are rounded to int8, and multiplied as integers.
#include "integer_kernels.h"
#include "layers.h"
#include "rounding.h"

#include <cmath>

namespace selective::narrow {
namespace {

// Half of the smallest second-level cache that is still common.
constexpr size_t cached_bytes = 192 << 10, most_columns = 512;
// With more, a sum could overflow 32 bits.
constexpr size_t most_depth = 1 << 16;

class Integers final : public Multiplier {
 public:
  Integers(const IValue* arguments, size_t place_of_rounding, const char* part)
      : round_(arguments + place_of_rounding, part) {
    const NarrowWeight weight(arguments + 1);
    TORCH_CHECK(
        (weight.format == Format::int8 || weight.scale_bytes == 2) && weight.depth <= most_depth,
        "a layer's weight is not as `selective compile` stores it");
    TORCH_CHECK(integer_kernels(weight.format), "this processor has no integer kernels");
    if (round_.is_for_all()) round_.choose_for(checked_floats(arguments[0]));
  }

  const Layout& layout() const override { return integer_layout(); }

  Activations prepare(const float* values, size_t rows, size_t length) const override {
    Scratch memory = scratch_of_bytes(rows * (sizeof(xnn_qd8_quantization_params) + length));
    auto* const roundings = reinterpret_cast<xnn_qd8_quantization_params*>(memory.get());
    auto* const to = reinterpret_cast<int8_t*>(roundings + rows);
    spread_range(rows, 1, work_of_a_move * rows * length, [&](size_t row, size_t end) {
      for (; row < end; ++row)
        roundings[row] = round_(values + row * length, to + row * length, length);
    });
    return {reinterpret_cast<uint8_t*>(to), rows, 1, roundings, rows == 1, std::move(memory)};
  }

  void multiply(
      const Activations& left, size_t first, size_t end, const Rows& of, const uint8_t* panels,
      size_t columns, float* to, const Finish& finish) const override {
    const xnn_gemm_config& with = *integer_kernels(of.format);
    const size_t panel = layout().panel_bytes(of);
    const size_t width =
        std::clamp<size_t>(cached_bytes / panel, 1, most_columns / with.nr) * with.nr;
    const size_t step = !left.shares_rounding;
    for (size_t column = 0; column < columns; column += width, panels += width / with.nr * panel) {
      const size_t count = std::min(width, columns - column);
      for (size_t row = first; row < end; row += with.mr) {
        const size_t rows = std::min<size_t>(with.mr, end - row);
        float* const sums = to + (row - first) * of.outputs + column;
        const auto* const roundings = left.roundings + row * step;
        const auto* const values = reinterpret_cast<const int8_t*>(left.data) + row * of.depth;
        multiply_tile(of, values, rows, roundings, step, panels, count, sums, of.outputs);
        // The kernels' clamp loses a NaN.
        for (size_t at = 0; at < rows; ++at) {
          if (std::isnan(roundings[at * step].inv_scale))
            std::fill_n(sums + at * of.outputs, count, NAN);
        }
        finish(sums, rows, count);
      }
    }
  }

 private:
  Rounder round_;
};

const Defined defined[] = {
    {"selective::integer_linear(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, "
     "str rounding, float[] limits) -> Tensor",
     [](const IValue* arguments) -> IValue {
       return linear(arguments, Integers(arguments, 9, "rows"));
     }},
    {"selective::integer_convolution(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, "
     "int[] kernel, int[] stride, int[] padding, int[] dilation, "
     "str rounding, float[] limits) -> Tensor",
     [](const IValue* arguments) -> IValue {
       return convolution(arguments, Integers(arguments, 13, "items"));
     }},
};

} // namespace
} // namespace selective::narrow
