package org.pytorch;

/** Where a module runs. This runtime has only the CPU, and refuses Vulkan. */
public enum Device {
  CPU,
  VULKAN;

  /** Its number in PyTorch's binding. Plugins read this field by reflection. */
  final int jniCode = ordinal() + 1;
}
