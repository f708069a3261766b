#include "layers.h"

#include "../operators/ending.h"
#include "../operators/layer_inputs.h"

namespace selective::narrow {
namespace {

// How many bytes of patches a convolution gathers at a time, and how many pixels at least.
constexpr size_t gathered_bytes = 128 << 10, least_pixels = 140;

// Multiplies each sum by its output's factor and adds the bias, before the rest of the ending.
class Scaled final : public Finish {
 public:
  Scaled(const NarrowWeight& weight, const Tensor& bias, const float* origin, const Ending& rest)
      : outputs_(weight.outputs),
        period_(pieces(1024, outputs_)),
        factors_(repeated(weight.factors)),
        bias_(repeated(bias)),
        origin_(origin),
        rest_(rest) {}

  void operator()(float* sums, size_t rows, size_t columns) const override {
    const size_t first = (sums - origin_) % outputs_, each = columns == outputs_ ? period_ : 1;
    for (size_t row = 0; row < rows; row += each) {
      float* const some = sums + row * outputs_;
      const size_t count = std::min(each, rows - row) * columns;
      if (factors_.get()) routes::multiply(some, factors_.get() + first, some, count);
      if (bias_.get()) add(some, bias_.get() + first, some, count);
    }
    rest_(sums, rows, columns);
  }

 private:
  // So that several short rows take one call.
  Scratch repeated(const Tensor& values) const {
    Scratch copies(values.defined() ? period_ * outputs_ : 0);
    if (copies.get()) gather({data(values), period_, outputs_, 0, 1}, copies.get(), outputs_);
    return copies;
  }

  const size_t outputs_, period_;
  const Scratch factors_, bias_;
  const float* const origin_;
  const Ending& rest_;
};

void product(
    const Multiplier& with, const Activations& left, const Rows& of, const uint8_t* packed,
    float* to, const Finish& finish) {
  const size_t each = with.layout().panel_rows(of), panel = with.layout().panel_bytes(of);
  const double work = std::max<double>(left.rows, work_of_a_move) * of.depth * of.outputs;
  // The larger operand is shared out, so that only one thread reads each part of it.
  if (left.rows > of.outputs) {
    return spread_range(left.rows, 1, work, [&](size_t first, size_t end) {
      with.multiply(left, first, end, of, packed, of.outputs, to + first * of.outputs, finish);
    });
  }
  spread_range(of.outputs, each, work, [&](size_t first, size_t end) {
    with.multiply(
        left, 0, left.rows, of, packed + first / each * panel, end - first, to + first, finish);
  });
}

// It may read and write a little too far. A call would take longer than a short copy does.
void copy_padded(const uint8_t* from, uint8_t* to, size_t length) {
  constexpr size_t piece = XNN_EXTRA_BYTES;
  if (length > 2 * piece) return void(std::memcpy(to, from, length));
  std::memcpy(to, from, piece);
  if (length > piece) std::memcpy(to + piece, from + piece, piece);
}

// What the kernel covers at each of these pixels, as a row. The image has its padding written out.
Activations patches(const Shape& shape, const Activations& image, size_t first, size_t count) {
  const Axis &y = shape.y, &x = shape.x;
  const size_t pixel = shape.inputs * image.item_bytes, line = x.padded() * pixel,
               width = x.output();
  const size_t across = x.dilation == 1 ? 1 : x.kernel, length = x.kernel / across * pixel;
  Scratch memory = scratch_of_bytes(count * shape.taps() * pixel);
  uint8_t* to = bytes_of(memory);
  for (size_t at = first; at < first + count; ++at) {
    const uint8_t* from = image.data + at / width * y.stride * line + at % width * x.stride * pixel;
    for (size_t tap = 0; tap < y.kernel; ++tap, from += y.dilation * line) {
      for (size_t step = 0; step < across; ++step, to += length) {
        copy_padded(from + step * x.dilation * pixel, to, length);
      }
    }
  }
  return {bytes_of(memory), count, image.item_bytes, image.roundings, true, std::move(memory)};
}

void convolve_item(
    const Multiplier& with, const Shape& shape, const Image& input, size_t item, const Rows& of,
    const uint8_t* packed, float* to, const Finish& finish) {
  const Axis &y = shape.y, &x = shape.x;
  const bool is_laid_out = y.padded() == y.input && x.padded() == x.input &&
      shape.channel_step == 1 && input.pixel_step == shape.inputs &&
      (y.input == 1 || input.row_step == x.input * shape.inputs);
  const Scratch copy(is_laid_out ? 0 : shape.image_size());
  if (!is_laid_out) lay_out(shape, input.item(item), copy.get());
  Activations image =
      with.prepare(is_laid_out ? input.item(item) : copy.get(), 1, shape.image_size());
  const size_t pixels = shape.pixels();
  if (y.is_pointwise() && x.is_pointwise()) {
    image.rows = pixels;
    return product(with, image, of, packed, to, finish);
  }
  if (with.convolves(shape, image, of, packed, to, finish)) return;
  const size_t band = rounded_up(pieces(gathered_bytes, of.depth * image.item_bytes), least_pixels);
  const size_t bands = std::max<size_t>(1, pixels / band);
  spread(bands, double(pixels) * of.depth * of.outputs, [&](size_t number) {
    const size_t first = number * band, count = number + 1 == bands ? pixels - first : band;
    product(with, patches(shape, image, first, count), of, packed, to + first * of.outputs, finish);
  });
}

} // namespace

Tensor linear(const IValue* arguments, const Multiplier& with) {
  const Tensor input = contiguous(checked_floats(arguments[0]));
  const NarrowWeight weight(arguments + 1);
  const Tensor output = linear_output(input, weight.depth, weight.outputs);
  const Tensor added = linear_addend(arguments[6], output);
  const size_t rows = input.numel() / weight.depth, columns = weight.outputs;
  if (!rows) return output;
  float* const to = writable(output);
  const Matrix terms{added.defined() ? data(added) : nullptr, rows, columns, columns, 1};
  const Ending ending(Activation(arguments + 7), terms, to, columns, false);
  product(
      with, with.prepare(data(input), rows, weight.depth), weight, weight.packed(with.layout()), to,
      Scaled(weight, weight.for_each_output(arguments[5]), to, ending));
  return output;
}

Tensor convolution(const IValue* arguments, const Multiplier& with) {
  const Image input(arguments[0]);
  const NarrowWeight weight(arguments + 1);
  const Tensor bias = weight.for_each_output(arguments[5]);
  const Shape shape = shape_of(input, weight.outputs, weight.depth, arguments + 9, 1);
  const Activation activation(arguments + 7);
  const Sizes sizes{input.batch, weight.outputs, shape.y.output(), shape.x.output()};
  const Tensor output = input.blank(sizes);
  std::optional<Image> added;
  if (!is_absent(arguments[6])) added = Image(arguments[6]).with_channels_last();
  const bool is_apart = added && !(*added == sizes && added->tensor.dim() == output.dim());
  const uint8_t* const packed = weight.packed(with.layout());
  // Layers that share a weight may have factors of their own.
  const std::scoped_lock mine(weight.turn_of_packed());
  const bool is_scaled = with.takes_factors(weight, bias);
  for (size_t item = 0; item < input.batch; ++item) {
    float* const to = writable(output) + item * shape.pixels() * weight.outputs;
    const Ending ending(
        is_apart ? Activation() : activation,
        added && !is_apart ? added->pixels_of(item) : Matrix{}, to, weight.outputs, false);
    const auto convolve = [&](const Finish& finish) {
      convolve_item(with, shape, input, item, weight, packed, to, finish);
    };
    is_scaled ? convolve(ending) : convolve(Scaled(weight, bias, to, ending));
  }
  return is_apart ? combined(add, Image(output), *added, activation) : output;
}

} // namespace selective::narrow
