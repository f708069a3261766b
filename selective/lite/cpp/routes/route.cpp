// Puts routes in the dispatcher, at the last key before the CPU's kernels.
#include "route.h"
#include "kernels.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/CPUAllocator.h>

#include <cstring>

namespace selective::routes {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

// No factory has a route, and only factories have kernels of their own here.
constexpr DispatchKey key = DispatchKey::BackendSelect;

// A function of its own, so that a profile shows which calls no route took.
[[gnu::noinline]] void decline(
    const c10::OperatorHandle& op, DispatchKeySet keys, c10::Stack* stack) {
  op.redispatchBoxed(keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, key), stack);
}

struct Kernel final : c10::OperatorKernel {
  explicit Kernel(Route route) : route(route) {}

  void operator()(const c10::OperatorHandle& op, DispatchKeySet keys, c10::Stack* stack) {
    const size_t first = stack->size() - op.schema().arguments().size();
    IValue result = has_vector_kernels() ? route(stack->data() + first) : IValue();
    if (result.isNone()) return decline(op, keys, stack);
    stack->resize(first);
    if (!result.isTuple()) return stack->push_back(std::move(result));
    for (const IValue& each : result.toTupleRef().elements()) stack->push_back(each);
  }

  const Route route;
};

size_t extent(const Tensor& tensor) {
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), sizeof(float));
}

} // namespace

Routed::Routed(const char* name, const char* overload, Route route) {
  // The handle is kept, since dropping it would undo the registration.
  static auto& handles = *new std::vector<c10::RegistrationHandleRAII>;
  handles.push_back(
      c10::Dispatcher::singleton().registerImpl(
          {std::string("aten::") + name, overload}, key,
          c10::KernelFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(route)), std::nullopt,
          nullptr, "a route"));
}

const Tensor* floats(const IValue& value) {
  if (!value.isTensor()) return nullptr;
  const Tensor& tensor = value.toTensor();
  const DispatchKeySet keys = tensor.key_set() -
      c10::autograd_dispatch_keyset_with_ADInplaceOrView - c10::autocast_dispatch_keyset;
  const bool is_plain = keys == DispatchKeySet(DispatchKey::CPU) &&
      tensor.scalar_type() == at::kFloat && tensor.numel() > 0;
  return is_plain ? &tensor : nullptr;
}

bool is_absent(const IValue& value) {
  return value.isNone() || (value.isTensor() && !value.toTensor().defined());
}

bool equals(const IValue& scalar, double number) {
  return scalar.isInt() ? scalar.toInt() == number
                        : scalar.isDouble() && scalar.toDouble() == number;
}

const float* data(const Tensor& tensor) {
  return static_cast<const float*>(tensor.const_data_ptr());
}

float* writable(const Tensor& tensor) {
  return static_cast<float*>(tensor.mutable_data_ptr());
}

Tensor empty(c10::IntArrayRef sizes, c10::MemoryFormat format) {
  return Tensor(at::detail::empty_cpu(sizes, at::kFloat, false, format));
}

// In the order in which TensorIterator tries them.
Tensor result_for(const Tensor& tensor) {
  for (const auto format : {c10::MemoryFormat::Contiguous, c10::MemoryFormat::ChannelsLast}) {
    if (tensor.is_contiguous(format)) return empty(tensor.sizes(), format);
  }
  return Tensor(at::detail::empty_strided_cpu(tensor.sizes(), tensor.strides(), at::kFloat));
}

bool is_padded(const Tensor& tensor) {
  static_assert(XNN_EXTRA_BYTES <= 16, "PyTorch's mobile allocator leaves no more");
  const c10::Allocator* const padding = c10::GetDefaultMobileCPUAllocator();
  const c10::Storage& storage = tensor.storage();
  const size_t end = tensor.storage_offset() * sizeof(float) + extent(tensor);
  // A loaded weight's storage names no allocator, although its memory is from this one.
  return storage.allocator() == padding ||
      storage.data_ptr().get_deleter() == padding->raw_deleter() ||
      end + XNN_EXTRA_BYTES <= storage.nbytes();
}

Tensor padded(const Tensor& tensor) {
  if (is_padded(tensor)) return tensor;
  const Tensor copy(at::detail::empty_strided_cpu(tensor.sizes(), tensor.strides(), at::kFloat));
  std::memcpy(writable(copy), data(tensor), extent(tensor));
  return copy;
}

} // namespace selective::routes
