description: this Linux machine, with the options that PyTorch uses on phones
environment:
  BUILD_PYTORCH_MOBILE_WITH_HOST_TOOLCHAIN: "1"
# Backends whose kernels the mobile configuration generates.
backends: [CPU, QuantizedCPU]
