// The C API's models from files, memory and descriptors, with no second copy of the weights.
#include "api.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/COWDeleter.h>
#include <c10/util/ScopeExit.h>
#include <caffe2/serialize/inline_container.h>
#include <fcntl.h>
#include <torch/csrc/jit/serialization/import_read.h>
#include <torch/csrc/jit/serialization/storage_context.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <istream>

#ifdef __linux__
// off_t has 32 bits on 32-bit Android.
#define lseek lseek64
#define pread pread64
#else
#define O_LARGEFILE 0
#endif

extern "C" unsigned long mz_crc32(unsigned long so_far, const unsigned char* data, size_t size);

namespace selective {
namespace {

using caffe2::serialize::PyTorchStreamReader;
using torch::jit::DeserializationStorageContext;

constexpr int64_t zip_header_size = 30, zip_method_offset = 8, zip_checksum_offset = 14;
// Where the header has no checksum, these bytes follow the data: a signature, then the checksum.
constexpr uint64_t zip_trailer_size = 8;
// What PyTorch's allocator leaves after each block, for XNNPACK's kernels to read.
constexpr uint64_t padding_size = 16;
constexpr uintptr_t weight_alignment = 16;
// Of the operators in operators/, as in core/compiled.py.
constexpr long operators_version = 1;

// A model's bytes: at `data`, or else at `start` in the descriptor's file.
struct Source : std::streambuf {
  const char* data = nullptr;
  int descriptor = -1;
  int64_t start = 0, size = 0, position = 0;

  std::streamsize xsgetn(char* to, std::streamsize wanted) override {
    const int64_t count = std::min<int64_t>(wanted, size - position);
    int64_t done = data ? count : 0;
    prepare_to_fill(to, count);
    if (data && count > 0) {
      std::memcpy(to, data + position, count);
    }
    while (done < count) {
      const size_t part = std::min<int64_t>(count - done, INT32_MAX);
      const ssize_t got = pread(descriptor, to + done, part, start + position + done);
      if (got == 0 || (got < 0 && errno != EINTR)) break;
      done += std::max<ssize_t>(got, 0);
    }
    position += done;
    return done;
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode which) override {
    const int64_t base = from == std::ios::beg ? 0 : from == std::ios::cur ? position : size;
    return seekpos(base + offset, which);
  }

  pos_type seekpos(pos_type place, std::ios::openmode) override {
    const int64_t wanted = place;
    return wanted < 0 || wanted > size ? -1 : position = wanted;
  }
};

// What this thread is loading, if its weights are to stay where they are.
thread_local const Source* borrowed = nullptr;

selective_model* load_from(Source& source, bool is_borrowed) {
  std::istream in(&source);
  borrowed = is_borrowed ? &source : nullptr;
  selective_model* model = guarded<selective_model*>(nullptr, [&] { return load(in); });
  borrowed = nullptr;
  return model;
}

selective_model* load_memory(const void* data, size_t size, bool is_borrowed) {
  Source source;
  const bool is_sound = guarded(false, [&] {
    require(size <= PTRDIFF_MAX, "the model's size is too large");
    source.data = static_cast<const char*>(required(data));
    source.size = size;
    return true;
  });
  return is_sound ? load_from(source, is_borrowed) : nullptr;
}

// PyTorch copies such a storage before any write, unless it is the last user of the context.
// This context has one user more, for ever. With that allocator, the memory is taken to be padded.
c10::Storage copied_on_write(const char* data, size_t size) {
  using namespace c10::impl::cow;
  static auto* const context = new COWDeleterContext({nullptr, c10::detail::deleteNothing});
  context->increment_refcount();
  c10::DataPtr pointer(const_cast<char*>(data), context, cow_deleter, c10::kCPU);
  return {c10::Storage::use_byte_size_t(), size, std::move(pointer), c10::GetCPUAllocator()};
}

bool has_its_checksum(const char* header, const char* data, size_t size) {
  const uint32_t sum = mz_crc32(0, reinterpret_cast<const unsigned char*>(data), size);
  return std::memcmp(header + zip_checksum_offset, &sum, 4) == 0 ||
      std::memcmp(data + size + 4, &sum, 4) == 0;
}

// The weights that can be used where they are. PyTorch reads the others, or finds them damaged.
void add_weights(
    PyTorchStreamReader& reader, const std::string& folder, DeserializationStorageContext& to) {
  for (const std::string& name : reader.getAllRecords()) {
    if (name.rfind(folder, 0) != 0) continue;
    const uint64_t size = reader.getRecordSize(name), offset = reader.getRecordOffset(name);
    // To find that offset, it has just read the entry's header.
    const char* header = borrowed->data + borrowed->position - zip_header_size;
    const bool is_stored = std::memcmp(header, "PK\3\4", 4) == 0 &&
        std::memcmp(header + zip_method_offset, "\0\0", 2) == 0;
    const uint64_t end = borrowed->size - std::max(zip_trailer_size, padding_size);
    if (is_stored && size > 0 && offset <= end && size <= end - offset &&
        reinterpret_cast<uintptr_t>(borrowed->data + offset) % weight_alignment == 0 &&
        has_its_checksum(header, borrowed->data + offset, size)) {
      to.addStorage(name.substr(folder.size()), copied_on_write(borrowed->data + offset, size));
    }
  }
}

// A newer operator of the same name might take other arguments, or mean something else.
void require_known_operators(PyTorchStreamReader& reader) {
  constexpr char entry[] = "selective.json", key[] = "\"operators_version\":";
  if (!reader.hasRecord(entry)) return;
  const auto [data, size] = reader.getRecord(entry);
  const std::string notes(static_cast<const char*>(data.get()), size);
  const char* const found = std::strstr(notes.c_str(), key);
  const long version = found ? std::strtol(found + std::strlen(key), nullptr, 10) : 0;
  TORCH_CHECK(
      version <= operators_version, "the model uses version ", version,
      " of selective's operators, and this runtime has version ", operators_version,
      ". Build the runtime again with the selective that compiled it.");
}

} // namespace
} // namespace selective

namespace torch::jit {

// PyTorch's loader is compiled to call this in place of readArchiveAndTensors: see jobs.py.
IValue readArchiveInPlace(
    const std::string& archive_name, const std::string& pickle_prefix,
    const std::string& tensor_prefix, std::optional<TypeResolver> type_resolver,
    std::optional<ObjLoader> obj_loader, std::optional<at::Device> device,
    caffe2::serialize::PyTorchStreamReader& reader, c10::TypePtr (*type_parser)(const std::string&),
    std::shared_ptr<DeserializationStorageContext> storages) {
  if (archive_name == "bytecode") selective::require_known_operators(reader);
  if (selective::borrowed) {
    storages = std::make_shared<DeserializationStorageContext>();
    const std::string folder = tensor_prefix.empty() ? archive_name + "/" : tensor_prefix;
    selective::add_weights(reader, folder, *storages);
  }
  return readArchiveAndTensors(
      archive_name, pickle_prefix, tensor_prefix, std::move(type_resolver), std::move(obj_loader),
      device, reader, type_parser, std::move(storages));
}

} // namespace torch::jit

using namespace selective;

selective_model* selective_model_load(const char* path) {
  return guarded<selective_model*>(nullptr, [&] {
    Source source;
    source.descriptor = open(required(path), O_RDONLY | O_CLOEXEC | O_LARGEFILE);
    const auto closed = c10::make_scope_exit([&] {
      if (source.descriptor >= 0) close(source.descriptor);
    });
    if (source.descriptor < 0 || (source.size = lseek(source.descriptor, 0, SEEK_END)) < 0) {
      throw std::runtime_error(std::string("cannot open ") + path + ": " + std::strerror(errno));
    }
    return load_from(source, false);
  });
}

selective_model* selective_model_load_buffer(const void* data, size_t size) {
  return load_memory(data, size, false);
}

selective_model* selective_model_load_borrowed(const void* data, size_t size) {
  return load_memory(data, size, true);
}

selective_model* selective_model_load_descriptor(int descriptor, int64_t offset, int64_t size) {
  return guarded<selective_model*>(nullptr, [&] {
    require(
        offset >= 0 && size > 0 && size <= INT64_MAX - offset,
        "the model's offset or size is out of range");
    char last = 0;
    const ssize_t got = pread(descriptor, &last, 1, offset + size - 1);
    require(got >= 0, "the descriptor is not that of a file that is open for reading");
    require(got == 1, "the file ends before the model does");
    Source source;
    source.descriptor = descriptor;
    source.start = offset;
    source.size = size;
    return load_from(source, false);
  });
}
