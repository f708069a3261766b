// Softmax over the last dimension.
#include "exponentials.h"
#include "route.h"

#include <atomic>

namespace selective::routes {
namespace {

IValue softmax(const IValue* arguments) {
  const Tensor* const given = floats(arguments[0]);
  const int64_t dim = arguments[1].toInt();
  if (!given || given->dim() == 0 || (dim != -1 && dim != given->dim() - 1) ||
      arguments[2].toBool() || !given->is_contiguous()) {
    return {};
  }
  const Tensor input = padded(*given), output = empty(input.sizes());
  const size_t width = input.size(-1);
  const float* const from = data(input);
  float* const to = writable(output);
  std::atomic<bool> is_sound = true;
  const double work = 2 * work_of_a_move * input.numel();
  spread_range(input.numel(), width, work, [&](size_t first, size_t end) {
    for (size_t at = first; at < end; at += width) {
      const float sum = exponentials(from + at, to + at, width).sum;
      if (!std::isnormal(sum)) is_sound = false;
      multiply(to + at, 1 / sum, to + at, width);
    }
  });
  return is_sound ? IValue(output) : IValue();
}

const Routed route("_softmax", "", softmax);

} // namespace
} // namespace selective::routes
