// The C API's models.
#include "api.h"
#include "tuning/spare_memory.h"

#include <ATen/core/dynamic_type.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/mobile/compatibility/model_compatibility.h>
#include <torch/csrc/jit/mobile/import.h>

#include <cstring>
#include <istream>
#include <set>
#include <utility>

namespace mobile = torch::jit::mobile;

namespace selective {

void guard_newer_arguments(mobile::Code& code); // In newer_arguments.cpp.
void serve_older_calls(mobile::Module& module, std::istream& in); // In older_calls.cpp.

thread_local selective_model* running_model = nullptr;

namespace {

// A custom operator may run another model.
struct Running {
  explicit Running(selective_model* model) : outer(std::exchange(running_model, model)) {
    spare_memory::start_run();
  }
  ~Running() {
    spare_memory::end_run();
    running_model = outer;
  }
  selective_model* const outer;
};

bool is_left_out(const std::string& method) {
  for (const char* name = selective_methods_left_out; *name; name += std::strlen(name) + 1) {
    if (method == name) return true;
  }
  return false;
}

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

} // namespace

// PyTorch's own check stops at the first method that lacks an operator, so it is turned off.
selective_model* load(std::istream& in) {
  auto model = std::make_unique<selective_model>();
  const UsingPool using_pool;
  try {
    model->module = torch::jit::_load_for_mobile(
        in, std::nullopt, model->extra_files, torch::jit::PARSE_ALL_EXTRA_FILE_MAPS);
  } catch (const std::exception& error) {
    // Loading runs __setstate__ methods, which fail on their own missing operators.
    require_operators(operators_in_archive(in));
    if (std::strstr(error.what(), "larger than the upgrader function list length 0")) {
      part_left_out("upgraders");
    }
    throw;
  }
  std::vector<c10::OperatorName> unresolved;
  for (const auto& function : model->module.compilation_unit().methods()) {
    if (!is_left_out(function->name()) && !function->initialize_operators(false)) {
      const auto& names = function->get_code().op_names_;
      unresolved.insert(unresolved.end(), names.begin(), names.end());
    }
    guard_newer_arguments(function->get_code());
  }
  require_operators(unresolved);
  serve_older_calls(model->module, in);
  if (trace_model) {
    trace_model(model->module);
  }
  return model.release();
}

c10::TypeKind kind_of(const c10::Type& type) {
  const auto* dynamic = type.castRaw<c10::DynamicType>();
  return dynamic ? dynamic->dynamicKind() : type.kind();
}

namespace {

struct Place {
  const std::string& argument;
  StandIns& stand_ins;
};

c10::IValue checked(const c10::IValue& value, const c10::TypePtr& type, const Place& place);

// Containers are made without element types, and the interpreter checks them against the schema.
c10::IValue with_type(const c10::IValue& value, const c10::TypePtr& type, const Place& place) {
  const c10::TypeKind kind = kind_of(*type);
  if (kind == c10::TypeKind::OptionalType && !value.isNone()) {
    return with_type(value, type->containedType(0), place);
  }
  if (kind == c10::TypeKind::ListType && value.isList()) {
    c10::impl::GenericList list(type->containedType(0));
    for (const auto& item : value.toListRef()) {
      list.push_back(checked(item, type->containedType(0), place));
    }
    return list;
  }
  if (kind == c10::TypeKind::DictType && value.isGenericDict()) {
    c10::impl::GenericDict dict(type->containedType(0), type->containedType(1));
    for (const auto& entry : value.toGenericDict()) {
      dict.insert(
          checked(entry.key(), type->containedType(0), place),
          checked(entry.value(), type->containedType(1), place));
    }
    return dict;
  }
  if (kind == c10::TypeKind::TupleType && value.isTuple() &&
      value.toTupleRef().size() == type->containedTypeSize()) {
    std::vector<c10::IValue> items;
    for (const auto& item : value.toTupleRef().elements()) {
      items.push_back(checked(item, type->containedType(items.size()), place));
    }
    return c10::ivalue::Tuple::createNamed(std::move(items), type);
  }
  return place.stand_ins.substituted(value);
}

c10::IValue checked(const c10::IValue& value, const c10::TypePtr& type, const Place& place) {
  c10::IValue typed = with_type(value, type, place);
  TORCH_CHECK(
      typed.type<c10::DynamicType>()->isSubtypeOf(type),
      "argument '", place.argument, "' has a value of the wrong type: ", value.tagKind());
  return typed;
}

// PyTorch checks all this too, but then crashes looking for a line of the model to blame.
void fit_to_schema(
    std::vector<c10::IValue>& stack, const c10::FunctionSchema& schema, StandIns& stand_ins) {
  const auto declared = c10::ArrayRef<c10::Argument>(schema.arguments()).slice(1); // 0 is self
  TORCH_CHECK(
      stack.size() <= declared.size(),
      "the method takes ", declared.size(), " arguments, not ", stack.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    const c10::Argument& argument = declared[i];
    if (i < stack.size()) {
      stack[i] = checked(stack[i], argument.type(), {argument.name(), stand_ins});
      continue;
    }
    // A zip model records "no default" as a default of None.
    const auto& fallback = argument.default_value();
    const bool takes_none = c10::IValue().type<c10::DynamicType>()->isSubtypeOf(argument.type());
    TORCH_CHECK(
        fallback && (!fallback->isNone() || takes_none),
        "argument '", argument.name(), "' is missing");
  }
}

} // namespace

} // namespace selective

using selective::guarded;
using selective::required;

void selective_model_free(selective_model* model) {
  delete model;
  selective::spare_memory::release();
}

int selective_model_functionalize(selective_model* model, int enabled) {
  return guarded(-1, [&] {
    if (enabled && !selective_run_functionalized) {
      selective::part_left_out("functionalization");
    }
    const selective::TakingTurns taken(required(model)->turn);
    model->is_functionalized = enabled;
    return 0;
  });
}

selective_value* selective_model_run(
    selective_model* model, const char* method, selective_value* const* arguments, size_t count) {
  return selective::new_value([&] {
    const selective::UsingPool using_pool;
    const selective::Turns turns = selective::joined(required(model)->turn, arguments, count);
    const selective::TakingTurns taken(turns);
    const mobile::Method callee = model->module.get_method(required(method));
    TORCH_CHECK(
        !selective::is_left_out(method), "the method '", method, "' was left out of this runtime. "
        "Build it again with --method ", method, ", or list it under `methods` in selective.yaml.");
    std::vector<c10::IValue> stack = selective::unwrap(arguments, count);
    selective::StandIns stand_ins;
    for (c10::IValue& argument : stack) {
      argument = stand_ins.substituted(argument);
    }
    if (callee.function().hasSchema()) {
      selective::fit_to_schema(stack, callee.function().getSchema(), stand_ins);
    }
    const c10::InferenceMode inference;
    const selective::Running running(model);
    if (model->is_functionalized) {
      selective_run_functionalized(callee, stack);
    } else {
      selective::run_method(callee, stack);
    }
    stand_ins.write_back();
    const bool is_shared = selective::is_shared(stack.at(0));
    return selective_value{std::move(stack[0]), is_shared ? turns : selective::Turns()};
  });
}
