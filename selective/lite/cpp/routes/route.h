// A route answers a call of an operator faster than PyTorch's mobile kernel does, or declines it.
//
// It declines whatever is unusual or invalid, calls no operator, and gives its result the strides
// that the kernel would. So a selection, and a trace, is the same with routes as without.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace selective::routes {

using at::Tensor;
using c10::IValue;

// Gets the arguments in the schema's order. Gives None to decline, and several results as a tuple.
using Route = IValue (*)(const IValue* arguments);

// Made at start-up. The name is without "aten::".
struct Routed {
  Routed(const char* name, const char* overload, Route route);
};

// The tensor, if it is dense float32 on the CPU, and has elements. Otherwise null.
const Tensor* floats(const IValue& value);

bool is_absent(const IValue& optional_tensor);
bool equals(const IValue& scalar, double number);

const float* data(const Tensor& tensor);
float* writable(const Tensor& tensor);

Tensor empty(c10::IntArrayRef sizes, c10::MemoryFormat format = c10::MemoryFormat::Contiguous);

// For the result of an elementwise operator on a tensor without gaps or overlaps.
Tensor result_for(const Tensor& tensor);

// Some of XNNPACK's kernels read a little past their input, which PyTorch's allocator allows for.
bool is_padded(const Tensor& tensor);

// The tensor, or a copy with the same strides if its memory is someone else's.
Tensor padded(const Tensor& tensor);

} // namespace selective::routes
