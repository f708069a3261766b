/* The C API of libselective_runtime: load a .ptl model, run a method, read its outputs.
 *
 * A function that fails returns NULL or -1, and selective_last_error() says why.
 * The caller owns every model and value that a function returns. Arguments are only borrowed.
 * Threads may share a model, and then take turns. Free it only when none is using it.
 * They may share values too. Using a result that holds a model's state takes a turn at that model.
 * Nothing guards an argument that a model keeps or writes to, or selective_tensor_data()'s memory.
 */
#ifndef SELECTIVE_RUNTIME_H
#define SELECTIVE_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

/* Not defined in the first version. Functions marked "since 2" are not in its libraries. */
#define SELECTIVE_API_VERSION 2
#define SELECTIVE_MAX_THREADS 1024
#define SELECTIVE_MAX_RANK 64

#define SELECTIVE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct selective_model selective_model;
typedef struct selective_value selective_value;

typedef enum selective_kind {
  SELECTIVE_KIND_NONE = 0,
  SELECTIVE_KIND_BOOL = 1,
  SELECTIVE_KIND_INT = 2,
  SELECTIVE_KIND_FLOAT = 3,
  SELECTIVE_KIND_STRING = 4,
  SELECTIVE_KIND_TENSOR = 5,
  SELECTIVE_KIND_LIST = 6,
  SELECTIVE_KIND_TUPLE = 7,
  SELECTIVE_KIND_DICT = 8,
  SELECTIVE_KIND_OTHER = 9 /* cannot be read, but can be passed to another method */
} selective_kind;

/* The numbers are those of PyTorch's ScalarType. */
typedef enum selective_dtype {
  SELECTIVE_UINT8 = 0,
  SELECTIVE_INT8 = 1,
  SELECTIVE_INT16 = 2,
  SELECTIVE_INT32 = 3,
  SELECTIVE_INT64 = 4,
  SELECTIVE_FLOAT16 = 5,
  SELECTIVE_FLOAT32 = 6,
  SELECTIVE_FLOAT64 = 7,
  SELECTIVE_COMPLEX64 = 9,
  SELECTIVE_COMPLEX128 = 10,
  SELECTIVE_BOOL = 11,
  SELECTIVE_QINT8 = 12, /* quantized tensors can be read, as their integers, but not made */
  SELECTIVE_QUINT8 = 13,
  SELECTIVE_QINT32 = 14,
  SELECTIVE_BFLOAT16 = 15,
  SELECTIVE_UINT16 = 27,
  SELECTIVE_UINT32 = 28,
  SELECTIVE_UINT64 = 29
} selective_dtype;

/* The message of this thread's latest failure. It lasts until the next one. */
SELECTIVE_API const char* selective_last_error(void);

/* Since 2. The version of selective that built this library, and what it was built from: a JSON
 * object with "pytorch_version", "mode" and "models", the fingerprints in its manifest.json. */
SELECTIVE_API const char* selective_version(void);
SELECTIVE_API const char* selective_built_from(void);

/* How many threads the operators of every model use: 1 to SELECTIVE_MAX_THREADS.
 * It waits for the runs in progress, and fails if a custom operator calls it. */
SELECTIVE_API int selective_set_threads(int count);

/* Loading fails, naming every one, if the model has operators that this library lacks. */
SELECTIVE_API selective_model* selective_model_load(const char* path);
SELECTIVE_API selective_model* selective_model_load_buffer(const void* data, size_t size);
SELECTIVE_API void selective_model_free(selective_model* model);

/* Since 2. Reads `size` bytes from `offset`, straight into the weights. The descriptor keeps its
 * position, and may be closed afterwards. */
SELECTIVE_API selective_model* selective_model_load_descriptor(
    int descriptor, int64_t offset, int64_t size);

/* Since 2. The weights stay in the buffer, which must outlast the model and its results, unchanged.
 * It is never written to: a weight is copied when an operator asks to write to it. The weights are
 * copied at once if the model is a flatbuffer, or if `data` is not a multiple of 16. */
SELECTIVE_API selective_model* selective_model_load_borrowed(const void* data, size_t size);

/* Since 2. Dicts of strings. The first has the content of each extra file. The second has each
 * method's signature, such as "(x: Tensor, n: int = 3) -> Tensor", or "" if the model has none. */
SELECTIVE_API selective_value* selective_model_extra_files(const selective_model* model);
SELECTIVE_API selective_value* selective_model_methods(const selective_model* model);

/* Whether the model's later runs turn writes and views into copies. Turning that on fails unless
 * the library has the functionalization part. */
SELECTIVE_API int selective_model_functionalize(selective_model* model, int enabled);

/* Arguments left off the end take their defaults. */
SELECTIVE_API selective_value* selective_model_run(
    selective_model* model, const char* method, selective_value* const* arguments, size_t count);

/* Making values. Text is UTF-8. A tensor's data is row-major, and is copied. */
SELECTIVE_API selective_value* selective_none(void);
SELECTIVE_API selective_value* selective_bool(int value);
SELECTIVE_API selective_value* selective_int(int64_t value);
SELECTIVE_API selective_value* selective_float(double value);
SELECTIVE_API selective_value* selective_string(const char* text, size_t size);
SELECTIVE_API selective_value* selective_tensor(
    selective_dtype dtype, const int64_t* shape, size_t rank, const void* data, size_t size);
SELECTIVE_API selective_value* selective_list(selective_value* const* items, size_t count);
SELECTIVE_API selective_value* selective_tuple(selective_value* const* items, size_t count);
SELECTIVE_API selective_value* selective_dict(
    selective_value* const* keys, selective_value* const* items, size_t count);
SELECTIVE_API void selective_value_free(selective_value* value);

/* Since 2. A tensor over the caller's `size` bytes. Each run reads them afresh, and a model that
 * writes to its argument writes to them. Strides count elements, and NULL means row-major.
 *
 * A result or a model may keep the tensor. When nothing does, `release(context)` is called, unless
 * it is NULL or this function failed. It must not call this API.
 * A library built in traced mode runs on a row-major copy, and writes back what changed. */
SELECTIVE_API selective_value* selective_tensor_borrow(
    selective_dtype dtype, const int64_t* shape, const int64_t* strides, size_t rank, void* data,
    size_t size, void (*release)(void* context), void* context);

/* Reading values. A pointer into a value lasts as long as the value. */
SELECTIVE_API int selective_value_kind(const selective_value* value); /* a selective_kind */
SELECTIVE_API int selective_value_bool(const selective_value* value);
SELECTIVE_API int selective_value_int(const selective_value* value, int64_t* result);
SELECTIVE_API int selective_value_float(const selective_value* value, double* result);
SELECTIVE_API const char* selective_value_string(const selective_value* value, size_t* size);

/* Lists, tuples and dicts. A dict keeps the order of insertion. */
SELECTIVE_API int64_t selective_value_length(const selective_value* value);
SELECTIVE_API selective_value* selective_value_item(const selective_value* value, size_t index);
SELECTIVE_API selective_value* selective_value_key(const selective_value* dict, size_t index);
/* Since 2. The kind declared for a list's items or a dict's keys, even if there are none.
 * It is SELECTIVE_KIND_OTHER unless that is a bool, an int, a float, a string or a tensor. */
SELECTIVE_API int selective_value_declared_kind(const selective_value* container);

SELECTIVE_API int selective_tensor_dtype(const selective_value* tensor); /* a selective_dtype */
SELECTIVE_API const int64_t* selective_tensor_shape(const selective_value* tensor, size_t* rank);
SELECTIVE_API int64_t selective_tensor_size(const selective_value* tensor); /* in bytes */
/* Copies the elements out in row-major order, whatever the tensor's strides. */
SELECTIVE_API int selective_tensor_read(const selective_value* tensor, void* data, size_t size);
/* Since 2. The first element, in place, and the steps in elements from it to the others. A result
 * may share this memory with an argument, or with the model's state, which then cannot grow. */
SELECTIVE_API const void* selective_tensor_data(const selective_value* tensor);
SELECTIVE_API const int64_t* selective_tensor_strides(const selective_value* tensor, size_t* rank);

#ifdef __cplusplus
}
#endif

#endif
