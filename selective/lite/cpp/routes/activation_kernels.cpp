#include "activation_kernels.h"

#include <cmath>

namespace selective::routes::activations {
namespace {

template <const xnn_unary_elementwise_config* (*config)()>
void unary(const float* from, float* to, size_t count, const void* parameters = nullptr) {
  static const auto kernel = config()->ukernel;
  kernel(bytes(count), from, to, static_cast<const xnn_unary_uparams*>(parameters));
}

} // namespace

void clamp(const float* from, float* to, size_t count, float low, float high) {
  const xnn_f32_minmax_params bounds{{low, high}};
  unary<xnn_init_f32_clamp_config>(from, to, count, &bounds);
}

void leaky_relu(const float* from, float* to, size_t count, float slope) {
  const xnn_f32_lrelu_params parameters{{slope}};
  unary<xnn_init_f32_lrelu_config>(from, to, count, &parameters);
}

void gelu(const float* from, float* to, float*, size_t count) {
  unary<xnn_init_f32_gelu_config>(from, to, count);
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

void hardsigmoid(const float* from, float* to, float*, size_t count) {
  add(from, 3, to, count);
  clamp(to, to, count, 0, 6);
  multiply(to, 1.0f / 6, to, count);
}

void hardswish(const float* from, float* to, float*, size_t count) {
  unary<xnn_init_f32_hswish_config>(from, to, count);
}

void sigmoid(const float* from, float* to, float*, size_t count) {
#if XNN_ARCH_X86 || XNN_ARCH_X86_64
  // The kernel for AVX-512 gives NaN far from zero. At these bounds the result is exactly 0 and 1.
  clamp(from, to, count, -128, 128);
  from = to;
#endif
  unary<xnn_init_f32_sigmoid_config>(from, to, count);
}

void silu(const float* from, float* to, float* spare, size_t count) {
  sigmoid(from, spare, nullptr, count);
  multiply(from, spare, to, count);
}

void tanh(const float* from, float* to, float*, size_t count) {
  unary<xnn_init_f32_tanh_config>(from, to, count);
}

} // namespace selective::routes::activations
