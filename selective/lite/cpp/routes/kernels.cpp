#include "kernels.h"

#include <ATen/Parallel.h>
#include <c10/core/impl/alloc_cpu.h>
#include <caffe2/utils/threadpool/pthreadpool-cpp.h>
#include <xnnpack/gemm.h>
#include <xnnpack/igemm.h>
#include <xnnpack/pack.h>
#include <xnnpack/packw.h>
#include <xnnpack/transpose.h>

#include <atomic>
#include <cmath>
#include <optional>

namespace selective::routes {
namespace {

// Some microseconds: with less, handing work to another thread costs more than it saves.
constexpr double least_work_of_a_task = 300'000;
// More tasks than threads, so that a slow or busy core holds nobody up for long.
constexpr size_t tasks_per_thread = 4;

thread_local bool is_in_task = false;

#if XNN_ARCH_X86 || XNN_ARCH_X86_64
Kernels fma3_kernels() {
  return {
      5,
      16,
      reinterpret_cast<xnn_gemm_ukernel_fn>(xnn_f32_gemm_minmax_ukernel_5x16__fma3_broadcast),
      reinterpret_cast<xnn_gemm_ukernel_fn>(xnn_f32_gemm_minmax_ukernel_1x16__fma3_broadcast),
      reinterpret_cast<xnn_igemm_ukernel_fn>(xnn_f32_igemm_minmax_ukernel_5x16__avx_broadcast),
      reinterpret_cast<xnn_packw_gemm_goi_ukernel_fn>(xnn_x32_packw_gemm_goi_ukernel_x16__avx_u4),
      xnn_init_f32_gemm_config()->pack_gemm_gio};
}
#endif

std::optional<Kernels> choose_kernels() {
  const xnn_hardware_config* processor = xnn_init_hardware_config();
  const xnn_gemm_config* config = processor ? xnn_init_f32_gemm_config() : nullptr;
#if XNN_ARCH_X86 || XNN_ARCH_X86_64
  if (!config || !processor->use_x86_avx) return {};
  // The first Zen cores get kernels with a shuffled layout.
  if (config->log2_sr) return fma3_kernels();
#elif XNN_ARCH_ARM
  if (!config || !processor->use_arm_neon) return {};
#elif !XNN_ARCH_ARM64
  return {};
#endif
  if (!config || config->log2_sr || config->log2_kr) return {};
  // Each core of a mixed processor has its favourites, and the first core's run on all.
  return Kernels{
      config->mr,
      config->nr,
      config->minmax.gemm[config->mr - 1].function[0],
      config->minmax.gemm[0].function[0],
      config->minmax.igemm[config->mr - 1].function[0],
      config->pack_gemm_goi,
      config->pack_gemm_gio};
}

const std::optional<Kernels>& vector_kernels() {
  static const std::optional<Kernels> chosen = choose_kernels();
  return chosen;
}

// A job cannot start another.
pthreadpool_t free_pool() {
  return is_in_task || at::in_parallel_region() ? nullptr : caffe2::pthreadpool_();
}

// XNNPACK's table of transpositions would bring in those of every other width.
xnn_x32_transposec_ukernel_fn transposition() {
#if XNN_ARCH_X86 || XNN_ARCH_X86_64
  if (has_vector_kernels()) return xnn_x32_transposec_ukernel__8x8_reuse_multi_avx;
#elif XNN_ARCH_ARM64
  return xnn_x32_transposec_ukernel__4x4_aarch64_neon_tbl128;
#elif XNN_ARCH_ARM
  if (has_vector_kernels()) return xnn_x32_transposec_ukernel__4x4_reuse_dec_zip_neon;
#endif
  return xnn_x32_transposec_ukernel__2x4_scalar_int;
}

} // namespace

const xnn_f32_minmax_params unclamped{{-INFINITY, INFINITY}};

bool has_vector_kernels() {
  return vector_kernels().has_value();
}

const Kernels& kernels() {
  static const Kernels chosen = vector_kernels().value_or(
      Kernels{
          4, 4, reinterpret_cast<xnn_gemm_ukernel_fn>(xnn_f32_gemm_ukernel_4x4__scalar), nullptr,
          reinterpret_cast<xnn_igemm_ukernel_fn>(xnn_f32_igemm_ukernel_4x4__scalar),
          reinterpret_cast<xnn_packw_gemm_goi_ukernel_fn>(
              xnn_x32_packw_gemm_goi_ukernel_x4__scalar_float_u4),
          reinterpret_cast<xnn_packw_gemm_gio_ukernel_fn>(xnn_pack_f32_gemm_gio_w)});
  return chosen;
}

Scratch::Scratch(size_t count)
    : memory_(count ? c10::alloc_cpu(bytes(count) + 2 * alignment) : nullptr, c10::free_cpu) {}

float* Scratch::get() const {
  return reinterpret_cast<float*>(
      rounded_up(reinterpret_cast<uintptr_t>(memory_.get()), alignment));
}

size_t tasks_for(double work) {
  if (work < 2 * least_work_of_a_task) return 1;
  const size_t threads = pthreadpool_get_threads_count(free_pool());
  return threads == 1 ? 1
                      : std::min<double>(threads * tasks_per_thread, work / least_work_of_a_task);
}

void spread(size_t count, double work, c10::function_ref<void(size_t)> task) {
  if (count == 1 || tasks_for(work) == 1) {
    for (size_t number = 0; number < count; ++number) task(number);
    return;
  }
  struct Job {
    c10::function_ref<void(size_t)> task;
    std::atomic<bool> is_out_of_memory{false};
  } job{task};
  const auto run = [](void* context, size_t number) {
    Job& job = *static_cast<Job*>(context);
    is_in_task = true;
    try {
      job.task(number);
    } catch (const std::exception&) {
      job.is_out_of_memory = true;
    }
    is_in_task = false;
  };
  pthreadpool_parallelize_1d(free_pool(), run, &job, count, 0);
  if (job.is_out_of_memory) throw std::bad_alloc();
}

void spread_range(
    size_t count, size_t step, double work, c10::function_ref<void(size_t, size_t)> task) {
  const size_t share = rounded_up(pieces(count, tasks_for(work)), step);
  spread(pieces(count, share), work, [&](size_t number) {
    task(number * share, std::min(count, (number + 1) * share));
  });
}

void transpose(
    const float* from, size_t from_step, float* to, size_t to_step, size_t rows, size_t columns) {
  constexpr size_t tile = 32;
  static const auto kernel = transposition();
  for (size_t row = 0; row < rows; row += tile) {
    for (size_t column = 0; column < columns; column += tile) {
      kernel(
          reinterpret_cast<const uint32_t*>(from + row * from_step + column),
          reinterpret_cast<uint32_t*>(to + column * to_step + row), bytes(from_step),
          bytes(to_step), std::min(tile, columns - column), std::min(tile, rows - row));
    }
  }
}

void add(const float* a, const float* b, float* to, size_t count) {
  static const auto kernel = xnn_init_f32_vadd_config()->op_ukernel;
  kernel(bytes(count), a, b, to, nullptr);
}

void add(const float* a, float b, float* to, size_t count) {
  static const auto kernel = xnn_init_f32_vadd_config()->opc_ukernel;
  kernel(bytes(count), a, &b, to, nullptr);
}

void multiply(const float* a, const float* b, float* to, size_t count) {
  static const auto kernel = xnn_init_f32_vmul_config()->op_ukernel;
  kernel(bytes(count), a, b, to, nullptr);
}

void multiply(const float* a, float b, float* to, size_t count) {
  static const auto kernel = xnn_init_f32_vmul_config()->opc_ukernel;
  kernel(bytes(count), a, &b, to, nullptr);
}

float sum(const float* values, size_t count) {
  static const auto kernel = xnn_init_f32_rsum_config()->ukernel;
  const xnn_f32_scale_params unscaled{{1}};
  float total = 0;
  kernel(bytes(count), values, &total, &unscaled);
  return total;
}

bool are_finite(const float* values, size_t count) {
  return std::isfinite(sum(values, count));
}

} // namespace selective::routes
