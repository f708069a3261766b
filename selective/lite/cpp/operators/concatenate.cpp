// Joins the channels of images, and may then shuffle them.
#include "image.h"

namespace selective::operators {
namespace {

// Takes a channel from each group in turn.
void shuffle(const float* from, size_t channels, size_t groups, float* to) {
  static const xnn_zip_config& zip = *xnn_init_x32_zip_config();
  const size_t each = bytes(channels / groups);
  if (groups > 4) return zip.xm(each, groups, from, to);
  (groups == 2 ? zip.x2 : groups == 3 ? zip.x3 : zip.x4)(each, from, to);
}

IValue concatenate(const IValue* arguments) {
  std::vector<Image> parts;
  size_t channels = 0;
  for (const IValue& each : arguments[0].toListRef()) {
    const Image& part = parts.emplace_back(Image(each).with_channels_last());
    TORCH_CHECK(
        part.tensor.dim() == parts[0].tensor.dim() && part.batch == parts[0].batch &&
            part.height == parts[0].height && part.width == parts[0].width,
        "Sizes of tensors must match except in dimension 1. Got ", parts[0].tensor.sizes(), " and ",
        part.tensor.sizes());
    channels += part.channels;
  }
  const int64_t groups = arguments[1].toInt();
  TORCH_CHECK(
      !parts.empty() && groups > 0 && channels % groups == 0,
      "Number of channels must be divisible by groups");
  const Sizes sizes{parts[0].batch, channels, parts[0].height, parts[0].width};
  const Tensor output = parts[0].blank(sizes);
  const size_t pixels = sizes.pixels();
  for (size_t item = 0; sizes.count() && item < sizes.batch; ++item) {
    float* const result = writable(output) + item * pixels * channels;
    const size_t tile = pieces(2048, channels);
    spread_range(pixels, tile, work_of_a_move * pixels * channels, [&](size_t first, size_t end) {
      const Scratch joined(groups > 1 ? tile * channels : 0);
      for (; first < end; first += tile) {
        const size_t count = std::min(tile, end - first);
        float *const to = result + first * channels, *next = groups > 1 ? joined.get() : to;
        for (const Image& part : parts) {
          if (part.channels) gather(part.pixels_of(item).rows_from(first, count), next, channels);
          next += part.channels;
        }
        for (size_t at = 0; groups > 1 && at < count * channels; at += channels) {
          shuffle(joined.get() + at, channels, groups, to + at);
        }
      }
    });
  }
  return output;
}

const Defined defined("selective::concatenate(Tensor[] inputs, int groups) -> Tensor", concatenate);

} // namespace
} // namespace selective::operators
