package selective.runtime;

import java.io.Closeable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.Objects;

/**
 * A loaded {@code .ptl} model. It holds native memory until it is closed.
 *
 * <p>Threads may share one, and then take turns. Failures throw {@link SelectiveException}.
 */
public final class Model implements Closeable {
  private long handle;
  private ByteBuffer weights; // Held so that they last.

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

  /** Reads part of a file, such as an uncompressed asset, straight into the weights. */
  public static Model load(int descriptor, long offset, long size) {
    return new Model(Native.loadDescriptor(descriptor, offset, size));
  }

  /**
   * Leaves the weights in the remaining bytes of a direct buffer, such as a mapped file. They must
   * not change until the model is closed. The model never writes to them.
   */
  public static Model borrow(ByteBuffer content) {
    ByteBuffer weights = Tensor.requireDirect(content).slice();
    Model model = new Model(Native.loadBuffer(weights, weights.capacity(), true));
    model.weights = content;
    return model;
  }

  /** The version of selective that built the runtime. */
  public static String version() {
    return Native.text(Native.version());
  }

  /** JSON with PyTorch's version, the build's mode, and the fingerprints of its models. */
  public static String builtFrom() {
    return Native.text(Native.builtFrom());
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
    return call(method, arguments, false);
  }

  /**
   * As {@link #run}, but each tensor in the result is the runtime's own memory, and not a copy. It
   * may be shared with an argument or the model's state. The garbage collector frees it.
   */
  public synchronized Object runInPlace(String method, Object... arguments) {
    return call(method, arguments, true);
  }

  /** The content of each extra file, by its name. */
  public synchronized Map<String, byte[]> extraFiles() {
    return Handles.readStrings(Native.extraFiles(openHandle()));
  }

  /** Each method's signature, such as {@code (x: Tensor) -> Tensor}, by its name. */
  public synchronized Map<String, String> methods() {
    Map<String, byte[]> signatures = Handles.readStrings(Native.methods(openHandle()));
    Map<String, String> methods = new TreeMap<>();
    for (String name : signatures.keySet()) {
      methods.put(name, Native.text(signatures.get(name)));
    }
    return methods;
  }

  private long openHandle() {
    if (handle == 0) {
      throw new IllegalStateException("the model is closed");
    }
    return handle;
  }

  private Object call(String method, Object[] arguments, boolean readsInPlace) {
    // Java passes a lone null as the array itself.
    Object[] given = arguments == null ? new Object[1] : arguments;
    try (Values values = new Values(readsInPlace)) {
      long[] inputs = values.toNative(Arrays.asList(given));
      return values.fromNative(Native.run(openHandle(), Native.name(method), inputs));
    }
  }

  @Override
  public synchronized void close() {
    Native.freeModel(handle);
    handle = 0;
    weights = null;
  }
}
