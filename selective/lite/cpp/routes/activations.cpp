// Activations that PyTorch's mobile kernels compute a value at a time, or with a division.
#include "kernels.h"
#include "route.h"

#include <atomic>
#include <cmath>

namespace selective::routes {
namespace {

// What several passes can share in the first-level cache.
constexpr size_t block = 2048;

// `from` may be `to`, and `spare` is a block of scratch.
using Function = void (*)(const float* from, float* to, float* spare, size_t count);

template <const xnn_unary_elementwise_config* (*config)()>
void unary(const float* from, float* to, float*, size_t count) {
  static const auto kernel = config()->ukernel;
  kernel(bytes(count), from, to, nullptr);
}

constexpr Function gelu = unary<xnn_init_f32_gelu_config>;
constexpr Function hardswish = unary<xnn_init_f32_hswish_config>;
constexpr Function tanh = unary<xnn_init_f32_tanh_config>;

void sigmoid(const float* from, float* to, float*, size_t count) {
#if XNN_ARCH_X86 || XNN_ARCH_X86_64
  // The kernel for AVX-512 gives NaN far from zero. At these bounds the result is exactly 0 and 1.
  static const auto clamp = xnn_init_f32_clamp_config()->ukernel;
  const xnn_f32_minmax_params bounds{{-128, 128}};
  clamp(bytes(count), from, to, reinterpret_cast<const xnn_unary_uparams*>(&bounds));
  from = to;
#endif
  unary<xnn_init_f32_sigmoid_config>(from, to, nullptr, count);
}

void silu(const float* from, float* to, float* spare, size_t count) {
  sigmoid(from, spare, nullptr, count);
  multiply(from, spare, to, count);
}

// x/2 * (1 + tanh(u)) is x * sigmoid(2u).
void gelu_by_tanh(const float* from, float* to, float* spare, size_t count) {
  constexpr float linear = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = linear * 0.044715;
  multiply(from, from, spare, count);
  multiply(spare, cubic, spare, count);
  add(spare, linear, spare, count);
  multiply(spare, from, spare, count);
  sigmoid(spare, spare, nullptr, count);
  multiply(from, spare, to, count);
}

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
  return apply(form == "none" ? gelu : gelu_by_tanh, arguments[0], is_in_place);
}

const Routed routes[] = {
    {"gelu", "", any_gelu<false>},
    {"gelu_", "", any_gelu<true>},
    {"hardswish", "", activation<hardswish, false>},
    {"hardswish_", "", activation<hardswish, true>},
    {"sigmoid", "", activation<sigmoid, false>},
    {"sigmoid_", "", activation<sigmoid, true>},
    {"silu", "", activation<silu, false>},
    {"silu_", "", activation<silu, true>},
    {"tanh", "", activation<tanh, false>},
    {"tanh_", "", activation<tanh, true>},
};

} // namespace
} // namespace selective::routes
