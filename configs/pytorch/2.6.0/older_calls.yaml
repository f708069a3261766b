# Calls whose arguments or meaning have changed since PyTorch 1.7, and that PyTorch's own upgraders
# leave alone. The lifter and cpp/older_calls.cpp both make today's call out of the old one.
# They come from comparing each release's schemas and answers with those of 2.6.0.
#
# `until` is the last release in which a call had its old form. A file shows only which of these
# spans it is from: up to 1.7, 1.8, 1.9, 1.10 and 1.11, or 1.12 to 2.0.

# Until 1.9 a file does not count a call's arguments. These are the ones that each did not have yet.
# After 1.9, only an argument that was not added last is listed.
gained:
  "1.7":
    aten::_fake_quantize_learnable_per_channel_affine: [grad_factor]
    aten::_fake_quantize_learnable_per_tensor_affine: [grad_factor]
    aten::to_dense: [dtype]
    quantized::embedding_bag_byte_rowwise_offsets: [compressed_indices_mapping]
  "1.8":
    aten::_embedding_bag: [padding_idx]
    aten::_embedding_bag_forward_only: [padding_idx]
    aten::index_add.dimname: [alpha]
    quantized::embedding_bag_2bit_prepack: [nbins, ratio]
    quantized::embedding_bag_4bit_prepack: [nbins, ratio]
  "1.9":
    aten::_no_grad_normal_: [generator]
    aten::_no_grad_uniform_: [generator]
    aten::_sparse_coo_tensor_unsafe: [is_coalesced]
    aten::_sparse_coo_tensor_with_dims_and_tensors: [is_coalesced]
    aten::_validate_sparse_coo_tensor_args: [is_coalesced]
    aten::cross_entropy_loss: [label_smoothing]
    aten::einsum: [path]
    aten::empty_quantized: [dtype, layout, device, pin_memory, memory_format]
    aten::index_add: [alpha]
    aten::index_add_: [alpha]
    aten::is_pinned: [device]
    aten::linalg_cholesky: [upper]
    aten::linalg_cholesky.out: [upper]
    aten::linalg_cholesky_ex: [upper]
    aten::linalg_cholesky_ex.L: [upper]
    aten::linalg_solve: [left]
    aten::linalg_solve.out: [left]
    aten::linalg_svd: [driver]
    aten::linalg_svd.U: [driver]
    aten::linalg_svdvals: [driver]
    aten::linalg_svdvals.out: [driver]
    aten::nanquantile: [interpolation]
    aten::nanquantile.out: [interpolation]
    aten::nanquantile.scalar: [interpolation]
    aten::nanquantile.scalar_out: [interpolation]
    aten::pad_sequence: [padding_side]
    aten::pin_memory: [device]
    aten::quantile: [interpolation]
    aten::quantile.out: [interpolation]
    aten::quantile.scalar: [interpolation]
    aten::quantile.scalar_out: [interpolation]
    aten::repeat_interleave.Tensor: [output_size]
    aten::repeat_interleave.self_Tensor: [output_size]
    aten::repeat_interleave.self_int: [output_size]
    aten::searchsorted.Scalar: [side, sorter]
    aten::searchsorted.Tensor: [side, sorter]
    aten::searchsorted.Tensor_out: [side, sorter]
    aten::sparse_coo_tensor.indices: [is_coalesced]
    aten::sparse_coo_tensor.indices_size: [is_coalesced]
    aten::to_dense: [masked_grad]
    aten::to_sparse: [layout, blocksize, dense_dim]
  "1.11":
    aten::nansum: [dim, keepdim]
    aten::segment_reduce: [offsets]
    # The interpreter takes two values for it, whatever the file says.
    prim::RaiseException: [cls]

#   since    the first span that it is about, if not the oldest
#   lost     last arguments that it no longer has
#   calls    today's operator for each of the `operators`, if it is another
#   values   for arguments that are not given, or are None
#   steps    code of that name runs with the call, in graph/lifting/older_steps.py and in the C++
#   problem  follows the operator's name, where a step or `is_refused` fails the call
changed:
  - {until: "1.11", operators: [aten::unflatten.int], lost: [names]}

  # PyTorch's upgraders for these take all the arguments, and 1.10 leaves out the last ones.
  - until: "1.11"
    operators: [aten::linspace, aten::linspace.out, aten::logspace, aten::logspace.out]
    values: {steps: 100}

  - until: "1.11"
    operators: [aten::randint, aten::randint.generator, aten::randint.low, aten::randint.low_generator]
    values: {dtype: 6}

  - until: "1.11"
    operators: &floor_divisions
      - aten::floor_divide
      - aten::floor_divide.Scalar
      - aten::floor_divide.out
      - aten::floor_divide_.Scalar
      - aten::floor_divide_.Tensor
    calls:
      - aten::div.Tensor_mode
      - aten::div.Scalar_mode
      - aten::div.out_mode
      - aten::div_.Scalar_mode
      - aten::div_.Tensor_mode
    values: {rounding_mode: trunc}

  # 1.12 and 1.13 write the same bytes.
  - since: "2.0"
    until: "2.0"
    operators: *floor_divisions
    steps: [same_rounding]
    problem: >-
      with a negative quotient, which PyTorch 1.12 rounds up and 1.13 down. The file does not say
      which wrote it

  - {until: "2.0", operators: [aten::stft], steps: [real_spectrum]}
  - {until: "2.0", operators: [aten::istft], steps: [complex_spectrum]}

  - until: "1.11"
    operators:
      - aten::clamp
      - aten::clamp_
      - aten::clamp_max
      - aten::clamp_max_
      - aten::clamp_min
      - aten::clamp_min_
      - aten::clip
      - aten::clip_
    steps: [whole_bounds]
    problem: with integers and a bound that is a float, which used to give integers

  - until: "1.11"
    operators:
      - aten::__ilshift__.Scalar
      - aten::__ilshift__.Tensor
      - aten::__irshift__.Scalar
      - aten::__irshift__.Tensor
      - aten::__lshift__.Scalar
      - aten::__lshift__.Tensor
      - aten::__rshift__.Scalar
      - aten::__rshift__.Tensor
      - aten::bitwise_left_shift.Tensor
      - aten::bitwise_left_shift.Tensor_Scalar
      - aten::bitwise_right_shift.Tensor
      - aten::bitwise_right_shift.Tensor_Scalar
    steps: [integers, same_dtype]
    problem: with floats or with two dtypes, which used to give the first one's

  - until: "1.9"
    operators:
      - aten::__and__.Tensor
      - aten::__or__.Tensor
      - aten::__xor__.Tensor
      - aten::bitwise_and.Tensor
      - aten::bitwise_or.Tensor
      - aten::bitwise_xor.Tensor
    steps: [same_dtype]
    problem: &two_dtypes with two dtypes, which used to give the first one's

  - until: "1.8"
    operators: [aten::gcd, aten::lcm, aten::logaddexp, aten::logaddexp2]
    steps: [same_dtype]
    problem: *two_dtypes

  - until: "1.7"
    operators: [aten::fmod.Scalar, aten::fmod.Tensor, aten::remainder.Scalar, aten::remainder.Tensor, aten::trace]
    steps: [same_dtype]
    problem: with a result that used to have the dtype of the first argument

  - until: "1.7"
    operators: [aten::angle]
    is_refused: true
    problem: with the meaning that it used to have, which was 0 for a negative number

  - until: "1.9"
    operators: [aten::argmax, aten::argmin]
    steps: [flat_index]

  - since: "1.9"
    until: "1.9"
    operators: [aten::einsum]
    steps: [ordered_labels]
    problem: with labels of both cases and no `->`, whose result used to have another order

  - until: "1.9"
    operators: [aten::pairwise_distance, aten::triplet_margin_loss]
    steps: [matrices]
    problem: with more than two dimensions, of which it used to reduce the second, not the last

  - until: "1.7"
    operators: [aten::choose_qparams_optimized, aten::native_layer_norm]
    is_refused: true
    problem: &other_schema with the arguments or results that it used to have

  - until: "1.11"
    operators:
      - aten::_masked_softmax
      - aten::_slow_conv2d_forward
      - aten::_slow_conv2d_forward.output
      - aten::scatter_reduce.two
      - aten::slow_conv3d_forward
      - aten::slow_conv3d_forward.output
    is_refused: true
    problem: *other_schema

# The operators of mobile/upgrader_mobile.cpp's functions, in order. `CALL` has a position here.
upgraders:
  - aten::div.Scalar
  - aten::div.Scalar_mode
  - aten::div.Tensor
  - aten::div.Tensor_mode
  - aten::div_.Scalar
  - aten::div_.Scalar_mode
  - aten::div_.Tensor
  - aten::div_.Tensor_mode
  - aten::div.out
  - aten::div.out_mode
  - aten::full.names
  - aten::gelu
  - aten::gelu.out
  - aten::linspace
  - aten::linspace.out
  - aten::logspace
  - aten::logspace.out
