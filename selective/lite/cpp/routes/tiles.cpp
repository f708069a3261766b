// AVX-512's tile has 32 columns, and small layers and short inputs would often leave half of one
// empty. XNNPACK has kernels for 16, but builds them only for its own tests.
#include "kernels.h"

#if XNN_ARCH_X86_64 && !XNN_PLATFORM_MOBILE && \
    __has_include(<f32-igemm/gen/f32-igemm-7x16-minmax-avx512f-broadcast.c>)
#define HAS_HALF_TILES 1
#include <immintrin.h>
#include <xnnpack/gemm.h>
#include <xnnpack/igemm.h>

#undef XNN_MIN_ELEMENTS
#define XNN_MIN_ELEMENTS(count) count
#define restrict
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx512f")
#endif
#include <xnnpack/intrinsics-polyfill.h>
namespace half {
#include <f32-gemm/gen/f32-gemm-7x16-minmax-avx512f-broadcast.c>
#include <f32-igemm/gen/f32-igemm-7x16-minmax-avx512f-broadcast.c>
} // namespace half
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif

namespace selective::routes {

const Kernels& layer_kernels() {
  static const Kernels chosen = [] {
    Kernels with = kernels();
#ifdef HAS_HALF_TILES
    if (with.rows == 7 && with.columns == 32) {
      with.half_gemm = reinterpret_cast<xnn_gemm_ukernel_fn>(
          half::xnn_f32_gemm_minmax_ukernel_7x16__avx512f_broadcast);
      with.half_indirect_gemm = reinterpret_cast<xnn_igemm_ukernel_fn>(
          half::xnn_f32_igemm_minmax_ukernel_7x16__avx512f_broadcast);
    }
#endif
    return with;
  }();
  return chosen;
}

} // namespace selective::routes
