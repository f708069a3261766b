package selective.runtime;

/** A failure in the runtime or in a model, with the runtime's own message. */
public final class SelectiveException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SelectiveException(String message) {
    super(message);
  }
}
