package selective.runtime;

import java.io.Closeable;
import java.util.Arrays;
import java.util.Objects;

/**
 * A loaded {@code .ptl} model. It holds native memory until it is closed.
 *
 * <p>Threads may share one, and then take turns. Failures throw {@link SelectiveException}.
 */
public final class Model implements Closeable {
  private long handle;

  private Model(long handle) {
    this.handle = Native.requireHandle(handle);
  }

  public static Model load(String path) {
    return new Model(Native.load(Native.name(path)));
  }

  /** Loads a model from the content of its file, such as an asset's. */
  public static Model load(byte[] content) {
    return new Model(Native.loadBytes(Objects.requireNonNull(content)));
  }

  /** Sets how many threads the operators of every model use. */
  public static void setThreads(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("the number of threads must be positive, not " + count);
    }
    Native.requireSuccess(Native.setThreads(count));
  }

  public Object forward(Object... arguments) {
    return run("forward", arguments);
  }

  /**
   * Runs a method. Arguments left off the end take their defaults.
   *
   * <p>Values are {@link Tensor}, {@link Tuple}, List, Map, String, Boolean, Long, Double or null.
   * An argument may also be a narrower number.
   */
  public synchronized Object run(String method, Object... arguments) {
    if (handle == 0) {
      throw new IllegalStateException("the model is closed");
    }
    // Java passes a lone null as the array itself.
    Object[] given = arguments == null ? new Object[1] : arguments;
    try (Values values = new Values()) {
      long[] inputs = values.toNative(Arrays.asList(given));
      return values.fromNative(Native.run(handle, Native.name(method), inputs));
    }
  }

  @Override
  public synchronized void close() {
    Native.freeModel(handle);
    handle = 0;
  }
}
