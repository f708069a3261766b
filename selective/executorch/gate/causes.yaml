# ExecuTorch's messages that have one cause. gate/cause_table.py has the fields.

- cause: input
  names: ["input {0}"]
  fix: The model was exported for {1} there, and takes no other dtype. Cast the input.
  messages:
    - "Input (\\d+) has unexpected scalar type: expected (\\w+?) but was"

- cause: input
  fix: &shape Pass the shape that the model was exported with, or export it with dynamic_shapes.
  messages:
    - Attempted to resize a static tensor
    - Attempted to change the tensor rank which is immutable

- cause: input
  names: ["{1} elements, where the bound is {0}"]
  fix: Pass a smaller input, or export the model with a larger `max` in dynamic_shapes.
  messages:
    - resize a bounded tensor with a maximum capacity of (\d+) elements to (\d+) elements

- cause: input
  fix: *shape
  yields_to: [input]
  messages:
    - Error resizing tensor at input

- cause: dim-order
  names: ["{0}"]
  fix: &order >-
    The kernel does not take this dim order, such as channels-last, whatever is selected. Export
    the model with contiguous weights and example inputs, or call contiguous() before the operator.
  messages:
    - >-
      tensors have different dim orders [^\0]{0,900}?
      KernelCall failed at instruction [\d:]+ in operator ([\w:.]+?)\.?: 0x
    - >-
      Check failed \(tensors?_(?:have_same|is_default|is_channels_last)\w*dim_order [^\0]{0,900}?
      KernelCall failed at instruction [\d:]+ in operator ([\w:.]+?)\.?: 0x

- cause: dim-order
  fix: *order
  yields_to: [dim-order]
  messages:
    - input tensors have different dim orders
    - Expected tensor to have (?:default|channels last|default or channels last) dim order

- cause: delegate
  names: ["{0}"]
  fix: It is linked, and this device cannot run it. Export the model for another backend.
  messages:
    - Backend (\w{1,40}?Backend) is not available

- cause: no-method
  names: ["{0}"]
  fix: Call a method that the program has, or export this one.
  messages:
    - No method named '(\w+)' in program
