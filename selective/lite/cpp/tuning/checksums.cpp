// miniz is compiled to leave its checksums to this: PyTorch's, which takes 16 bytes at a step.
#include <caffe2/serialize/crc_alt.h>

extern "C" unsigned long mz_crc32(unsigned long so_far, const unsigned char* data, size_t size) {
  return crc32_16bytes(data, size, so_far);
}
