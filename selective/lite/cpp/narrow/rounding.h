// How float32 activations become int8.
#pragma once

#include "weight.h"

namespace selective::narrow {

class Rounder {
 public:
  // From two arguments: what shares a scale, and the limits.
  Rounder(const IValue* arguments, const char* part);

  // Whether one rounding is chosen for all of `input`, which `choose_for` must then be given.
  bool is_for_all() const { return is_for_all_; }
  void choose_for(const Tensor& input);

  // The scale is a NaN if the values have one, or have an infinity and no fixed scale.
  xnn_qd8_quantization_params operator()(const float* values, int8_t* to, size_t count) const;

 private:
  xnn_qd8_quantization_params chosen(const float* values, size_t count) const;

  bool is_fixed_, is_for_all_;
  double limits_[2];
  xnn_qd8_quantization_params given_{};
};

} // namespace selective::narrow
