// Layer norm and RMS norm over the last dimension.
#include "layer_inputs.h"

#include <cmath>

namespace selective::operators {
namespace {

// One for each value of a row of `input`. Undefined if it is absent.
Tensor for_each_column(const IValue& optional, const Tensor& input) {
  if (is_absent(optional)) return {};
  const Tensor values = contiguous(checked_floats(optional));
  TORCH_CHECK(
      values.numel() == input.size(-1), "a norm of ", values.numel(),
      " values cannot take an input of size ", input.sizes());
  return values;
}

// The rows of `input` are dense, and it has no gaps.
Tensor normalized(
    const Tensor& input, const IValue& given_gain, const IValue& given_bias, float epsilon,
    bool centres) {
  TORCH_CHECK(input.dim() > 0, "expected a tensor with at least one dimension");
  const Tensor gain = for_each_column(given_gain, input), bias = for_each_column(given_bias, input);
  const Tensor output = result_for(input);
  if (!input.numel()) return output;
  const float *const from = data(input), *const gains = gain.defined() ? data(gain) : nullptr;
  const float* const biases = bias.defined() ? data(bias) : nullptr;
  float* const result = writable(output);
  const size_t width = input.size(-1);
  const double work = 2 * work_of_a_move * input.numel();
  spread_range(input.numel() / width, 1, work, [&](size_t row, size_t end) {
    const Scratch spare(width);
    float* const squares = spare.get();
    for (; row < end; ++row) {
      const float* values = from + row * width;
      float* const to = result + row * width;
      if (centres) {
        // From its first value, so that a row of equal values gives exact zeros.
        add(values, -values[0], to, width);
        add(to, -sum(to, width) / width, to, width);
        values = to;
      }
      multiply(values, values, squares, width);
      multiply(values, 1 / std::sqrt(sum(squares, width) / width + epsilon), to, width);
      if (gains) multiply(gains, to, to, width);
      if (biases) add(to, biases, to, width);
    }
  });
  return output;
}

IValue layer_norm(const IValue* arguments) {
  const Tensor input = contiguous(checked_floats(arguments[0]));
  return normalized(input, arguments[1], arguments[2], arguments[3].toDouble(), true);
}

IValue rms_norm(const IValue* arguments) {
  const Tensor given = checked_floats(arguments[0]);
  const bool is_dense =
      given.dim() && given.stride(-1) == 1 && given.is_non_overlapping_and_dense();
  return normalized(
      is_dense ? given : contiguous(given), arguments[1], {}, arguments[2].toDouble(), false);
}

const Defined defined[] = {
    {"selective::layer_norm(Tensor input, Tensor? gain, Tensor? bias, float epsilon) -> Tensor",
     layer_norm},
    {"selective::rms_norm(Tensor input, Tensor? gain, float epsilon) -> Tensor", rms_norm},
};

} // namespace
} // namespace selective::operators
