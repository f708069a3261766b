/* Runs many samples in one process, because starting one is slow under valgrind and qemu.
 *
 * usage:  driver THREADS path|borrowed
 *         With "borrowed", the model is in read-only memory, and each input ends where reading must.
 * stdin:  for each sample, "MODEL METHOD COUNT" and that many tensors.
 * stdout: for each, its outputs as tensors, then "done"; or "error SIZE" and the message,
 *         with "unloaded" for "error" if it is the model that does not load.
 * stderr: "@sample" before each, so that what valgrind says can be put down to one.
 * A tensor is the line "tensor DTYPE SIZE RANK LENGTH..." and its bytes.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <selective_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef UNDER_VALGRIND
#include <valgrind/valgrind.h>
#else
#define VALGRIND_COUNT_ERRORS 0u
#endif

enum { MOST_DIMENSIONS = 16, MOST_ARGUMENTS = 64 };

static void require(int holds) {
  if (!holds) {
    fprintf(stderr, "driver: bad request, or: %s\n", selective_last_error());
    exit(2);
  }
}

typedef struct {
  char* start;
  size_t size;
} Mapping;

static void unmap(void* context) {
  Mapping* mapping = context;
  if (mapping) munmap(mapping->start, mapping->size);
  free(mapping);
}

static Mapping* map(size_t size, int access, int flags, int descriptor) {
  Mapping* mapping = malloc(sizeof *mapping);
  *mapping = (Mapping){mmap(NULL, size, access, MAP_PRIVATE | flags, descriptor, 0), size};
  require(mapping->start != MAP_FAILED);
  return mapping;
}

static selective_model* load_borrowed(const char* path, Mapping** file) {
  const int descriptor = open(path, O_RDONLY);
  require(descriptor >= 0);
  *file = map(lseek(descriptor, 0, SEEK_END), PROT_READ, 0, descriptor);
  close(descriptor);
  return selective_model_load_borrowed((*file)->start, (*file)->size);
}

static selective_value* lend(int dtype, int64_t* shape, size_t rank, void* data, size_t size) {
  const size_t page = getpagesize(), room = (size + page - 1) / page * page;
  Mapping* mapping = map(room + page, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1);
  require(mprotect(mapping->start + room, page, PROT_NONE) == 0);
  void* copy = memcpy(mapping->start + room - size, data, size);
  return selective_tensor_borrow(dtype, shape, NULL, rank, copy, size, unmap, mapping);
}

static selective_value* read_tensor(int borrows) {
  int dtype;
  size_t size, rank;
  int64_t shape[MOST_DIMENSIONS];
  require(scanf(" tensor %d %zu %zu", &dtype, &size, &rank) == 3 && rank <= MOST_DIMENSIONS);
  for (size_t i = 0; i < rank; ++i) require(scanf("%" SCNd64, &shape[i]) == 1);
  void* data = malloc(size + 1);
  require(getchar() == '\n' && fread(data, 1, size, stdin) == size);
  selective_value* tensor = borrows ? lend(dtype, shape, rank, data, size)
                                    : selective_tensor(dtype, shape, rank, data, size);
  require(tensor != NULL);
  free(data);
  return tensor;
}

static void write_array(int dtype, const int64_t* shape, size_t rank, void* data, size_t size) {
  printf("tensor %d %zu %zu", dtype, size, rank);
  for (size_t i = 0; i < rank; ++i) printf(" %" PRId64, shape[i]);
  putchar('\n');
  fwrite(data, 1, size, stdout);
}

/* Returns whether it could. */
static int write_value(const selective_value* value) {
  int64_t whole;
  if (selective_value_kind(value) == SELECTIVE_KIND_INT) {
    selective_value_int(value, &whole);
    write_array(SELECTIVE_INT64, NULL, 0, &whole, sizeof whole);
    return 1;
  }
  if (selective_value_kind(value) == SELECTIVE_KIND_TENSOR) {
    size_t rank, size = selective_tensor_size(value);
    const int64_t* shape = selective_tensor_shape(value, &rank);
    void* data = malloc(size + 1);
    const int is_read = selective_tensor_read(value, data, size) == 0;
    if (is_read) write_array(selective_tensor_dtype(value), shape, rank, data, size);
    free(data);
    return is_read;
  }
  const int64_t length = selective_value_length(value);
  int is_written = length >= 0;
  for (int64_t i = 0; is_written && i < length; ++i) {
    selective_value* item = selective_value_item(value, i);
    is_written = write_value(item);
    selective_value_free(item);
  }
  return is_written;
}

int main(int argc, char** argv) {
  require(argc == 3 && selective_set_threads(atoi(argv[1])) == 0);
  char path[256], loaded[256] = "", method[256];
  const int borrows = strcmp(argv[2], "borrowed") == 0;
  selective_model* model = NULL;
  Mapping* file = NULL;
  size_t count;
  while (scanf("%255s %255s %zu", path, method, &count) == 3) {
    fputs("@sample\n", stderr);
    const unsigned errors = VALGRIND_COUNT_ERRORS;
    selective_value* arguments[MOST_ARGUMENTS];
    require(count <= MOST_ARGUMENTS);
    for (size_t i = 0; i < count; ++i) arguments[i] = read_tensor(borrows);
    if (strcmp(path, loaded) != 0) {
      selective_model_free(model);
      unmap(file);
      strcpy(loaded, path);
      model = borrows ? load_borrowed(path, &file) : selective_model_load(path);
    }
    selective_value* result = model ? selective_model_run(model, method, arguments, count) : NULL;
    if (result && write_value(result)) {
      puts("done");
    } else {
      printf("%s %zu\n", model ? "error" : "unloaded", strlen(selective_last_error()));
      fputs(selective_last_error(), stdout);
    }
    fflush(stdout);
    selective_value_free(result);
    for (size_t i = 0; i < count; ++i) selective_value_free(arguments[i]);
    /* Valgrind describes an error only the first time. */
    if (VALGRIND_COUNT_ERRORS != errors) fputs("==0== An error that was seen before\n", stderr);
  }
  selective_model_free(model);
  unmap(file);
  return 0;
}
