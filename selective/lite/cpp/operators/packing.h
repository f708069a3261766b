// A layer's weight is stored with a row for each output: its bias if it has one, then its factors.
// No other operator is given that tensor, so on first use the packed weight takes its place.
#pragma once

#include "operator.h"

namespace selective::operators {

struct Weight {
  // From two arguments: the tensor, and whether its rows start with a bias.
  explicit Weight(const IValue* arguments);

  const Tensor& tensor;
  bool has_bias;
  size_t outputs, depth;

  // Only until it is packed.
  Matrix factors() const { return {data(tensor) + has_bias, outputs, depth, has_bias + depth, 1}; }

  // Whether packing would hold a second copy that is large, or that lasts.
  bool is_dear_to_pack() const;
  // For `layer_kernels`: the panels of each group, one group after another.
  const float* packed_for_products(size_t groups) const;
  // For each pass of `taps` factors, and each tile of outputs: a bias, and then those factors.
  const float* packed_for_depthwise(size_t taps, size_t tile) const;
};

} // namespace selective::operators
