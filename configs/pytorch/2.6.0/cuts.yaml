# What typed mode leaves out of a closure, and the fact about the models that allows it.
# Whatever is cut is replaced by an error that names the cut. Patterns are globs.
#
# What goes:
#   operators    calls of these operators, and tags, dtype cases of these kernel tags
#   callers      only from the kernels of these operators. By default, from everywhere
#   functions    one function of a file
#   files        every function of these files, unless it is a selected operator's kernel
# What undoes it:
#   unless_operators, unless_dtypes, unless_parts    a model calls or holds one of these
#   unless_given_tensors    one of these operators can be given a tensor
#   requires     the only values that these operators' arguments may have; `rank` is a tensor's.
#                With `callers`, any other root that leads to them undoes the cut too.

other_devices:
  description: CUDA, MKLDNN, Metal and other backends
  fact: every tensor is on the CPU, and is not pinned
  operators:
    - aten::*cudnn_[!i]*
    - aten::*miopen_*
    - aten::*mkldnn*
    - aten::*mps*
    - aten::*_overrideable
    - aten::*pin_memory
    - aten::is_pinned
    - aten::_copy_from
    - aten::*conv_depthwise?d
    - aten::_scaled_dot_product_efficient_attention
    - aten::_scaled_dot_product_flash_attention
    - aten::_thnn_fused_*
  unless_operators: ["aten::*pin_memory*", "aten::*mkldnn*"]
  requires:
    "*": {pin_memory: [null, false]}

attention_padding:
  description: padding attention heads for CUDA's kernels
  fact: every tensor is on the CPU
  callers: [aten::scaled_dot_product_attention]
  operators: [aten::pad]

sparse:
  description: sparse tensors
  fact: no model makes a sparse tensor
  operators:
    - aten::*sparse*
    - aten::*coalesce*
    - aten::*col_indices
    - aten::*row_indices
    - aten::_indices
    - aten::_values
    - aten::indices
    - aten::values
    - aten::_nnz
    - aten::dense_dim
    - aten::_to_dense
  unless_operators: &sparse ["*sparse*", "aten::_spdiags*", "aten::*coalesce*", "aten::*spaddmm*", aten::smm]
  requires:
    "*": {layout: [null, 0]}

sparse_views:
  description: selecting from and transposing sparse tensors
  fact: no model makes a sparse tensor
  callers: [aten::select.int, aten::transpose.int, aten::transpose_, aten::item, aten::_to_copy]
  operators:
    - aten::arange*
    - aten::eq.Scalar
    - aten::ne.Scalar
    - aten::index_select
    - aten::nonzero
    - aten::sum*
    - aten::zeros_like
  unless_operators: *sparse
  requires:
    "*": {layout: [null, 0]}

nested:
  description: nested tensors
  fact: no model makes a nested tensor
  operators: ["aten::*nested*"]
  files: [aten/src/ATen/native/nested/NestedTensorMath.cpp]
  unless_operators: ["aten::*nested*"]

quantized:
  description: quantized tensors
  fact: no model stores or makes a quantized tensor
  operators:
    - aten::*quantized*
    - aten::quantize_*
    - aten::dequantize*
    - aten::q_*
    - aten::qscheme
    - aten::int_repr
  files: [aten/src/ATen/native/quantized/Copy.cpp, aten/src/ATen/quantized/*]
  unless_dtypes: ["Q*"]

quantized_views:
  description: selecting from and slicing quantized tensors
  fact: no model stores or makes a quantized tensor
  callers: [aten::select.int, aten::slice.Tensor, aten::split_with_sizes]
  operators: [aten::equal]
  unless_dtypes: ["Q*"]

complex:
  description: complex numbers
  fact: no model takes, stores or makes a complex tensor
  # Not `real`, `conj_physical` or `resolve_conj`, which kernels also call on real tensors.
  operators:
    - aten::_conj
    - aten::_conj_physical
    - aten::imag
    - aten::view_as_real
    - aten::view_as_complex
    - aten::complex*
  unless_dtypes: ["Complex*"]
  unless_operators: ["aten::_conj*"]

printing:
  description: printing the values of tensors, as some error messages do
  fact: no model formats or prints a tensor
  functions: {aten/src/ATen/core/Formatting.cpp: print}
  operators: [aten::to_dense]
  unless_given_tensors: [aten::format, aten::str, aten::percentFormat, prim::Print]
  unless_operators: *sparse

forward_gradients:
  description: forward-mode automatic differentiation
  fact: no model computes gradients
  operators:
    - aten::_new_zeros_with_same_feature_meta
    - aten::_has_same_storage_numel
    - aten::_has_compatible_shallow_copy_type
    - aten::_efficientzerotensor
  unless_operators: ["aten::*_dual*", "aten::_fw_primal*", "aten::_efficientzerotensor*"]
  unless_parts: [autograd]

dropout:
  description: dropout while training
  fact: no dropout is called with train=True
  callers: ["aten::dropout*", "aten::feature_*dropout*", "aten::alpha_dropout*"]
  operators: ["aten::bernoulli*", aten::native_dropout, "aten::div*", "aten::mul*", "aten::add*", aten::zeros]
  unless_operators: ["aten::*nested*"]
  requires:
    "aten::*dropout*": {train: [false]}
    aten::scaled_dot_product_attention: {dropout_p: [0]}
    aten::lstm.*: {train: [false]}
    aten::gru.*: {train: [false]}
    aten::rnn_*.*: {train: [false]}

batch_statistics:
  description: the statistics that batch normalisation collects while training
  fact: no batch normalisation is called with training=True
  callers: [aten::native_batch_norm]
  operators: [aten::mean.dim]
  tags: ["batch_norm_cpu_collect_stats_*"]
  requires:
    aten::batch_norm: {training: [false]}
    aten::instance_norm: {use_input_stats: [false]}
    # Only its kernel for other backends leads there.
    aten::layer_norm: {}

convolution_3d:
  description: 3-D convolutions
  fact: every convolution's weight has three or four dimensions
  callers: [aten::_convolution]
  operators: ["aten::slow_conv*3d"]
  requires:
    aten::_convolution*: {weight.rank: [3, 4]}
    aten::convolution: {weight.rank: [3, 4]}
    aten::conv[12]d*: {}
    aten::conv_transpose[12]d*: {}

transposed_convolution:
  description: transposed convolutions
  fact: no convolution is transposed
  callers: [aten::_convolution]
  operators: ["aten::slow_conv_transpose*"]
  requires:
    aten::_convolution*: {transposed: [false]}
    aten::convolution: {transposed: [false]}
    aten::conv[123]d*: {}

dilated_convolution:
  description: dilated convolutions
  fact: every convolution's dilation is 1
  callers: [aten::_convolution]
  operators: ["aten::slow_conv_dilated*"]
  requires:
    aten::_convolution*: {dilation: [1]}
    aten::convolution: {dilation: [1]}
    aten::conv[123]d*: {dilation: [1]}
    aten::conv_transpose[123]d*: {dilation: [1]}

other_padding:
  description: reflecting, replicating and circular padding
  fact: every call of pad has the mode "constant"
  callers: [aten::pad, aten::_pad_enum]
  operators: ["aten::reflection_pad*", "aten::replication_pad*", aten::_pad_circular]
  requires:
    aten::pad: {mode: [constant]}
    aten::scaled_dot_product_attention: {}
