import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The C API, function for function. A handle of 0 or a number of -1 is a failure. */
final class Native {
  // The numbers of selective_kind.
  static final int NONE = 0, BOOL = 1, INT = 2, FLOAT = 3, STRING = 4;
  static final int TENSOR = 5, LIST = 6, TUPLE = 7, DICT = 8;

  static {
    Libraries.load();
  }

  private Native() {}

  static long requireHandle(long handle) {
    if (handle == 0) {
      throw failure();
    }
    return handle;
  }

  static long requireSuccess(long result) {
    if (result < 0) {
      throw failure();
    }
    return result;
  }

  static SelectiveException failure() {
    return new SelectiveException(text(lastError()));
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  /** A path or a name, which C would cut short at a NUL. */
  static byte[] name(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("a path or a method's name has a NUL character");
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static native byte[] lastError();

  static native int setThreads(int count);

  static native long load(byte[] path);

  static native long loadBytes(byte[] content);

  static native void freeModel(long model);

  static native long run(long model, byte[] method, long[] arguments);

  static native long newNone();

  static native long newBool(boolean value);

  static native long newInt(long value);

  static native long newFloat(double value);

  static native long newString(byte[] bytes);

  static native long newTensor(int dtype, long[] shape, ByteBuffer buffer);

  static native long newSequence(long[] items, boolean isTuple);

  static native long newDict(long[] keys, long[] items);

  static native void freeValue(long value);

  static native int kind(long value);

  static native boolean boolOf(long value);

  static native long intOf(long value);

  static native double floatOf(long value);

  static native byte[] stringOf(long value);

  static native long length(long value);

  static native long item(long value, int index);

  static native long key(long dict, int index);

  static native int dtype(long tensor);

  static native long[] shape(long tensor);

  static native int read(long tensor, ByteBuffer buffer);

  static native byte[] version();

  static native byte[] builtFrom();

  static native long loadDescriptor(int descriptor, long offset, long size);

  /** The buffer is direct. */
  static native long loadBuffer(ByteBuffer content, int size, boolean isBorrowed);

  static native long extraFiles(long model);

  static native long methods(long model);

  /** Keeps `owner` alive while the runtime needs the direct buffer. With none, it is copied. */
  static native long borrow(
      int dtype, int width, long[] shape, long[] strides, Buffer buffer, long size, Object owner);

  static native int declaredKind(long container);

  static native long[] strides(long tensor);

  /** The tensor's own memory, which lasts as long as the handle. */
  static native ByteBuffer view(long tensor, int size);

  /** Memory outside Java's heap, to be given to `free`. */
  static native ByteBuffer allocate(int size);

  static native void free(ByteBuffer allocated);
}
