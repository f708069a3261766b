package org.pytorch;

import java.util.Map;

/** An argument or a result of a method. Asking for another type than it holds is an error. */
public class IValue {
  /** Spelt as in the messages, and in the order of PyTorch's type codes. */
  enum Type {
    Null,
    Tensor,
    Bool,
    Long,
    Double,
    String,
    Tuple,
    BoolList,
    LongList,
    DoubleList,
    TensorList,
    GenericList,
    DictStringKey,
    DictLongKey,
  }

  private final Type type;
  // Plugins read these two by reflection, under the names that PyTorch's binding gives them.
  private final int mTypeCode;
  final Object mData;

  private IValue(Type type, Object content) {
    this.type = type;
    mTypeCode = type.ordinal() + 1;
    mData = content;
  }

  @SuppressWarnings("unchecked")
  private <T> T as(Type wanted) {
    if (type != wanted) {
      throw new IllegalStateException("Expected IValue type " + wanted + ", actual type " + type);
    }
    return (T) mData;
  }

  public static IValue optionalNull() {
    return new IValue(Type.Null, null);
  }

  public static IValue listFrom(IValue... items) {
    for (IValue item : items) {
      if (item.type != items[0].type) {
        throw new IllegalArgumentException("List must contain items of the same type");
      }
    }
    return new IValue(Type.GenericList, items);
  }

  public static IValue from(Tensor value) {
    return new IValue(Type.Tensor, value);
  }

  public static IValue from(boolean value) {
    return new IValue(Type.Bool, value);
  }

  public static IValue from(long value) {
    return new IValue(Type.Long, value);
  }

  public static IValue from(double value) {
    return new IValue(Type.Double, value);
  }

  public static IValue from(String value) {
    return new IValue(Type.String, value);
  }

  public static IValue tupleFrom(IValue... items) {
    return new IValue(Type.Tuple, items);
  }

  public static IValue listFrom(boolean... items) {
    return new IValue(Type.BoolList, items);
  }

  public static IValue listFrom(long... items) {
    return new IValue(Type.LongList, items);
  }

  public static IValue listFrom(double... items) {
    return new IValue(Type.DoubleList, items);
  }

  public static IValue listFrom(Tensor... items) {
    return new IValue(Type.TensorList, items);
  }

  public static IValue dictStringKeyFrom(Map<String, IValue> items) {
    return new IValue(Type.DictStringKey, items);
  }

  public static IValue dictLongKeyFrom(Map<Long, IValue> items) {
    return new IValue(Type.DictLongKey, items);
  }

  public boolean isNull() {
    return type == Type.Null;
  }

  public boolean isTensor() {
    return type == Type.Tensor;
  }

  public boolean isBool() {
    return type == Type.Bool;
  }

  public boolean isLong() {
    return type == Type.Long;
  }

  public boolean isDouble() {
    return type == Type.Double;
  }

  public boolean isString() {
    return type == Type.String;
  }

  public boolean isTuple() {
    return type == Type.Tuple;
  }

  public boolean isBoolList() {
    return type == Type.BoolList;
  }

  public boolean isLongList() {
    return type == Type.LongList;
  }

  public boolean isDoubleList() {
    return type == Type.DoubleList;
  }

  public boolean isTensorList() {
    return type == Type.TensorList;
  }

  public boolean isList() {
    return type == Type.GenericList;
  }

  public boolean isDictStringKey() {
    return type == Type.DictStringKey;
  }

  public boolean isDictLongKey() {
    return type == Type.DictLongKey;
  }

  public Tensor toTensor() {
    return as(Type.Tensor);
  }

  public boolean toBool() {
    return this.<Boolean>as(Type.Bool);
  }

  public long toLong() {
    return this.<Long>as(Type.Long);
  }

  public double toDouble() {
    return this.<Double>as(Type.Double);
  }

  public String toStr() {
    return as(Type.String);
  }

  public IValue[] toTuple() {
    return as(Type.Tuple);
  }

  public boolean[] toBoolList() {
    return as(Type.BoolList);
  }

  public long[] toLongList() {
    return as(Type.LongList);
  }

  public double[] toDoubleList() {
    return as(Type.DoubleList);
  }

  public Tensor[] toTensorList() {
    return as(Type.TensorList);
  }

  public IValue[] toList() {
    return as(Type.GenericList);
  }

  public Map<String, IValue> toDictStringKey() {
    return as(Type.DictStringKey);
  }

  public Map<Long, IValue> toDictLongKey() {
    return as(Type.DictLongKey);
  }
}
