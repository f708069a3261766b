# How the lite interpreter is configured and compiled, on any target.
# Patterns are globs over paths in the source tree; generated files are under generated/.

# What a build reads, besides the files at the top of the tree and the submodules in sources.yaml.
folders: [aten, c10, caffe2, cmake, third_party/miniz-3.0.2, tools, torch, torchgen]
# Left by an earlier build of the tree, or large and of no use here.
ignored:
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
  - third_party/eigen/test
  - third_party/flatbuffers/tests
  - third_party/nlohmann/docs
  - third_party/nlohmann/tests
# CMake wants these to exist, and the lite interpreter reads nothing in them.
empty_folders: [third_party/cpp-httplib, third_party/opentelemetry-cpp/api/include]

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
  - USE_NNPACK
  - USE_NUMA
  - USE_NUMPY
  - USE_OPENMP
  - USE_ROCM
  - USE_TENSORPIPE
  - USE_XPU

# CMake targets that repeat other targets' files, or that the runtime does not link.
unused_targets: [cpuinfo_internals, microkernels-all, torch]
unused_files:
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
  - aten/src/ATen/core/*
  - c10/*
  - caffe2/*
  - generated/aten/src/ATen/[!U]*
  - torch/*

# They report custom classes and dtypes to RecordFunction when compiled for tracing.
recording_files: [aten/src/ATen/Dispatch.cpp, aten/src/ATen/core/custom_class.cpp]
