// What follows a layer's sums while they are still in the cache: an addition, then an activation.
#pragma once

#include "../routes/activation_kernels.h"
#include "image.h"

namespace selective::operators {

class Activation {
 public:
  Activation() = default;
  // From two arguments: its name, and its parameters.
  explicit Activation(const IValue* arguments);

  // `from` is padded, and may be `to`.
  void operator()(const float* from, float* to, size_t count) const;
  bool is_none() const { return !function_ && !is_clamp_ && !is_leaky_; }
  // If it is a clamp that a layer's kernel can do, gives the bounds and becomes none.
  xnn_f32_minmax_params take_bounds();

 private:
  activations::Function function_ = nullptr;
  bool is_clamp_ = false, is_leaky_ = false, keeps_nans_ = false;
  float parameters_[2] = {};
};

class Ending final : public Finish {
 public:
  // For sums whose rows are `step` apart, from `origin` on. `added` has rows to match, or no data.
  Ending(
      Activation activation, const Matrix& added, const float* origin, size_t step,
      bool kernel_clamps = true);

  void operator()(float* sums, size_t rows, size_t columns) const override;

 private:
  Activation activation_;
  const Matrix added_;
  const float* const origin_;
  const size_t step_;
};

using Binary = void (*)(const float* a, const float* b, float* to, size_t count);

// With broadcasting, for two that have as many dimensions.
Tensor combined(Binary binary, const Image& a, const Image& b, const Activation& activation);

} // namespace selective::operators
