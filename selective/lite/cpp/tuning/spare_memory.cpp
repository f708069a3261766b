// In place of c10/core/impl/alloc_cpu.cpp. The C library gives large blocks back to the system,
// and each run would then pay for a page fault on every page of its activations.
#include "spare_memory.h"

#include <c10/core/alignment.h>
#include <c10/core/impl/alloc_cpu.h>
#include <c10/util/Exception.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace selective::spare_memory {
namespace {

constexpr size_t cache_line = 64, smallest_kept = 16 << 10;
constexpr uint64_t most_idle_runs = 16;

// At the start of each block.
struct Header {
  size_t capacity;
  uint64_t era; // 0 if it is not to be kept.
  uint64_t freed_in_run;
  Header* next;
};

// PyTorch's allocator puts a guard before the data, which then starts a cache line.
constexpr size_t header_size = cache_line - c10::gAlignment % cache_line;
static_assert(sizeof(Header) <= header_size);

// It is never destroyed, since tensors may be freed as the process ends.
std::mutex& turn() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

Header* spare = nullptr; // The last one freed comes first, and is the likeliest to be cached.
uint64_t era = 1, runs = 0, running = 0;

void drop(Header** link) {
  std::free(std::exchange(*link, (*link)->next));
}

// The smallest that fits, unless half of it would be wasted.
Header* take(size_t size) {
  Header **best = nullptr, **smaller = nullptr;
  for (Header** link = &spare; *link; link = &(*link)->next) {
    const size_t capacity = (*link)->capacity;
    if (capacity < size) {
      if (capacity > size / 2) smaller = link;
    } else if (capacity / 2 <= size && (!best || capacity < (*best)->capacity)) {
      best = link;
    }
  }
  if (best) return std::exchange(*best, (*best)->next);
  // The new block can do this one's job, so tensors that keep growing leave no trail.
  if (smaller) drop(smaller);
  return nullptr;
}

// For a weight that its packed form has replaced. That is a little larger, so the C library would
// keep the hole, and find no use for it.
void give_back_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t size) {
#ifdef __linux__
  const uintptr_t page = sysconf(_SC_PAGESIZE), start = reinterpret_cast<uintptr_t>(data);
  const uintptr_t first = (start + page - 1) / page * page, end = (start + size) / page * page;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
#endif
}

} // namespace

void start_run() {
  const std::scoped_lock mine(turn());
  ++running;
}

void end_run() {
  const std::scoped_lock mine(turn());
  --running, ++runs;
  for (Header** link = &spare; *link;) {
    runs - (*link)->freed_in_run > most_idle_runs ? drop(link) : void(link = &(*link)->next);
  }
}

void release() {
  const std::scoped_lock mine(turn());
  ++era;
  while (spare) drop(&spare);
}

} // namespace selective::spare_memory

using namespace selective::spare_memory;

void* c10::alloc_cpu(size_t size) {
  if (size == 0) return nullptr;
  Header made{size, 0};
  void* block = nullptr;
  if (size >= smallest_kept) {
    const std::scoped_lock mine(turn());
    if (running) made.era = era, block = take(size);
  }
  if (!block) {
    const auto allocate = [&] {
      return size <= PTRDIFF_MAX && posix_memalign(&block, cache_line, header_size + size) == 0;
    };
    TORCH_CHECK(
        allocate() || (release(), allocate()),
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate ", size, " bytes.");
    *static_cast<Header*>(block) = made;
  }
  return static_cast<char*>(block) + header_size;
}

void c10::free_cpu(void* data) {
  if (!data) return;
  Header* const header = reinterpret_cast<Header*>(static_cast<char*>(data) - header_size);
  if (header->capacity >= smallest_kept) {
    const std::scoped_lock mine(turn());
    if (header->era == era) {
      header->freed_in_run = runs;
      header->next = std::exchange(spare, header);
      return;
    }
    if (!header->era && running) give_back_pages(data, header->capacity);
  }
  std::free(header);
}
