// Layers whose activations are rounded to int8, and multiplied as integers.
#include "../routes/addresses.h"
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
  Integers(const IValue* arguments, size_t place_of_rounding, const char* part, size_t passes)
      : round_(arguments + place_of_rounding, part), passes_(passes) {
    const NarrowWeight weight(arguments + 1);
    TORCH_CHECK(
        (weight.format == Format::int8 || weight.scale_bytes == 2) && weight.depth <= most_depth,
        "a layer's weight is not as `selective compile` stores it");
    TORCH_CHECK(integer_kernels(weight.format), "this processor has no integer kernels");
    if (round_.is_for_all()) round_.choose_for(checked_floats(arguments[0]));
  }

  const Layout& layout() const override { return integer_layout(); }

  Activations prepare(const float* values, size_t rows, size_t length) const override {
    const size_t all = passes_ * rows;
    Scratch memory = scratch_of_bytes(all * (sizeof(xnn_qd8_quantization_params) + length));
    auto* const roundings = reinterpret_cast<xnn_qd8_quantization_params*>(memory.get());
    auto* const to = reinterpret_cast<int8_t*>(roundings + all);
    spread_range(rows, 1, work_of_a_move * all * length, [&](size_t row, size_t end) {
      const Scratch lost(passes_ == 2 ? length : 0);
      for (; row < end; ++row) {
        roundings[row] = round_(values + row * length, to + row * length, length);
        if (passes_ == 1) continue;
        const auto [zero_point, scale] = roundings[row];
        widen_bytes(to + row * length, zero_point, scale, lost.get(), length);
        routes::multiply(lost.get(), -1.0f, lost.get(), length);
        add(lost.get(), values + row * length, lost.get(), length);
        roundings[rows + row] = round_(lost.get(), to + (rows + row) * length, length);
      }
    });
    return {reinterpret_cast<uint8_t*>(to), rows, 1, roundings, rows == 1, std::move(memory)};
  }

  void multiply(
      const Activations& left, size_t first, size_t end, const Rows& of, const uint8_t* panels,
      size_t columns, float* to, const Finish& finish) const override {
    const xnn_gemm_config& with = *integer_kernels(of.format);
    const size_t panel = layout().panel_bytes(of), width = columns_at_a_time(of);
    const size_t step = !left.shares_rounding;
    const Scratch more(passes_ == 2 ? with.mr * width : 0);
    for (size_t column = 0; column < columns; column += width, panels += width / with.nr * panel) {
      const size_t count = std::min(width, columns - column);
      for (size_t row = first; row < end; row += with.mr) {
        const size_t rows = std::min<size_t>(with.mr, end - row);
        float* const sums = to + (row - first) * of.outputs + column;
        const auto* const roundings = left.roundings + row * step;
        const auto* const values = reinterpret_cast<const int8_t*>(left.data) + row * of.depth;
        multiply_tile(of, values, rows, roundings, step, panels, count, sums, of.outputs);
        if (passes_ == 2) {
          const int8_t* const lost = values + left.rows * of.depth;
          multiply_tile(
              of, lost, rows, roundings + left.rows, step, panels, count, more.get(), width);
          for (size_t at = 0; at < rows; ++at)
            add(sums + at * of.outputs, more.get() + at * width, sums + at * of.outputs, count);
        }
        // The kernels' clamp loses a NaN.
        for (size_t at = 0; at < rows; ++at) {
          if (std::isnan(roundings[at * step].inv_scale))
            std::fill_n(sums + at * of.outputs, count, NAN);
        }
        finish(sums, rows, count);
      }
    }
  }

  bool takes_factors(const NarrowWeight& weight, const Tensor& bias) const override {
    if (weight.format != Format::int8) return false;
    const auto values = [](const Tensor& of) { return of.defined() ? data(of) : nullptr; };
    set_factors(weight, weight.packed(layout()), values(weight.factors), values(bias));
    return true;
  }

  bool convolves(
      const Shape& shape, const Activations& image, const Rows& of, const uint8_t* panels,
      float* to, const Finish& finish) const override {
    // Addresses are counted in floats.
    Shape in_floats = shape;
    in_floats.inputs /= sizeof(float);
    const xnn_gemm_config& with = *integer_kernels(of.format);
    const float* const values = reinterpret_cast<const float*>(image.data);
    const size_t stretches = Addresses(in_floats, values, with.mr).stretches();
    const auto& rounding = *image.roundings;
    if (shape.inputs % sizeof(float) || !can_gather(of, stretches)) return false;
    if (std::isnan(rounding.inv_scale)) return false;
    const size_t pixels = shape.pixels(), width = columns_at_a_time(of);
    const size_t blocks = pieces(of.outputs, width), panel = layout().panel_bytes(of);
    const double work = double(pixels) * of.depth * of.outputs;
    const size_t band = rounded_up(pieces(pixels, pieces(tasks_for(work), blocks)), with.mr);
    const size_t bands = pieces(pixels, band);
    spread(blocks * bands, work, [&](size_t task) {
      const size_t column = task / bands * width, count = std::min(width, of.outputs - column);
      const size_t first = task % bands * band, end = std::min(pixels, first + band);
      Addresses addresses(in_floats, values, with.mr);
      for (size_t pixel = first; pixel < end; pixel += with.mr) {
        const size_t rows = std::min<size_t>(with.mr, end - pixel);
        const size_t offset = addresses.move_to(pixel, rows);
        float* const sums = to + pixel * of.outputs + column;
        gather_tile(
            of, addresses.table(), stretches, offset, rows, rounding,
            panels + column / with.nr * panel, count, sums, of.outputs);
        finish(sums, rows, count);
      }
    });
    return true;
  }

 private:
  size_t columns_at_a_time(const Rows& of) const {
    const size_t each = layout().panel_rows(of), panel = layout().panel_bytes(of);
    return std::clamp<size_t>(cached_bytes / panel, 1, most_columns / each) * each;
  }

  Rounder round_;
  // A second one takes what the first rounding lost. Its rows follow all those of the first.
  const size_t passes_;
};

const Defined defined[] = {
    {"selective::integer_linear(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, "
     "str rounding, float[] limits) -> Tensor",
     [](const IValue* arguments) -> IValue {
       const bool is_twice = arguments[9].toStringRef() == "rows_twice";
       return linear(
           arguments, Integers(arguments, 9, is_twice ? "rows_twice" : "rows", 1 + is_twice));
     }},
    {"selective::integer_convolution(Tensor input, Tensor weight, str format, int[] shape, "
     "Tensor? factors, Tensor? bias, Tensor? added, str activation, float[] parameters, "
     "int[] kernel, int[] stride, int[] padding, int[] dilation, "
     "str rounding, float[] limits) -> Tensor",
     [](const IValue* arguments) -> IValue {
       return convolution(arguments, Integers(arguments, 13, "items", 1));
     }},
};

} // namespace
} // namespace selective::narrow
