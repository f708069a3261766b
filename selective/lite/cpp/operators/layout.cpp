// Gives a result the strides that PyTorch's own operators would have.
#include "image.h"

namespace selective::operators {
namespace {

IValue has_channels_last(const IValue* arguments) {
  return arguments[0].toTensor().suggest_memory_format() == at::MemoryFormat::ChannelsLast;
}

IValue arrange(const IValue* arguments) {
  const Tensor& input = arguments[0].toTensor();
  const bool is_last = arguments[1].toBool() && input.dim() == 4;
  const auto format = is_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
  // Strides of dimensions of size 1 can make a dense tensor look like the other kind.
  if (input.is_contiguous(format) && input.suggest_memory_format() == format) return input;
  return Image(arguments[0]).copied(is_last);
}

const Defined defined[] = {
    {"selective::has_channels_last(Tensor input) -> bool", has_channels_last},
    {"selective::arrange(Tensor input, bool channels_last) -> Tensor", arrange},
};

} // namespace
} // namespace selective::operators
