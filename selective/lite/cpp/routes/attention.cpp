// Scaled dot-product attention, a few queries at a time, so that their scores stay in the cache.
// PyTorch has by now chosen its fused kernel, and turned a mask of booleans into one to add.
#include "exponentials.h"
#include "product.h"
#include "route.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>

#include <atomic>
#include <optional>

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

// The products of queries with keys, and of their weights with values.
class Products {
 public:
  Products(const Head& head, size_t queries)
      : keys_(head.keys),
        values_(head.values),
        // The kernels read past a row of keys unless its length is a multiple of four.
        packs_(queries > kernels().rows || !keys_.has_dense_rows() || keys_.columns % 4),
        packed_keys_(packs_ ? packed_size(keys_.columns, keys_.rows) : 0),
        packed_values_(packed_size(packs_ ? keys_.rows : keys_at_a_time, keys_.columns)) {
    if (!packs_) return;
    pack(keys_.transposed(), nullptr, packed_keys_.get());
    pack(values_, nullptr, packed_values_.get(), with_);
  }

  // Whether keys that have no weight can be left out. Zero times an infinity is a NaN.
  bool may_skip() const {
    return packs_ && are_finite(packed_keys_.get(), packed_size(keys_.columns, keys_.rows)) &&
        are_finite(packed_values_.get(), packed_size(keys_.rows, keys_.columns));
  }

  // With the first `count` keys. A row of scores has room for all of them.
  void score(const Matrix& queries, size_t count, float* to) const {
    if (packs_) return multiply_packed(queries, packed_keys_.get(), count, to, keys_.rows);
    // For a few queries, packing the keys would take longer than the product.
    const Scratch packed(packed_size(queries.columns, queries.rows, with_));
    const Scratch turned(count * queries.rows);
    pack(queries.transposed(), nullptr, packed.get(), with_);
    for (size_t first = 0; first < count; first += keys_at_a_time) {
      prefetch(keys_, first + keys_at_a_time);
      const Matrix some = keys_.rows_from(first, std::min(keys_at_a_time, count - first));
      float* const sums = turned.get() + first * queries.rows;
      multiply_packed(some, packed.get(), queries.rows, sums, queries.rows, with_);
    }
    gather({turned.get(), queries.rows, count, 1, queries.rows}, to, keys_.rows);
  }

  void mix(const Matrix& weights, float* to) const {
    const size_t width = values_.columns, panel = kernels().columns;
    if (packs_) {
      for (size_t column = 0; column < width; column += panel) {
        const float* const packed = packed_values_.get() + packed_size(values_.rows, column);
        const size_t count = std::min(panel, width - column);
        multiply_packed(weights, packed, count, to + column, width, with_);
      }
      return;
    }
    const Scratch part(weights.rows * width);
    for (size_t first = 0; first < weights.columns; first += keys_at_a_time) {
      const Matrix some = weights.columns_from(first, keys_at_a_time);
      prefetch(values_, first + keys_at_a_time);
      pack(values_.rows_from(first, some.columns), nullptr, packed_values_.get(), with_);
      multiply_packed(some, packed_values_.get(), width, first ? part.get() : to, width, with_);
      if (first) add(to, part.get(), to, weights.rows * width);
    }
  }

 private:
  // So many packed values stay in the first-level cache.
  static constexpr size_t keys_at_a_time = 56;

  // Since the last token, the weights have pushed these rows out of every cache.
  static void prefetch(const Matrix& matrix, size_t first) {
    for (size_t row = first; row < std::min(matrix.rows, first + keys_at_a_time); ++row) {
      for (size_t column = 0; column < matrix.columns; column += 16) {
        __builtin_prefetch(matrix.data + row * matrix.row_step + column * matrix.column_step, 0, 2);
      }
    }
  }

  const Kernels& with_ = layer_kernels();
  const Matrix keys_, values_;
  const bool packs_;
  const Scratch packed_keys_, packed_values_;
};

// How many keys there are, up to the last that the mask shows to any of these queries.
size_t keys_shown(const Matrix& mask, size_t first, size_t end) {
  size_t most = 1;
  for (size_t query = end; query-- > first;) {
    const float* const row = mask.data + query * mask.row_step;
    size_t count = mask.columns;
    while (count > most && row[count - 1] == -INFINITY) --count;
    most = count;
  }
  return most;
}

// Whether all went well. What is not finite is left to PyTorch.
bool attend(const Head& head, size_t first, size_t end) {
  const size_t keys = head.keys.rows, width = head.keys.columns;
  const size_t tile = std::min(8 * kernels().rows, end - first);
  const Products products(head, end - first);
  const Scratch queries(tile * width), scores(tile * keys), mixed(tile * width), sums(tile);
  std::optional<bool> may_skip;
  for (size_t start = first; start < end; start += tile) {
    const size_t rows = std::min(tile, end - start);
    gather(head.queries.rows_from(start, rows), queries.get(), width);
    multiply(queries.get(), head.scale, queries.get(), rows * width);
    const size_t causal = head.is_causal ? std::min(keys, start + rows) : keys;
    const size_t shown =
        head.mask.data ? std::min(causal, keys_shown(head.mask, start, start + rows)) : causal;
    if (shown < keys && !may_skip) may_skip = products.may_skip();
    const bool skips = shown < keys && *may_skip;
    const size_t scored = skips ? shown : causal, mixes = skips ? shown : keys;
    products.score({queries.get(), rows, width, width, 1}, scored, scores.get());
    for (size_t row = 0; row < rows; ++row) {
      const size_t query = start + row;
      const size_t seen = head.is_causal ? std::min(scored, query + 1) : scored;
      float* const own = scores.get() + row * keys;
      if (head.mask.data) add(own, head.mask.data + query * head.mask.row_step, own, seen);
      const auto [largest, sum] = exponentials(own, own, seen);
      if (!std::isfinite(sum)) return false;
      clear(own + seen, mixes - seen);
      // A query that may see nothing gives zeros.
      sums.get()[row] = sum == 0 ? 1 : sum;
      head.log_sums[query * head.log_step] = largest + std::log(sums.get()[row]);
    }
    products.mix({scores.get(), rows, mixes, keys, 1}, mixed.get());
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

  const double work = 2.0 * std::max<double>(length, work_of_a_move) * keys->numel();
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
