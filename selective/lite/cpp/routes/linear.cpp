// Linear layers, and products of matrices and of batches of them.
#include "product.h"
#include "weights.h"

namespace selective::routes {
namespace {

// Of the last two dimensions.
Matrix matrix_of(const Tensor& tensor) {
  const auto sizes = tensor.sizes().slice(tensor.dim() - 2);
  const auto steps = tensor.strides().slice(tensor.dim() - 2);
  return {data(tensor), size_t(sizes[0]), size_t(sizes[1]), size_t(steps[0]), size_t(steps[1])};
}

// Whether all dimensions but the last can be taken for one, and if so, its step.
std::optional<size_t> row_step_of(const Tensor& input) {
  std::optional<int64_t> step, next;
  for (int64_t dim = input.dim() - 2; dim >= 0; --dim) {
    if (input.size(dim) == 1) continue;
    if (next && input.stride(dim) != *next) return {};
    step = step.value_or(input.stride(dim));
    next = input.stride(dim) * input.size(dim);
  }
  return step.value_or(0);
}

// `right` is `weight` or its transposition, and `bias` is absent or has one value for each column.
IValue layer(const Tensor& input, const Tensor& weight, const Matrix& right, const IValue& bias) {
  const Tensor* const added = floats(bias);
  const bool is_per_column = added && added->dim() == 1 && added->is_contiguous() &&
      size_t(added->numel()) == right.columns;
  const std::optional<size_t> row_step = row_step_of(input);
  if (size_t(input.size(-1)) != right.rows || !row_step || !(is_per_column || is_absent(bias))) {
    return {};
  }
  c10::DimVector sizes(input.sizes());
  sizes.back() = right.columns;
  const Tensor output = empty(sizes), values = added ? padded(*added) : Tensor();
  const size_t rows = input.numel() / right.rows;
  const Matrix left{data(input), rows, right.rows, *row_step, size_t(input.stride(-1))};
  Product product{left, right, writable(output), right.columns, added ? data(values) : nullptr};
  // A weight with dense columns, as nn.Linear has, is fast as it is.
  if (!has_system_products && !right.transposed().has_dense_rows()) {
    const size_t depth = right.rows, size = packed_size(depth, right.columns);
    float* const packed = packed_once(weight, Layout::product, 1, size, [&](float* to) {
      spread_range(
          right.columns, kernels().columns, work_of_a_move * size, [&](size_t at, size_t end) {
            pack(right.columns_from(at, end - at), nullptr, to + packed_size(depth, at));
          });
    });
    if (packed) set_bias(packed, depth, right.columns, product.bias);
    product.packed_right = packed;
  }
  compute(product);
  return output;
}

IValue linear(const IValue* arguments) {
  const Tensor *input = floats(arguments[0]), *weight = floats(arguments[1]);
  if (!input || !weight || input->dim() == 0 || weight->dim() != 2) return {};
  return layer(*input, *weight, matrix_of(*weight).transposed(), arguments[2]);
}

IValue product_of_matrices(const IValue& first, const IValue& second, const IValue& bias) {
  const Tensor *left = floats(first), *right = floats(second);
  if (!left || !right || left->dim() != 2 || right->dim() != 2) return {};
  return layer(*left, *right, matrix_of(*right), bias);
}

IValue mm(const IValue* arguments) {
  return product_of_matrices(arguments[0], arguments[1], IValue());
}

IValue addmm(const IValue* arguments) {
  if (!floats(arguments[0]) || !equals(arguments[3], 1) || !equals(arguments[4], 1)) return {};
  return product_of_matrices(arguments[1], arguments[2], arguments[0]);
}

IValue bmm(const IValue* arguments) {
  const Tensor *left = floats(arguments[0]), *right = floats(arguments[1]);
  if (!left || !right || left->dim() != 3 || right->dim() != 3 || left->size(0) != right->size(0) ||
      left->size(2) != right->size(1)) {
    return {};
  }
  const Tensor output = empty({left->size(0), left->size(1), right->size(2)});
  const Product first{
      matrix_of(*left), matrix_of(*right), writable(output), size_t(right->size(2))};
  spread(left->size(0), double(output.numel()) * left->size(2), [&](size_t place) {
    Product product = first;
    product.left.data += place * left->stride(0);
    product.right.data += place * right->stride(0);
    product.to += place * output.stride(0);
    compute(product);
  });
  return output;
}

const Routed routes[] = {
    {"linear", "", linear}, {"mm", "", mm}, {"addmm", "", addmm}, {"bmm", "", bmm}};

} // namespace
} // namespace selective::routes
