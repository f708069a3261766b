# What a build changes for the sake of speed or of size. None changes what is selected.
# Our files are under selective/lite/cpp, and patterns are globs. `audit` prints each `reason`.
#
# When one applies:
#   optimize       only with this --optimize
#   operators      only if one of these is selected
#   unless_parts   not if one of these is kept, nor in a library with PyTorch's C++ API
# What it does:
#   sources        adds these files of ours, which need the optional `parts`
#   replaces       compiles a file of ours in place of PyTorch's
#   includes       puts a header of ours before PyTorch's file
#   flags          adds these to the files that match
#   cold           compiles these files for size alone
#   drops          leaves out files that only the replaced code needed

linear_route:
  description: linear layers and matrix products run on XNNPACK's microkernels
  reason: PyTorch's mobile kernels use Eigen with the oldest vector instructions
  optimize: speed
  operators: [aten::linear, aten::addmm, aten::mm, aten::bmm]
  parts: &xnnpack [xnnpack_core]
  sources: [routes/linear.cpp, routes/weights.cpp, routes/product.cpp, routes/tiles.cpp, routes/route.cpp, routes/kernels.cpp]

blas_route:
  description: products inside other kernels run on XNNPACK's microkernels
  reason: PyTorch's mobile kernels use Eigen with the oldest vector instructions
  optimize: speed
  operators: ["aten::*mm*", "aten::*slow_conv*"]
  parts: *xnnpack
  sources: [routes/blas.cpp, routes/product.cpp, routes/tiles.cpp, routes/kernels.cpp]
  flags: {aten/src/ATen/native/CPUBlas.cpp: [-Dsgemm_=selective_sgemm]}

convolution_route:
  description: convolutions run on XNNPACK's microkernels, with each weight packed once
  reason: PyTorch's mobile kernel sends only depthwise ones there, and sets each up anew on every call
  optimize: speed
  operators: [aten::_convolution]
  parts: *xnnpack
  sources: [routes/convolution.cpp, routes/dense_convolution.cpp, routes/depthwise.cpp, routes/weights.cpp, routes/product.cpp, routes/tiles.cpp, routes/route.cpp, routes/kernels.cpp]

attention_route:
  description: attention runs on XNNPACK's microkernels
  reason: PyTorch's mobile kernel calls the C library for each exponential
  optimize: speed
  operators: [aten::_scaled_dot_product_flash_attention_for_cpu]
  parts: *xnnpack
  sources: [routes/attention.cpp, routes/product.cpp, routes/tiles.cpp, routes/route.cpp, routes/kernels.cpp]

softmax_route:
  description: softmax runs on XNNPACK's microkernels
  reason: PyTorch's mobile kernel calls the C library for each exponential
  optimize: speed
  operators: [aten::_softmax]
  parts: *xnnpack
  sources: [routes/softmax.cpp, routes/route.cpp, routes/kernels.cpp]

activation_route:
  description: GELU, hardswish, SiLU, sigmoid and tanh run on XNNPACK's microkernels
  reason: PyTorch's mobile kernels call the C library or divide for each value
  optimize: speed
  operators: [aten::gelu, aten::gelu_, aten::hardswish, aten::hardswish_, aten::sigmoid, aten::sigmoid_, aten::silu, aten::silu_, aten::tanh, aten::tanh_]
  parts: *xnnpack
  sources: [routes/activations.cpp, routes/activation_kernels.cpp, routes/route.cpp, routes/kernels.cpp]

layout_route:
  description: copies that transpose run on XNNPACK's microkernels
  reason: PyTorch's kernel moves one value at a time
  optimize: speed
  operators: ["aten::_convolution", "aten::*pool2d", "prepacked::conv2d*", "aten::*mm"]
  parts: *xnnpack
  sources: [routes/layout.cpp, routes/route.cpp, routes/kernels.cpp]

fast_checksums:
  description: a model's checksums are computed 16 bytes at a time
  reason: a byte at a time, they are most of the time that loading takes
  optimize: speed
  sources: [tuning/checksums.cpp]
  flags: {third_party/miniz-*: [-DUSE_EXTERNAL_MZCRC]}

source_ranges:
  description: a model's source ranges are parsed only if it has debug information
  reason: nothing else uses them
  optimize: speed
  includes: {torch/csrc/jit/mobile/import.cpp: tuning/debug_table_if_used.h}

thread_pool:
  description: a job does not wait for workers that never started on it
  reason: on a busy processor, waiting makes two threads slower than one
  replaces: {third_party/pthreadpool/src/pthreads.c: tuning/thread_pool.c}
  flags: {third_party/pthreadpool/*: [-UPTHREADPOOL_USE_FASTPATH, -DPTHREADPOOL_USE_FASTPATH=0]}
  cold: [third_party/pthreadpool/*]

spare_memory:
  description: the memory of a run's large tensors is kept for the next ones, until a model is freed
  reason: fresh memory costs a page fault for each page
  replaces: {c10/core/impl/alloc_cpu.cpp: tuning/spare_memory.cpp}

# These two are settings of every compile.
short_checks:
  description: PyTorch's checks keep their words, but do not name their C++ function and file
  reason: the words say what went wrong, and the names repeat in every check

unwind_tables:
  description: C++ that cannot throw has no unwind tables, except on Apple's platforms
  reason: no exception passes through it

symbol_names:
  description: the names of ATen's symbols are left out, for a hash of each
  reason: the selected schemas and the models spell every name that is used
  # Which custom sources bring, and they may ask for any name.
  unless_parts: [autograd]
  replaces: {aten/src/ATen/core/interned_strings.cpp: tuning/symbols.cpp}
  drops: [aten/src/ATen/core/register_symbols.cpp]

formatting:
  description: the interpreter does without the fmt library
  reason: it formats only integers and strings
  includes:
    aten/src/ATen/core/op_registration/infer_schema.cpp: tuning/plain_format.h
    c10/util/env.cpp: tuning/plain_format.h
    torch/csrc/jit/mobile/promoted_prim_ops.cpp: tuning/plain_format.h

autograd_hooks:
  description: tensors have no hooks for gradients and views
  reason: the autograd part is left out
  unless_parts: [autograd]
  replaces: {torch/csrc/autograd/variable.cpp: tuning/inference_hooks.cpp}
  drops: [torch/csrc/autograd/anomaly_mode.cpp, torch/csrc/autograd/autograd_meta.cpp]

debug_tables:
  description: an error does not show the model's source lines
  reason: --optimize size was asked for
  optimize: size
  includes:
    torch/csrc/jit/mobile/import.cpp: tuning/no_debug_tables.h
    torch/csrc/jit/mobile/module.cpp: tuning/no_debug_tables.h

avx512:
  description: XNNPACK has no variants for AVX-512
  reason: --optimize size was asked for, and such processors run the others
  optimize: size
  flags: {third_party/XNNPACK/src/configs/*: [-UXNN_ENABLE_AVX512F, -DXNN_ENABLE_AVX512F=0]}

small_kernels:
  description: kernels are compiled for size
  reason: --optimize size was asked for
  optimize: size
  cold: ["aten/src/ATen/[A-Z]*", "aten/src/ATen/native/[A-Z]*", aten/src/ATen/native/xnnpack/*]
  flags:
    aten/src/ATen/native/cpu/*: [-Os]
    generated/aten/src/ATen/UfuncCPUKernel*: [-Os]
    third_party/XNNPACK/src/[ir]*: [-Os]
