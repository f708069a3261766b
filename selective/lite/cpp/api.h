// What the files behind the C API share.
#pragma once

#include <ATen/core/ivalue.h>
#include <selective_runtime.h>
#include <torch/csrc/jit/mobile/module.h>

#include <forward_list>
#include <iosfwd>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace selective {
// The locks of some models. Every thread takes them in this order.
using Turns = std::set<std::shared_ptr<std::recursive_mutex>>;
} // namespace selective

struct selective_model {
  torch::jit::mobile::Module module;
  std::unordered_map<std::string, std::string> extra_files;
  bool is_functionalized = false;
  const selective::Turns turn{std::make_shared<std::recursive_mutex>()};
  std::shared_ptr<void> packed_weights; // See routes/weights.cpp.
};

struct selective_value {
  c10::IValue value;
  selective::Turns turns; // Of the models whose runs can change it.
  mutable c10::Storage pinned; // What selective_tensor_data() pointed into.
  mutable std::forward_list<std::vector<int64_t>> shown; // Shapes and strides that were asked for.
};

// Defined only with the functionalization part. The result takes the place of the arguments.
extern "C" __attribute__((weak)) void selective_run_functionalized(
    const torch::jit::mobile::Method& method, std::vector<c10::IValue>& stack);

// Written for each build, with the placeholders. Each text ends with a NUL, and an empty one ends
// the list. The second has pairs: a kernel tag, and the cut that left it out.
extern "C" const char selective_methods_left_out[];
extern "C" const char selective_cut_tags[];
// The version, the mode, and the text of selective_built_from().
extern "C" const char selective_about[];

namespace selective {

[[noreturn]] void part_left_out(const char* name);

// Defined only in the library that is linked for tracing.
__attribute__((weak)) void trace_model(torch::jit::mobile::Module& module);

// The one that this thread is running through the C API, if any.
extern thread_local selective_model* running_model;

// Stores the exception being handled as this thread's last error.
void remember_error() noexcept;

// If it fails in a compiled model, the error that is remembered says at which place.
void run_method(const torch::jit::mobile::Method& method, std::vector<c10::IValue>& stack);

// No exception may cross into C.
template <class Result, class Body>
Result guarded(Result on_failure, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    remember_error();
    return on_failure;
  }
}

// The body gives an IValue, or a selective_value if that has turns.
template <class Body>
selective_value* new_value(Body body) noexcept {
  return guarded<selective_value*>(nullptr, [&] { return new selective_value{body()}; });
}

// Whether anything else, such as a model, holds a part of the value that can change.
bool is_shared(const c10::IValue& value);

// With those of the values.
Turns joined(Turns turns, selective_value* const* values, size_t count);

class TakingTurns {
 public:
  explicit TakingTurns(const Turns& turns);
  explicit TakingTurns(Turns&&) = delete;
  TakingTurns(const TakingTurns&) = delete;
  ~TakingTurns();

 private:
  const Turns& turns_;
};

// Keeps the number of threads from changing. It comes before any turn: a thread that waited for it
// with a turn in hand could hold up a run that the change is waiting for.
struct UsingPool {
  UsingPool();
  UsingPool(const UsingPool&) = delete;
  ~UsingPool();
};

// Far smaller than a TORCH_CHECK.
void require(bool condition, const char* message);

template <class Pointee>
Pointee* required(Pointee* pointer) {
  require(pointer != nullptr, "an argument is NULL");
  return pointer;
}

std::vector<c10::IValue> unwrap(selective_value* const* values, size_t count);

c10::IValue make_dict(const std::vector<c10::IValue>& keys, const std::vector<c10::IValue>& items);

const at::Tensor& tensor_of(const selective_value* value);

// A tensor's shape or strides, in memory that no run changes while the value lasts.
const int64_t* shown(const selective_value* tensor, c10::IntArrayRef numbers, size_t* count);

// Fails unless the memory holds the tensor's values as they are.
void require_readable(const at::Tensor& tensor);

// Checks a caller's dtype and shape, and gives the bytes that the elements take.
size_t checked_size(selective_dtype dtype, const int64_t* shape, size_t rank);

// Copies between a tensor and its elements in row-major order.
void gather(const at::Tensor& tensor, void* elements);
void scatter_changes(const void* elements, const at::Tensor& tensor);

// Asks for the pages of new memory all at once, which takes half the time of a fault for each.
void prepare_to_fill(void* memory, size_t size);

c10::TypeKind kind_of(const c10::Type& type);

bool is_traced();

selective_model* load(std::istream& in);

// A traced library holds only the paths that its samples took, and those were row-major, in
// PyTorch's own memory. So a run gets such a copy of any other tensor.
class StandIns {
 public:
  c10::IValue substituted(const c10::IValue& value);
  void write_back() const;

 private:
  // In threes: a tensor, its copy, and the storage that the copy had before the model saw it.
  std::vector<c10::IValue> records_;
};

} // namespace selective
