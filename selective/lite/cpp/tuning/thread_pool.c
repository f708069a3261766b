// In place of pthreadpool's pthreads.c, which waits for every worker to report after each job. On
// a busy processor that is a wait for the scheduler, when the caller has done all the work already.
//
// Here a job is open while the caller works on it. A worker joins if it comes in time, and the
// caller waits only for those that joined. Any thread takes over the shares of those that are late.
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <../src/threadpool-object.h>
#include <../src/threadpool-utils.h>

// A worker may come to a job twice. The fast path would then count a finished share below zero
// once too often, and take it for one with work left.
#if PTHREADPOOL_USE_FASTPATH
#error "this pool needs PTHREADPOOL_USE_FASTPATH=0"
#endif

// `command` counts the jobs in steps of two. `has_active_threads` counts who has joined, likewise.
enum { STOP = 1, OPEN = 1, STEP = 2 };
enum { SPIN_NANOSECONDS = 100000 };

static uint32_t* jobs_of(struct pthreadpool* pool) {
  return (uint32_t*)&pool->command;
}

static uint32_t* gate_of(struct pthreadpool* pool) {
  return (uint32_t*)&pool->has_active_threads;
}

static void wake(uint32_t* word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// Nobody waits for an idle worker, so it may give way to any thread that wants its core.
static uint32_t changed(uint32_t* word, uint32_t from, bool gives_way) {
  const int64_t deadline = now() + SPIN_NANOSECONDS;
  uint32_t value;
  while ((value = __atomic_load_n(word, __ATOMIC_ACQUIRE)) == from) {
    if (now() > deadline) {
      syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, from, NULL);
    } else if (gives_way) {
      sched_yield();
    }
  }
  return value;
}

static void work(struct pthreadpool* pool, struct thread_info* thread) {
  const bool flushes = pool->flags & PTHREADPOOL_FLAG_DISABLE_DENORMALS;
  const struct fpu_state before = get_fpu_state();
  if (flushes) disable_fpu_denormals();
  ((thread_function_t)pthreadpool_load_relaxed_void_p(&pool->thread_function))(pool, thread);
  if (flushes) set_fpu_state(before);
}

static bool join(uint32_t* gate) {
  uint32_t seen = __atomic_load_n(gate, __ATOMIC_RELAXED);
  while (seen & OPEN) {
    if (__atomic_compare_exchange_n(
            gate, &seen, seen + STEP, true, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
      return true;
    }
  }
  return false;
}

// One that was late for a job may join the next one twice. The second time it finds no work.
static void* serve(void* argument) {
  struct thread_info* thread = argument;
  struct pthreadpool* pool = thread->threadpool;
  for (uint32_t job = 0; !((job = changed(jobs_of(pool), job, true)) & STOP);) {
    if (join(gate_of(pool))) {
      work(pool, thread);
      if (__atomic_sub_fetch(gate_of(pool), STEP, __ATOMIC_RELEASE) == 0) wake(gate_of(pool));
    }
  }
  return NULL;
}

struct pthreadpool* pthreadpool_create(size_t count) {
  count = count ? count : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
  struct pthreadpool* pool = pthreadpool_allocate(count);
  if (!pool) return NULL;
  pool->threads_count = fxdiv_init_size_t(count);
  pthread_mutex_init(&pool->execution_mutex, NULL);
  for (size_t place = 0; place < count; ++place) {
    struct thread_info* thread = &pool->threads[place];
    thread->thread_number = place;
    // A worker that cannot be started is only always late.
    thread->threadpool = pool;
    if (place == 0 || pthread_create(&thread->thread_object, NULL, serve, thread) != 0) {
      thread->threadpool = NULL;
    }
  }
  return pool;
}

void pthreadpool_destroy(struct pthreadpool* pool) {
  if (!pool) return;
  __atomic_or_fetch(jobs_of(pool), STOP, __ATOMIC_RELEASE);
  wake(jobs_of(pool));
  for (size_t place = 0; place < pool->threads_count.value; ++place) {
    if (pool->threads[place].threadpool) pthread_join(pool->threads[place].thread_object, NULL);
  }
  pthread_mutex_destroy(&pool->execution_mutex);
  pthreadpool_deallocate(pool);
}

void pthreadpool_parallelize(
    struct pthreadpool* pool, thread_function_t function, const void* parameters, size_t size,
    void* task, void* context, size_t items, uint32_t flags) {
  pthread_mutex_lock(&pool->execution_mutex);
  pthreadpool_store_relaxed_void_p(&pool->thread_function, (void*)function);
  pthreadpool_store_relaxed_void_p(&pool->task, task);
  pthreadpool_store_relaxed_void_p(&pool->argument, context);
  pthreadpool_store_relaxed_uint32_t(&pool->flags, flags);
  if (size) memcpy(&pool->params, parameters, size);
  const size_t count = pool->threads_count.value;
  for (size_t place = 0, start = 0; place < count; ++place) {
    const size_t share = items / count + (place < items % count);
    pthreadpool_store_relaxed_size_t(&pool->threads[place].range_start, start);
    pthreadpool_store_relaxed_size_t(&pool->threads[place].range_length, share);
    pthreadpool_store_relaxed_size_t(&pool->threads[place].range_end, start += share);
  }

  __atomic_store_n(gate_of(pool), OPEN, __ATOMIC_RELEASE);
  __atomic_add_fetch(jobs_of(pool), STEP, __ATOMIC_RELEASE);
  wake(jobs_of(pool));
  work(pool, &pool->threads[0]);
  uint32_t joined = __atomic_sub_fetch(gate_of(pool), OPEN, __ATOMIC_ACQUIRE);
  while (joined) joined = changed(gate_of(pool), joined, false);
  pthread_mutex_unlock(&pool->execution_mutex);
}
