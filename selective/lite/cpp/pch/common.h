// Precompiled once for each set of flags. Nothing here may include ATen/Dispatch.h: that header
// must see the including file's own slice of selected_mobile_ops.h.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>
#include <torch/library.h>

// A quarter of the other files include these, which takes longer than the rest of their compiling.
#ifndef CPU_CAPABILITY
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/TensorIndexing.h>
#include <ATen/TensorOperators.h>
#include <torch/csrc/jit/ir/ir.h>
#include <torch/csrc/jit/mobile/module.h>
#endif
