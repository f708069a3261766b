// In place of autograd/variable.cpp. Without the autograd part no operator records a gradient, so
// every tensor is a leaf, and is nobody's view as far as autograd knows.
#include <ATen/core/VariableHooksInterface.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/variable.h>

namespace selective {
[[noreturn]] void part_left_out(const char* name);
}

namespace torch::autograd {
namespace {

using at::TensorBase;

const at::Tensor no_tensor;
const std::shared_ptr<Node> no_function;
const std::string no_name;

[[noreturn]] void needs_autograd() {
  selective::part_left_out("autograd");
}

struct Factory final : c10::impl::AutogradMetaFactory {
  std::unique_ptr<c10::AutogradMetaInterface> make() const override {
    return std::make_unique<AutogradMeta>();
  }
  const at::Tensor& undefined_tensor() const override { return no_tensor; }
} factory;

struct Hooks final : at::impl::VariableHooksInterface {
  TensorBase tensor_data(const TensorBase& self) const override {
    const c10::TensorImpl& own = *self.unsafeGetTensorImpl();
    return TensorBase(
        own.shallow_copy_and_detach(own.version_counter(), own.allow_tensor_metadata_change()));
  }
  TensorBase variable_data(const TensorBase& self) const override {
    return TensorBase(self.unsafeGetTensorImpl()->shallow_copy_and_detach(0, false));
  }
  TensorBase data(const TensorBase& self) const override { return variable_data(self); }
  void set_data(const TensorBase& self, const TensorBase& data) const override {
    c10::TensorImpl& own = *self.unsafeGetTensorImpl();
    TORCH_CHECK(
        own.has_compatible_shallow_copy_type(data.key_set()),
        "a tensor's data cannot be set to another kind of tensor");
    own.shallow_copy_from(data.getIntrusivePtr());
  }
  int64_t _version(const TensorBase& self) const override {
    return self.unsafeGetTensorImpl()->version_counter().current_version();
  }
  void requires_grad_(const TensorBase& self, bool wanted) const override {
    self.set_requires_grad(wanted);
  }
  void basic_autograd_not_implemented_fallback(
      const c10::OperatorHandle& op, c10::DispatchKeySet keys, jit::Stack* stack) const override {
    op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
  }

  const std::shared_ptr<Node>& grad_fn(const TensorBase&) const override { return no_function; }
  const std::string& name(const TensorBase&) const override { return no_name; }
  bool is_leaf(const TensorBase&) const override { return true; }
  bool is_view(const TensorBase&) const override { return false; }
  bool retains_grad(const TensorBase&) const override { return false; }
  int64_t output_nr(const TensorBase&) const override { return 0; }

  const TensorBase& base(const TensorBase&) const override { needs_autograd(); }
  void retain_grad(const TensorBase&) const override { needs_autograd(); }
  void remove_hook(const TensorBase&, unsigned) const override { needs_autograd(); }
  unsigned _register_hook(
      const TensorBase&, std::function<TensorBase(const TensorBase&)>) const override {
    needs_autograd();
  }
  void _backward(
      const at::Tensor&, at::TensorList, const std::optional<at::Tensor>&, std::optional<bool>,
      bool) const override {
    needs_autograd();
  }
} hooks;

const c10::impl::AutogradMetaFactoryRegisterer with_factory(&factory);
const at::impl::VariableHooksRegisterer with_hooks(&hooks);

} // namespace

const Variable& AutogradMeta::fw_grad(uint64_t, const TensorBase&) const {
  return no_tensor;
}

void AutogradMeta::set_fw_grad(const TensorBase&, const TensorBase&, uint64_t, bool) {
  needs_autograd();
}

} // namespace torch::autograd
