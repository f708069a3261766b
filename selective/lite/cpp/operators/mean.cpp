// The mean of each channel of an image.
#include "image.h"

#include <cmath>

namespace selective::operators {
namespace {

// The kernel adds pixels one by one, which would lose digits over a large image.
constexpr size_t most_pixels = 7 * 32;

IValue mean(const IValue* arguments) {
  static const auto kernel = xnn_init_f32_rdsum_config()->rd_ukernel;
  const Image input = Image(arguments[0]).with_channels_last();
  const size_t channels = input.channels, pixels = input.pixels();
  const Tensor output = arguments[1].toBool() ? input.blank({input.batch, channels, 1, 1}, false)
                                              : empty({int64_t(input.batch), int64_t(channels)});
  if (!output.numel()) return output;
  float* const to = writable(output);
  std::fill_n(to, output.numel(), pixels ? 0 : NAN);
  const Scratch zeros(channels);
  clear(zeros.get(), channels);
  const xnn_f32_scale_params share{{1.0f / pixels}};
  // As large as there are of them, so that neither sum is long.
  const size_t some = std::max<size_t>(most_pixels, std::sqrt(double(pixels)));
  for (size_t item = 0; item < input.batch; ++item) {
    for (size_t first = 0; first < pixels; first += some) {
      kernel(
          std::min(some, pixels - first), channels, input.item(item) + first * input.pixel_step,
          bytes(input.pixel_step), zeros.get(), to + item * channels, &share);
    }
  }
  return output;
}

const Defined defined("selective::mean(Tensor input, bool keepdim) -> Tensor", mean);

} // namespace
} // namespace selective::operators
