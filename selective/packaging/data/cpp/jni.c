/* The native methods of Native.java, in both its packages: one for each function of the C API.
 *
 * Models and values travel as handles, and text as UTF-8 bytes, since JNI's own strings are in a
 * variant of UTF-8. The Java side checks the arguments and turns failures into exceptions.
 */
#include <jni.h>
#include <selective_runtime.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define ALIAS(name, target) __asm__(".globl _" #name "\n_" #name " = _" #target);
#else
#define ALIAS(name, target) JNIEXPORT __typeof__(target) name __attribute__((alias(#target)));
#endif
#define SIGNATURE(result, name, ...)                             \
  JNIEXPORT result JNICALL Java_selective_runtime_Native_##name( \
      JNIEnv* env, jclass owner, ##__VA_ARGS__)
#define NATIVE(result, name, ...)                                             \
  SIGNATURE(result, name, ##__VA_ARGS__);                                     \
  ALIAS(Java_org_pytorch_Native_##name, Java_selective_runtime_Native_##name) \
  SIGNATURE(result, name, ##__VA_ARGS__)
#define HANDLE(pointer) ((jlong)(intptr_t)(pointer))
#define POINTER(handle) ((void*)(intptr_t)(handle))
#define LENGTH(array) ((size_t)(*env)->GetArrayLength(env, array))

/* Java has no way to see the C API's error for a failure that happens here. */
static void throw_out_of_memory(JNIEnv* env) {
  if (!(*env)->ExceptionCheck(env)) {
    (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/OutOfMemoryError"), "in selective");
  }
}

static void* allocate(JNIEnv* env, size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  if (!memory) {
    throw_out_of_memory(env);
  }
  return memory;
}

/* A copy with a NUL after it, for the caller to free. */
static char* copy_bytes(JNIEnv* env, jbyteArray array) {
  char* copy = allocate(env, LENGTH(array), 1);
  if (copy) {
    (*env)->GetByteArrayRegion(env, array, 0, (jsize)LENGTH(array), (jbyte*)copy);
  }
  return copy;
}

/* A handle is wider than a pointer on 32-bit ABIs. The caller frees the result. */
static selective_value** copy_values(JNIEnv* env, jlongArray handles) {
  const size_t count = LENGTH(handles);
  selective_value** values = allocate(env, count, sizeof *values);
  for (size_t i = 0; values && i < count; ++i) {
    jlong handle;
    (*env)->GetLongArrayRegion(env, handles, (jsize)i, 1, &handle);
    values[i] = POINTER(handle);
  }
  return values;
}

static jbyteArray new_bytes(JNIEnv* env, const char* text, size_t size) {
  if (size > INT32_MAX) {
    throw_out_of_memory(env);
    return NULL;
  }
  jbyteArray array = (*env)->NewByteArray(env, (jsize)size);
  if (array) {
    (*env)->SetByteArrayRegion(env, array, 0, (jsize)size, (const jbyte*)text);
  }
  return array;
}

static jbyteArray new_text(JNIEnv* env, const char* text) {
  return new_bytes(env, text, strlen(text));
}

/* The caller frees the result. */
static int64_t* copy_longs(JNIEnv* env, jlongArray array) {
  int64_t* copy = allocate(env, LENGTH(array), sizeof *copy);
  if (copy) {
    (*env)->GetLongArrayRegion(env, array, 0, (jsize)LENGTH(array), (jlong*)copy);
  }
  return copy;
}

static jlongArray new_longs(JNIEnv* env, const int64_t* numbers, size_t count) {
  jlongArray array = (*env)->NewLongArray(env, (jsize)count);
  if (array && count > 0) {
    (*env)->SetLongArrayRegion(env, array, 0, (jsize)count, (const jlong*)numbers);
  }
  return array;
}

NATIVE(jbyteArray, lastError) {
  return new_text(env, selective_last_error());
}

NATIVE(jint, setThreads, jint count) {
  return selective_set_threads(count);
}

NATIVE(jlong, load, jbyteArray path) {
  char* text = copy_bytes(env, path);
  selective_model* model = text ? selective_model_load(text) : NULL;
  free(text);
  return HANDLE(model);
}

NATIVE(jlong, loadBytes, jbyteArray content) {
  const size_t size = LENGTH(content);
  jbyte* bytes = (*env)->GetByteArrayElements(env, content, NULL);
  if (!bytes) {
    throw_out_of_memory(env);
    return 0;
  }
  selective_model* model = selective_model_load_buffer(bytes, size);
  (*env)->ReleaseByteArrayElements(env, content, bytes, JNI_ABORT);
  return HANDLE(model);
}

NATIVE(void, freeModel, jlong model) {
  selective_model_free(POINTER(model));
}

NATIVE(jlong, run, jlong model, jbyteArray method, jlongArray arguments) {
  char* name = copy_bytes(env, method);
  selective_value** values = name ? copy_values(env, arguments) : NULL;
  selective_value* result =
      values ? selective_model_run(POINTER(model), name, values, LENGTH(arguments)) : NULL;
  free(values);
  free(name);
  return HANDLE(result);
}

NATIVE(jlong, newNone) {
  return HANDLE(selective_none());
}

NATIVE(jlong, newBool, jboolean value) {
  return HANDLE(selective_bool(value));
}

NATIVE(jlong, newInt, jlong value) {
  return HANDLE(selective_int(value));
}

NATIVE(jlong, newFloat, jdouble value) {
  return HANDLE(selective_float(value));
}

NATIVE(jlong, newString, jbyteArray bytes) {
  char* text = copy_bytes(env, bytes);
  selective_value* value = text ? selective_string(text, LENGTH(bytes)) : NULL;
  free(text);
  return HANDLE(value);
}

NATIVE(jlong, newTensor, jint dtype, jlongArray shape, jobject buffer) {
  const size_t rank = LENGTH(shape);
  int64_t* sizes = copy_longs(env, shape);
  if (!sizes) {
    return 0;
  }
  selective_value* tensor = selective_tensor(
      (selective_dtype)dtype, sizes, rank, (*env)->GetDirectBufferAddress(env, buffer),
      (size_t)(*env)->GetDirectBufferCapacity(env, buffer));
  free(sizes);
  return HANDLE(tensor);
}

NATIVE(jlong, newSequence, jlongArray items, jboolean is_tuple) {
  selective_value** values = copy_values(env, items);
  selective_value* sequence =
      values ? (is_tuple ? selective_tuple : selective_list)(values, LENGTH(items)) : NULL;
  free(values);
  return HANDLE(sequence);
}

NATIVE(jlong, newDict, jlongArray keys, jlongArray items) {
  selective_value** names = copy_values(env, keys);
  selective_value** values = names ? copy_values(env, items) : NULL;
  selective_value* dict = values ? selective_dict(names, values, LENGTH(keys)) : NULL;
  free(values);
  free(names);
  return HANDLE(dict);
}

NATIVE(void, freeValue, jlong value) {
  selective_value_free(POINTER(value));
}

NATIVE(jint, kind, jlong value) {
  return selective_value_kind(POINTER(value));
}

/* The next four cannot fail: Java has asked for the value's kind first. */
NATIVE(jboolean, boolOf, jlong value) {
  return selective_value_bool(POINTER(value)) == 1;
}

NATIVE(jlong, intOf, jlong value) {
  int64_t result = 0;
  selective_value_int(POINTER(value), &result);
  return result;
}

NATIVE(jdouble, floatOf, jlong value) {
  double result = 0;
  selective_value_float(POINTER(value), &result);
  return result;
}

NATIVE(jbyteArray, stringOf, jlong value) {
  size_t size = 0;
  const char* text = selective_value_string(POINTER(value), &size);
  return new_bytes(env, text, size);
}

NATIVE(jlong, length, jlong value) {
  return selective_value_length(POINTER(value));
}

NATIVE(jlong, item, jlong value, jint index) {
  return HANDLE(selective_value_item(POINTER(value), (size_t)index));
}

NATIVE(jlong, key, jlong dict, jint index) {
  return HANDLE(selective_value_key(POINTER(dict), (size_t)index));
}

NATIVE(jint, dtype, jlong tensor) {
  return selective_tensor_dtype(POINTER(tensor));
}

NATIVE(jlongArray, shape, jlong tensor) {
  size_t rank = 0;
  const int64_t* sizes = selective_tensor_shape(POINTER(tensor), &rank);
  return new_longs(env, sizes, rank);
}

NATIVE(jint, read, jlong tensor, jobject buffer) {
  return selective_tensor_read(
      POINTER(tensor), (*env)->GetDirectBufferAddress(env, buffer),
      (size_t)(*env)->GetDirectBufferCapacity(env, buffer));
}

static JavaVM* machine;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* loader, void* reserved) {
  machine = loader;
  return JNI_VERSION_1_6;
}

/* Tensors are dropped by the thread that calls the C API, which is one of Java's. */
static void release_owner(void* owner) {
  JNIEnv* env;
  if ((*machine)->GetEnv(machine, (void**)&env, JNI_VERSION_1_6) == JNI_OK) {
    (*env)->DeleteGlobalRef(env, owner);
  }
}

NATIVE(jbyteArray, version) {
  return new_text(env, selective_version());
}

NATIVE(jbyteArray, builtFrom) {
  return new_text(env, selective_built_from());
}

NATIVE(jlong, loadDescriptor, jint descriptor, jlong offset, jlong size) {
  return HANDLE(selective_model_load_descriptor(descriptor, offset, size));
}

NATIVE(jlong, loadBuffer, jobject content, jint size, jboolean is_borrowed) {
  const void* data = (*env)->GetDirectBufferAddress(env, content);
  return HANDLE(
      (is_borrowed ? selective_model_load_borrowed : selective_model_load_buffer)(data, size));
}

NATIVE(jlong, extraFiles, jlong model) {
  return HANDLE(selective_model_extra_files(POINTER(model)));
}

NATIVE(jlong, methods, jlong model) {
  return HANDLE(selective_model_methods(POINTER(model)));
}

NATIVE(
    jlong, borrow, jint dtype, jint width, jlongArray shape, jlongArray strides, jobject buffer,
    jlong size, jobject lender) {
  void* data = (*env)->GetDirectBufferAddress(env, buffer);
  /* Java lets a buffer start at any byte, and kernels do not. */
  const int is_copied = !lender || (uintptr_t)data % width != 0;
  void (*release)(void*) = is_copied ? free : release_owner;
  void* context = is_copied ? allocate(env, size, 1) : (*env)->NewGlobalRef(env, lender);
  if (!context) {
    throw_out_of_memory(env);
    return 0;
  }
  if (is_copied && data) {
    data = memcpy(context, data, size);
  }
  int64_t* sizes = copy_longs(env, shape);
  int64_t* steps = sizes ? copy_longs(env, strides) : NULL;
  selective_value* tensor = steps
      ? selective_tensor_borrow(dtype, sizes, steps, LENGTH(shape), data, size, release, context)
      : NULL;
  if (!tensor) {
    release(context);
  }
  free(steps);
  free(sizes);
  return HANDLE(tensor);
}

NATIVE(jint, declaredKind, jlong container) {
  return selective_value_declared_kind(POINTER(container));
}

NATIVE(jlongArray, strides, jlong tensor) {
  size_t rank = 0;
  const int64_t* steps = selective_tensor_strides(POINTER(tensor), &rank);
  return new_longs(env, steps, rank);
}

NATIVE(jobject, view, jlong tensor, jint size) {
  const void* data = selective_tensor_data(POINTER(tensor));
  return data ? (*env)->NewDirectByteBuffer(env, (void*)data, size) : NULL;
}

NATIVE(jobject, allocate, jint size) {
  void* memory = allocate(env, size, 1);
  jobject buffer = memory ? (*env)->NewDirectByteBuffer(env, memory, size) : NULL;
  if (!buffer) {
    free(memory);
  }
  return buffer;
}

NATIVE(void, free, jobject buffer) {
  free((*env)->GetDirectBufferAddress(env, buffer));
}
