// Version counters do not move in this runtime, so writes are noticed another way. A packed
// weight's storage is made copy-on-write, and PyTorch undoes that before anything may write to it.
#include "weights.h"

#include "../api.h"
#include "kernels.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <c10/core/impl/COW.h>
#include <c10/core/impl/COWDeleter.h>

#include <map>
#include <set>

namespace selective::routes {
namespace {

namespace cow = c10::impl::cow;

// A model that walks over a weight with ever new slices gets no copy of each.
constexpr size_t most_copies_by_size = 4;

struct Weight {
  // It keeps the address from being used again, and not the data from being freed.
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  const void* watched = nullptr;
  size_t packed_bytes = 0;
  std::map<std::vector<int64_t>, Scratch> copies;
};

struct Weights {
  std::map<const c10::StorageImpl*, Weight> by_storage;

  explicit Weights(const torch::jit::mobile::Module& module) {
    std::vector<IValue> pending{module._ivalue()};
    for (const auto& function : module.compilation_unit().methods()) {
      for (const IValue& constant : function->get_code().constants_) pending.push_back(constant);
    }
    std::set<const void*> seen;
    while (!pending.empty()) {
      const IValue value = std::move(pending.back());
      pending.pop_back();
      if (const Tensor* tensor = floats(value)) {
        add(tensor->storage());
      } else if (value.isObject() && seen.insert(&value.toObjectRef()).second) {
        for (const IValue& slot : value.toObjectRef().slots()) pending.push_back(slot);
      } else if (value.isList() && seen.insert(value.internalToPointer()).second) {
        for (const IValue& item : value.toListRef()) pending.push_back(item);
      }
    }
  }

  void add(const c10::Storage& storage) {
    by_storage.emplace(storage.unsafeGetStorageImpl(), Weight{storage.getWeakStorageImpl()});
  }
};

// Before a write, PyTorch takes the memory back from its last user only if the pointer to free is
// the pointer to the data. Its mobile allocator puts a guard between the two.
void free_before(void* data) {
  c10::GetDefaultMobileCPUAllocator()->raw_deleter()(static_cast<char*>(data) - c10::gAlignment);
}

bool start_watching(c10::StorageImpl& storage) {
  if (cow::is_cow_data_ptr(storage.data_ptr())) return true;
  c10::DataPtr& pointer = storage._mutable_data_ptr_no_checks();
  void* const data = pointer.get();
  if (pointer.get_deleter() != c10::GetDefaultMobileCPUAllocator()->raw_deleter() ||
      static_cast<char*>(pointer.get_context()) + c10::gAlignment != data) {
    return false;
  }
  auto* const context = new cow::COWDeleterContext({data, free_before});
  pointer.release_context();
  storage.set_data_ptr_noswap({data, context, cow::cow_deleter, c10::kCPU});
  // The deleter no longer shows that the memory is padded.
  storage.set_allocator(c10::GetDefaultMobileCPUAllocator());
  return true;
}

} // namespace

float* packed_once(
    const Tensor& tensor, Layout layout, int64_t groups, size_t size,
    c10::function_ref<void(float*)> pack) {
  selective_model* const model = running_model;
  if (!model) return nullptr;
  if (!model->packed_weights) model->packed_weights = std::make_shared<Weights>(model->module);
  auto& weights = static_cast<Weights*>(model->packed_weights.get())->by_storage;
  c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  const auto found = weights.find(&storage);
  if (found == weights.end()) return nullptr;

  Weight& weight = found->second;
  if (!weight.watched && start_watching(storage)) weight.watched = storage.data();
  if (weight.watched != storage.data() || !cow::is_cow_data_ptr(storage.data_ptr())) {
    // What was written once will be written again.
    weights.erase(found);
    return nullptr;
  }
  std::vector<int64_t> key{static_cast<int64_t>(layout), groups, tensor.storage_offset()};
  for (const c10::IntArrayRef each : {tensor.sizes(), tensor.strides()}) {
    key.insert(key.end(), each.begin(), each.end());
  }
  if (const auto copy = weight.copies.find(key); copy != weight.copies.end()) {
    return copy->second.get();
  }
  if (weight.packed_bytes / most_copies_by_size > storage.nbytes()) return nullptr;
  Scratch packed(size);
  prepare_to_fill(packed.get(), bytes(size));
  pack(packed.get());
  weight.packed_bytes += bytes(size);
  return weight.copies.emplace(std::move(key), std::move(packed)).first->second.get();
}

} // namespace selective::routes
