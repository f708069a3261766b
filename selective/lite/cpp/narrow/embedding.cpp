// Rows of a narrow weight, which a linear layer may share.
#include "weight.h"

namespace selective::narrow {
namespace {

void widen_row(const Rows& of, const uint8_t* row, float* to, uint8_t* spare) {
  if (of.format == Format::int8) return widen_bytes(row, 0, 1, to, of.depth);
  if (of.format != Format::int4) return widen_halves(of.format, row, to, of.depth);
  for (size_t place = 0; place < of.depth; ++place) spare[place] = nibble(row, place);
  for (size_t block = 0; block < of.blocks(); ++block) {
    float scale;
    widen_scales(of, row + of.value_bytes() + block * of.scale_bytes, &scale, 1);
    widen_bytes(spare + block * of.block, 8, scale, to + block * of.block, of.block);
  }
}

int64_t index_at(const Tensor& indices, size_t place) {
  int64_t offset = 0;
  for (int64_t dim = indices.dim(); dim-- > 0; place /= indices.size(dim)) {
    offset += place % indices.size(dim) * indices.stride(dim);
  }
  const void* const data = indices.const_data_ptr();
  return indices.scalar_type() == at::kLong ? static_cast<const int64_t*>(data)[offset]
                                            : static_cast<const int32_t*>(data)[offset];
}

IValue embedding(const IValue* arguments) {
  const Tensor& indices = arguments[0].toTensor();
  const NarrowWeight weight(arguments + 1);
  TORCH_CHECK(
      indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt,
      "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long, "
      "Int; but got ",
      indices.scalar_type());
  c10::DimVector sizes(indices.sizes());
  sizes.push_back(weight.depth);
  const Tensor output = empty(sizes);
  const Scratch spare = scratch_of_bytes(weight.depth);
  weight.read([&](c10::function_ref<const uint8_t*(size_t)> row_at) {
    for (size_t place = 0; place < size_t(indices.numel()); ++place) {
      const uint64_t index = index_at(indices, place);
      TORCH_CHECK_INDEX(index < weight.outputs, "index out of range in self");
      float* const to = writable(output) + place * weight.depth;
      widen_row(weight, row_at(index), to, bytes_of(spare));
      if (weight.factors.defined()) multiply(to, data(weight.factors)[index], to, weight.depth);
    }
  });
  return output;
}

const Defined defined(
    "selective::narrow_embedding(Tensor indices, Tensor weight, str format, int[] shape, "
    "Tensor? factors) -> Tensor",
    embedding);

} // namespace
} // namespace selective::narrow
