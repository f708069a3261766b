#include "operator.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include <climits>

namespace selective::operators {
namespace {

struct Kernel final : c10::OperatorKernel {
  explicit Kernel(Route function) : function(function) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, c10::Stack* stack) {
    const size_t first = stack->size() - op.schema().arguments().size();
    IValue result = function(stack->data() + first);
    stack->resize(first);
    stack->push_back(std::move(result));
  }

  const Route function;
};

struct Run {
  size_t size, step;
};

// The runs are innermost first, and there are at least two.
void copy_runs(const float* from, c10::ArrayRef<Run> runs, size_t count, float* to) {
  const Run last = runs.back();
  const size_t each = count / last.size;
  spread_range(
      last.size, runs.size() == 2 ? 32 : 1, work_of_a_move * count, [&](size_t at, size_t end) {
        if (runs.size() == 2) {
          const Matrix rows{from + at * last.step, end - at, each, last.step, runs[0].step};
          return rows.has_dense_rows() ? gather(rows, to + at * each, each)
                                       : rearrange(rows, to + at * each, each);
        }
        for (; at < end; ++at) {
          copy_runs(from + at * last.step, runs.slice(0, runs.size() - 1), each, to + at * each);
        }
      });
}

} // namespace

Defined::Defined(const char* text, Route function) {
  // The handles are kept, since dropping them would undo the registration.
  static auto& handles = *new std::vector<c10::RegistrationHandleRAII>;
  c10::FunctionSchema schema = torch::jit::parseSchema(text);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  handles.push_back(dispatcher.registerImpl(
      schema.operator_name(), c10::DispatchKey::CPU,
      c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(function)), std::nullopt,
      nullptr, "selective"));
  handles.push_back(dispatcher.registerDef(std::move(schema), "selective"));
}

Tensor checked_floats(const IValue& value) {
  const Tensor& tensor = value.toTensor();
  TORCH_CHECK(
      tensor.scalar_type() == at::kFloat, "expected scalar type Float but found ",
      tensor.scalar_type());
  return tensor.numel() ? padded(tensor) : tensor;
}

c10::SmallVector<size_t, 4> numbers(const IValue& list, size_t count, int64_t least) {
  c10::SmallVector<size_t, 4> found;
  for (const IValue& item : list.toListRef()) {
    TORCH_CHECK(item.toInt() >= least && item.toInt() <= INT_MAX, "a size is out of range");
    found.push_back(item.toInt());
  }
  TORCH_CHECK(found.size() == count, "a list of sizes has the wrong length");
  return found;
}

void make_dense(const float* from, c10::IntArrayRef sizes, c10::IntArrayRef steps, float* to) {
  c10::SmallVector<Run, 4> runs;
  size_t count = 1;
  for (size_t dim = sizes.size(); dim-- > 0; count *= sizes[dim]) {
    if (sizes[dim] == 1) continue;
    if (!runs.empty() && runs.back().size * runs.back().step == size_t(steps[dim])) {
      runs.back().size *= sizes[dim];
    } else {
      runs.push_back({size_t(sizes[dim]), size_t(steps[dim])});
    }
  }
  while (runs.size() < 2) runs.push_back({1, 1});
  if (count) copy_runs(from, runs, count, to);
}

} // namespace selective::operators
