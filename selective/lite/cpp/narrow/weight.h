// A narrow weight, as an operator is given it. On first use its packed form takes its place.
#pragma once

#include "../operators/operator.h"
#include "rows.h"

#include <mutex>

namespace selective::narrow {

using namespace operators;

inline uint8_t* bytes_of(const Scratch& scratch) {
  return reinterpret_cast<uint8_t*>(scratch.get());
}

inline Scratch scratch_of_bytes(size_t count) {
  return Scratch(pieces(count, sizeof(float)));
}

class NarrowWeight : public Rows {
 public:
  // From four arguments: the tensor, its format, its shape, and the factors of its rows.
  explicit NarrowWeight(const IValue* arguments);

  // One for each output, and padded, or else undefined.
  Tensor for_each_output(const IValue& optional) const;
  uint8_t* packed(const Layout& layout) const;
  // For whoever writes to it, once it is packed.
  std::mutex& turn_of_packed() const;
  // `use` can fetch any row as it was stored, padded, whether the weight is packed by now or not.
  void read(c10::function_ref<void(c10::function_ref<const uint8_t*(size_t)>)> use) const;

  Tensor factors;

 private:
  const Tensor& tensor_;
  size_t room_;
};

// These may read past their input.
void widen_bytes(const void* from, int zero_point, float scale, float* to, size_t count);
void widen_halves(Format format, const uint8_t* from, float* to, size_t count);
void widen_scales(const Rows& of, const uint8_t* from, float* to, size_t count);

} // namespace selective::narrow
