#include "rounding.h"

#include "../operators/layer_inputs.h"

#include <cfloat>
#include <cmath>

namespace selective::narrow {
namespace {

constexpr xnn_qd8_quantization_params spoilt{0, NAN};

bool has_nan(const float* values, size_t count, bool or_infinity) {
  return !are_finite(values, count) && std::any_of(values, values + count, [&](float value) {
    return std::isnan(value) || (or_infinity && std::isinf(value));
  });
}

Tensor without_gaps(const Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense() ? tensor : contiguous(tensor);
}

IValue round_to_int8(const IValue* arguments) {
  constexpr size_t block = 2048;
  const Tensor input = without_gaps(checked_floats(arguments[0])), output = result_for(input);
  const Rounder round(arguments + 1, "fixed");
  TORCH_CHECK(!round.is_for_all(), "there is no such rounding as all");
  if (!input.numel()) return output;
  const float* const from = data(input);
  float* const to = writable(output);
  const float scale = arguments[2].toListRef()[0].toDouble();
  spread_range(input.numel(), block, work_of_a_move * input.numel(), [&](size_t first, size_t end) {
    alignas(64) int8_t integers[block + XNN_EXTRA_BYTES];
    for (; first < end; first += block) {
      const size_t count = std::min(block, end - first);
      const auto rounding = round(from + first, integers, count);
      widen_bytes(integers, rounding.zero_point, scale, to + first, count);
      for (size_t at = first; std::isnan(rounding.inv_scale) && at < first + count; ++at) {
        if (std::isnan(from[at])) to[at] = NAN;
      }
    }
  });
  return output;
}

const Defined defined(
    "selective::round_to_int8(Tensor input, str rounding, float[] limits) -> Tensor",
    round_to_int8);

} // namespace

Rounder::Rounder(const IValue* arguments, const char* part) {
  const std::string& name = arguments[0].toStringRef();
  const auto limits = arguments[1].toListRef();
  is_fixed_ = name == "fixed", is_for_all_ = name == "all";
  TORCH_CHECK(
      (is_fixed_ || is_for_all_ || name == part) && limits.size() == 2,
      "there is no such rounding as ", name);
  limits_[0] = limits[0].toDouble(), limits_[1] = limits[1].toDouble();
  TORCH_CHECK(
      limits_[0] >= FLT_MIN && limits_[1] >= -128 && limits_[1] < 128,
      "there is no such rounding as ", name);
  given_ = {int32_t(limits_[1]), float(limits_[0])};
}

void Rounder::choose_for(const Tensor& input) {
  const Tensor dense = without_gaps(input);
  if (dense.numel()) given_ = chosen(data(dense), dense.numel());
}

xnn_qd8_quantization_params Rounder::chosen(const float* values, size_t count) const {
  static const auto kernel = xnn_init_f32_rminmax_config()->ukernel;
  if (has_nan(values, count, true)) return spoilt;
  float range[2];
  kernel(bytes(count), values, range, nullptr);
  const double low = std::min(range[0], 0.0f), high = std::max(range[1], 0.0f), steps = limits_[1];
  const float scale =
      std::max(steps ? std::max(-low, high) / steps : (high - low) / 255, limits_[0]);
  return {steps ? 0 : std::min(127, -128 - int(std::nearbyint(float(low) / scale))), scale};
}

xnn_qd8_quantization_params Rounder::operator()(
    const float* values, int8_t* to, size_t count) const {
  static const auto kernel = xnn_init_f32_to_qs8_cvt_config()->ukernel;
  auto rounding = is_fixed_ || is_for_all_ ? given_ : chosen(values, count);
  xnn_unary_uparams parameters;
  // PyTorch inverts a fixed scale before it narrows that to float32.
  const float inverse = is_fixed_ ? 1 / limits_[0] : 1 / rounding.inv_scale;
  parameters.f32_qs8_cvt = {{inverse, int16_t(rounding.zero_point)}};
  kernel(bytes(count), values, to, &parameters);
  if (is_fixed_ && has_nan(values, count, false)) rounding.inv_scale = NAN;
  return rounding;
}

} // namespace selective::narrow
