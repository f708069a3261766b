// The operators that `selective compile` writes into models. own_operators.yaml describes them.
//
// They take float32 with any strides, and call no other operator. Unlike a route they cannot
// decline, so they check what they are given and raise an error where PyTorch would.
#pragma once

#include "../routes/product.h"
#include "../routes/route.h"

namespace selective::operators {

using namespace routes;

// Made at start-up. The function gets the arguments in the schema's order.
struct Defined {
  Defined(const char* schema, IValue (*function)(const IValue* arguments));
};

// The tensor, or a copy of it that kernels may read past. Fails unless it is float32.
Tensor checked_floats(const IValue& value);

// Exactly `count` numbers, none below `least`.
c10::SmallVector<size_t, 4> numbers(const IValue& list, size_t count, int64_t least);

// Copies elements that are `steps` apart in each dimension into row-major order.
void make_dense(const float* from, c10::IntArrayRef sizes, c10::IntArrayRef steps, float* to);

} // namespace selective::operators
