#include "image.h"

#include <ATen/EmptyTensor.h>

namespace selective::operators {
namespace {

void even_out(Image& image) {
  if (image.channels == 1) image.channel_step = 1;
  if (image.width == 1) {
    image.pixel_step =
        image.height > 1 ? image.row_step : (image.batch > 1 ? image.batch_step : image.channels);
  }
  if (image.height == 1) image.row_step = image.width * image.pixel_step;
  if (image.batch == 1) image.batch_step = image.height * image.row_step;
}

} // namespace

Image::Image(Tensor floats) : tensor(std::move(floats)) {
  const c10::IntArrayRef sizes = tensor.sizes(), steps = tensor.strides();
  TORCH_CHECK(
      sizes.size() == 3 || sizes.size() == 4, "expected a batch with 3 or 4 dimensions, but got ",
      sizes);
  batch = sizes[0], channels = sizes[1], height = sizes.size() == 4 ? sizes[2] : 1;
  batch_step = steps[0], channel_step = steps[1], row_step = steps[2];
  width = sizes.back(), pixel_step = steps.back();
  even_out(*this);
}

Image Image::with_channels_last() const {
  return channel_step == 1 && row_step == width * pixel_step ? *this : Image(copied(true));
}

Image Image::expanded(const Sizes& sizes) const {
  if (sizes == *this) return *this;
  Image image = *this;
  static_cast<Sizes&>(image) = sizes;
  if (batch == 1) image.batch_step = 0;
  if (channels == 1) image.channel_step = 0;
  if (height == 1) image.row_step = 0;
  if (width == 1) image.pixel_step = 0;
  even_out(image);
  return image;
}

Tensor Image::blank(const Sizes& of, bool has_channels_last) const {
  // PyTorch's own checks for overflow are compiled out of mobile builds.
  TORCH_CHECK(
      double(of.batch) * of.channels * of.height * of.width < PTRDIFF_MAX / sizeof(float),
      "the result is too large");
  const int64_t n = of.batch, c = of.channels, h = of.height, w = of.width;
  const auto format =
      has_channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  if (tensor.dim() == 4) return empty({n, c, h, w}, format);
  if (!has_channels_last) return empty({n, c, w});
  return Tensor(at::detail::empty_strided_cpu({n, c, w}, {w * c, 1, c}, at::kFloat));
}

Tensor Image::copied(bool has_channels_last) const {
  const Tensor copy = blank(*this, has_channels_last);
  int64_t sizes[] = {int64_t(batch), int64_t(channels), int64_t(height), int64_t(width)};
  int64_t steps[] = {
      int64_t(batch_step), int64_t(channel_step), int64_t(row_step), int64_t(pixel_step)};
  for (int dim = 1; has_channels_last && dim < 3; ++dim) {
    std::swap(sizes[dim], sizes[dim + 1]);
    std::swap(steps[dim], steps[dim + 1]);
  }
  make_dense(data(tensor), sizes, steps, writable(copy));
  return copy;
}

} // namespace selective::operators
