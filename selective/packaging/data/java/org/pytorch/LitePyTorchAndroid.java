package org.pytorch;

import android.content.res.AssetManager;

/** The name that {@link PyTorchAndroid} has in the published lite library 2.1. */
public final class LitePyTorchAndroid {
  public static Module loadModuleFromAsset(AssetManager assets, String name, Device device) {
    return PyTorchAndroid.loadModuleFromAsset(assets, name, device);
  }

  public static Module loadModuleFromAsset(AssetManager assets, String name) {
    return PyTorchAndroid.loadModuleFromAsset(assets, name);
  }

  public static void setNumThreads(int count) {
    PyTorchAndroid.setNumThreads(count);
  }
}
