// The C API's values. Nothing here calls an operator, so it works under any selection.
#include "api.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dynamic_type.h>

#include <cstring>

namespace selective {

std::vector<c10::IValue> unwrap(selective_value* const* values, size_t count) {
  std::vector<c10::IValue> items;
  for (size_t i = 0; i < count; ++i) {
    items.push_back(required(required(values)[i])->value);
  }
  return items;
}

namespace {

const c10::IValue& expect(const selective_value* value, selective_kind kind, const char* name) {
  TORCH_CHECK(
      selective_value_kind(required(value)) == kind,
      "expected ", name, ", not ", value->value.tagKind());
  return value->value;
}

// A guess for models too old to hold schemas. Otherwise the schema's type replaces it.
c10::TypePtr element_type(const std::vector<c10::IValue>& items) {
  return items.empty() ? c10::TypePtr(c10::TensorType::get()) : items[0].type<c10::DynamicType>();
}

auto dict_entry(const selective_value* value, size_t index) {
  const auto dict = expect(value, SELECTIVE_KIND_DICT, "a list, tuple or dict").toGenericDict();
  TORCH_CHECK(index < dict.size(), "index ", index, " is past the end of the dict");
  const auto entry = std::next(dict.begin(), index);
  return std::make_pair(entry->key(), entry->value());
}

c10::IValue item_of(const selective_value* container, size_t index) {
  const c10::IValue& v = container->value;
  if (v.isList()) return v.toListRef().at(index);
  if (v.isTuple()) return v.toTupleRef().elements().at(index);
  return dict_entry(container, index).second;
}

} // namespace

c10::IValue make_dict(const std::vector<c10::IValue>& keys, const std::vector<c10::IValue>& items) {
  c10::impl::GenericDict dict(element_type(keys), element_type(items));
  for (size_t i = 0; i < keys.size(); ++i) {
    dict.insert_or_assign(keys[i], items[i]);
  }
  return dict;
}

const at::Tensor& tensor_of(const selective_value* value) {
  return expect(value, SELECTIVE_KIND_TENSOR, "a tensor").toTensor();
}

} // namespace selective

using namespace selective;

selective_value* selective_none() {
  return new_value([] { return c10::IValue(); });
}

selective_value* selective_bool(int value) {
  return new_value([&] { return value != 0; });
}

selective_value* selective_int(int64_t value) {
  return new_value([&] { return value; });
}

selective_value* selective_float(double value) {
  return new_value([&] { return value; });
}

selective_value* selective_string(const char* text, size_t size) {
  return new_value([&] { return std::string(required(text), size); });
}

selective_value* selective_tensor(
    selective_dtype dtype, const int64_t* shape, size_t rank, const void* data, size_t size) {
  return new_value([&] {
    const size_t needed = checked_size(dtype, shape, rank);
    TORCH_CHECK(size == needed, "the shape needs ", needed, " bytes, not ", size);
    at::Tensor tensor(
        at::detail::empty_cpu(c10::IntArrayRef(shape, rank), static_cast<c10::ScalarType>(dtype)));
    if (size > 0) {
      std::memcpy(tensor.mutable_data_ptr(), required(data), size);
    }
    return tensor;
  });
}

selective_value* selective_list(selective_value* const* items, size_t count) {
  return new_value([&] {
    const auto elements = unwrap(items, count);
    c10::impl::GenericList list(element_type(elements));
    for (const auto& element : elements) {
      list.push_back(element);
    }
    return selective_value{std::move(list), joined({}, items, count)};
  });
}

selective_value* selective_tuple(selective_value* const* items, size_t count) {
  return new_value([&] {
    const auto tuple = c10::ivalue::Tuple::create(unwrap(items, count));
    return selective_value{tuple, joined({}, items, count)};
  });
}

selective_value* selective_dict(
    selective_value* const* keys, selective_value* const* items, size_t count) {
  return new_value([&] {
    const c10::IValue dict = make_dict(unwrap(keys, count), unwrap(items, count));
    return selective_value{dict, joined(joined({}, keys, count), items, count)};
  });
}

void selective_value_free(selective_value* value) {
  delete value;
}

int selective_value_kind(const selective_value* value) {
  return guarded(-1, [&] {
    const c10::IValue& v = required(value)->value;
    if (v.isTensor()) return v.toTensor().defined() ? SELECTIVE_KIND_TENSOR : SELECTIVE_KIND_NONE;
    if (v.isNone()) return SELECTIVE_KIND_NONE;
    if (v.isBool()) return SELECTIVE_KIND_BOOL;
    if (v.isInt()) return SELECTIVE_KIND_INT;
    if (v.isDouble()) return SELECTIVE_KIND_FLOAT;
    if (v.isString()) return SELECTIVE_KIND_STRING;
    if (v.isList()) return SELECTIVE_KIND_LIST;
    if (v.isTuple()) return SELECTIVE_KIND_TUPLE;
    if (v.isGenericDict()) return SELECTIVE_KIND_DICT;
    return SELECTIVE_KIND_OTHER;
  });
}

int selective_value_bool(const selective_value* value) {
  return guarded(-1, [&] { return expect(value, SELECTIVE_KIND_BOOL, "a bool").toBool(); });
}

int selective_value_int(const selective_value* value, int64_t* result) {
  return guarded(-1, [&] {
    *required(result) = expect(value, SELECTIVE_KIND_INT, "an int").toInt();
    return 0;
  });
}

int selective_value_float(const selective_value* value, double* result) {
  return guarded(-1, [&] {
    *required(result) = expect(value, SELECTIVE_KIND_FLOAT, "a float").toDouble();
    return 0;
  });
}

const char* selective_value_string(const selective_value* value, size_t* size) {
  return guarded<const char*>(nullptr, [&] {
    const std::string& text = expect(value, SELECTIVE_KIND_STRING, "a string").toStringRef();
    *required(size) = text.size();
    return text.c_str();
  });
}

int64_t selective_value_length(const selective_value* value) {
  return guarded<int64_t>(-1, [&]() -> size_t {
    const c10::IValue& v = required(value)->value;
    const TakingTurns taken(value->turns);
    if (v.isList()) return v.toListRef().size();
    if (v.isTuple()) return v.toTupleRef().size();
    return expect(value, SELECTIVE_KIND_DICT, "a list, tuple or dict").toGenericDict().size();
  });
}

selective_value* selective_value_item(const selective_value* value, size_t index) {
  return new_value([&] {
    const TakingTurns taken(required(value)->turns);
    return selective_value{item_of(value, index), value->turns};
  });
}

selective_value* selective_value_key(const selective_value* dict, size_t index) {
  return new_value([&] {
    const TakingTurns taken(required(dict)->turns);
    return selective_value{dict_entry(dict, index).first, dict->turns};
  });
}

int selective_value_declared_kind(const selective_value* container) {
  return guarded(-1, [&] {
    const c10::IValue& v = required(container)->value;
    const c10::TypePtr type = v.isList()
        ? v.toList().elementType()
        : expect(container, SELECTIVE_KIND_DICT, "a list or dict").toGenericDict().keyType();
    switch (kind_of(*type)) {
      case c10::TypeKind::BoolType: return SELECTIVE_KIND_BOOL;
      case c10::TypeKind::IntType: return SELECTIVE_KIND_INT;
      case c10::TypeKind::FloatType: return SELECTIVE_KIND_FLOAT;
      case c10::TypeKind::StringType: return SELECTIVE_KIND_STRING;
      case c10::TypeKind::TensorType: return SELECTIVE_KIND_TENSOR;
      default: return SELECTIVE_KIND_OTHER;
    }
  });
}

int selective_tensor_dtype(const selective_value* tensor) {
  return guarded(-1, [&] { return static_cast<int>(tensor_of(tensor).scalar_type()); });
}

const int64_t* selective_tensor_shape(const selective_value* tensor, size_t* rank) {
  return guarded<const int64_t*>(nullptr, [&] {
    const TakingTurns taken(required(tensor)->turns);
    return shown(tensor, tensor_of(tensor).sizes(), rank);
  });
}

int64_t selective_tensor_size(const selective_value* tensor) {
  return guarded<int64_t>(-1, [&] {
    const TakingTurns taken(required(tensor)->turns);
    return tensor_of(tensor).nbytes();
  });
}

int selective_tensor_read(const selective_value* value, void* data, size_t size) {
  return guarded(-1, [&] {
    const at::Tensor& tensor = tensor_of(value);
    const TakingTurns taken(value->turns);
    TORCH_CHECK(size == tensor.nbytes(), "the tensor has ", tensor.nbytes(), " bytes, not ", size);
    require_readable(tensor);
    gather(tensor, size ? required(data) : data);
    return 0;
  });
}
