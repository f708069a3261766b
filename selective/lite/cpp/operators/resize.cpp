// Nearest and bilinear resizing. Rows of the input are stretched, and then pairs of them mixed.
#include "image.h"

#include <cmath>

namespace selective::operators {
namespace {

enum class Mode { nearest, bilinear, aligned };

struct Source {
  size_t before, after;
  float share; // Of the one after.
};

// In float32 and in PyTorch's order, since a rounding can decide which pixel is taken.
struct Scale {
  Scale(size_t input, size_t output, double factor, Mode mode)
      : input(input), output(output), mode(mode) {
    step = mode == Mode::aligned ? (output > 1 ? float(input - 1) / (output - 1) : 0)
        : factor > 0             ? float(1 / factor)
                                 : float(input) / output;
  }

  Source operator()(size_t place) const {
    if (output == input) return {place, place, 0};
    const float at =
        mode == Mode::bilinear ? std::max(step * (place + 0.5f) - 0.5f, 0.0f) : step * place;
    const size_t before = std::min(size_t(at), input - 1);
    return {before, std::min(before + 1, input - 1), std::min(at - before, 1.0f)};
  }

  const size_t input, output;
  const Mode mode;
  float step;
};

// Makes a row of the input as wide as the output's, in the output's order.
class Stretcher {
 public:
  Stretcher(const Image& input, const Scale& x, bool is_last)
      : size(x.output * input.channels),
        run_(is_last && input.channel_step == 1 ? input.channels : 1),
        mixes_(x.mode != Mode::nearest),
        offsets_(2 * size / run_),
        shares_(mixes_ ? 2 * size : 0) {
    for (size_t column = 0; column < x.output; ++column) {
      const Source source = x(column);
      for (size_t channel = 0; channel < input.channels; ++channel) {
        const size_t at = is_last ? column * input.channels + channel : channel * x.output + column;
        if (mixes_) shares_.get()[at] = 1 - source.share, shares_.get()[size + at] = source.share;
        if (run_ > 1 && channel > 0) continue;
        const size_t start = channel * input.channel_step, place = run_ > 1 ? column : at;
        offsets_[place] = start + source.before * input.pixel_step;
        offsets_[offsets_.size() / 2 + place] = start + source.after * input.pixel_step;
      }
    }
  }

  // `to` has room for two rows.
  void operator()(const float* row, float* to) const {
    const size_t count = offsets_.size() / (mixes_ ? 1 : 2), *const offsets = offsets_.data();
    if (run_ == 1) {
      for (size_t at = 0; at < count; ++at) to[at] = row[offsets[at]];
    } else {
      for (size_t at = 0; at < count; ++at)
        std::memcpy(to + at * run_, row + offsets[at], bytes(run_));
    }
    if (!mixes_) return;
    multiply(to, shares_.get(), to, 2 * size);
    add(to, to + size, to, size);
  }

  const size_t size;

 private:
  const size_t run_;
  const bool mixes_;
  std::vector<size_t> offsets_;
  const Scratch shares_;
};

// Rows [first, end) of one item.
void fill_rows(
    const float* image, size_t row_step, const Scale& y, const Stretcher& stretch, size_t planes,
    size_t first, size_t end, float* output) {
  const size_t size = stretch.size, length = size / planes;
  const Scratch memory(4 * size + length);
  float *rows[] = {memory.get(), memory.get() + 2 * size}, *const term = memory.get() + 4 * size;
  size_t held[] = {SIZE_MAX, SIZE_MAX};
  for (size_t row = first; row < end; ++row) {
    const Source source = y(row);
    if (held[0] != source.before && held[1] == source.before) {
      std::swap(held[0], held[1]), std::swap(rows[0], rows[1]);
    }
    for (int side = 0; side < (y.mode == Mode::nearest ? 1 : 2); ++side) {
      const size_t wanted = side ? source.after : source.before;
      if (held[side] != wanted) stretch(image + (held[side] = wanted) * row_step, rows[side]);
    }
    for (size_t plane = 0; plane < planes; ++plane) {
      float* const to = output + (plane * y.output + row) * length;
      if (y.mode == Mode::nearest) {
        std::memcpy(to, rows[0] + plane * length, bytes(length));
        continue;
      }
      multiply(rows[0] + plane * length, 1 - source.share, to, length);
      multiply(rows[1] + plane * length, source.share, term, length);
      add(to, term, to, length);
    }
  }
}

IValue resize(const IValue* arguments) {
  const Image input(arguments[0]);
  const std::string& name = arguments[3].toStringRef();
  TORCH_CHECK(
      name == "nearest" || name == "bilinear" || name == "aligned",
      "there is no such mode of resizing as ", name);
  const Mode mode = name == "nearest" ? Mode::nearest
      : name == "aligned"             ? Mode::aligned
                                      : Mode::bilinear;
  const auto factors = arguments[2].toListRef();
  TORCH_CHECK(
      input.tensor.dim() == 4 && factors.size() == 2, "expected 4 dimensions, and two factors");
  const auto scale = [&](size_t axis, size_t from) {
    const double factor = factors[axis].toDouble();
    const double to = arguments[1].isNone() ? from * factor : numbers(arguments[1], 2, 0)[axis];
    TORCH_CHECK(
        from && input.channels && to >= 1 && to <= INT32_MAX,
        "Input and output sizes should be greater than 0");
    return Scale(from, to, factor, mode);
  };
  const Scale y = scale(0, input.height), x = scale(1, input.width);
  const bool is_last = arguments[4].toBool();
  const Tensor output = input.blank({input.batch, input.channels, y.output, x.output}, is_last);
  if (!input.batch) return output;
  const Stretcher stretch(input, x, is_last);
  for (size_t item = 0; item < input.batch; ++item) {
    float* const to = writable(output) + item * y.output * stretch.size;
    spread_range(
        y.output, 1, work_of_a_move * y.output * stretch.size, [&](size_t first, size_t end) {
          fill_rows(
              input.item(item), input.row_step, y, stretch, is_last ? 1 : input.channels, first,
              end, to);
        });
  }
  return output;
}

const Defined defined(
    "selective::resize(Tensor input, int[]? size, float[] factors, str mode, bool channels_last) "
    "-> Tensor",
    resize);

} // namespace
} // namespace selective::operators
