#include "product.h"
#ifdef C10_IOS
#include "accelerate.h"
#endif

#include <cstring>

namespace selective::routes {
namespace {

// Half of the smallest second-level cache that is still common.
constexpr size_t cached_floats = 192 * 1024 / sizeof(float);
// What is still in the first-level cache when it is finished.
constexpr size_t floats_to_finish = 2048;

double work_of(const Product& product) {
  const double rows = std::max<double>(product.left.rows, work_of_a_move);
  return rows * product.left.columns * product.right.columns;
}

// The usual way: blocks of the right operand are packed, and the left one is read where it is.
void compute_directly(const Product& product) {
  const auto& [given, right, to, to_step, bias, packed_right] = product;
  const size_t depth = right.rows, tasks = tasks_for(work_of(product));
  const Scratch dense(given.has_dense_rows() ? 0 : given.rows * depth);
  if (dense.get()) gather(given, dense.get(), depth);
  const Matrix left = dense.get() ? Matrix{dense.get(), given.rows, depth, depth, 1} : given;

  const size_t share = rounded_up(pieces(right.columns, tasks), kernels().columns);
  const size_t width = std::min(block_width(depth), share), blocks = pieces(right.columns, width);
  const size_t height = rounded_up(pieces(left.rows, pieces(tasks, blocks)), kernels().rows);
  const size_t bands = pieces(left.rows, height);
  spread(blocks * bands, work_of(product), [&, &right = product.right](size_t task) {
    const size_t column = task / bands * width, row = task % bands * height;
    const Matrix block = right.columns_from(column, width);
    const Scratch own(product.packed_right ? 0 : packed_size(depth, block.columns));
    if (own.get()) pack(block, product.bias ? product.bias + column : nullptr, own.get());
    multiply_packed(
        left.rows_from(row, height),
        own.get() ? own.get() : product.packed_right + packed_size(depth, column), block.columns,
        product.to + row * product.to_step + column, product.to_step);
  });
}

// The transposed product, for a layer on a few rows. Those are packed, and the far larger weight is
// read where it is, so that it needs no packed copy.
void compute_transposed(const Product& product) {
  const Matrix weight = product.right.transposed(), input = product.left.transposed();
  const Kernels& with = layer_kernels();
  const size_t depth = input.rows, tile = 16 * with.rows, width = block_width(depth);
  const Scratch packed(packed_size(depth, input.columns, with));
  spread_range(
      input.columns, with.columns, work_of_a_move * depth * input.columns,
      [&](size_t first, size_t end) {
        pack(
            input.columns_from(first, end - first), nullptr,
            packed.get() + packed_size(depth, first, with), with);
      });
  spread_range(weight.rows, 8 * with.rows, work_of(product), [&](size_t first, size_t end) {
    const size_t step = rounded_up(std::min(width, input.columns), with.columns);
    const Scratch sums(tile * step);
    for (size_t row = 0; row < input.columns; row += width) {
      const size_t rows = std::min(width, input.columns - row);
      for (size_t column = first; column < end; column += tile) {
        const Matrix some = weight.rows_from(column, std::min(tile, end - column));
        const float* block = packed.get() + packed_size(depth, row, with);
        multiply_packed(some, block, rows, sums.get(), step, with);
        transpose(
            sums.get(), step, product.to + row * product.to_step + column, product.to_step,
            some.rows, rows);
      }
    }
    for (size_t row = 0; product.bias && row < input.columns; ++row) {
      float* to = product.to + row * product.to_step + first;
      add(to, product.bias + first, to, end - first);
    }
  });
}

// With a vector on one side, a tile would be nearly all padding. The operands need not be padded,
// and the kernels read past them only if the depth is not a multiple of four.
bool suits_dot_products(const Product& product) {
  const size_t depth = product.right.rows;
  return (product.left.rows == 1 || product.right.columns == 1) && !product.packed_right &&
      product.left.has_dense_rows() && product.right.transposed().has_dense_rows() && depth >= 64 &&
      depth % 4 == 0;
}

void compute_dot_products(const Product& product) {
  const Matrix &left = product.left, right = product.right.transposed();
  spread_range(left.rows * right.rows, 16, work_of(product), [&](size_t first, size_t end) {
    const Scratch terms(left.columns);
    for (size_t place = first; place < end; ++place) {
      const size_t row = left.rows == 1 ? 0 : place, column = place - row;
      multiply(
          left.data + row * left.row_step, right.data + column * right.row_step, terms.get(),
          left.columns);
      product.to[row * product.to_step + column] =
          sum(terms.get(), left.columns) + (product.bias ? product.bias[column] : 0);
    }
  });
}

// As the colours of a picture are. A transposition's tile would be mostly empty.
void interleave_three(const Matrix& matrix, float* to) {
  static const auto zip = xnn_init_x32_zip_config()->x3;
  constexpr size_t most = 256;
  float planes[3 * most];
  for (size_t first = 0; first < matrix.rows; first += most) {
    const Matrix some = matrix.rows_from(first, most);
    gather(some.transposed(), planes, some.rows);
    zip(bytes(some.rows), planes, to + 3 * first);
  }
}

} // namespace

void gather(const Matrix& matrix, float* to, size_t to_step) {
  for (size_t row = 0; row < matrix.rows; ++row, to += to_step) {
    const float* from = matrix.data + row * matrix.row_step;
    if (matrix.has_dense_rows()) {
      std::memcpy(to, from, bytes(matrix.columns));
      continue;
    }
    for (size_t column = 0; column < matrix.columns; ++column) {
      to[column] = from[column * matrix.column_step];
    }
  }
}

void rearrange(const Matrix& matrix, float* to, size_t to_step) {
  if (matrix.row_step != 1) return gather(matrix, to, to_step);
  if (matrix.columns == 3 && to_step == 3) return interleave_three(matrix, to);
  transpose(matrix.data, matrix.column_step, to, to_step, matrix.columns, matrix.rows);
}

size_t packed_size(size_t depth, size_t columns, const Kernels& with) {
  return (depth + 1) * rounded_up(columns, with.columns);
}

void pack(const Matrix& matrix, const float* bias, float* packed, const Kernels& with) {
  const size_t depth = matrix.rows, width = with.columns, rest = matrix.columns % width;
  // The lanes past the last column are computed too, and stray denormals would slow that down.
  float* const last_panel = packed + packed_size(depth, matrix.columns - rest, with);
  clear(last_panel, packed_size(depth, rest, with));
  if (with.in_half_panel(rest)) {
    const size_t whole = matrix.columns - rest;
    if (bias) std::copy_n(bias + whole, rest, last_panel);
    gather(matrix.columns_from(whole, rest), last_panel + width / 2, width / 2);
    if (whole) pack(matrix.columns_from(0, whole), bias, packed, with);
    return;
  }
  if (matrix.has_dense_rows()) {
    return with.pack_rows(
        1, matrix.columns, depth, width, 1, 1, matrix.row_step, matrix.data, bias, nullptr, packed,
        0, nullptr);
  }
  const Matrix columns = matrix.transposed();
  const Scratch dense(columns.has_dense_rows() && columns.row_step == depth ? 0 : width * depth);
  for (size_t first = 0; first < columns.rows; first += width) {
    const Matrix panel = columns.rows_from(first, width);
    if (dense.get()) gather(panel, dense.get(), depth);
    with.pack_columns(
        1, panel.rows, depth, width, 1, 1, dense.get() ? dense.get() : panel.data,
        bias ? bias + first : nullptr, nullptr, packed + packed_size(depth, first, with), 0,
        nullptr);
  }
}

void set_bias(float* packed, size_t depth, size_t columns, const float* bias) {
  for (size_t first = 0; first < columns; first += kernels().columns) {
    const size_t count = std::min(kernels().columns, columns - first);
    float* to = packed + packed_size(depth, first);
    bias ? std::copy_n(bias + first, count, to) : std::fill_n(to, count, 0.0f);
  }
}

size_t block_width(size_t depth) {
  const size_t panel = kernels().columns;
  return std::clamp<size_t>(cached_floats / depth / panel, 1, 512 / panel) * panel;
}

void multiply_packed(
    const Matrix& left, const float* packed, size_t columns, float* to, size_t to_step,
    const Kernels& with, const Finish& finish) {
  const size_t depth = left.columns, width = block_width(depth);
  const size_t batch = rounded_up(pieces(floats_to_finish, std::min(width, columns)), with.rows);
  for (size_t column = 0; column < columns; column += width) {
    const float* block = packed + packed_size(depth, column, with);
    const size_t count = std::min(width, columns - column), rest = with.in_half_panel(count);
    const float* const last = block + packed_size(depth, count - rest, with);
    for (size_t first = 0; first < left.rows; first += batch) {
      const size_t end = std::min(first + batch, left.rows);
      for (size_t row = first; row < end; row += with.rows) {
        const size_t rows = std::min(with.rows, end - row);
        const float* const from = left.data + row * left.row_step;
        float* const sums = to + row * to_step + column;
        if (count > rest) {
          (rows == 1 && with.gemm_of_one_row ? with.gemm_of_one_row : with.gemm)(
              rows, count - rest, bytes(depth), from, bytes(left.row_step), block, sums,
              bytes(to_step), bytes(with.columns), &finish.bounds);
        }
        if (rest) {
          with.half_gemm(
              rows, rest, bytes(depth), from, bytes(left.row_step), last, sums + count - rest,
              bytes(to_step), 0, &finish.bounds);
        }
      }
      finish(to + first * to_step + column, end - first, count);
    }
  }
}

void compute_packed(
    const Matrix& left, const float* packed, size_t columns, float* to, size_t to_step,
    const Kernels& with, const Finish& finish) {
  const double work = std::max<double>(left.rows, work_of_a_move) * left.columns * columns;
  // The larger operand is shared out, so that only one thread reads each part of it.
  if (left.rows > columns) {
    return spread_range(left.rows, with.rows, work, [&](size_t first, size_t end) {
      const Matrix band = left.rows_from(first, end - first);
      multiply_packed(band, packed, columns, to + first * to_step, to_step, with, finish);
    });
  }
  spread_range(columns, with.columns, work, [&](size_t first, size_t end) {
    const float* const block = packed + packed_size(left.columns, first);
    multiply_packed(left, block, end - first, to + first, to_step, with, finish);
  });
}

void compute(const Product& product) {
#ifdef C10_IOS
  if (!product.packed_right && compute_with_accelerate(product)) return;
#endif
  if (suits_dot_products(product)) return compute_dot_products(product);
  const double rows = product.left.rows, depth = product.right.rows,
               columns = product.right.columns;
  const size_t panel = kernels().columns;
  // Each way's multiplications, with the padding of its last panel, and the floats that it moves.
  const double move = 1.5 * panel;
  const double directly = depth * (rows * rounded_up(columns, panel) + move * columns);
  const size_t saved = layer_kernels().in_half_panel(product.left.rows) ? panel / 2 : 0;
  const double transposed =
      depth * columns * (rounded_up(rows, panel) - saved) + move * rows * (depth + columns);
  const bool can_transpose = !product.packed_right && product.right.transposed().has_dense_rows();
  can_transpose&& transposed < directly ? compute_transposed(product) : compute_directly(product);
}

} // namespace selective::routes
