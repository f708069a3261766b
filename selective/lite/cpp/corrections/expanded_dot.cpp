// In place of native/BlasKernel.cpp. Eigen's dot products give 0 if a vector's step is 0.
#include <cstdint>

namespace at::native::blas_impl {

// That file's calls pass int64_t, so they choose these over its own, which take int.
template <class Number>
Number dot_fast_path(int64_t count, Number* x, int64_t x_step, Number* y, int64_t y_step);
template <class Number>
Number vdot_fast_path(int64_t count, Number* x, int64_t x_step, Number* y, int64_t y_step);

} // namespace at::native::blas_impl

#include <ATen/native/BlasKernel.cpp>

namespace at::native::blas_impl {

template <class Number>
Number dot_fast_path(int64_t count, Number* x, int64_t x_step, Number* y, int64_t y_step) {
  return x_step && y_step ? dot_fast_path(int(count), x, int(x_step), y, int(y_step))
                          : dot_naive(count, x, x_step, y, y_step, std::multiplies<Number>{});
}

template <class Number>
Number vdot_fast_path(int64_t count, Number* x, int64_t x_step, Number* y, int64_t y_step) {
  return x_step && y_step ? vdot_fast_path(int(count), x, int(x_step), y, int(y_step))
                          : dot_naive(count, x, x_step, y, y_step, vdot_op<Number>{});
}

} // namespace at::native::blas_impl
