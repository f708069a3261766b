package org.pytorch;

/** The order of a tensor's elements in memory. A shape always names the channels second. */
public enum MemoryFormat {
  CONTIGUOUS(0),
  CHANNELS_LAST(2),
  CHANNELS_LAST_3D(3);

  /** Its number in PyTorch's binding. Plugins read this field by reflection. */
  final int jniCode = ordinal() + 1;

  private final int spatialRank;

  MemoryFormat(int spatialRank) {
    this.spatialRank = spatialRank;
  }

  /** The format of a result, or null. Where several fit, PyTorch's binding says channels-last. */
  static MemoryFormat of(long[] shape, long[] strides) {
    for (MemoryFormat format : new MemoryFormat[] {CHANNELS_LAST, CHANNELS_LAST_3D, CONTIGUOUS}) {
      boolean hasRank = format == CONTIGUOUS || shape.length == format.spatialRank + 2;
      if (hasRank && Layout.has(shape, strides, format.strides(shape))) {
        return format;
      }
    }
    return null;
  }

  long[] strides(long[] shape) {
    // Either layout may do without the batch's dimension.
    int channels = shape.length - spatialRank - 1;
    if (this != CONTIGUOUS && channels != 0 && channels != 1) {
      throw new SelectiveException(this + " does not suit a tensor of rank " + shape.length);
    }
    return Layout.withInnermost(shape, channels);
  }
}
