# Which dtypes operators return and work on. Typed mode follows a model's code with these rules.
# An operator that is not listed is assumed to do more, so leaving one out costs bytes, not answers.

# For a tensor argument that no sample and no project file describes.
usual_inputs: [Float, Long, Bool]

# Almost any kernel converts, fills or reads a tensor of any dtype in the model.
converting_tags: [copy_, copy_kernel, fill_cpu, fill_out, _local_scalar_dense_cpu, tensor_cpu]
# A number becomes a tensor of one of these, which is then converted.
numbers: [Long, Double]

# What an operator without a rule may return, and what it may make inside, besides what it is given.
unlisted_return: [Float, Long, Bool]
unlisted_make: [Float, Double, Long, Int, Byte, Bool]
# The operators that make other dtypes out of ordinary ones, as results or inside.
rare_dtypes:
  complex:
    - aten::*fft*
    - aten::*stft*
    - aten::*linalg_eig
    - aten::*linalg_eig.*
    - aten::*linalg_eigvals*
    - aten::complex*
    - aten::polar*
    - aten::view_as_complex*
  ComplexHalf: [aten::chalf]
  quantized: ["*quantized*", "aten::quantize_*", "aten::_make_per_*", "sparse::*", "onednn::*"]
  Half: ["*fp16*", "*embedding_bag_*bit*", "aten::_autocast_*", aten::_cast_Half]
  BFloat16: ["aten::_autocast_*"]
  Char: ["aten::fbgemm_*", "aten::_wrapped_*", aten::_cast_Char]
  Short: [aten::_cast_Short]
  Byte:
    - aten::fbgemm_*
    - aten::_wrapped_*
    - aten::_convert_weight_*
    - aten::_batch_norm_*update*
    - aten::_cast_Byte
  Double: ["aten::float_power*", "aten::choose_qparams*", "aten::bincount*", aten::_cast_Double]
  Int:
    - aten::_cast_Int
    - aten::_int_mm*
    - aten::*linalg_*
    - aten::*lu_*
    - aten::bucketize*
    - aten::searchsorted*
    - aten::frexp*
    - aten::_convert_indices_*
    - aten::_list_to_tensor
    - aten::_fused_moving_avg_*

# `operators` are names without `aten::`. One stands for its in-place form and all its overloads;
# `name.overload` and `name.default` are exact, and win. A `dtype` argument overrides the first result.
#
# `results`, one for each, are a dtype or else:
#   same, last     that of the first, or of the last, tensor argument
#   agreeing       all tensor arguments must have the same
#   promoted       PyTorch's type promotion; `floating` then makes integers Float
#   compared       Bool, computed in the promoted dtype; `truth` is Bool, or Byte for Byte
#   summed         integers become Long
#   default        Float
#   numbers        by the kind of the numbers given; `exact_numbers` keeps floats as Double
# `a|b` is either.
# `rank` of the results: same, broadcast, product, more, fewer, listed (in the sizes), none, some or any.
# `makes` are the other dtypes that its kernel, or an operator that it calls, hands on.
rules:
  - results: [promoted]
    rank: broadcast
    operators: >-
      add sub subtract rsub mul multiply remainder fmod floor_divide maximum minimum fmax fmin
      max.other min.other addcmul lerp bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__
      __iand__ __ior__ __ixor__ __lshift__ __rshift__ bitwise_left_shift bitwise_right_shift
      clamp clip clamp_min clamp_max _add_relu
  - {results: [promoted], rank: broadcast, makes: [Bool], operators: where}
  # It depends on the rounding mode, which three overloads do not have.
  - {results: [promoted|floating], rank: broadcast, operators: div divide}
  - {results: [floating], rank: broadcast, operators: div.Tensor div.Scalar div.out}
  # An exponent of 0.5 or -1 goes to the kernels of sqrt and reciprocal.
  - {results: [promoted], rank: broadcast, operators: pow}
  - {results: [promoted|summed], rank: same, operators: square}
  - results: [floating]
    rank: broadcast
    operators: >-
      true_divide sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos
      atan atan2 sinh cosh tanh asinh acosh atanh erf erfc erfinv sigmoid logit addcdiv hypot
  - results: [compared]
    rank: broadcast
    operators: eq ne lt le gt ge greater greater_equal less less_equal not_equal
  - results: [Bool]
    rank: broadcast
    makes: [Bool]
    operators: logical_not logical_and logical_or logical_xor isnan isinf isfinite isneginf isposinf
  - results: [same]
    rank: same
    operators: >-
      abs neg negative sign sgn floor ceil round trunc frac bitwise_not nan_to_num
      relu relu6 hardtanh leaky_relu elu selu celu gelu silu mish hardswish hardsigmoid softplus
      threshold prelu _prelu_kernel glu log_sigmoid softshrink hardshrink
      softmax _softmax log_softmax _log_softmax
      dropout feature_dropout alpha_dropout feature_alpha_dropout bernoulli uniform
      alias clone contiguous copy detach lift_fresh lift_fresh_copy cpu prim::data resolve_conj resolve_neg
      conj conj_physical real
      to _to_copy empty_like zeros_like ones_like full_like rand_like randn_like fill zero
      t transpose swapaxes swapdims permute movedim moveaxis mT numpy_T slice narrow flip roll
      split split_with_sizes unsafe_split unsafe_split_with_sizes chunk unsafe_chunk tril triu
      pad constant_pad_nd _pad_circular _pad_enum reflection_pad1d reflection_pad2d reflection_pad3d
      replication_pad1d replication_pad2d replication_pad3d
      avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
      _adaptive_avg_pool2d _adaptive_avg_pool3d max_pool1d max_pool2d max_pool3d
      pixel_shuffle pixel_unshuffle channel_shuffle native_channel_shuffle
      layer_norm batch_norm group_norm instance_norm rms_norm index_select
      prepacked::linear_clamp_run prepacked::conv2d_clamp_run prepacked::conv2d_transpose_clamp_run
  # The weights for an image of bytes are computed as floats.
  - results: [same]
    rank: same
    makes: [Float]
    operators: >-
      upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d
      upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
      _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
  - {results: [same], rank: same, makes: [Bool], operators: _safe_softmax}
  - results: [same, Long]
    rank: same
    operators: >-
      max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices
      adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d topk
  - {results: [same, Long], rank: same, makes: [Long, Bool], operators: sort}
  - {results: [Long], rank: same, makes: [Long], operators: argsort}
  - {results: [same, Long, Long], makes: [Long, Bool], operators: _unique2}
  - results: [same]
    operators: >-
      native_layer_norm native_batch_norm native_group_norm _batch_norm_impl_index
      _native_batch_norm_legit _native_batch_norm_legit_no_training log_sigmoid_forward
      view_as reshape_as expand_as as_strided _reshape_alias squeeze diagonal unfold tile
      new_empty_strided resize resize_as set gather scatter scatter_add index_add index_copy
      slice_scatter select_scatter amax amin mean std var norm
      frobenius_norm im2col col2im
  - {results: [same], makes: [Bool], operators: linalg_vector_norm}
  - {results: [same, Bool], makes: [Bool], operators: native_dropout}
  - {results: [same], rank: broadcast, operators: masked_fill}
  - results: [same]
    rank: listed
    operators: >-
      view reshape _unsafe_view expand broadcast_to repeat new_empty new_zeros new_ones new_full
  - {results: [same], rank: some, operators: flatten unflatten ravel repeat_interleave.self_int}
  - {results: [same], rank: more, operators: unsqueeze}
  - {results: [same], rank: fewer, operators: select unbind}
  - {results: [same], rank: some, operators: embedding}
  - {results: [last], rank: same, operators: type_as to.other}
  - {results: [promoted], rank: some, operators: cat concat concatenate stack _stack}
  - results: [same]
    makes: [Long]
    operators: index _unsafe_index index_put _index_put_impl masked_select
  - results: [agreeing]
    rank: some
    operators: >-
      conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution
      _convolution _convolution_mode thnn_conv2d _slow_conv2d_forward slow_conv3d slow_conv3d_forward
      slow_conv_dilated2d slow_conv_dilated3d slow_conv_transpose2d slow_conv_transpose3d
      mm bmm mv addmm addmv baddbmm grid_sampler grid_sampler_2d grid_sampler_3d
      _scaled_dot_product_flash_attention_for_cpu
  - {results: [agreeing], rank: product, operators: matmul linear}
  - {results: [agreeing], rank: none, operators: dot}
  - results: [agreeing]
    rank: some
    makes: [Bool]
    operators: scaled_dot_product_attention _scaled_dot_product_attention_math
  - results: [Float]
    rank: some
    operators: >-
      selective::convolution selective::transposed_convolution selective::linear selective::add
      selective::multiply selective::activate selective::mean selective::max_pool selective::resize
      selective::concatenate selective::arrange selective::has_channels_last
      selective::narrow_linear selective::narrow_convolution selective::narrow_embedding
      selective::integer_linear selective::integer_convolution
  - {results: [Float], rank: same, operators: "selective::round_to_int8"}
  - {results: [Float], rank: same, operators: dequantize.self quantized::linear_dynamic}
  - {results: [same], rank: same, operators: quantize_per_tensor quantize_per_channel}
  - {results: [summed], operators: sum prod}
  - {results: [summed], rank: same, operators: cumsum cumprod}
  - {results: [same, Long], operators: max min}
  - {results: [Long], operators: argmax argmin}
  - {results: [Long], rank: some, operators: nonzero}
  - {results: [Long], rank: some, makes: [Long], operators: nonzero_numpy argwhere where.default}
  - {results: [truth], makes: [Bool], operators: all any}
  - {results: [default], rank: listed, operators: empty empty_strided zeros ones rand randn}
  - {results: [default], rank: none, operators: scalar_tensor}
  - {results: [default], rank: some, operators: eye}
  - {results: [default|numbers], rank: some, operators: linspace}
  - {results: [numbers], rank: listed, operators: full}
  - {results: [numbers], rank: some, operators: arange}
  - {results: [numbers], operators: tensor as_tensor}
  - {results: [exact_numbers], rank: none, operators: prim::NumToTensor}
  - {results: [Long], rank: some, makes: [Byte, Long], operators: "torchvision::nms"}
  - {results: [same], rank: same, operators: "torchvision::roi_align torchvision::deform_conv2d"}
  - results: [same, Int]
    rank: same
    makes: [Int]
    operators: torchvision::roi_pool torchvision::ps_roi_align torchvision::ps_roi_pool
  # They compare the tensors in lists.
  - {makes: [Bool], operators: eq.Tensor_list ne.Tensor_list index.list_Tensor}
  # They only look at tensors, or move them about.
  - operators: >-
      size sym_size stride numel dim len item _local_scalar_dense is_nonzero is_same_size equal
      Int Float Bool IntImplicit FloatImplicit ScalarImplicit is_contiguous is_floating_point
      is_complex result_type prim::requires_grad prim::is_nested prim::is_sparse prim::is_quantized
      prim::is_cpu prim::is_mkldnn prim::is_meta prim::TupleUnpack prim::TupleIndex
      prim::unchecked_cast prim::RaiseException prim::dtype prim::device prim::layout prim::is_cuda
      prim::Uninitialized __getitem__ _set_item append extend insert pop list add.t add_.t 
      slice.t reverse clear copy.t keys values.str values.int items get Delete __is__ __isnot__
      __not__ _unwrap_optional has_torch_function
