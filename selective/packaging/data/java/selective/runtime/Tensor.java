package selective.runtime;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * A tensor, which needs no closing. It is a copy that cannot change, unless it comes from {@link
 * #wrap} or {@link Model#runInPlace}.
 */
public final class Tensor {
  private final DType dtype;
  private final long[] shape;
  private final ByteBuffer data;
  // Null for a copy.
  private final long[] strides;
  // What the memory belongs to: the caller's buffer, or a handle that lasts as long as `data`.
  private final ByteBuffer lender;
  private final long handle;

  private Tensor(
      DType dtype, long[] shape, long[] strides, ByteBuffer data, ByteBuffer lender, long handle) {
    this.dtype = dtype;
    this.shape = shape;
    this.strides = strides;
    this.data = data;
    this.lender = lender;
    this.handle = handle;
  }

  private Tensor(DType dtype, long[] shape) {
    this.dtype = dtype;
    this.shape = shape.clone();
    strides = null;
    lender = null;
    handle = 0;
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

  /**
   * Uses a direct buffer's remaining bytes, in row-major order, without copying. Each run reads
   * them afresh, and a model that writes to its argument writes to them, unless they are read-only.
   */
  public static Tensor wrap(DType dtype, ByteBuffer bytes, long... shape) {
    return wrap(dtype, bytes, shape, Layout.rowMajor(shape));
  }

  /** The same, with the steps in elements along each dimension, as for channels-last images. */
  public static Tensor wrap(DType dtype, ByteBuffer bytes, long[] shape, long[] strides) {
    ByteBuffer data = requireDirect(bytes).slice();
    Tensor tensor = new Tensor(dtype, shape.clone(), strides.clone(), data, bytes, 0);
    long needed = Layout.extent(tensor.shape, tensor.strides, dtype.size);
    if (needed > data.capacity()) {
      throw new IllegalArgumentException(
          tensor + " needs " + needed + " bytes, and the data has " + data.capacity());
    }
    data.limit((int) needed);
    return tensor;
  }

  static ByteBuffer requireDirect(ByteBuffer buffer) {
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException("the buffer must be direct");
    }
    return buffer;
  }

  static Tensor inPlace(long value, Handles handles) {
    DType dtype = DType.ofCode(Native.requireSuccess(Native.dtype(value)));
    long[] shape = Native.shape(value), strides = Native.strides(value);
    ByteBuffer data = handles.view(value, Layout.extent(shape, strides, dtype.size));
    return new Tensor(dtype, shape, strides, data, null, value);
  }

  static Tensor fromNative(long value) {
    DType dtype = DType.ofCode(Native.requireSuccess(Native.dtype(value)));
    Tensor tensor = new Tensor(dtype, Native.shape(value));
    Native.requireSuccess(Native.read(value, tensor.data));
    return tensor;
  }

  long toNative(Handles handles) {
    if (handle != 0) {
      return handles.use(handle, this);
    }
    if (strides == null) {
      return handles.own(Native.newTensor(dtype.code, shape, data));
    }
    return handles.borrow(dtype.code, dtype.size, shape, strides, data, data.limit(), this);
  }

  public DType dtype() {
    return dtype;
  }

  public long[] shape() {
    return shape.clone();
  }

  /**
   * The elements in row-major order and the device's byte order, read-only. It is a view, unless
   * the strides are otherwise. Before Android 8, keep the tensor while you use a view of a result.
   */
  public ByteBuffer bytes() {
    if (strides != null && !Layout.has(shape, strides, Layout.rowMajor(shape))) {
      try (Handles handles = new Handles()) {
        return fromNative(toNative(handles)).bytes();
      }
    }
    return data.asReadOnlyBuffer().order(ByteOrder.nativeOrder());
  }

  // These are synchronized to keep the tensor, and so its memory, alive while they read it.
  public synchronized float[] toFloatArray() {
    float[] elements = new float[countOf(DType.FLOAT32)];
    bytes().asFloatBuffer().get(elements);
    return elements;
  }

  public synchronized double[] toDoubleArray() {
    double[] elements = new double[countOf(DType.FLOAT64)];
    bytes().asDoubleBuffer().get(elements);
    return elements;
  }

  public synchronized int[] toIntArray() {
    int[] elements = new int[countOf(DType.INT32)];
    bytes().asIntBuffer().get(elements);
    return elements;
  }

  public synchronized long[] toLongArray() {
    long[] elements = new long[countOf(DType.INT64)];
    bytes().asLongBuffer().get(elements);
    return elements;
  }

  private int countOf(DType wanted) {
    if (dtype != wanted) {
      throw new IllegalStateException(this + " does not hold " + wanted);
    }
    return (int) (Layout.extent(shape, Layout.rowMajor(shape), dtype.size) / dtype.size);
  }

  @Override
  public String toString() {
    return "Tensor(" + dtype + ", " + Arrays.toString(shape) + ")";
  }
}
