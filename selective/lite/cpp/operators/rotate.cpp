// Rotary position embeddings, which pair each value of a row with one half a row away.
#include "layer_inputs.h"

#include <ATen/ExpandUtils.h>

namespace selective::operators {
namespace {

// The rows of a tensor, repeated along its dimensions of size 1 to match `sizes`.
class RepeatedRows {
 public:
  RepeatedRows(const IValue& value, c10::IntArrayRef sizes)
      : tensor_(checked_floats(value)), sizes_(sizes) {
    TORCH_CHECK(
        tensor_.dim() > 0 && at::is_expandable_to(tensor_.sizes(), sizes) &&
            tensor_.size(-1) == sizes.back() && sizes.back() % 2 == 0,
        "rows of size ", sizes, " cannot be rotated by angles of size ", tensor_.sizes());
    if (tensor_.stride(-1) != 1) tensor_ = contiguous(tensor_);
  }

  const float* operator[](size_t row) const {
    const c10::IntArrayRef own = tensor_.sizes(), steps = tensor_.strides();
    const float* found = data(tensor_);
    for (size_t back = 2; back <= own.size(); ++back) {
      const size_t size = sizes_[sizes_.size() - back], dim = own.size() - back;
      if (own[dim] != 1) found += row % size * steps[dim];
      row /= size;
    }
    return found;
  }

 private:
  Tensor tensor_;
  const c10::IntArrayRef sizes_;
};

IValue rotate(const IValue* arguments) {
  const c10::IntArrayRef sizes = arguments[0].toTensor().sizes();
  const RepeatedRows input(arguments[0], sizes), cosines(arguments[1], sizes),
      sines(arguments[2], sizes);
  const Tensor output = empty(sizes);
  if (!output.numel()) return output;
  const size_t width = sizes.back(), half = width / 2;
  float* const result = writable(output);
  const double work = 2 * work_of_a_move * output.numel();
  spread_range(output.numel() / width, 1, work, [&](size_t row, size_t end) {
    const Scratch turned(width);
    for (; row < end; ++row) {
      const float *const from = input[row], *const sine = sines[row];
      float* const to = result + row * width;
      multiply(from + half, sine, turned.get(), half);
      multiply(turned.get(), -1.0f, turned.get(), half);
      multiply(from, sine + half, turned.get() + half, half);
      multiply(from, cosines[row], to, width);
      add(to, turned.get(), to, width);
    }
  });
  return output;
}

const Defined defined(
    "selective::rotate(Tensor input, Tensor cosines, Tensor sines) -> Tensor", rotate);

} // namespace
} // namespace selective::operators
