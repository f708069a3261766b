// The first steps of a softmax over one row.
#pragma once

#include "kernels.h"

#include <cmath>

namespace selective::routes {

struct Exponentials {
  float largest, sum;
};

// Writes exp(value - largest). With a NaN or +infinity in the row the sum is not finite, and with
// nothing but -infinity it is 0.
inline Exponentials exponentials(const float* values, float* to, size_t count) {
  static const auto find_largest = xnn_init_f32_rmax_config()->ukernel;
  static const auto raise = xnn_init_f32_raddstoreexpminusmax_config()->ukernel;
  Exponentials result{-INFINITY, 0};
  find_largest(bytes(count), values, &result.largest, nullptr);
  if (result.largest == -INFINITY) result.largest = 0;
  raise(bytes(count), values, &result.largest, to, &result.sum, nullptr);
  return result;
}

} // namespace selective::routes
