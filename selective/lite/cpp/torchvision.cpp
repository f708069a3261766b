// One of torchvision's files of kernels, and the operator that they are for.
#include SELECTIVE_KERNELS

TORCH_LIBRARY_FRAGMENT(torchvision, library) {
  library.def(SELECTIVE_SCHEMA);
}
