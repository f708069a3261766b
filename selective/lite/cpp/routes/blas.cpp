// PyTorch's kernels are compiled to call this in place of Eigen's sgemm, which has only the oldest
// vector instructions. So whatever product no other route takes is fast all the same.
#include "product.h"

extern "C" void sgemm_(
    char*, char*, int*, int*, int*, float*, const float*, int*, const float*, int*, float*, float*,
    int*);

namespace selective::routes {
namespace {

// Below this, setting up takes longer than Eigen does.
constexpr double least_work = 4096;

// BLAS's matrices are by columns, so read by rows, each is the transposition.
Matrix read_by_rows(char form, const float* data, size_t rows, size_t columns, size_t step) {
  return form == 'N' ? Matrix{data, rows, columns, step, 1} : Matrix{data, rows, columns, 1, step};
}

} // namespace
} // namespace selective::routes

extern "C" void selective_sgemm(
    char* form_of_a, char* form_of_b, int* m, int* n, int* k, float* alpha, const float* a,
    int* step_of_a, const float* b, int* step_of_b, float* beta, float* c, int* step_of_c) {
  using namespace selective::routes;
  if (!has_vector_kernels() || double(*m) * *n * *k < least_work || *alpha == 0) {
    return sgemm_(
        form_of_a, form_of_b, m, n, k, alpha, a, step_of_a, b, step_of_b, beta, c, step_of_c);
  }
  const size_t rows = *n, columns = *m;
  const Matrix left = read_by_rows(*form_of_b, b, rows, *k, *step_of_b);
  const Matrix right = read_by_rows(*form_of_a, a, *k, columns, *step_of_a);
  if (*alpha == 1 && *beta == 0) return compute({left, right, c, size_t(*step_of_c)});

  const Scratch sums(rows * columns), old(columns);
  compute({left, right, sums.get(), columns});
  for (size_t row = 0; row < rows; ++row) {
    float *sum = sums.get() + row * columns, *to = c + row * *step_of_c;
    if (*alpha != 1) multiply(sum, *alpha, *beta == 0 ? to : sum, columns);
    if (*beta == 0) continue;
    // A copy, since nothing says that `c` is padded.
    std::copy_n(to, columns, old.get());
    if (*beta != 1) multiply(old.get(), *beta, old.get(), columns);
    add(sum, old.get(), to, columns);
  }
}
