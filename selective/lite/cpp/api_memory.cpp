// The C API's tensors in the caller's memory, and in place. Nothing here calls an operator.
#include "api.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dynamic_type.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace selective {
namespace {

struct Loan {
  void (*release)(void*);
  void* context;
};

void end_loan(void* pointer) {
  const std::unique_ptr<Loan> loan(static_cast<Loan*>(pointer));
  if (loan->release) {
    loan->release(loan->context);
  }
}

// Borrowed, or an earlier result with strides.
bool is_unlike_a_sample(const at::Tensor& tensor) {
  if (!tensor.has_storage() || tensor.is_quantized() || tensor.is_conj() || tensor.is_neg()) {
    return false;
  }
  return tensor.storage().data_ptr().get_deleter() == end_loan || !tensor.is_contiguous();
}

// `start + count * step`. PyTorch's own checks for overflow are compiled out of mobile builds.
ptrdiff_t advanced(ptrdiff_t start, int64_t count, int64_t step) {
  ptrdiff_t result = 0;
  require(
      count >= 0 && step >= 0 && !__builtin_mul_overflow(count, step, &result) &&
          !__builtin_add_overflow(start, result, &result),
      "the tensor's shape or strides are negative or too large");
  return result;
}

// Gives `visit` each stretch of adjacent elements, and its place among row-major ones.
template <class Visit>
void for_each_stretch(const at::Tensor& tensor, Visit visit) {
  const c10::IntArrayRef shape = tensor.sizes(), strides = tensor.strides();
  const size_t width = tensor.element_size(), total = tensor.nbytes();
  const size_t length = tensor.is_contiguous() ? total : width;
  std::vector<int64_t> index(shape.size());
  int64_t offset = 0;
  for (size_t done = 0; done < total; done += length) {
    visit(offset * width, done, length);
    for (size_t dim = shape.size(); dim-- > 0; index[dim] = 0) {
      offset += strides[dim];
      if (++index[dim] < shape[dim]) break;
      offset -= strides[dim] * shape[dim];
    }
  }
}

} // namespace

size_t checked_size(selective_dtype dtype, const int64_t* shape, size_t rank) {
  const auto type = static_cast<c10::ScalarType>(dtype);
  TORCH_CHECK(
      static_cast<unsigned>(dtype) <= SELECTIVE_UINT64 && !c10::isQIntType(type),
      "cannot make a tensor of dtype number ", static_cast<int>(dtype));
  require(rank <= SELECTIVE_MAX_RANK, "the tensor has too many dimensions");
  ptrdiff_t size = c10::elementSize(type);
  bool is_empty = false;
  for (size_t dim = 0; dim < rank; ++dim) {
    is_empty |= required(shape)[dim] == 0;
    size = advanced(0, size, shape[dim] ? shape[dim] : 1);
  }
  return is_empty ? 0 : size;
}

void prepare_to_fill([[maybe_unused]] void* memory, [[maybe_unused]] size_t size) {
#ifdef __linux__
  constexpr size_t worth_a_call = 256 << 10, worth_huge_pages = 4 << 20;
  constexpr int huge_pages = 14, populate_for_writing = 23; // Older kernels refuse, harmlessly.
  if (size < worth_a_call) return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(memory), page = getpagesize();
  const uintptr_t first = (start + page - 1) / page * page, end = (start + size) / page * page;
  void* const pages = reinterpret_cast<void*>(first);
  if (size >= worth_huge_pages) madvise(pages, end - first, huge_pages);
  madvise(pages, end - first, populate_for_writing);
#endif
}

const int64_t* shown(const selective_value* tensor, c10::IntArrayRef numbers, size_t* count) {
  *required(count) = numbers.size();
  if (tensor->turns.empty() || numbers.empty()) return numbers.data();
  for (const std::vector<int64_t>& earlier : tensor->shown) {
    if (numbers.equals(earlier)) return earlier.data();
  }
  return tensor->shown.emplace_front(numbers.vec()).data();
}

void require_readable(const at::Tensor& tensor) {
  require(
      !tensor.is_conj() && !tensor.is_neg(),
      "the tensor is a lazy conjugate or negation, which the lite interpreter cannot resolve");
  require(tensor.is_cpu(), "the tensor has no elements in memory");
}

void gather(const at::Tensor& tensor, void* elements) {
  const auto* from = static_cast<const char*>(tensor.const_data_ptr());
  for_each_stretch(tensor, [&](size_t there, size_t here, size_t length) {
    std::memcpy(static_cast<char*>(elements) + here, from + there, length);
  });
}

// Memory that no model writes to may well be read-only.
void scatter_changes(const void* elements, const at::Tensor& tensor) {
  auto* to = static_cast<char*>(tensor.mutable_data_ptr());
  for_each_stretch(tensor, [&](size_t there, size_t here, size_t length) {
    const char* from = static_cast<const char*>(elements) + here;
    if (std::memcmp(to + there, from, length) != 0) {
      std::memcpy(to + there, from, length);
    }
  });
}

c10::IValue StandIns::substituted(const c10::IValue& value) {
  if (!is_traced() || !value.isTensor() || !is_unlike_a_sample(value.toTensor())) {
    return value;
  }
  const at::Tensor& tensor = value.toTensor();
  for (size_t i = 0; i < records_.size(); i += 3) {
    if (records_[i].toTensor().is_same(tensor)) return records_[i + 1];
  }
  const at::Tensor copy(at::detail::empty_cpu(tensor.sizes(), tensor.scalar_type()));
  gather(tensor, copy.mutable_data_ptr());
  for (const c10::IValue& each : {value, c10::IValue(copy), c10::IValue(copy.storage())}) {
    records_.push_back(each);
  }
  return copy;
}

void StandIns::write_back() const {
  for (size_t i = 0; i < records_.size(); i += 3) {
    scatter_changes(records_[i + 2].toStorage().data(), records_[i].toTensor());
  }
}

} // namespace selective

using namespace selective;

selective_value* selective_tensor_borrow(
    selective_dtype dtype, const int64_t* shape, const int64_t* strides, size_t rank, void* data,
    size_t size, void (*release)(void* context), void* context) {
  Loan* loan = nullptr;
  selective_value* value = new_value([&] {
    size_t needed = checked_size(dtype, shape, rank);
    const auto type = c10::scalarTypeToTypeMeta(static_cast<c10::ScalarType>(dtype));
    if (needed && strides) {
      ptrdiff_t extent = 1;
      for (size_t dim = 0; dim < rank; ++dim) {
        extent = advanced(extent, shape[dim] - 1, strides[dim]);
      }
      needed = advanced(0, extent, type.itemsize());
    }
    require(size >= needed, "the shape and strides reach past the end of the data");
    require(
        reinterpret_cast<uintptr_t>(needed ? required(data) : nullptr) % type.itemsize() == 0,
        "the tensor's address is not a multiple of the size of its elements");
    loan = new Loan{nullptr, context};
    // With no allocator, XNNPACK's callers know that nothing may be read past the end.
    c10::Storage storage(
        c10::Storage::use_byte_size_t(), needed, c10::DataPtr(data, loan, end_loan, c10::kCPU));
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), type);
    const c10::IntArrayRef sizes(shape, rank);
    if (needed && strides) {
      tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, c10::IntArrayRef(strides, rank));
    } else {
      tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
    }
    return tensor;
  });
  if (value) {
    loan->release = release;
  }
  return value;
}

const void* selective_tensor_data(const selective_value* value) {
  return guarded<const void*>(nullptr, [&]() -> const void* {
    const at::Tensor& tensor = tensor_of(value);
    const TakingTurns taken(value->turns);
    require_readable(tensor);
    if (tensor.nbytes() == 0) {
      return value;
    }
    // The address must stay put, even if it is the model's state. Asking to write takes a weight
    // out of a borrowed model's buffer.
    static std::mutex pinning; // For the values that have no turns.
    const std::scoped_lock alone(pinning);
    value->pinned = tensor.storage();
    value->pinned.unsafeGetStorageImpl()->set_resizable(false);
    return tensor.mutable_data_ptr();
  });
}

const int64_t* selective_tensor_strides(const selective_value* tensor, size_t* rank) {
  return guarded<const int64_t*>(nullptr, [&] {
    const TakingTurns taken(required(tensor)->turns);
    return shown(tensor, tensor_of(tensor).strides(), rank);
  });
}
