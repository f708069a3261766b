// Matrix products: which operand to pack, in what blocks, and on which thread.
#pragma once

#include "kernels.h"

#include <c10/macros/Macros.h>

namespace selective::routes {

struct Matrix {
  const float* data;
  size_t rows, columns, row_step, column_step;

  Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
  Matrix rows_from(size_t first, size_t most) const {
    return {data + first * row_step, std::min(most, rows - first), columns, row_step, column_step};
  }
  Matrix columns_from(size_t first, size_t most) const {
    return transposed().rows_from(first, most).transposed();
  }
  bool has_dense_rows() const { return column_step == 1 || columns == 1; }
};

// Copies the rows to `to`, `to_step` apart.
void gather(const Matrix& matrix, float* to, size_t to_step);
// The same for a padded matrix, and faster if its columns are dense.
void rearrange(const Matrix& matrix, float* to, size_t to_step);

// A packed matrix is a series of panels, each `Kernels::columns` wide and with the bias on top.
// This gives its floats, and so also where the panel of a column starts.
size_t packed_size(size_t depth, size_t columns, const Kernels& with = kernels());
void pack(const Matrix& matrix, const float* bias, float* packed, const Kernels& with = kernels());
void set_bias(float* packed, size_t depth, size_t columns, const float* bias);

// How many packed columns stay in a core's cache while every row passes over them.
size_t block_width(size_t depth);

// On this thread alone. The rows of `left` must be dense.
void multiply_packed(
    const Matrix& left, const float* packed, size_t columns, float* to, size_t to_step,
    const Kernels& with = kernels(), const Finish& finish = {});

// The same, on the runtime's threads.
void compute_packed(
    const Matrix& left, const float* packed, size_t columns, float* to, size_t to_step,
    const Kernels& with, const Finish& finish = {});

// Whether `compute` leaves products to the system's library, which takes no packed operand.
#ifdef C10_IOS
constexpr bool has_system_products = true;
#else
constexpr bool has_system_products = false;
#endif

struct Product {
  Matrix left, right;
  float* to;
  size_t to_step;
  const float* bias = nullptr; // One for each column, padded.
  const float* packed_right = nullptr; // With the bias, if the caller has it.
};

void compute(const Product& product);

} // namespace selective::routes
