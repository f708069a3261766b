package org.pytorch;

import java.lang.reflect.Array;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** Converts the values of one call, and frees the native ones when closed. */
final class Values extends Handles {
  /** The items of an array of any type. */
  long[] toNative(Object array) {
    long[] handles = new long[Array.getLength(array)];
    for (int i = 0; i < handles.length; i++) {
      handles[i] = item(Array.get(array, i));
    }
    return handles;
  }

  private long item(Object item) {
    Object value = item instanceof IValue ? ((IValue) item).mData : item;
    if (value == null) {
      if (item == null || !((IValue) item).isNull()) {
        throw new NullPointerException("a model cannot take null. Use IValue.optionalNull()");
      }
      return own(Native.newNone());
    } else if (value instanceof Tensor) {
      return ((DenseTensor) value).toNative(this);
    } else if (value instanceof Boolean) {
      return own(Native.newBool((Boolean) value));
    } else if (value instanceof Long) {
      return own(Native.newInt((Long) value));
    } else if (value instanceof Double) {
      return own(Native.newFloat((Double) value));
    } else if (value instanceof String) {
      return own(Native.newString(((String) value).getBytes(StandardCharsets.UTF_8)));
    } else if (value instanceof Map) {
      Map<?, ?> snapshot = new LinkedHashMap<>((Map<?, ?>) value);
      long[] keys = toNative(snapshot.keySet().toArray());
      return own(Native.newDict(keys, toNative(snapshot.values().toArray())));
    }
    boolean isTuple = item instanceof IValue && ((IValue) item).isTuple();
    return own(Native.newSequence(toNative(value), isTuple));
  }

  /** Takes over the handle, which is 0 if making the value failed. */
  IValue fromNative(long value) {
    switch (Native.kind(own(value))) {
      case Native.NONE:
        return IValue.optionalNull();
      case Native.BOOL:
        return IValue.from(Native.boolOf(value));
      case Native.INT:
        return IValue.from(Native.intOf(value));
      case Native.FLOAT:
        return IValue.from(Native.floatOf(value));
      case Native.STRING:
        return IValue.from(Native.text(Native.stringOf(value)));
      case Native.TENSOR:
        return IValue.from(DenseTensor.fromNative(value, this));
      case Native.TUPLE:
        return IValue.tupleFrom(items(value));
      case Native.LIST:
        return list(items(value), Native.declaredKind(value));
      case Native.DICT:
        return dict(value);
      default:
        throw new IllegalArgumentException("Unsupported IValue type: Java cannot read the result");
    }
  }

  private IValue[] items(long container) {
    IValue[] items = new IValue[(int) Native.requireSuccess(Native.length(container))];
    for (int i = 0; i < items.length; i++) {
      items[i] = fromNative(Native.item(container, i));
    }
    return items;
  }

  private static IValue list(IValue[] items, int kind) {
    switch (kind) {
      case Native.BOOL:
        return IValue.listFrom((boolean[]) contents(items, boolean.class));
      case Native.INT:
        return IValue.listFrom((long[]) contents(items, long.class));
      case Native.FLOAT:
        return IValue.listFrom((double[]) contents(items, double.class));
      case Native.TENSOR:
        return IValue.listFrom((Tensor[]) contents(items, Tensor.class));
      default:
        return IValue.listFrom(items);
    }
  }

  private static Object contents(IValue[] items, Class<?> element) {
    Object array = Array.newInstance(element, items.length);
    for (int i = 0; i < items.length; i++) {
      Array.set(array, i, items[i].mData);
    }
    return array;
  }

  private IValue dict(long dict) {
    switch (Native.declaredKind(dict)) {
      case Native.STRING:
        return IValue.dictStringKeyFrom(entries(dict, String.class));
      case Native.INT:
        return IValue.dictLongKeyFrom(entries(dict, Long.class));
      default:
        throw new IllegalArgumentException("Unsupported IValue-Dict key type: not str or int");
    }
  }

  private <Key> Map<Key, IValue> entries(long dict, Class<Key> key) {
    Map<Key, IValue> entries = new HashMap<>();
    IValue[] items = items(dict);
    for (int i = 0; i < items.length; i++) {
      entries.put(key.cast(fromNative(Native.key(dict, i)).mData), items[i]);
    }
    return entries;
  }
}
