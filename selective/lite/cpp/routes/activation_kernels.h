// Activations of a block of floats, which is padded. Some of them lose a NaN.
#pragma once

#include "kernels.h"

namespace selective::routes::activations {

// What several passes can share in the first-level cache.
constexpr size_t block = 2048;

// `from` may be `to`, and `spare` is a block of scratch.
using Function = void (*)(const float* from, float* to, float* spare, size_t count);

void gelu(const float* from, float* to, float* spare, size_t count);
void gelu_by_tanh(const float* from, float* to, float* spare, size_t count);
void hardsigmoid(const float* from, float* to, float* spare, size_t count);
void hardswish(const float* from, float* to, float* spare, size_t count);
void sigmoid(const float* from, float* to, float* spare, size_t count);
void silu(const float* from, float* to, float* spare, size_t count);
void tanh(const float* from, float* to, float* spare, size_t count);

void clamp(const float* from, float* to, size_t count, float low, float high);
void leaky_relu(const float* from, float* to, size_t count, float slope);

} // namespace selective::routes::activations
