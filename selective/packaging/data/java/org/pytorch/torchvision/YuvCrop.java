package org.pytorch.torchvision;

import android.media.Image;
import java.nio.ByteBuffer;

/**
 * Turns a camera's frame clockwise, and scales the largest centred part of it that has the tensor's
 * proportions. Each of the tensor's pixels takes the colour that is under its centre.
 */
final class YuvCrop {
  private YuvCrop() {}

  static void read(Image image, int degrees, int width, int height, Pixels pixels) {
    boolean isSideways = degrees % 180 != 0;
    int across = isSideways ? image.getHeight() : image.getWidth();
    int down = isSideways ? image.getWidth() : image.getHeight();
    // One side of the turned frame is taken whole, and that sets the scale.
    boolean isFullHeight = (long) width * down <= (long) height * across;
    int from = isFullHeight ? down : across, to = isFullHeight ? height : width;
    int[] xs = places(across, width, from, to, degrees == 90 || degrees == 180);
    int[] ys = places(down, height, from, to, degrees >= 180);

    Image.Plane[] planes = image.getPlanes();
    ByteBuffer luma = whole(planes[0]), blue = whole(planes[1]), red = whole(planes[2]);
    int lumaRow = planes[0].getRowStride(), lumaPixel = planes[0].getPixelStride();
    int chromaRow = planes[1].getRowStride(), chromaPixel = planes[1].getPixelStride();
    for (int placeY : ys) {
      for (int placeX : xs) {
        int row = isSideways ? placeX : placeY, column = isSideways ? placeY : placeX;
        int chroma = (row >> 1) * chromaRow + (column >> 1) * chromaPixel;
        // ITU-R BT.601, in 1024ths.
        int y = 1192 * Math.max((luma.get(row * lumaRow + column * lumaPixel) & 255) - 16, 0);
        int u = (blue.get(chroma) & 255) - 128, v = (red.get(chroma) & 255) - 128;
        pixels.add(level(y + 1634 * v), level(y - 833 * v - 400 * u), level(y + 2066 * u));
      }
    }
  }

  /** `count` places around the middle of an axis of `length`, which are `from / to` apart. */
  private static int[] places(int length, int count, long from, long to, boolean isBackwards) {
    int[] places = new int[count];
    for (int i = 0; i < count; i++) {
      int place = (int) ((length * to + (2L * i + 1 - count) * from) / (2 * to));
      places[i] = isBackwards ? length - 1 - place : place;
    }
    return places;
  }

  private static ByteBuffer whole(Image.Plane plane) {
    ByteBuffer bytes = plane.getBuffer().duplicate();
    bytes.clear();
    return bytes;
  }

  private static int level(int scaled) {
    return Math.min(Math.max(scaled >> 10, 0), 255);
  }
}
