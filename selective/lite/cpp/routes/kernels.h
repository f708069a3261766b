// XNNPACK's float32 microkernels for this processor, and the means to spread calls of them.
//
// Its operators would do this too, but they keep a packed copy of every weight, take only dense
// rows, and pass over the whole weight for every few of those.
#pragma once

#include <c10/util/FunctionRef.h>
#include <xnnpack.h>
#include <xnnpack/config.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>

namespace selective::routes {

struct Kernels {
  // A tile of a product.
  size_t rows, columns;
  xnn_gemm_ukernel_fn gemm, gemm_of_one_row;
  xnn_igemm_ukernel_fn indirect_gemm;
  xnn_packw_gemm_goi_ukernel_fn pack_columns;
  xnn_packw_gemm_gio_ukernel_fn pack_rows;
  // With these, a last panel that would be half empty is half as wide.
  xnn_gemm_ukernel_fn half_gemm = nullptr;
  xnn_igemm_ukernel_fn half_indirect_gemm = nullptr;

  size_t in_half_panel(size_t count) const {
    return half_gemm && count % columns <= columns / 2 ? count % columns : 0;
  }
};

// False where there are none that keep a NaN, as on x86 without AVX. Every route then declines.
bool has_vector_kernels();

// Those, or else scalar ones, which do not clamp.
const Kernels& kernels();

// The same, with half panels where there are kernels for them.
const Kernels& layer_kernels();

extern const xnn_f32_minmax_params unclamped;

constexpr size_t bytes(size_t floats) {
  return floats * sizeof(float);
}

constexpr size_t pieces(size_t total, size_t each) {
  return (total + each - 1) / each;
}

constexpr size_t rounded_up(size_t count, size_t step) {
  return pieces(count, step) * step;
}

// Where it is not inlined, std::fill_n stores one value at a time.
inline void clear(float* values, size_t count) {
  std::memset(values, 0, bytes(count));
}

// Uninitialised floats, aligned and padded for any microkernel.
class Scratch {
 public:
  static constexpr size_t alignment = 64;

  explicit Scratch(size_t count = 0);
  float* get() const;

 private:
  std::unique_ptr<void, void (*)(void*)> memory_;
};

// What becomes of a layer's sums. The kernel clamps them, and each finished block is handed over.
struct Finish {
  xnn_f32_minmax_params bounds = unclamped;
  virtual void operator()(float* /*sums*/, size_t /*rows*/, size_t /*columns*/) const {}
};

// How many tasks to make of work that takes about so many multiplications.
size_t tasks_for(double work);

// Calls `task` with each number below `count`, on the runtime's threads if `work` is worth it.
void spread(size_t count, double work, c10::function_ref<void(size_t)> task);

// Gives `task` stretches of [0, count), each a multiple of `step` but for the last.
void spread_range(
    size_t count, size_t step, double work, c10::function_ref<void(size_t, size_t)> task);

// About what moving one float costs, in multiplications.
constexpr double work_of_a_move = 16;

// These may read past their inputs: see `padded`.
void transpose(
    const float* from, size_t from_step, float* to, size_t to_step, size_t rows, size_t columns);
void add(const float* a, const float* b, float* to, size_t count);
void add(const float* a, float b, float* to, size_t count);
void multiply(const float* a, const float* b, float* to, size_t count);
void multiply(const float* a, float b, float* to, size_t count);
float sum(const float* values, size_t count);

// Also false if their sum overflows.
bool are_finite(const float* values, size_t count);

} // namespace selective::routes
