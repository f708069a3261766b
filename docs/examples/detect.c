/* Prints what a detector finds in an image: detect MODEL.ptl IMAGE.ppm
 *
 * The model takes a list of float32 images of shape [3, height, width], from 0 to 1, and gives
 * boxes, scores and labels, as torchvision's detectors do. */
#include <selective_runtime.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "detect: %s\n", message ? message : selective_last_error());
  exit(1);
}

static selective_value* read_image(const char* path) {
  FILE* file = fopen(path, "rb");
  int width = 0, height = 0, most = 0;
  require(file != NULL, "cannot open the image");
  require(fscanf(file, "P6 %4d %4d %3d%*c", &width, &height, &most) == 3 && width > 0 &&
              height > 0 && most == 255,
          "the image must be a binary PPM with 8 bits a colour, and no comments");
  const size_t area = (size_t)width * height;
  float* planes = malloc(3 * area * sizeof(float));
  require(planes != NULL, "out of memory");
  for (size_t i = 0; i < 3 * area; ++i) {
    const int level = fgetc(file);
    require(level != EOF, "the image is cut short");
    planes[i % 3 * area + i / 3] = level / 255.0f;
  }
  fclose(file);
  const int64_t shape[] = {3, height, width};
  selective_value* image =
      selective_tensor(SELECTIVE_FLOAT32, shape, 3, planes, 3 * area * sizeof(float));
  require(image != NULL, NULL);
  free(planes);
  return image;
}

/* A copy of one of the result's tensors, and how many rows it has. */
static void* elements(const selective_value* result, size_t place, int dtype, int64_t* rows) {
  selective_value* tensor = selective_value_item(result, place);
  require(tensor != NULL, NULL);
  require(selective_tensor_dtype(tensor) == dtype, "the model does not give boxes, scores, labels");
  size_t rank = 0;
  const int64_t* shape = selective_tensor_shape(tensor, &rank);
  *rows = rank ? shape[0] : 0;
  const size_t size = selective_tensor_size(tensor);
  void* copy = malloc(size + 1);
  require(copy != NULL, "out of memory");
  require(selective_tensor_read(tensor, copy, size) == 0, NULL);
  selective_value_free(tensor);
  return copy;
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: detect MODEL.ptl IMAGE.ppm");
  selective_model* model = selective_model_load(argv[1]);
  require(model != NULL, NULL);
  selective_value* image = read_image(argv[2]);
  selective_value* images = selective_list(&image, 1);
  require(images != NULL, NULL);
  selective_value* result = selective_model_run(model, "forward", &images, 1);
  require(result != NULL, NULL);

  int64_t count = 0;
  float* boxes = elements(result, 0, SELECTIVE_FLOAT32, &count);
  float* scores = elements(result, 1, SELECTIVE_FLOAT32, &count);
  int64_t* labels = elements(result, 2, SELECTIVE_INT64, &count);
  for (int64_t i = 0; i < count; ++i) {
    const float* box = boxes + 4 * i;
    printf("class %d, %.2f, at %.0f %.0f %.0f %.0f\n", (int)labels[i], scores[i], box[0], box[1],
           box[2], box[3]);
  }
  free(boxes);
  free(scores);
  free(labels);
  selective_value_free(result);
  selective_value_free(images);
  selective_value_free(image);
  selective_model_free(model);
  return 0;
}
