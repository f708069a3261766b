// Scaled dot-product attention, a few queries at a time, so that their scores stay in the cache.
// PyTorch has by now chosen its fused kernel, and turned a mask of booleans into one to add.
#include "exponentials.h"
#include "product.h"
#include "route.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>

#include <atomic>

namespace selective::routes {
namespace {

// One head of one item. A mask may have two dimensions, and any of its sizes may be 1.
Matrix head_of(const Tensor& tensor, size_t item, size_t head) {
  const auto step = [&](int64_t dim) -> size_t {
    return -dim > tensor.dim() || tensor.size(dim) == 1 ? 0 : tensor.stride(dim);
  };
  const float* const first = data(tensor) + item * step(-4) + head * step(-3);
  return {first, size_t(tensor.size(-2)), size_t(tensor.size(-1)), step(-2), step(-1)};
}

struct Head {
  Matrix queries, keys, values, mask, output;
  float scale;
  bool is_causal;
  float* log_sums;
  size_t log_step;
};

// Whether all went well. What is not finite is left to PyTorch.
bool attend(const Head& head, size_t first, size_t end) {
  const size_t keys = head.keys.rows, width = head.keys.columns, tile = 8 * kernels().rows;
  const Scratch packed_keys(packed_size(width, keys)), packed_values(packed_size(keys, width));
  const Scratch queries(tile * width), scores(tile * keys), mixed(tile * width), sums(tile);
  pack(head.keys.transposed(), nullptr, packed_keys.get());
  pack(head.values, nullptr, packed_values.get());
  for (size_t start = first; start < end; start += tile) {
    const size_t rows = std::min(tile, end - start);
    gather(head.queries.rows_from(start, rows), queries.get(), width);
    multiply(queries.get(), head.scale, queries.get(), rows * width);
    const size_t scored = head.is_causal ? std::min(keys, start + rows) : keys;
    multiply_packed(
        {queries.get(), rows, width, width, 1}, packed_keys.get(), scored, scores.get(), keys);
    for (size_t row = 0; row < rows; ++row) {
      const size_t query = start + row, seen = head.is_causal ? std::min(keys, query + 1) : keys;
      float* const own = scores.get() + row * keys;
      if (head.mask.data) add(own, head.mask.data + query * head.mask.row_step, own, seen);
      const auto [largest, sum] = exponentials(own, own, seen);
      if (!std::isfinite(sum)) return false;
      std::fill(own + seen, own + keys, 0.0f);
      // A query that may see nothing gives zeros.
      sums.get()[row] = sum == 0 ? 1 : sum;
      head.log_sums[query * head.log_step] = largest + std::log(sums.get()[row]);
    }
    multiply_packed(
        {scores.get(), rows, keys, keys, 1}, packed_values.get(), width, mixed.get(), width);
    if (!are_finite(mixed.get(), rows * width)) return false;
    for (size_t row = 0; row < rows; ++row) {
      float* const to = const_cast<float*>(head.output.data) + (start + row) * head.output.row_step;
      multiply(mixed.get() + row * width, 1 / sums.get()[row], to, width);
    }
  }
  return true;
}

bool fits(const Tensor& mask, c10::IntArrayRef scores) {
  return (mask.dim() == 2 || mask.dim() == 4) && at::is_expandable_to(mask.sizes(), scores) &&
      mask.size(-1) == scores.back() && (mask.stride(-1) == 1 || mask.size(-1) == 1);
}

IValue attention(const IValue* arguments) {
  const Tensor *queries = floats(arguments[0]), *keys = floats(arguments[1]);
  const Tensor *values = floats(arguments[2]), *given_mask = floats(arguments[5]);
  if (!queries || !keys || !values || queries->dim() != 4 || keys->dim() != 4 ||
      keys->sizes() != values->sizes() || !equals(arguments[3], 0) || queries->stride(3) != 1) {
    return {};
  }
  const int64_t items = queries->size(0), heads = queries->size(1), length = queries->size(2);
  const int64_t width = queries->size(3);
  if (keys->size(0) != items || keys->size(1) != heads || keys->size(3) != width ||
      !(given_mask ? fits(*given_mask, {items, heads, length, keys->size(2)})
                   : is_absent(arguments[5]))) {
    return {};
  }
  // The strides of empty_like(queries).
  const std::vector<int64_t> strides = queries->is_non_overlapping_and_dense()
      ? queries->strides().vec()
      : at::infer_dense_strides(queries->sizes(), queries->strides());
  if (strides[3] != 1) return {};
  const Tensor output(at::detail::empty_strided_cpu(queries->sizes(), strides, at::kFloat));
  const Tensor log_sums(
      at::detail::empty_strided_cpu(
          {items, heads, length}, {length * heads, 1, heads}, at::kFloat));
  const Tensor mask = given_mask ? padded(*given_mask) : Tensor();
  const float scale =
      arguments[6].isNone() ? 1 / std::sqrt(double(width)) : arguments[6].toDouble();
  float* const logs = writable(log_sums);

  const double work = 2.0 * queries->numel() * keys->size(2);
  const size_t band =
      pieces(length, std::min(pieces(tasks_for(work), items * heads), pieces(length, 128)));
  const size_t bands = pieces(length, band);
  std::atomic<bool> is_sound = true;
  spread(items * heads * bands, work, [&](size_t task) {
    const size_t item = task / bands / heads, head = task / bands % heads,
                 first = task % bands * band;
    const Head one{
        head_of(*queries, item, head),
        head_of(*keys, item, head),
        head_of(*values, item, head),
        given_mask ? head_of(mask, item, head) : Matrix{},
        head_of(output, item, head),
        scale,
        arguments[4].toBool(),
        logs + item * length * heads + head,
        size_t(heads)};
    if (is_sound && !attend(one, first, std::min<size_t>(length, first + band))) is_sound = false;
  });
  return is_sound ? IValue(c10::ivalue::Tuple::create(output, log_sums)) : IValue();
}

const Routed route("_scaled_dot_product_flash_attention_for_cpu", "", attention);

} // namespace
} // namespace selective::routes
