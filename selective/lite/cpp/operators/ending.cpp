#include "ending.h"

#include <cmath>

namespace selective::operators {
namespace {

using activations::block;

struct Named {
  const char* name;
  activations::Function function;
  bool keeps_nans; // It ends by multiplying with its argument.
};

constexpr Named functions[] = {
    {"hardswish", activations::hardswish, true}, {"silu", activations::silu, true},
    {"gelu", activations::gelu, true},           {"gelu_tanh", activations::gelu_by_tanh, true},
    {"sigmoid", activations::sigmoid, false},    {"hardsigmoid", activations::hardsigmoid, false},
    {"tanh", activations::tanh, false},
};

size_t broadcast(size_t a, size_t b, int dim) {
  TORCH_CHECK(
      a == b || a == 1 || b == 1, "The size of tensor a (", a,
      ") must match the size of tensor b (", b, ") at non-singleton dimension ", dim);
  return a == 1 ? b : a;
}

} // namespace

Activation::Activation(const IValue* arguments) {
  const std::string& name = arguments[0].toStringRef();
  const auto given = arguments[1].toListRef();
  is_clamp_ = name == "clamp", is_leaky_ = name == "leaky_relu";
  for (const Named& each : functions) {
    if (name == each.name) function_ = each.function, keeps_nans_ = each.keeps_nans;
  }
  TORCH_CHECK(
      (!is_none() || name == "none") && given.size() == size_t(2 * is_clamp_ + is_leaky_),
      "there is no such activation as ", name);
  for (size_t place = 0; place < given.size(); ++place)
    parameters_[place] = given[place].toDouble();
}

void Activation::operator()(const float* from, float* to, size_t count) const {
  alignas(64) float spare[block + 16], saved[block];
  for (size_t done = 0; done < count; done += block, from += block, to += block) {
    const size_t some = std::min(block, count - done);
    const bool may_lose_nans = !keeps_nans_ && !are_finite(from, some);
    if (may_lose_nans) std::memcpy(saved, from, bytes(some));
    if (is_clamp_) {
      activations::clamp(from, to, some, parameters_[0], parameters_[1]);
    } else if (is_leaky_) {
      activations::leaky_relu(from, to, some, parameters_[0]);
    } else {
      function_(from, to, spare, some);
    }
    for (size_t at = 0; may_lose_nans && at < some; ++at) {
      if (std::isnan(saved[at])) to[at] = saved[at];
    }
  }
}

xnn_f32_minmax_params Activation::take_bounds() {
  if (!is_clamp_ || !has_vector_kernels()) return unclamped;
  is_clamp_ = false;
  return {{parameters_[0], parameters_[1]}};
}

Ending::Ending(
    Activation activation, const Matrix& added, const float* origin, size_t step,
    bool kernel_clamps)
    : activation_(activation), added_(added), origin_(origin), step_(step) {
  if (kernel_clamps && !added.data) bounds = activation_.take_bounds();
}

void Ending::operator()(float* sums, size_t rows, size_t columns) const {
  if (!added_.data && activation_.is_none()) return;
  const size_t at = sums - origin_;
  const float* added =
      added_.data ? added_.data + at / step_ * added_.row_step + at % step_ : nullptr;
  if (columns == step_ && (!added || added_.row_step == step_)) columns *= rows, rows = 1;
  for (size_t row = 0; row < rows; ++row, sums += step_) {
    if (added) add(sums, added + row * added_.row_step, sums, columns);
    if (!activation_.is_none()) activation_(sums, sums, columns);
  }
}

Tensor combined(
    Binary binary, const Image& first, const Image& second, const Activation& activation) {
  const int rank = first.tensor.dim();
  TORCH_CHECK(second.tensor.dim() == rank, "expected two tensors with as many dimensions");
  const Sizes sizes{
      broadcast(first.batch, second.batch, 0), broadcast(first.channels, second.channels, 1),
      broadcast(first.height, second.height, 2), broadcast(first.width, second.width, rank - 1)};
  const Tensor output = first.blank(sizes);
  if (!sizes.count()) return output;
  const Image a = first.expanded(sizes).with_channels_last();
  const Image b = second.expanded(sizes).with_channels_last();
  const size_t channels = sizes.channels, tile = pieces(block, channels);
  const bool is_dense = a.pixel_step == channels && b.pixel_step == channels;
  for (size_t item = 0; item < sizes.batch; ++item) {
    const float *left = a.item(item), *right = b.item(item);
    float* const to = writable(output) + item * sizes.pixels() * channels;
    const double work = work_of_a_move * sizes.pixels() * channels;
    spread_range(sizes.pixels(), tile, work, [&](size_t start, size_t stop) {
      for (; start < stop; start += tile) {
        const size_t count = std::min(tile, stop - start), run = is_dense ? count : 1;
        for (size_t at = start; at < start + count; at += run) {
          binary(
              left + at * a.pixel_step, right + at * b.pixel_step, to + at * channels,
              run * channels);
        }
        float* const done = to + start * channels;
        if (!activation.is_none()) activation(done, done, count * channels);
      }
    });
  }
  return output;
}

} // namespace selective::operators
