// XNNPACK's kernels for I8MM and AVX-VNNI. PyTorch's build leaves them out for the sake of old
// compilers, so they are compiled here where the compiler has them.
#include <cpuinfo.h>
#include <xnnpack/common.h>
#include <xnnpack/config.h>
#include <xnnpack/gemm.h>
#include <xnnpack/math.h>
#include <xnnpack/pack.h>
#include <xnnpack/prefetch.h>
#include <xnnpack/unaligned.h>

#include <assert.h>

#if defined(__clang__) ? __clang_major__ >= 16 : __GNUC__ >= 11
#define HAS_I8MM (XNN_ARCH_ARM64 && !XNN_ENABLE_ARM_I8MM)
#define HAS_AVX_VNNI (XNN_ARCH_X86_64 && !XNN_ENABLE_AVXVNNI)
#else
#define HAS_I8MM 0
#define HAS_AVX_VNNI 0
#endif

#if HAS_I8MM
#include <arm_neon.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("i8mm"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("arch=armv8.2-a+i8mm")
#endif
#include <qd8-f32-qb4w-gemm/gen/qd8-f32-qb4w-gemm-1x16c8-minmax-neoni8mm.c>
#include <qd8-f32-qb4w-gemm/gen/qd8-f32-qb4w-gemm-4x16c8-minmax-neoni8mm.c>
#include <qd8-f32-qc8w-gemm/gen/qd8-f32-qc8w-gemm-1x16c8-minmax-neoni8mm.c>
#include <qd8-f32-qc8w-gemm/gen/qd8-f32-qc8w-gemm-4x16c8-minmax-neoni8mm.c>
#elif HAS_AVX_VNNI
#include <immintrin.h>
#include <xnnpack/intrinsics-polyfill.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,avxvnni"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,avxvnni")
#endif
#include <qd8-f32-qc8w-gemm/gen/qd8-f32-qc8w-gemm-1x8c8-minmax-avxvnni-prfm.c>
#include <qd8-f32-qc8w-gemm/gen/qd8-f32-qc8w-gemm-5x8c8-minmax-avxvnni-prfm.c>
#endif

#if HAS_I8MM || HAS_AVX_VNNI
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

static void use(struct xnn_gemm_config* config, int rows, int columns, void* one_row, void* tile) {
  config->mr = rows, config->nr = columns, config->log2_kr = 3, config->log2_sr = 0;
  config->minmax.dqgemm[0].function[0] = (xnn_dqgemm_ukernel_fn)one_row;
  config->minmax.dqgemm[rows - 1].function[0] = (xnn_dqgemm_ukernel_fn)tile;
  config->minmax.dqigemm[rows - 1].function[0] = NULL;
  config->pack_gemm_goi = (xnn_packw_gemm_goi_ukernel_fn)xnn_pack_qs8_gemm_goi_w;
}
#endif

// Changes XNNPACK's choices where this processor can do better.
void use_newer_kernels(struct xnn_gemm_config* int8, struct xnn_gemm_config* int4) {
#if HAS_I8MM
  if (xnn_init_hardware_config()->use_arm_neon_i8mm) {
    use(int8, 4, 16, xnn_qd8_f32_qc8w_gemm_minmax_ukernel_1x16c8__neoni8mm,
        xnn_qd8_f32_qc8w_gemm_minmax_ukernel_4x16c8__neoni8mm);
    use(int4, 4, 16, xnn_qd8_f32_qb4w_gemm_minmax_ukernel_1x16c8__neoni8mm,
        xnn_qd8_f32_qb4w_gemm_minmax_ukernel_4x16c8__neoni8mm);
  }
#elif HAS_AVX_VNNI
  if (cpuinfo_has_x86_avxvnni() && !xnn_init_hardware_config()->use_x86_avx512vnni) {
    use(int8, 5, 8, xnn_qd8_f32_qc8w_gemm_minmax_ukernel_1x8c8__avxvnni_prfm,
        xnn_qd8_f32_qc8w_gemm_minmax_ukernel_5x8c8__avxvnni_prfm);
  }
#endif
}
