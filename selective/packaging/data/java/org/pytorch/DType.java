package org.pytorch;

/** The type of a tensor's elements. */
public enum DType {
  UINT8(0, 1),
  INT8(1, 1),
  INT32(3, 4),
  FLOAT32(6, 4),
  INT64(4, 8),
  FLOAT64(7, 8);

  // PyTorch's names for the numbers of selective_dtype.
  private static final String SCALAR_TYPES =
      "Byte Char Short Int Long Half Float Double ComplexHalf ComplexFloat ComplexDouble Bool QInt8"
          + " QUInt8 QInt32 BFloat16";

  /** The number of its selective_dtype, and the bytes of one element. */
  final int code, size;

  /** Its number in PyTorch's binding. Plugins read this field by reflection. */
  final int jniCode = ordinal() + 1;

  DType(int code, int size) {
    this.code = code;
    this.size = size;
  }

  static DType ofCode(int code) {
    for (DType dtype : values()) {
      if (dtype.code == code) {
        return dtype;
      }
    }
    String[] names = SCALAR_TYPES.split(" ");
    String name = code < names.length ? names[code] : "number " + code;
    throw new IllegalArgumentException(
        "at::Tensor scalar type " + name + " is not supported on java side");
  }
}
