#include "packing.h"

#include <c10/core/CPUAllocator.h>

#include <mutex>

namespace selective::operators {
namespace {

constexpr size_t most_bytes_to_copy = 16 << 20;
// In place of a number of groups.
constexpr size_t depthwise = 0;

struct Packed {
  size_t groups, outputs, depth;
  c10::DataPtr original;
  Scratch copy;
};

// Through PyTorch's C++ API, several threads may run one model.
std::mutex turn;

void free_packed(void* context) {
  delete static_cast<Packed*>(context);
}

bool is_packed(const Weight& weight) {
  return weight.tensor.storage().data_ptr().get_deleter() == free_packed;
}

// A borrowed model's weights are in the caller's memory.
bool is_own(const Weight& weight) {
  return weight.tensor.storage().data_ptr().get_deleter() ==
      c10::GetDefaultMobileCPUAllocator()->raw_deleter();
}

bool fills_its_panels(size_t outputs, size_t groups) {
  const size_t width = kernels().columns;
  return outputs % width == 0 ||
      (groups == 1 && layer_kernels().in_half_panel(outputs) == width / 2);
}

// A panel with its bias on top is the transposition of as many rows.
bool packs_in_place(const Weight& weight, size_t groups) {
  return groups != depthwise && weight.has_bias && is_own(weight) &&
      fills_its_panels(weight.outputs / groups, groups) &&
      reinterpret_cast<uintptr_t>(data(weight.tensor)) % Scratch::alignment == 0;
}

const float* packed_once(
    const Weight& weight, size_t groups, size_t size, c10::function_ref<void(float*)> fill) {
  const std::scoped_lock mine(turn);
  c10::StorageImpl& storage = *weight.tensor.storage().unsafeGetStorageImpl();
  c10::DataPtr& pointer = storage._mutable_data_ptr_no_checks();
  if (!is_packed(weight)) {
    const bool is_in_place = packs_in_place(weight, groups);
    std::unique_ptr<Packed> packed(
        new Packed{groups, weight.outputs, weight.depth, {}, Scratch(is_in_place ? 0 : size)});
    float* const to = is_in_place ? static_cast<float*>(pointer.get()) : packed->copy.get();
    fill(to);
    if (is_in_place) packed->original = std::move(pointer);
    storage.set_data_ptr_noswap({to, packed.release(), free_packed, c10::kCPU});
  }
  const Packed& packed = *static_cast<const Packed*>(pointer.get_context());
  TORCH_CHECK(
      packed.groups == groups && packed.outputs == weight.outputs && packed.depth == weight.depth,
      "two different layers share a packed weight");
  return static_cast<const float*>(pointer.get());
}

// Transposes some rows of a weight into `to`, whose first row is for their biases.
void fill_panel(const Weight& weight, const Matrix& some, bool with_bias, size_t width, float* to) {
  for (size_t row = 0; weight.has_bias && with_bias && row < some.rows; ++row) {
    to[row] = (some.data - 1)[row * some.row_step];
  }
  // Nothing says that the last row is padded.
  const size_t safe =
      some.columns - std::min<size_t>(some.columns, XNN_EXTRA_BYTES / sizeof(float));
  const size_t fast = safe / 8 * 8;
  transpose(some.data, some.row_step, to + width, width, some.rows, fast);
  gather(some.columns_from(fast, some.columns).transposed(), to + (1 + fast) * width, width);
}

} // namespace

Weight::Weight(const IValue* arguments)
    : tensor(arguments[0].toTensor()), has_bias(arguments[1].toBool()) {
  TORCH_CHECK(
      floats(arguments[0]) && tensor.dim() == 2 && tensor.size(1) > has_bias &&
          tensor.is_contiguous() && tensor.storage().nbytes() == tensor.nbytes(),
      "a layer's weight is not as `selective compile` stores it");
  outputs = tensor.size(0), depth = tensor.size(1) - has_bias;
}

bool Weight::is_dear_to_pack() const {
  const std::scoped_lock mine(turn);
  return !is_packed(*this) && !packs_in_place(*this, 1) &&
      (!is_own(*this) || tensor.nbytes() > most_bytes_to_copy);
}

const float* Weight::packed_for_products(size_t groups) const {
  const size_t each = outputs / groups, width = kernels().columns, panels = pieces(each, width);
  const size_t panel_size = packed_size(depth, width);
  return packed_once(*this, groups, groups * panels * panel_size, [&](float* packed) {
    const bool is_in_place = packed == data(tensor);
    const double work = work_of_a_move * tensor.numel();
    // Made beforehand, since running out of memory half way would leave the weight spoilt.
    const size_t tasks = std::min(groups * panels, tasks_for(work));
    const Scratch spare(is_in_place ? tasks * panel_size : 0);
    spread(tasks, work, [&](size_t task) {
      for (size_t panel = task; panel < groups * panels; panel += tasks) {
        const Matrix some = factors()
                                .rows_from(panel / panels * each, each)
                                .rows_from(panel % panels * width, width);
        float* const place = packed + panel * panel_size;
        float* const to = is_in_place ? spare.get() + task * panel_size : place;
        const size_t own = layer_kernels().in_half_panel(some.rows) ? width / 2 : width;
        clear(to, some.rows < own ? (depth + 1) * own : own);
        fill_panel(*this, some, true, own, to);
        if (is_in_place) std::memcpy(place, to, bytes((depth + 1) * own));
      }
    });
  });
}

const float* Weight::packed_for_depthwise(size_t taps, size_t tile) const {
  const size_t size = pieces(depth, taps) * (taps + 1) * rounded_up(outputs, tile);
  return packed_once(*this, depthwise, size, [&](float* to) {
    clear(to, size);
    for (size_t tap = 0; tap < depth; tap += taps) {
      for (size_t first = 0; first < outputs; first += tile, to += (taps + 1) * tile) {
        fill_panel(
            *this, factors().rows_from(first, tile).columns_from(tap, taps), tap == 0, tile, to);
      }
    }
  });
}

} // namespace selective::operators
