// The C API's errors and models.
#include "api.h"

#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <ATen/core/dynamic_type.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/compatibility/model_compatibility.h>
#include <torch/csrc/jit/mobile/import.h>
#include <torch/csrc/jit/mobile/module.h>

#include <fstream>
#include <set>
#include <sstream>

namespace mobile = torch::jit::mobile;

struct selective_model {
  mobile::Module module;
};

namespace selective {
namespace {

thread_local std::string last_error;
constexpr const char* add_a_sample =
    ". Build the runtime again with a sample of this input, or with --mode safe.";

void require_operators(const std::vector<c10::OperatorName>& names) {
  std::set<std::string> missing;
  for (const auto& name : names) {
    if (!mobile::makeOperatorFunction(name, std::nullopt)) {
      missing.insert(c10::toString(name));
    }
  }
  if (!missing.empty()) {
    throw std::runtime_error(
        "the model uses operators that were not selected for this runtime: " +
        c10::Join(", ", missing) + ". Build the runtime again with this model among the inputs.");
  }
}

std::vector<c10::OperatorName> operators_in_archive(std::istream& in) {
  std::vector<c10::OperatorName> names;
  try {
    in.clear();
    in.seekg(0);
    for (const auto& entry : torch::jit::_get_model_ops_and_info(in)) {
      const std::string& name = entry.first;
      const size_t dot = name.find('.');
      names.emplace_back(name.substr(0, dot), dot == name.npos ? "" : name.substr(dot + 1));
    }
  } catch (const std::exception&) {
    // Not a readable archive. The loader's own error says more.
  }
  return names;
}

// PyTorch's own check stops at the first method that lacks an operator, so it is turned off.
selective_model* load(std::istream& in) {
  auto model = std::make_unique<selective_model>();
  try {
    torch::jit::ExtraFilesMap extra_files;
    model->module = torch::jit::_load_for_mobile(in, std::nullopt, extra_files, 0);
  } catch (const std::exception&) {
    // Loading runs __setstate__ methods, which fail on their own missing operators.
    require_operators(operators_in_archive(in));
    throw;
  }
  std::vector<c10::OperatorName> unresolved;
  for (const auto& function : model->module.compilation_unit().methods()) {
    if (!function->initialize_operators(false)) {
      const auto& names = function->get_code().op_names_;
      unresolved.insert(unresolved.end(), names.begin(), names.end());
    }
  }
  require_operators(unresolved);
  if (trace_model) {
    trace_model(model->module);
  }
  return model.release();
}

c10::TypeKind kind_of(const c10::Type& type) {
  const auto* dynamic = type.castRaw<c10::DynamicType>();
  return dynamic ? dynamic->dynamicKind() : type.kind();
}

// Containers are made without element types, and the interpreter checks them against the schema.
c10::IValue with_type(const c10::IValue& value, const c10::TypePtr& type) {
  const c10::TypeKind kind = kind_of(*type);
  if (kind == c10::TypeKind::OptionalType && !value.isNone()) {
    return with_type(value, type->containedType(0));
  }
  const auto element = [](const c10::IValue& item, const c10::TypePtr& item_type) {
    c10::IValue typed = with_type(item, item_type);
    TORCH_CHECK(
        typed.type<c10::DynamicType>()->isSubtypeOf(item_type),
        "expected an element of type ", item_type->annotation_str(), ", not ", item.tagKind());
    return typed;
  };
  if (kind == c10::TypeKind::ListType && value.isList()) {
    c10::impl::GenericList list(type->containedType(0));
    for (const auto& item : value.toListRef()) {
      list.push_back(element(item, type->containedType(0)));
    }
    return list;
  }
  if (kind == c10::TypeKind::DictType && value.isGenericDict()) {
    c10::impl::GenericDict dict(type->containedType(0), type->containedType(1));
    for (const auto& entry : value.toGenericDict()) {
      dict.insert(
          element(entry.key(), type->containedType(0)),
          element(entry.value(), type->containedType(1)));
    }
    return dict;
  }
  if (kind == c10::TypeKind::TupleType && value.isTuple() &&
      value.toTupleRef().size() == type->containedTypeSize()) {
    std::vector<c10::IValue> items;
    for (const auto& item : value.toTupleRef().elements()) {
      items.push_back(element(item, type->containedType(items.size())));
    }
    return c10::ivalue::Tuple::createNamed(std::move(items), type);
  }
  return value;
}

} // namespace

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
}

// These two start with PyTorch's own words, so that searches and log readers know them.
void dtype_not_selected(const char* tag, c10::ScalarType dtype) {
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

using selective::guarded;
using selective::required;

const char* selective_last_error() {
  return selective::last_error.c_str();
}

int selective_set_threads(int count) {
  return guarded(-1, [&] {
    at::set_num_threads(count);
    return 0;
  });
}

selective_model* selective_model_load(const char* path) {
  return guarded<selective_model*>(nullptr, [&] {
    std::ifstream file(required(path), std::ios::binary);
    if (!file) {
      throw std::runtime_error(std::string("cannot open ") + path + ": " + std::strerror(errno));
    }
    return selective::load(file);
  });
}

selective_model* selective_model_load_buffer(const void* data, size_t size) {
  return guarded<selective_model*>(nullptr, [&] {
    std::istringstream stream(std::string(static_cast<const char*>(required(data)), size));
    return selective::load(stream);
  });
}

void selective_model_free(selective_model* model) {
  delete model;
}

selective_value* selective_model_run(
    selective_model* model, const char* method, selective_value* const* arguments, size_t count) {
  return selective::new_value([&] {
    const mobile::Method callee = required(model)->module.get_method(required(method));
    std::vector<c10::IValue> stack = selective::unwrap(arguments, count);
    if (callee.function().hasSchema()) {
      const auto& declared = callee.function().getSchema().arguments();
      for (size_t i = 0; i < count && i + 1 < declared.size(); ++i) {
        stack[i] = selective::with_type(stack[i], declared[i + 1].type()); // 0 is self
      }
    }
    const c10::InferenceMode inference;
    return callee(std::move(stack));
  });
}
