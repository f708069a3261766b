// Max pooling in two dimensions, without dilation.
#include "image.h"

#include <cmath>

namespace selective::operators {
namespace {

// What a kernel reads on its first pass, and on each later one.
constexpr size_t first_taps = 9, later_taps = 8;

struct Window {
  size_t input, kernel, stride, padding;

  size_t output(bool rounds_up) const {
    const size_t span = input + 2 * padding + rounds_up * (stride - 1);
    TORCH_CHECK(padding <= kernel / 2, "pad should be at most half of effective kernel size");
    TORCH_CHECK(span >= kernel, "Output size is too small");
    const size_t last = (span - kernel) / stride;
    return last + !(rounds_up && last * stride >= input + padding);
  }
  // A tap in the padding takes the nearest pixel, which is in the same window.
  size_t source(size_t place, size_t tap) const {
    return std::min(std::max(place * stride + tap, padding) - padding, input - 1);
  }
};

// On x86, XNNPACK's maximum loses them.
void restore_nans(const float* const* taps, size_t count, size_t channels, float* to) {
  for (const float* const tap : c10::ArrayRef(taps, count)) {
    for (size_t channel = 0; channel < channels; ++channel) {
      if (std::isnan(tap[channel])) to[channel] = tap[channel];
    }
  }
}

IValue max_pool(const IValue* arguments) {
  static const auto kernel = xnn_init_f32_maxpool_config()->ukernel;
  const Image input = Image(arguments[0]).with_channels_last();
  TORCH_CHECK(
      input.tensor.dim() == 4 && input.channels && input.pixels(),
      "Expected 4D input with optional 0 dim batch size, but got ", input.tensor.sizes());
  const auto size = numbers(arguments[1], 2, 1), stride = numbers(arguments[2], 2, 1);
  const auto padding = numbers(arguments[3], 2, 0);
  const Window y{input.height, size[0], stride[0], padding[0]};
  const Window x{input.width, size[1], stride[1], padding[1]};
  const bool rounds_up = arguments[4].toBool();
  const Sizes sizes{input.batch, input.channels, y.output(rounds_up), x.output(rounds_up)};
  const Tensor output = input.blank(sizes);
  if (!sizes.batch) return output;
  TORCH_CHECK(double(y.kernel) * x.kernel * sizes.width < INT32_MAX / 8, "the kernel is too large");
  const size_t taps = y.kernel * x.kernel, channels = sizes.channels;
  const size_t read = first_taps + rounded_up(std::max(taps, first_taps) - first_taps, later_taps);
  float* const result = writable(output);
  spread_range(
      sizes.batch * sizes.height, 1, 4.0 * taps * sizes.count(), [&](size_t at, size_t end) {
        std::vector<const float*> addresses(sizes.width * read, input.item(0));
        // Once a line is not finite, every later window is searched.
        const float* checked = nullptr;
        for (bool is_finite = true; at < end; ++at) {
          if (at % sizes.height == 0) checked = nullptr;
          for (size_t down = 0; down < y.kernel; ++down) {
            const float* const line =
                input.item(at / sizes.height) + y.source(at % sizes.height, down) * input.row_step;
            if (line > checked)
              is_finite &=
                  are_finite(checked = line, (input.width - 1) * input.pixel_step + channels);
            for (size_t column = 0; column < sizes.width; ++column) {
              for (size_t across = 0; across < x.kernel; ++across) {
                addresses[column * read + down * x.kernel + across] =
                    line + x.source(column, across) * input.pixel_step;
              }
            }
          }
          float* const to = result + at * sizes.width * channels;
          kernel(
              sizes.width, taps, channels, reinterpret_cast<const void**>(addresses.data()), 0, to,
              0, 0, &unclamped);
          for (size_t column = 0; !is_finite && column < sizes.width; ++column) {
            restore_nans(&addresses[column * read], taps, channels, to + column * channels);
          }
        }
      });
  return output;
}

const Defined defined(
    "selective::max_pool(Tensor input, int[] kernel, int[] stride, int[] padding, bool ceil_mode) "
    "-> Tensor",
    max_pool);

} // namespace
} // namespace selective::operators
