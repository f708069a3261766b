// The shape of a convolution in one or two dimensions.
#pragma once

#include "product.h"

namespace selective::routes {

struct Axis {
  size_t input = 1, kernel = 1, stride = 1, dilation = 1, input_step = 0;
  size_t padding = 0, padding_after = 0;

  size_t padded() const { return padding + input + padding_after; }
  size_t reach() const { return (kernel - 1) * dilation + 1; }
  size_t output() const { return (padded() - reach()) / stride + 1; }
  bool is_pointwise() const { return kernel == 1 && stride == 1 && padded() == input; }
};

// `inputs` and `outputs` are the channels of one group.
struct Shape {
  Axis y, x;
  size_t groups, inputs, outputs, channel_step;

  size_t taps() const { return y.kernel * x.kernel; }
  size_t depth() const { return taps() * inputs; }
  size_t pixels() const { return y.output() * x.output(); }
  size_t image_size() const { return y.padded() * x.padded() * inputs; }
  size_t packed_group() const { return packed_size(depth(), outputs); }
};

// Each group's channels become an image of their own, channels last, with the padding written out.
void lay_out(const Shape& shape, const float* input, float* images);

// Of those images. The depth of `packed` runs over the kernel's rows, its columns and the channels.
void convolve(
    const Shape& shape, const float* images, const float* packed, float* output, bool is_last,
    const Kernels& with = kernels(), const Finish& finish = {});

// The one with the fewest taps to spare, or else the largest. Null if there are none.
const xnn_dwconv_config* depthwise_kernel(size_t taps);

// For one channel in and out of each group, if there are such kernels. `input` and `weight` are
// padded, `bias` may be null, and `is_last` says whether the output has its channels last.
void convolve_depthwise(
    const Shape& shape, const float* input, const float* weight, const float* bias, float* output,
    bool is_last);

} // namespace selective::routes
