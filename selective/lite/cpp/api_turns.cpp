// How the C API's threads take turns: at a model, at a result that shares its state, at the pool.
#include "api.h"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/impl/COW.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace selective {
namespace {

// Changing the number of threads destroys the pool that runs are using. It holds the queue
// meanwhile, so that no more can start.
std::mutex pool_queue;
std::atomic<int> pool_users;
// A custom operator may run another model. That run is part of one that the change waits for.
thread_local int uses_by_this_thread = 0;

// For each thing in a value that can change, the references to it from outside the value.
class Holders {
 public:
  explicit Holders(const c10::IValue& value) { count(value); }

  bool are_any() const {
    return std::any_of(others_.begin(), others_.end(), [](auto each) { return each.second; });
  }

 private:
  // Takes off the reference that led here, and says whether it is the first.
  bool meet(const void* thing, size_t references) {
    const auto [entry, is_first] = others_.try_emplace(thing, references);
    --entry->second;
    return is_first;
  }

  void count(const c10::IValue& value) {
    if (value.isTensor()) {
      const at::Tensor& tensor = value.toTensor();
      if (!tensor.has_storage() || !meet(tensor.unsafeGetTensorImpl(), tensor.use_count())) return;
      const c10::Storage& storage = tensor.storage();
      // Memory that is copied on a write is shared too.
      const bool is_lent = c10::impl::cow::is_cow_data_ptr(storage.data_ptr());
      meet(storage.unsafeGetStorageImpl(), storage.use_count() + is_lent);
      return;
    }
    const bool can_hold_state =
        value.isList() || value.isTuple() || value.isGenericDict() || value.isObject();
    if (!can_hold_state || !meet(value.internalToPointer(), value.use_count())) return;
    if (value.isGenericDict()) {
      for (const auto& entry : value.toGenericDict()) count(entry.key()), count(entry.value());
    } else if (value.isObject()) {
      for (const c10::IValue& slot : value.toObjectRef().slots()) count(slot);
    } else if (value.isList()) {
      for (const c10::IValue& item : value.toListRef()) count(item);
    } else {
      for (const c10::IValue& item : value.toTupleRef().elements()) count(item);
    }
  }

  std::unordered_map<const void*, size_t> others_;
};

} // namespace

bool is_shared(const c10::IValue& value) {
  return Holders(value).are_any();
}

Turns joined(Turns turns, selective_value* const* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const Turns& more = required(required(values)[i])->turns;
    turns.insert(more.begin(), more.end());
  }
  return turns;
}

TakingTurns::TakingTurns(const Turns& turns) : turns_(turns) {
  for (const auto& turn : turns_) turn->lock();
}

TakingTurns::~TakingTurns() {
  for (const auto& turn : turns_) turn->unlock();
}

UsingPool::UsingPool() {
  if (uses_by_this_thread++ > 0) return;
  const std::scoped_lock queued(pool_queue);
  ++pool_users;
}

UsingPool::~UsingPool() {
  if (--uses_by_this_thread == 0) --pool_users;
}

} // namespace selective

using namespace selective;

int selective_set_threads(int count) {
  return guarded(-1, [&] {
    require(
        count >= 1 && count <= SELECTIVE_MAX_THREADS,
        "the number of threads must be from 1 to " C10_STRINGIZE(SELECTIVE_MAX_THREADS));
    require(uses_by_this_thread == 0, "the number of threads cannot be set from inside a run");
    const std::scoped_lock queued(pool_queue);
    while (pool_users > 0) {
      usleep(1000);
    }
    at::set_num_threads(count);
    return 0;
  });
}
