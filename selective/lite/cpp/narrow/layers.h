// Linear layers and convolutions with narrow weights, by either way of multiplying.
#pragma once

#include "../routes/convolution.h"
#include "weight.h"

namespace selective::narrow {

// Dense rows of activations, as float32 or rounded to int8.
struct Activations {
  const uint8_t* data;
  size_t rows, item_bytes;
  const xnn_qd8_quantization_params* roundings = nullptr;
  // Otherwise each row has its own.
  bool shares_rounding = true;
  Scratch memory;
};

struct Multiplier {
  virtual const Layout& layout() const = 0;
  // `values` are padded, and outlive the result.
  virtual Activations prepare(const float* values, size_t rows, size_t length) const = 0;
  // On this thread alone: rows [first, end) by some packed columns. `to` is that of row `first`.
  virtual void multiply(
      const Activations& left, size_t first, size_t end, const Rows& of, const uint8_t* panels,
      size_t columns, float* to, const Finish& finish) const = 0;

  // These two are short cuts for a convolution, and say whether they were taken.
  // Puts the factors and the bias where the kernels apply them.
  virtual bool takes_factors(const NarrowWeight&, const Tensor& /*bias*/) const { return false; }
  // Reads an image with its padding written out, and makes no copy of each pixel's patch.
  virtual bool convolves(
      const Shape&, const Activations& /*image*/, const Rows&, const uint8_t* /*panels*/,
      float* /*to*/, const Finish&) const {
    return false;
  }
};

// The arguments are those of `narrow_linear` and `narrow_convolution`.
Tensor linear(const IValue* arguments, const Multiplier& with);
Tensor convolution(const IValue* arguments, const Multiplier& with);

} // namespace selective::narrow
