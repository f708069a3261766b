// Sums, products and activations of images.
#include "ending.h"

namespace selective::operators {
namespace {

template <Binary binary>
IValue combine(const IValue* arguments) {
  return combined(binary, Image(arguments[0]), Image(arguments[1]), Activation(arguments + 2));
}

IValue activate(const IValue* arguments) {
  Image input = Image(arguments[0]).with_channels_last();
  if (input.pixel_step != input.channels || input.batch_step != input.pixels() * input.channels) {
    input = Image(input.copied(true));
  }
  const Activation activation(arguments + 1);
  TORCH_CHECK(!activation.is_none(), "there is no activation to apply");
  const Tensor output = input.blank(input);
  if (!input.count()) return output;
  const float* const from = input.item(0);
  float* const to = writable(output);
  spread_range(
      input.count(), activations::block, 2 * work_of_a_move * input.count(),
      [&](size_t first, size_t end) { activation(from + first, to + first, end - first); });
  return output;
}

const Defined defined[] = {
    {"selective::add(Tensor input, Tensor other, str activation, float[] parameters) -> Tensor",
     combine<add>},
    {"selective::multiply(Tensor input, Tensor other, str activation, float[] parameters) -> Tensor",
     combine<multiply>},
    {"selective::activate(Tensor input, str activation, float[] parameters) -> Tensor", activate},
};

} // namespace
} // namespace selective::operators
