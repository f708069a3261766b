package selective.runtime;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A copy of a tensor's elements, in row-major order. It cannot change, and needs no closing. */
public final class Tensor {
  private final DType dtype;
  private final long[] shape;
  private final ByteBuffer data;

  private Tensor(DType dtype, long[] shape) {
    this.dtype = dtype;
    this.shape = shape.clone();
    // A double cannot overflow here, and is exact for every size that is allowed.
    double size = dtype.size;
    for (long length : this.shape) {
      size *= length;
      if (length < 0) {
        throw new IllegalArgumentException(this + " has a negative size");
      }
    }
    if (size > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(this + " is too large for a Java buffer");
    }
    data = ByteBuffer.allocateDirect((int) size).order(ByteOrder.nativeOrder());
  }

  private static Tensor holding(long bytes, DType dtype, long[] shape) {
    Tensor tensor = new Tensor(dtype, shape);
    if (bytes != tensor.data.capacity()) {
      throw new IllegalArgumentException(
          tensor + " needs " + tensor.data.capacity() + " bytes, and the data has " + bytes);
    }
    return tensor;
  }

  public static Tensor of(float[] elements, long... shape) {
    Tensor tensor = holding(4L * elements.length, DType.FLOAT32, shape);
    tensor.data.asFloatBuffer().put(elements);
    return tensor;
  }

  public static Tensor of(double[] elements, long... shape) {
    Tensor tensor = holding(8L * elements.length, DType.FLOAT64, shape);
    tensor.data.asDoubleBuffer().put(elements);
    return tensor;
  }

  public static Tensor of(int[] elements, long... shape) {
    Tensor tensor = holding(4L * elements.length, DType.INT32, shape);
    tensor.data.asIntBuffer().put(elements);
    return tensor;
  }

  public static Tensor of(long[] elements, long... shape) {
    Tensor tensor = holding(8L * elements.length, DType.INT64, shape);
    tensor.data.asLongBuffer().put(elements);
    return tensor;
  }

  /** Copies the buffer's remaining bytes, which must be in the device's byte order. */
  public static Tensor of(DType dtype, ByteBuffer bytes, long... shape) {
    Tensor tensor = holding(bytes.remaining(), dtype, shape);
    tensor.data.duplicate().put(bytes.duplicate());
    return tensor;
  }

  static Tensor fromNative(long value) {
    DType dtype = DType.ofCode(Native.requireSuccess(Native.dtype(value)));
    Tensor tensor = new Tensor(dtype, Native.shape(value));
    Native.requireSuccess(Native.read(value, tensor.data));
    return tensor;
  }

  long toNative() {
    return Native.newTensor(dtype.code, shape, data);
  }

  public DType dtype() {
    return dtype;
  }

  public long[] shape() {
    return shape.clone();
  }

  /** A read-only view of the elements, in the device's byte order. */
  public ByteBuffer bytes() {
    return data.asReadOnlyBuffer().order(ByteOrder.nativeOrder());
  }

  public float[] toFloatArray() {
    float[] elements = new float[countOf(DType.FLOAT32)];
    bytes().asFloatBuffer().get(elements);
    return elements;
  }

  public double[] toDoubleArray() {
    double[] elements = new double[countOf(DType.FLOAT64)];
    bytes().asDoubleBuffer().get(elements);
    return elements;
  }

  public int[] toIntArray() {
    int[] elements = new int[countOf(DType.INT32)];
    bytes().asIntBuffer().get(elements);
    return elements;
  }

  public long[] toLongArray() {
    long[] elements = new long[countOf(DType.INT64)];
    bytes().asLongBuffer().get(elements);
    return elements;
  }

  private int countOf(DType wanted) {
    if (dtype != wanted) {
      throw new IllegalStateException(this + " does not hold " + wanted);
    }
    return data.capacity() / dtype.size;
  }

  @Override
  public String toString() {
    return "Tensor(" + dtype + ", " + Arrays.toString(shape) + ")";
  }
}
