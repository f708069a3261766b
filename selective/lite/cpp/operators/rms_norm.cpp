// Dividing each row by its root mean square.
#include "layer_inputs.h"

#include <cmath>

namespace selective::operators {
namespace {

IValue rms_norm(const IValue* arguments) {
  const Tensor given = checked_floats(arguments[0]);
  TORCH_CHECK(given.dim() > 0, "expected a tensor with at least one dimension");
  const bool has_dense_rows = given.stride(-1) == 1 && given.is_non_overlapping_and_dense();
  const Tensor input = has_dense_rows ? given : contiguous(given), output = result_for(input);
  const Tensor gain = is_absent(arguments[1]) ? Tensor() : contiguous(checked_floats(arguments[1]));
  const size_t width = input.size(-1);
  TORCH_CHECK(
      !gain.defined() || size_t(gain.numel()) == width, "a norm of ", gain.numel(),
      " values cannot take an input of size ", input.sizes());
  if (!input.numel()) return output;
  const float epsilon = arguments[2].toDouble(), *const from = data(input);
  const float* const gains = gain.defined() ? data(gain) : nullptr;
  float* const result = writable(output);
  const double work = work_of_a_move * input.numel();
  spread_range(input.numel() / width, 1, work, [&](size_t row, size_t end) {
    for (; row < end; ++row) {
      const float* const values = from + row * width;
      float* const to = result + row * width;
      multiply(values, values, to, width);
      multiply(values, 1 / std::sqrt(sum(to, width) / width + epsilon), to, width);
      if (gains) multiply(gains, to, to, width);
    }
  });
  return output;
}

const Defined defined(
    "selective::rms_norm(Tensor input, Tensor? gain, float epsilon) -> Tensor", rms_norm);

} // namespace
} // namespace selective::operators
