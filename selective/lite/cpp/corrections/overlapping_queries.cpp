// In place of transformers/attention.cpp. Its fused kernel writes dense rows into a tensor that is
// laid out like the queries, and for overlapping queries the rows of that are not dense.
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>

namespace at {

static Tensor dense_rows_like(const Tensor& tensor, TensorOptions options = {}) {
  const Tensor usual = empty_like(tensor, options);
  return usual.dim() == 0 || usual.size(-1) == 1 || usual.stride(-1) == 1
      ? usual
      : empty_like(tensor, options, MemoryFormat::Contiguous);
}

} // namespace at

#define empty_like dense_rows_like
#include <ATen/native/transformers/attention.cpp>
