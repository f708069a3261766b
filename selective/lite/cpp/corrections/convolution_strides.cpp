// In place of native/Convolution.cpp, whose mobile form ignores the channels-last format. A model
// that permutes the output and then views it counts on that format. It also refuses a transposed
// convolution whose result is empty, which the desktop's oneDNN takes.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_convolution.h>
#include <ATen/ops/_convolution_native.h>

namespace at {

// The renaming below also reaches that file's calls of the operator.
template <class... Arguments>
static Tensor uncorrected_convolution(const Arguments&... arguments) {
  return _convolution(arguments...);
}

} // namespace at

#define _convolution uncorrected_convolution
#include <ATen/native/Convolution.cpp>
#undef _convolution

namespace at::native {

// The result of a valid transposed convolution whose padding takes away all of an axis.
static std::optional<Tensor> emptied_by_padding(
    const Tensor& input, const Tensor& weight, const Tensor& bias, IntArrayRef stride,
    IntArrayRef padding, IntArrayRef dilation, IntArrayRef output_padding, int64_t groups) {
  const int64_t axes = weight.dim() - 2;
  if (axes < 1 || groups < 1 || input.numel() == 0 || weight.numel() == 0) return {};
  ConvParams<int64_t> params{};
  params.stride = expand_param_if_needed(stride, "stride", axes);
  params.padding = expand_param_if_needed(padding, "padding", axes);
  params.dilation = expand_param_if_needed(dilation, "dilation", axes);
  params.output_padding = expand_param_if_needed(output_padding, "output_padding", axes);
  params.transposed = true;
  params.groups = groups;
  check_shape_forward(input, weight.sizes(), bias, params);
  const std::vector<int64_t> sizes = calc_output_size(input, weight, params);
  if (*std::min_element(sizes.begin(), sizes.end()) != 0) return {};
  for (int64_t axis = 0; axis < axes; ++axis) {
    if (params.output_padding[axis] >= params.stride[axis]) return {};
  }
  check_input_same_type_as_parameters(input, weight, bias);
  return Tensor(at::detail::empty_cpu(sizes, input.scalar_type()));
}

Tensor _convolution(
    const Tensor& input,
    const Tensor& weight,
    const std::optional<Tensor>& bias,
    IntArrayRef stride,
    IntArrayRef padding,
    IntArrayRef dilation,
    bool transposed,
    IntArrayRef output_padding,
    int64_t groups,
    bool benchmark,
    bool deterministic,
    bool cudnn_enabled,
    bool allow_tf32) {
  if (transposed) {
    const std::optional<Tensor> empty = emptied_by_padding(
        input, weight, bias.value_or(Tensor()), stride, padding, dilation, output_padding, groups);
    if (empty) return *empty;
  }
  const Tensor output = native::uncorrected_convolution(
      input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, benchmark,
      deterministic, cudnn_enabled, allow_tf32);
  const bool is_channels_last = output.dim() == 4 && thnn_conv_use_channels_last(input, weight);
  return is_channels_last ? output.contiguous(MemoryFormat::ChannelsLast) : output;
}

// The operator's older overload only calls the newer one.
Tensor _convolution(
    const Tensor& input,
    const Tensor& weight,
    const std::optional<Tensor>& bias,
    IntArrayRef stride,
    IntArrayRef padding,
    IntArrayRef dilation,
    bool transposed,
    IntArrayRef output_padding,
    int64_t groups,
    bool benchmark,
    bool deterministic,
    bool cudnn_enabled) {
  return native::uncorrected_convolution(
      input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, benchmark,
      deterministic, cudnn_enabled);
}

} // namespace at::native
