#include "weight.h"

#include <c10/core/CPUAllocator.h>

namespace selective::narrow {
namespace {

struct Named {
  const char* name;
  Format format;
  size_t scale_bytes;
};

constexpr Named formats[] = {
    {"int8", Format::int8, 0},         {"int4", Format::int4, 2},
    {"int4_float32", Format::int4, 4}, {"float16", Format::float16, 0},
    {"bfloat16", Format::bfloat16, 0},
};

struct Packed {
  Rows rows;
  const Layout* layout;
  c10::DataPtr original;
  Scratch copy;
  mutable std::mutex turn{};
};

// Through PyTorch's C++ API, several threads may run one model.
std::mutex turn;

void free_packed(void* context) {
  delete static_cast<Packed*>(context);
}

const Packed* packed_of(const c10::DataPtr& pointer, const Rows& rows, const Layout* layout) {
  const Packed* packed = pointer.cast_context<Packed>(free_packed);
  TORCH_CHECK(
      !packed || (packed->rows == rows && (!layout || packed->layout == layout)),
      "two different layers share a packed weight");
  return packed;
}

// A bfloat16 is the upper half of a float32. XNNPACK has no kernel for this.
[[gnu::always_inline]] inline void widen_bfloat16(const uint8_t* from, float* to, size_t count) {
  using Halves = uint16_t __attribute__((vector_size(32)));
  using Words = uint32_t __attribute__((vector_size(64)));
  for (; count >= 16; count -= 16, from += sizeof(Halves), to += 16) {
    Halves halves;
    __builtin_prefetch(from + 2048);
    std::memcpy(&halves, from, sizeof(halves));
    const Words words = __builtin_convertvector(halves, Words) << 16;
    std::memcpy(to, &words, sizeof(words));
  }
  for (; count; --count, from += 2) *to++ = uint32_as_float(uint32_t(from[0] | from[1] << 8) << 16);
}

#if XNN_ARCH_X86_64
[[gnu::target("avx2")]]
void widen_bfloat16_with_avx2(const uint8_t* from, float* to, size_t count) {
  widen_bfloat16(from, to, count);
}
#endif

} // namespace

NarrowWeight::NarrowWeight(const IValue* arguments) : Rows{}, tensor_(arguments[0].toTensor()) {
  const auto shape = numbers(arguments[2], 3, 0);
  outputs = shape[0], depth = shape[1], block = shape[2];
  bool is_valid = false;
  for (const Named& each : formats) {
    if (arguments[1].toStringRef() != each.name) continue;
    format = each.format, scale_bytes = each.scale_bytes;
    is_valid = scale_bytes ? block && block % 32 == 0 && depth % block == 0 : !block;
  }
  is_valid = is_valid && outputs && depth && tensor_.scalar_type() == at::kByte &&
      tensor_.is_contiguous() && tensor_.storage().nbytes() == tensor_.nbytes() &&
      tensor_.nbytes() / outputs >= row_bytes();
  room_ = tensor_.nbytes() - outputs * row_bytes();
  TORCH_CHECK(
      is_valid && room_ % Scratch::alignment == 0,
      "a layer's weight is not as `selective compile` stores it");
  factors = for_each_output(arguments[3]);
}

Tensor NarrowWeight::for_each_output(const IValue& optional) const {
  if (is_absent(optional)) return {};
  const Tensor values = checked_floats(optional);
  TORCH_CHECK(
      size_t(values.numel()) == outputs && values.is_contiguous(),
      "a layer's weight is not as `selective compile` stores it");
  return values;
}

uint8_t* NarrowWeight::packed(const Layout& layout) const {
  const std::scoped_lock mine(turn);
  c10::StorageImpl& storage = *tensor_.storage().unsafeGetStorageImpl();
  c10::DataPtr& pointer = storage._mutable_data_ptr_no_checks();
  uint8_t* const stored = static_cast<uint8_t*>(pointer.get());
  if (packed_of(pointer, *this, &layout)) return stored;

  const size_t each = layout.panel_rows(*this), panel = layout.panel_bytes(*this);
  const size_t size = pieces(outputs, each) * panel;
  // No panel is smaller than its rows, so if the last one fits, none reaches a row still unread.
  // A borrowed model's weights are in the caller's memory.
  const bool is_in_place = size <= tensor_.nbytes() &&
      pointer.get_deleter() == c10::GetDefaultMobileCPUAllocator()->raw_deleter() &&
      reinterpret_cast<uintptr_t>(stored) % Scratch::alignment == 0;
  // All is allocated beforehand, since running out of memory half way would spoil the weight.
  std::unique_ptr<Packed> made(
      new Packed{*this, &layout, {}, scratch_of_bytes(is_in_place ? 0 : size)});
  const Scratch rows = scratch_of_bytes(panel), spare = scratch_of_bytes(panel);
  uint8_t* const to = is_in_place ? stored : bytes_of(made->copy);
  for (size_t first = 0; first < outputs; first += each) {
    const size_t count = std::min(each, outputs - first);
    std::memcpy(rows.get(), stored + room_ + first * row_bytes(), count * row_bytes());
    std::memset(to + first / each * panel, 0, panel);
    layout.pack(*this, bytes_of(rows), count, to + first / each * panel, bytes_of(spare));
  }
  if (is_in_place) made->original = std::move(pointer);
  storage.set_data_ptr_noswap({to, made.release(), free_packed, c10::kCPU});
  return to;
}

std::mutex& NarrowWeight::turn_of_packed() const {
  return packed_of(tensor_.storage().data_ptr(), *this, nullptr)->turn;
}

void NarrowWeight::read(
    c10::function_ref<void(c10::function_ref<const uint8_t*(size_t)>)> use) const {
  const Scratch row = scratch_of_bytes(row_bytes());
  const std::scoped_lock mine(turn);
  const c10::DataPtr& pointer = tensor_.storage().data_ptr();
  const Packed* const packed = packed_of(pointer, *this, nullptr);
  const uint8_t* const stored = static_cast<const uint8_t*>(pointer.get());
  use([&](size_t place) -> const uint8_t* {
    if (packed) {
      const Layout& layout = *packed->layout;
      const size_t each = layout.panel_rows(*this);
      std::memset(row.get(), 0, row_bytes());
      layout.unpack(
          *this, stored + place / each * layout.panel_bytes(*this), place % each, bytes_of(row));
    } else {
      std::memcpy(row.get(), stored + room_ + place * row_bytes(), row_bytes());
    }
    return bytes_of(row);
  });
}

void widen_bytes(const void* from, int zero_point, float scale, float* to, size_t count) {
  static const auto kernel = xnn_init_qs8_to_f32_cvt_config()->ukernel;
  xnn_unary_uparams parameters;
  parameters.qs8_f32_cvt = {{zero_point, scale}};
  kernel(count, from, to, &parameters);
}

void widen_halves(Format format, const uint8_t* from, float* to, size_t count) {
  static const auto kernel = xnn_init_f16_to_f32_cvt_config()->ukernel;
  if (format == Format::float16) return kernel(2 * count, from, to, nullptr);
#if XNN_ARCH_X86_64
  static const bool has_avx2 = xnn_init_hardware_config()->use_x86_avx2;
  if (has_avx2) return widen_bfloat16_with_avx2(from, to, count);
#endif
  widen_bfloat16(from, to, count);
}

void widen_scales(const Rows& of, const uint8_t* from, float* to, size_t count) {
  if (of.scale_bytes == 2) return widen_halves(Format::bfloat16, from, to, count);
  std::memcpy(to, from, bytes(count));
}

} // namespace selective::narrow
