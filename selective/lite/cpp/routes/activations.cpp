// Activations that PyTorch's mobile kernels compute a value at a time, or with a division.
#include "activation_kernels.h"
#include "route.h"

#include <atomic>

namespace selective::routes {
namespace {

using activations::block, activations::Function;

// XNNPACK's approximations clamp their argument, which loses a NaN.
IValue apply(Function function, const IValue& argument, bool is_in_place) {
  const Tensor* const given = floats(argument);
  if (!given || !given->is_non_overlapping_and_dense()) return {};
  const Tensor input = padded(*given), output = is_in_place ? *given : result_for(input);
  float* const to = writable(output);
  const float* const from = data(input);
  const double work = 2 * work_of_a_move * input.numel();
  if (is_in_place && !are_finite(from, input.numel())) return {};
  std::atomic<bool> is_sound = true;
  spread_range(input.numel(), block, work, [&](size_t first, size_t end) {
    const Scratch spare(block);
    for (size_t at = first; at < end; at += block) {
      const size_t count = std::min(block, end - at);
      if (!is_in_place && !are_finite(from + at, count)) is_sound = false;
      function(from + at, to + at, spare.get(), count);
    }
  });
  return is_sound ? IValue(output) : IValue();
}

template <Function function, bool is_in_place>
IValue activation(const IValue* arguments) {
  return apply(function, arguments[0], is_in_place);
}

template <bool is_in_place>
IValue any_gelu(const IValue* arguments) {
  const std::string& form = arguments[1].toStringRef();
  if (form != "none" && form != "tanh") return {};
  return apply(
      form == "none" ? activations::gelu : activations::gelu_by_tanh, arguments[0], is_in_place);
}

const Routed routes[] = {
    {"gelu", "", any_gelu<false>},
    {"gelu_", "", any_gelu<true>},
    {"hardswish", "", activation<activations::hardswish, false>},
    {"hardswish_", "", activation<activations::hardswish, true>},
    {"sigmoid", "", activation<activations::sigmoid, false>},
    {"sigmoid_", "", activation<activations::sigmoid, true>},
    {"silu", "", activation<activations::silu, false>},
    {"silu_", "", activation<activations::silu, true>},
    {"tanh", "", activation<activations::tanh, false>},
    {"tanh_", "", activation<activations::tanh, true>},
};

} // namespace
} // namespace selective::routes
