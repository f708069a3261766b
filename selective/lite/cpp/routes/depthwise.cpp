// Depthwise convolutions. XNNPACK's kernels want channels last, so a few rows of a few channels at
// a time are laid out that way, convolved and put back, all within the cache.
#include "convolution.h"

#include <vector>

namespace selective::routes {
namespace {

// The channels that go together: a multiple of the kernel's tile.
constexpr size_t lanes = 16;
constexpr size_t floats_of_a_band = 96 * 1024 / sizeof(float);
// The most pixels in one call of a kernel, which bounds the table of their addresses.
constexpr size_t longest_stretch = 64;

alignas(64) constexpr float zeros[2 * lanes] = {};

// XNNPACK can be built with kernels that make their own passes, and take other arguments.
bool is_usable(const xnn_dwconv_config& kernel) {
  return kernel.minmax.unipass && kernel.last_tile == 0 && lanes % kernel.channel_tile == 0;
}

class Plan {
 public:
  explicit Plan(const Shape& shape)
      : shape_(shape),
        kernel_(*depthwise_kernel(shape.taps())),
        passes_(pieces(shape.taps(), kernel_.primary_tile)),
        line_(shape.x.padded() * lanes) {
    const Axis &y = shape.y, &x = shape.x;
    const size_t taps = passes_ * kernel_.primary_tile;
    addresses_.resize(std::min(longest_stretch, x.output()) * taps, zeros);
    for (size_t tap = 0; tap < shape.taps(); ++tap) {
      size_t at = tap / x.kernel * y.dilation * line_ + tap % x.kernel * x.dilation * lanes;
      for (size_t place = tap; place < addresses_.size(); place += taps, at += x.stride * lanes) {
        addresses_[place] = reinterpret_cast<const void*>(origin() + bytes(at));
      }
    }
  }

  // Rows of the output. Bands overlap in the input, so none is made too thin.
  size_t band_height() const {
    const Axis& y = shape_.y;
    return std::min(y.output(), std::max(floats_of_a_band / line_ / y.stride, y.reach()));
  }
  size_t band_size(size_t height) const {
    return ((height - 1) * shape_.y.stride + shape_.y.reach()) * line_;
  }
  size_t packed_size() const { return passes_ * pass_size(); }

  // For each pass and each tile of channels: the bias, then the weights of each tap.
  void pack(const float* weight, const float* bias, size_t channels, float* packed) const {
    const size_t taps = shape_.taps(), most = kernel_.primary_tile, tile = kernel_.channel_tile;
    clear(packed, packed_size());
    for (size_t first = 0; first < channels; first += tile, packed += (most + 1) * tile) {
      const size_t count = std::min(tile, channels - first);
      if (bias) std::copy_n(bias + first, count, packed);
      for (size_t pass = 0; pass < passes_; ++pass) {
        transpose(
            weight + first * taps + pass * most, taps, packed + pass * pass_size() + tile, tile,
            count, std::min(most, taps - pass * most));
      }
    }
  }

  // The margins of `band` must be zero already.
  void lay_out(const float* input, size_t channels, size_t top, size_t height, float* band) const {
    const Axis &y = shape_.y, &x = shape_.x;
    const float* const end = band + band_size(height);
    for (size_t row = top * y.stride - y.padding; band != end; ++row, band += line_) {
      float* const to = band + x.padding * lanes;
      if (row >= y.input) {
        clear(to, x.input * lanes);
      } else {
        const Matrix pixels{
            input + row * y.input_step, x.input, channels, x.input_step, shape_.channel_step};
        rearrange(pixels, to, lanes);
      }
    }
  }

  void convolve(const float* band, size_t height, const float* packed, float* sums) const {
    const size_t width = shape_.x.output(), most = kernel_.primary_tile;
    alignas(64) float partial[(longest_stretch + 1) * lanes];
    for (size_t row = 0; row < height; ++row, band += shape_.y.stride * line_) {
      for (size_t column = 0; column < width; column += longest_stretch) {
        const size_t count = std::min(longest_stretch, width - column);
        const auto corner = reinterpret_cast<uintptr_t>(band + column * shape_.x.stride * lanes);
        for (size_t pass = 0; pass < passes_; ++pass) {
          kernel_.minmax.unipass(
              lanes, count, const_cast<const void**>(&addresses_[pass * most]),
              packed + pass * pass_size(), pass ? partial : sums, passes_ * most * sizeof(void*), 0,
              corner - origin(), zeros, &unclamped);
          if (pass) add(sums, partial, sums, count * lanes);
        }
        sums += count * lanes;
      }
    }
  }

 private:
  // A kernel adds an offset to every address but that of `zeros`, so one table serves all rows.
  static uintptr_t origin() { return reinterpret_cast<uintptr_t>(zeros + lanes); }
  size_t pass_size() const { return (kernel_.primary_tile + 1) * lanes; }

  const Shape& shape_;
  const xnn_dwconv_config& kernel_;
  const size_t passes_, line_;
  std::vector<const void*> addresses_;
};

} // namespace

const xnn_dwconv_config* depthwise_kernel(size_t taps) {
  const xnn_dwconv_config *const all = xnn_init_f32_dwconv_config(), *best = nullptr;
  for (size_t place = 0; all && place < XNN_MAX_F32_DWCONV_UKERNELS; ++place) {
    if (is_usable(all[place]) && (!best || best->primary_tile < taps)) best = all + place;
  }
  return best;
}

void convolve_depthwise(
    const Shape& shape, const float* input, const float* weight, const float* bias, float* output,
    bool is_last) {
  const Plan plan(shape);
  const size_t channels = shape.groups, pixels = shape.pixels(), width = shape.x.output();
  const size_t tallest = plan.band_height(), bands = pieces(shape.y.output(), tallest);
  const double work = (2 * work_of_a_move + shape.taps()) * channels * pixels;
  spread_range(pieces(channels, lanes) * bands, 1, work, [&](size_t task, size_t end) {
    const Scratch packed(plan.packed_size()), band(plan.band_size(tallest)),
        sums(tallest * width * lanes);
    clear(band.get(), plan.band_size(tallest));
    for (; task < end; ++task) {
      const size_t first = task / bands * lanes, count = std::min(lanes, channels - first);
      const size_t top = task % bands * tallest, height = std::min(tallest, shape.y.output() - top);
      plan.pack(weight + first * shape.taps(), bias ? bias + first : nullptr, count, packed.get());
      plan.lay_out(input + first * shape.channel_step, count, top, height, band.get());
      plan.convolve(band.get(), height, packed.get(), sums.get());
      const Matrix result{sums.get(), height * width, count, lanes, 1};
      is_last ? gather(result, output + top * width * channels + first, channels)
              : rearrange(result.transposed(), output + first * pixels + top * width, pixels);
    }
  });
}

} // namespace selective::routes
