// Copies that transpose, as those between channels first and channels last do.
#include "kernels.h"
#include "route.h"

namespace selective::routes {
namespace {

constexpr int64_t fewest_elements = 1024;

struct Run {
  int64_t size, step; // The step is the source's.
};

// The dimensions in the order of the target's memory, innermost first, joined where the source's
// steps allow. None if there are more than three.
c10::SmallVector<Run, 4> runs_of(const Tensor& to, const Tensor& from) {
  c10::SmallVector<Run, 4> runs;
  for (int64_t covered = 1; covered < to.numel();) {
    int64_t dim = 0;
    while (to.size(dim) == 1 || to.stride(dim) != covered) ++dim;
    covered *= to.size(dim);
    if (!runs.empty() && runs.back().size * runs.back().step == from.stride(dim)) {
      runs.back().size *= to.size(dim);
    } else if (runs.size() == 3) {
      return {};
    } else {
      runs.push_back({to.size(dim), from.stride(dim)});
    }
  }
  return runs;
}

IValue copy(const IValue* arguments) {
  const Tensor *to = floats(arguments[0]), *from = floats(arguments[1]);
  if (!to || !from || to->numel() < fewest_elements || to->sizes() != from->sizes() ||
      !to->is_non_overlapping_and_dense() || !is_padded(*from)) {
    return {};
  }
  const auto runs = runs_of(*to, *from);
  if (runs.size() < 2 || runs[1].step != 1) return {};
  // Two storages can be the same memory of the caller's.
  float* const target = writable(*to);
  const char* const start = static_cast<const char*>(from->storage().data());
  if (start < reinterpret_cast<char*>(target + to->numel()) &&
      reinterpret_cast<char*>(target) < start + from->storage().nbytes()) {
    return {};
  }
  const size_t rows = runs[0].size, columns = runs[1].size, step = runs[0].step;
  const Run batch = runs.size() == 3 ? runs[2] : Run{1, 0};
  const float* const source = data(*from);
  spread_range(columns, 32, work_of_a_move * to->numel(), [&](size_t first, size_t end) {
    for (int64_t item = 0; item < batch.size; ++item) {
      transpose(
          source + item * batch.step + first, step, target + (item * columns + first) * rows, rows,
          rows, end - first);
    }
  });
  return *to;
}

const Routed route("copy_", "", copy);

} // namespace
} // namespace selective::routes
