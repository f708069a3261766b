package selective.runtime;

import java.util.AbstractList;

/** A list that cannot change, and that a model takes as a tuple. */
public final class Tuple extends AbstractList<Object> {
  private final Object[] items;

  private Tuple(Object[] items) {
    this.items = items;
  }

  public static Tuple of(Object... items) {
    // Java passes a lone null as the array itself.
    return new Tuple(items == null ? new Object[1] : items.clone());
  }

  @Override
  public Object get(int index) {
    return items[index];
  }

  @Override
  public int size() {
    return items.length;
  }
}
