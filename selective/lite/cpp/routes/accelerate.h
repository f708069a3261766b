// Products on iOS, whose own library has them.
#pragma once

#include "product.h"

#include <Accelerate/Accelerate.h>

#include <climits>

namespace selective::routes {

// BLAS takes a matrix that is dense by rows or by columns. This gives 0 unless it is by rows.
inline int step_for_blas(const Matrix& matrix) {
  const size_t step = matrix.rows == 1 ? matrix.columns : matrix.row_step;
  return matrix.has_dense_rows() && step >= matrix.columns && step <= INT_MAX ? step : 0;
}

// It runs on the processor's matrix unit, which XNNPACK's kernels do not use.
inline bool compute_with_accelerate(const Product& product) {
  const Matrix &left = product.left, &right = product.right;
  const int a = step_for_blas(left), a_turned = step_for_blas(left.transposed());
  const int b = step_for_blas(right), b_turned = step_for_blas(right.transposed());
  const int c = step_for_blas({product.to, left.rows, right.columns, product.to_step, 1});
  if (!(a || a_turned) || !(b || b_turned) || !c || std::max(left.rows, right.rows) > INT_MAX) {
    return false;
  }
  if (product.bias) gather({product.bias, left.rows, right.columns, 0, 1}, product.to, c);
  cblas_sgemm(
      CblasRowMajor, a ? CblasNoTrans : CblasTrans, b ? CblasNoTrans : CblasTrans, left.rows,
      right.columns, right.rows, 1, left.data, a ? a : a_turned, right.data, b ? b : b_turned,
      product.bias ? 1 : 0, product.to, c);
  return true;
}

} // namespace selective::routes
