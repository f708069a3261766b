// The packed copies of a model's weights.
#pragma once

#include "route.h"

#include <c10/util/FunctionRef.h>

namespace selective::routes {

// Tells apart the ways in which one weight may be packed.
enum class Layout { product, convolution };

// `size` floats that `pack` filled, on this call or an earlier one. Null unless the tensor is a
// weight of the running model that nothing has written to since. A model runs on one thread at a
// time, so the caller may write to them.
float* packed_once(
    const Tensor& weight, Layout layout, int64_t groups, size_t size,
    c10::function_ref<void(float*)> pack);

} // namespace selective::routes
