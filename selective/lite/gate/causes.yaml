# Messages of our runtime and of PyTorch's that have one cause. gate/cause_table.py has the fields.

- cause: input
  fix: >-
    Two tensors differ in dtype, and selecting more changes nothing. Cast the input to the dtype
    that the model was exported with, which is usually float32.
  messages:
    - expected scalar type \w{1,20}?(?:::Half)? but found
    - Expected object of (?:scalar type|dtype) \w{1,20}?(?:::Half)? but got
    - Input type \([\w.:]+\) and (?:bias|weight) type
    - have the same dtype, but got
    - to have one of the following scalar types
    - mixed dtype \(CPU\)
    - "prelu: Type promoting not supported"
    - Quantize only works on Float Tensor

- cause: input
  fix: >-
    A tensor has a shape that the model does not take, and selecting more changes nothing. Check
    the input's sizes, their order and its batch dimension. A traced model may take only the shape
    that it was traced with.
  messages:
    - a linear layer with \d+ input features got an input of size
    - a convolution of a batch with \d+ channels got an input of size
    - is too small for the convolution's kernel
    - must match the size of tensor b \(
    - The expanded size of the tensor \(
    - mat1 and mat2 shapes cannot be multiplied
    - size mismatch, got (?:input|\d)
    - Expected size for first two dimensions of batch2 tensor
    - inconsistent tensor size, expected
    - is invalid for input of size \d
    - ", expected input\\[[\\d,]*\\] to have \\d+ channels"
    - -dimensional input for \d+-dimensional weight
    - D \(unbatched\) or \dD \(batched\) input to
    - Kernel size can't be greater than actual input size
    - Output size is too small
    - Padding size should be less than the corresponding
    - Given normalized_shape=
    - Expected number of channels in input to be divisible by
    - running_mean should contain \d+ elements not
    - Sizes of tensors must match except in dimension
    - Tensors must have same number of dimensions
    - stack expects each tensor to be equal size
    - Dimension out of range \(expected to be
    - number of dimensions in the tensor input does not match
    - out of range for tensor of size \[
    - exceeds dimension size \(
    - input\.size\(-1\) must be equal to input_size
    - expected (?:a batch with 3 or 4|two tensors with as many|4) dimensions
    - -dimensional input (?:to conv|with \S{1,20}? channels to conv_transpose)
    - ' channels, but got \S{1,20}? channels instead'
    - Expected 4D input with optional 0 dim batch size
    - Input and output sizes should be greater than 0
    - Number of channels must be divisible by groups
    - pad should be at most half of effective kernel size
    - a linear layer cannot add
    - values cannot take an input of size
    - expected a tensor with at least one dimension
    - cannot be rotated by angles of size
    - the (?:image|result|kernel) is too large
    - a size is out of range

- cause: input
  fix: >-
    An index is past the end of a tensor. Check that token ids come from the model's own
    vocabulary, and that the input is no longer than the model takes.
  messages:
    - index out of range in self
    - is out of bounds for dimension \d+ with size

- cause: input
  names: ["argument {0}"]
  fix: &arguments >-
    The app does not pass the arguments that the method declares. Match their number, order and
    types. `selective scan MODEL` lists the methods.
  messages:
    - Expected a value of type '[^'\0]{1,300}' for argument '(\w+)'
    - is missing value for argument '(\w+)'
    - argument '(\w+)' (?:has a value of the wrong type|is missing)

- cause: input
  fix: *arguments
  messages:
    - Expected at most \d+ argument\(s\) for operator
    - the method takes \d+ arguments, not

- cause: input
  fix: >-
    The app could not make a tensor. Its buffer must be aligned, and hold exactly the elements of
    its shape, in a dtype that the runtime has.
  messages:
    - the shape needs \d+ bytes, not
    - the shape and strides reach past the end of the data
    - the tensor's shape or strides are negative or too large
    - the tensor's address is not a multiple of the size
    - the tensor has too many dimensions
    - cannot make a tensor of dtype number
    - no tensor dtype matches the NumPy type
    - "Inconsistent data capacity:"
    - needs \d+ bytes, and the data has
    - does not suit a tensor of rank

- cause: result
  fix: >-
    The app reads the result as something that it is not. Ask for its kind, dtype and size first.
    `selective run` prints those of each output.
  messages:
    - expected an? (?:tensor|int|float|bool|string|list|tuple|dict)[a-z,]{0,30}?, not [A-Z]
    - the tensor has \d+ bytes, not
    - is past the end of the dict
    - cannot return data as \w+ array

- cause: result
  fix: >-
    The method returns a value that cannot be handed to the app. Make it return dense tensors of a
    common dtype, and export it again.
  messages:
    - the tensor is a lazy conjugate or negation
    - the tensor has no elements in memory
    - no NumPy type matches dtype number
    - Java cannot read (?:a tensor of dtype|the result)
    - returned an object that Java cannot read
    - is not supported on java side
    - Unsupported IValue-Dict key type

- cause: usage
  fix: &usage >-
    The app's call breaks the rule that the message gives, whatever the model and the selection.
    Correct the call.
  messages:
    - an argument is NULL
    - the number of threads (?:must be from 1 to|cannot be set from inside a run)
    - the model's (?:size is too large|offset or size is out of range)
  thrown:
    - the command line ends too early
    - (?:not a number|too large a number|too few runs|not a way to load|unknown option)
    - '[^\0]{1,300}? names another file of arguments'
    - cannot write

- cause: usage
  fix: *usage
  yields_to: [input, result, no-method, chosen-device, file]
  # Whatever else the Java classes throw is known by the first line of its stack.
  messages:
    - >-
      java\.lang\.(?:IllegalArgument|IllegalState|NullPointer)Exception:
      (?:(?!\.java:)[^\0]){0,200}? at (?:org\.pytorch\.(?!executorch)|selective\.runtime\.)

- cause: usage
  fix: The app's custom C++ or the model gives PyTorch a value that it refuses on the desktop too.
  messages:
    - a symbol must be NAMESPACE::NAME
    - a domain must start with
    - a tensor's data cannot be set to another kind of tensor

- cause: memory
  fix: >-
    An allocation failed. Check that the input's shape is what was meant, free models and results
    that are no longer in use, or use a smaller batch or model.
  messages:
    - "DefaultCPUAllocator: (?:not enough memory|can't allocate memory)"
  thrown:
    - (?:out of memory|std::bad_alloc)

- cause: package
  fix: >-
    The Java classes cannot use the native library that came with them. Build and package the
    runtime again for this platform, and check that java.io.tmpdir can be written.
  messages:
    - cannot unpack the runtime into java\.io\.tmpdir
    - this JAR has no runtime for
    - the JAR has lost its resource
    - this runtime was built by an earlier selective

- cause: chosen-device
  names: [Vulkan]
  fix: Load the model with Device.CPU, and export it for the CPU.
  messages:
    - built by selective, and has no Vulkan backend

- cause: no-method
  names: ["{0}"]
  fix: >-
    Only forward is exported by default. Mark this one with @torch.jit.export, and name it in
    optimize_for_mobile's preserved_methods.
  messages:
    - Method '(\w+)' is not defined
    - Undefined method (\w+?) at org\.pytorch\.

- cause: file
  fix: >-
    The runtime cannot read the file as a model. It may have been cut short while it was copied, or
    be a pickle, a .pte or a Git LFS pointer. `selective scan FILE` says which.
  messages:
    - PytorchStreamReader failed (?!locating file (?:bytecode|constants)\.pkl)
    - file in archive is not in a subdirectory
    - Expected hasRecord\("version"\) to be true
    - Legacy model format is not supported on mobile
    - Malformed Flatbuffer module
    - "istream reader failed:"
    - the file ends before the model does
  thrown:
    - (?:Format error|Unrecognized data format)

- cause: file
  fix: The runtime cannot open the file. An Android asset has no path until it is copied out.
  messages:
    - open file failed (?:, file path|because of errno)
    - "Error while opening file: (?:no such file or directory|error no is)"
    - the descriptor is not that of a file that is open for reading
    - Failed to open asset '[^\0]{1,300}?' at org\.pytorch\.
  thrown:
    - cannot (?:open|read)

- cause: older-model
  fix: >-
    The call cannot have the meaning that it had when the model was exported. Export it again with
    PyTorch 2.1 or later, and check its answers.
  messages:
    - the model is from an older PyTorch, and calls

- cause: newer-model
  fix: &newer >-
    The model uses something that the runtime's release lacks, such as an operator's new argument.
    Export it with that release. `selective audit FILE` names what ours lack.
  messages:
    - is given an argument that only a newer PyTorch has
    - Unknown type name 'NoneType'

- cause: newer-model
  fix: *newer
  doubt: An operator list that leaves the overload out gives this message too.
  messages:
    - Arguments for call are not valid\. The following variants
    - Schema not found for node\. File a bug

- cause: newer-model
  fix: >-
    A newer selective compiled the model. Build the runtime again with that release, or compile the
    model with the release that built the runtime.
  messages:
    - of selective's operators, and this runtime has version

- cause: file
  fix: >-
    The model calls one of selective's operators as its compiler never does, so the file was
    damaged or changed. Compile it again.
  messages:
    - a layer's weight is not as `selective compile` stores it
    - two different layers share a packed weight
    - the (?:weight|bias) does not fit the (?:kernel|weight)
    - a list of sizes has the wrong length
    - there is no (?:such activation as|such rounding as|activation to apply|such mode of resizing)

- cause: no-kernel
  fix: >-
    XNNPACK has no kernels for int8 or int4 weights on this processor, as on 32-bit Arm without
    NEON. Give such devices a model with float16 weights.
  messages:
    - this processor has no integer kernels

- cause: gradient
  fix: >-
    The runtime records no gradients, whatever is selected. Take backward() and autograd.grad out
    of the method, or write the derivative out.
  messages:
    - does not require grad and does not have a grad_fn
    - Inference tensors cannot be saved for backward
