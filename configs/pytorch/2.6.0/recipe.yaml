# How the lite interpreter is configured and compiled, on any target.
# Patterns are globs over paths in the source tree; generated files are under generated/.

# What a build reads, besides the files at the top of the tree and the submodules in sources.yaml.
folders: [aten, c10, caffe2, cmake, third_party/miniz-3.0.2, tools, torch, torchgen]
# Left by an earlier build of the tree, or large and of no use here.
ignored:
  - "*/.DS_Store"
  - "*/.git"
  - "*/__pycache__"
  - "*.a"
  - torch/*.so*
  - torch/bin
  - torch/include
  - torch/share
  - torch/test
  - third_party/XNNPACK/bench
  - third_party/XNNPACK/test
  - third_party/cpuinfo/test
  - third_party/eigen/test
  - third_party/flatbuffers/tests
  - third_party/nlohmann/docs
  - third_party/nlohmann/tests
# CMake wants these to exist, and the lite interpreter reads nothing in them.
empty_folders: [third_party/cpp-httplib, third_party/opentelemetry-cpp/api/include]

# What is changed in the copy that is compiled: a file, a regular expression and its replacement.
# Objects stay in the cache, so no edit may change what a file compiles to with the same flags.
edits:
  # The libc++ of NDK r29 and Xcode 26 forbids this specialisation, which nothing uses.
  - [c10/util/strong_type.h, 'template <[^\n]*>\nstruct is_arithmetic<[^{]*\{\n\};\n', ""]
  # Each run of torchgen takes seconds. Its rehearsals may as well write the files, and nothing reads
  # the declarations.
  - [cmake/Codegen.cmake, '(?<=\$\{GEN_COMMAND_\$\{gen_type\}\}) --dry-run', ""]
  - [cmake/Codegen.cmake, '(?<="headers" "sources") "declarations_yaml"', ""]
  # On Arm Linux, each kernel would have a second copy for SVE, to compile and to ship.
  - [cmake/Codegen.cmake, '(?<= if\()CXX_SVE_FOUND(?=\))', "FALSE"]
  # There, embedding_bag would also call an SVE kernel that no mobile configuration compiles.
  - [cmake/MiscCheck.cmake, 'add_compile_definitions\(CAFFE2_PERF_WITH_SVE=1\)', ""]
  # Rules for thousands of files that are never compiled. As an option, it would be in every object's key.
  - [third_party/XNNPACK/CMakeLists.txt, '(OPTION\(XNNPACK_BUILD_ALL_MICROKERNELS "[^"]*") ON', '\1 OFF']

cmake:
  CMAKE_BUILD_TYPE: MinSizeRel
  CMAKE_EXPORT_COMPILE_COMMANDS: "ON"
  CMAKE_POLICY_VERSION_MINIMUM: "3.5"
  BUILD_LITE_INTERPRETER: "ON"
  # Without it an operator list means static dispatch, whose inner calls cannot be traced.
  TRACING_BASED: "ON"
  USE_BLAS: "ON"
cmake_off:
  - BUILD_BINARY
  - BUILD_CUSTOM_PROTOBUF
  - BUILD_SHARED_LIBS
  - BUILD_TEST
  - USE_CCACHE
  - USE_CUDA
  - USE_DISTRIBUTED
  - USE_GFLAGS
  - USE_GLOO
  - USE_ITT
  - USE_KINETO
  - USE_LITE_INTERPRETER_PROFILER
  - USE_MKLDNN
  - USE_MPI
  - USE_MPS
  - USE_NNPACK
  - USE_NUMA
  - USE_NUMPY
  - USE_OPENMP
  - USE_ROCM
  - USE_TENSORPIPE
  - USE_VULKAN
  - USE_XPU

# CMake targets that repeat other targets' files, or that the runtime does not link.
unused_targets: [cpuinfo_internals, microkernels-all, torch]
# Generated for each selection instead, or never linked.
unused_files:
  - generated/aten/src/ATen/Operators_*
  - generated/aten/src/ATen/RegisterBackendSelect.cpp
  - generated/aten/src/ATen/RegisterFunctionalization_*
  - generated/aten/src/ATen/RegisterSchema.cpp
  - torch/csrc/profiler/util.cpp # needs kineto's headers
  - "*/XNNPACK/build_identifier.c" # a checksum of all microkernels, for a cache that PyTorch never uses

# They register themselves at start-up, so no symbol leads to them.
always_linked:
  - aten/src/ATen/core/BackendSelectFallbackKernel.cpp
  - aten/src/ATen/core/VariableFallbackKernel.cpp
  - aten/src/ATen/detail/CPUGuardImpl.cpp
  - c10/core/CPUAllocator.cpp
  - torch/csrc/autograd/variable.cpp
  - torch/csrc/jit/mobile/promoted_prim_ops.cpp

# Off the numerical path, so compiled for size alone.
cold_files:
  - aten/src/ATen/NamedTensorUtils.cpp
  - aten/src/ATen/TensorNames.cpp
  - aten/src/ATen/TensorUtils.cpp
  - aten/src/ATen/core/*
  - aten/src/ATen/detail/*
  - aten/src/ATen/native/Convolution.cpp # it only picks a kernel
  - aten/src/ATen/quantized/*
  - aten/src/ATen/record_function.cpp
  - c10/*
  - caffe2/*
  - generated/aten/src/ATen/[!U]*
  - torch/*

# They report custom classes and dtypes to RecordFunction when compiled for tracing.
recording_files: [aten/src/ATen/Dispatch.cpp, aten/src/ATen/core/custom_class.cpp]

# They define what the precompiled header has used or defined, or make a call that it makes ambiguous.
not_precompiled:
  - aten/src/ATen/native/PixelShuffle.cpp
  - aten/src/ATen/native/TensorTransformations.cpp
  - generated/aten/src/ATen/UfuncCPU_*
  - generated/aten/src/ATen/core/TensorMethods.cpp

# Slow to compile with every dtype, and seldom entered. The library that is traced starts without
# them, and gets each one that a sample turns out to enter, unoptimised unless the cache has
# better. They register nothing at start-up.
deferred_files:
  - aten/src/ATen/native/cpu/*
  - aten/src/ATen/native/nested/*
  - aten/src/ATen/native/quantized/cpu/kernels/*
  - aten/src/ATen/native/sparse/*
  - generated/aten/src/ATen/RegisterCPU.cpp

# Slow to compile, and in the catalog's closure of nearly anything. They register nothing, and are
# compiled only once a symbol is missing that they define.
unlikely_files:
  - aten/src/ATen/NestedTensorImpl.cpp
  - aten/src/ATen/native/quantized/AffineQuantizer*
  - aten/src/ATen/native/quantized/cpu/kernels/*
  - generated/aten/src/ATen/RegisterCPU.cpp

# Other kernels call these as at::cpu::NAME. Each selection's registry defines that for them, to
# spare it the last of those files.
called_directly: [aten::mul.out]

# Optional parts. When one is left out, each of its functions is replaced by an error that says so.
parts:
  autograd:
    description: the engine that computes gradients
    operators: ["aten::backward*", "aten::_backward", "aten::grad", "aten::retain_grad", "profiler::*"]
    custom_sources: true
    files:
      - torch/csrc/autograd/FunctionsManual.cpp
      - torch/csrc/autograd/autograd.cpp
      - torch/csrc/autograd/autograd_not_implemented_fallback.cpp
      - torch/csrc/autograd/cpp_hook.cpp
      - torch/csrc/autograd/custom_function.cpp
      - torch/csrc/autograd/engine.cpp
      - torch/csrc/autograd/function.cpp
      - torch/csrc/autograd/functions/*
      - torch/csrc/autograd/generated/*
      - torch/csrc/autograd/input_*
      - torch/csrc/autograd/saved_variable.cpp
  flatbuffer:
    description: the loader of flatbuffer models
    model_format: flatbuffer
    files: [torch/csrc/jit/mobile/flatbuffer_loader.cpp]
  functionalization:
    description: running a model with its writes and views turned into copies
    registers: true
    files: [aten/src/ATen/FunctionalizeFallbackKernel.cpp]
  # CMake compiles none of these files: see selective/lite/building/objects/lapack.py.
  lapack:
    description: Eigen's LU and Cholesky factorizations, for inverse, solve, det and cholesky
    files: [third_party/eigen/lapack/*]
    operators:
      - aten::_cholesky_solve_helper*
      - aten::_linalg_det*
      - aten::_linalg_slogdet*
      - aten::_linalg_solve_ex*
      - aten::_lu_with_info
      - aten::cholesky
      - aten::cholesky.out
      - aten::cholesky_solve*
      - aten::det
      - aten::inverse*
      - aten::linalg_cholesky*
      - aten::linalg_cond*
      - aten::linalg_det*
      - aten::linalg_inv*
      - aten::linalg_lu*
      - aten::linalg_matrix_power*
      - aten::linalg_slogdet*
      - aten::linalg_solve
      - aten::linalg_solve.out
      - aten::linalg_solve_ex*
      - aten::linalg_tensorinv*
      - aten::linalg_tensorsolve*
      - aten::logdet
      - aten::lu_solve*
      - aten::matrix_power*
      - aten::slogdet*
    calls:
      aten::_cholesky_solve_helper: [aten::_linalg_check_errors]
      aten::linalg_lu_solve: &broadcasting [aten::arange, aten::broadcast_to, aten::contiguous, aten::view]
      aten::linalg_lu_solve.out: *broadcasting
  # Kept with any root that has an upgrader, so that an older export of the same operators loads.
  upgraders:
    description: the bytecode that gives some operators their old meaning in old models
    files: [torch/csrc/jit/mobile/upgrader_mobile.cpp]
    replaced: getUpgraderBytecodeList
  # These call no operators, so a trace can start without them and add those that it enters.
  # A file belongs to the first part that matches it.
  xnnpack_convolution:
    description: XNNPACK's convolutions and fully connected layers
    traced: true
    needs: [xnnpack_core]
    files:
      - third_party/XNNPACK/src/operators/*convolution-*
      - third_party/XNNPACK/src/operators/fully-connected-*
  xnnpack_elementwise:
    description: XNNPACK's elementwise functions, such as hardswish
    traced: true
    needs: [xnnpack_core]
    files: [third_party/XNNPACK/src/operators/*ary-elementwise-*]
  xnnpack_core:
    description: the rest of XNNPACK, such as pooling
    traced: true
    files: [third_party/XNNPACK/*]
    # PyTorch calls it before deciding whether to use XNNPACK. Failing would change that decision.
    succeeding: [xnn_initialize]
  double_blas:
    description: matrix products of float64
    traced: true
    dtypes: [Double]
    files: [third_party/eigen/blas/double.cpp]
  complex_blas:
    description: matrix products of complex numbers
    traced: true
    dtypes: [ComplexFloat, ComplexDouble]
    files: [third_party/eigen/blas/complex_*]
