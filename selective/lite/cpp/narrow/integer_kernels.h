// XNNPACK's products of int8 activations with int8 or int4 weights, for this processor.
// Nothing here needs PyTorch, so a small program can test it on any processor.
#pragma once

#include "rows.h"

#include <xnnpack.h>
#include <xnnpack/config.h>

namespace selective::narrow {

// Null if the processor has none.
const xnn_gemm_config* integer_kernels(Format format);

// These need kernels for the format.
const Layout& integer_layout();

// At most `mr` rows. The kernels read a little past each. Their `roundings` are `step` apart.
void multiply_tile(
    const Rows& of, const int8_t* left, size_t rows, const xnn_qd8_quantization_params* roundings,
    size_t step, const uint8_t* panels, size_t columns, float* to, size_t to_step);

// For int8: the kernels then scale each sum, and add to it. Null stands for ones, and for zeros.
void set_factors(const Rows& of, uint8_t* panels, const float* factors, const float* bias);

// Whether `gather_tile` takes rows that each lie in so many equal stretches.
bool can_gather(const Rows& of, size_t stretches);

// As `multiply_tile`. `table` has `mr` addresses for each stretch, which are all moved by `offset`.
void gather_tile(
    const Rows& of, const void** table, size_t stretches, size_t offset, size_t rows,
    const xnn_qd8_quantization_params& rounding, const uint8_t* panels, size_t columns, float* to,
    size_t to_step);

} // namespace selective::narrow
