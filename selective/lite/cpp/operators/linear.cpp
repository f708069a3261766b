// Linear layers, with the addition and the activation that follow them.
#include "ending.h"
#include "layer_inputs.h"
#include "packing.h"

namespace selective::operators {
namespace {

// The weight is read where it is.
void compute_unpacked(const Matrix& left, const Weight& weight, float* to) {
  const Matrix factors = weight.factors();
  const Scratch bias(weight.has_bias ? weight.outputs : 0);
  if (bias.get()) gather({factors.data - 1, 1, weight.outputs, 0, factors.row_step}, bias.get(), 0);
  compute({left, factors.transposed(), to, weight.outputs, bias.get()});
}

IValue linear(const IValue* arguments) {
  const Tensor input = contiguous(checked_floats(arguments[0]));
  const Weight weight(arguments + 1);
  const Tensor output = linear_output(input, weight.depth, weight.outputs);
  const Tensor added = linear_addend(arguments[3], output);
  const size_t rows = input.numel() / weight.depth, columns = weight.outputs;
  if (!rows) return output;
  const Matrix left{data(input), rows, weight.depth, weight.depth, 1};
  float* const to = writable(output);
  const bool packs = !has_system_products && !weight.is_dear_to_pack();
  const Ending ending(
      Activation(arguments + 4),
      {added.defined() ? data(added) : nullptr, rows, columns, columns, 1}, to, columns, packs);
  if (packs) {
    compute_packed(
        left, weight.packed_for_products(1), columns, to, columns, layer_kernels(), ending);
    return output;
  }
  compute_unpacked(left, weight, to);
  spread_range(rows, 1, work_of_a_move * output.numel(), [&](size_t first, size_t end) {
    ending(to + first * columns, end - first, columns);
  });
  return output;
}

const Defined defined(
    "selective::linear(Tensor input, Tensor weight, bool has_bias, Tensor? added, "
    "str activation, float[] parameters) -> Tensor",
    linear);

} // namespace
} // namespace selective::operators
