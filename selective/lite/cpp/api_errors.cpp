// The C API's errors, and those of whatever was left out.
#include "api.h"

#include <ATen/Dispatch.h>
#include <torch/csrc/jit/mobile/interpreter.h>

#include <cstring>
#include <utility>

namespace selective {
namespace {

thread_local std::string last_error;
thread_local int64_t failed_handle = 0;
constexpr const char* add_a_sample =
    ". Build the runtime again with a sample of this input, or with --mode safe.";

const char* after(const char* text) {
  return text + std::strlen(text) + 1;
}

// A compiled model's handles start at -2, and stand for the places in its file of lines.
void add_place(int64_t handle) {
  if (handle > -2) return;
  const size_t unknown = last_error.rfind("Debug info for handle(s)");
  last_error.resize(last_error.find_last_not_of(" \n", unknown - 1) + 1);
  last_error += " (at place " + std::to_string(-2 - handle) + " of the compiled model)";
}

} // namespace

void run_method(const torch::jit::mobile::Method& method, std::vector<c10::IValue>& stack) {
  try {
    method.run(stack);
  } catch (...) {
    const auto& handles = torch::jit::mobile::getInterpretersExceptionDebugHandles();
    failed_handle = handles.empty() ? 0 : handles.front();
    throw;
  }
}

void remember_error() noexcept {
  try {
    throw;
  } catch (const c10::Error& error) {
    last_error = error.what_without_backtrace();
  } catch (const std::exception& error) {
    last_error = error.what();
  } catch (...) {
    last_error = "unknown exception";
  }
  add_place(std::exchange(failed_handle, 0));
}

void require(bool condition, const char* message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

void was_cut(const char* what, const char* cut) {
  TORCH_CHECK(
      false, "the cut '", cut, "' left ", what, " out of this runtime. Build it again with this "
      "model among the inputs, or list the cut under `uncut` in selective.yaml.");
}

// These two start with PyTorch's own words, so that searches and log readers know them.
void dtype_not_selected(const char* tag, c10::ScalarType dtype) {
  for (const char* entry = selective_cut_tags; *entry; entry = after(after(entry))) {
    if (std::strcmp(entry, tag) == 0) was_cut(tag, after(entry));
  }
  TORCH_CHECK(
      false, "dtype '", c10::toString(dtype), "' not selected for kernel tag ", tag, add_a_sample);
}

void operator_not_selected(const char* name) {
  TORCH_CHECK(false, "Could not find schema for ", name, ", which was not selected", add_a_sample);
}

void part_left_out(const char* name) {
  TORCH_CHECK(
      false, "the part '", name, "' was left out of this runtime. Build it again with this model "
      "and a sample of this input, or list the part under `parts` in selective.yaml.");
}

} // namespace selective

const char* selective_last_error() {
  return selective::last_error.c_str();
}
