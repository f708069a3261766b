package selective.runtime;

/** The type of a tensor's elements. Quantized tensors can be read, as integers, but not made. */
public enum DType {
  UINT8(0, 1),
  INT8(1, 1),
  INT16(2, 2),
  INT32(3, 4),
  INT64(4, 8),
  FLOAT16(5, 2),
  FLOAT32(6, 4),
  FLOAT64(7, 8),
  COMPLEX64(9, 8),
  COMPLEX128(10, 16),
  BOOL(11, 1),
  QINT8(12, 1),
  QUINT8(13, 1),
  QINT32(14, 4),
  BFLOAT16(15, 2),
  UINT16(27, 2),
  UINT32(28, 4),
  UINT64(29, 8);

  /** The number of its selective_dtype. */
  final int code;

  /** The bytes of one element. */
  public final int size;

  DType(int code, int size) {
    this.code = code;
    this.size = size;
  }

  static DType ofCode(long code) {
    for (DType dtype : values()) {
      if (dtype.code == code) {
        return dtype;
      }
    }
    throw new SelectiveException("Java cannot read a tensor of dtype number " + code);
  }
}
