#include "backend/gpu/stager.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "backend/gpu/memory.hpp"
#include "support/environment.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::backend::gpu {
namespace {

// A context pins at most 32 MiB, so a device's four stagers pin at most 128 MiB.
constexpr std::uint64_t slot_bytes = 1ULL << 20;
constexpr std::uint64_t most_threads = 16;
constexpr int most_stagers = 4;

// More threads than this gain nothing: the bus is full.
constexpr std::uint64_t default_threads = 12;

// On some hosts a device reads lines that are still in a processor's cache at a quarter of the
// speed. A longer copy pushes them out by itself, and is then quicker with ordinary stores.
constexpr std::uint64_t largest_uncached_copy = 32ULL << 20;

// `to` is aligned.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t size) {
  std::size_t done = 0;
#ifdef __SSE2__
  for (; size - done >= sizeof(__m128i); done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, size - done);
}

// Hands a copy out in whole slots, to whichever thread is ready for one. Smaller pieces would be
// slower, since each costs the stream about as long as a slot takes on the bus.
class Chunks {
 public:
  struct Chunk {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;  // 0 once there are no more
  };

  explicit Chunks(std::uint64_t total) : total_(total) {}

  [[nodiscard]] bool any_left() const { return next_.load(std::memory_order_relaxed) < total_; }

  Chunk next() {
    const std::uint64_t offset = next_.fetch_add(slot_bytes, std::memory_order_relaxed);
    if (offset >= total_) return {};
    support::require_running();
    return {offset, std::min(slot_bytes, total_ - offset)};
  }

 private:
  std::uint64_t total_;
  std::atomic<std::uint64_t> next_{0};
};

}  // namespace

// One thread's two slots: it fills or empties one while the other is on the bus.
class Stager::Lane : support::Immovable {
 public:
  explicit Lane(ContextRef context) : context_(context) {}

  ~Lane() {
    for (CUevent event : events_) {
      if (event != nullptr) release(context_, driver_.EventDestroy, event);
    }
    if (memory_ != nullptr) release(context_, driver_.MemFreeHost, memory_);
  }

  void prepare() {
    for (CUevent& event : events_) {
      if (event == nullptr) driver_.EventCreate(&event, unsigned{CU_EVENT_DISABLE_TIMING});
    }
    if (memory_ == nullptr) driver_.MemHostAlloc(&memory_, 2 * slot_bytes, 0U);
  }

  void upload(const Job& job, Chunks& chunks) {
    for (std::size_t turn = 0;; ++turn) {
      const auto chunk = chunks.next();
      if (chunk.size == 0) return;
      if (turn >= 2) driver_.EventSynchronize(event(turn));
      if (job.size <= largest_uncached_copy) {
        copy_past_caches(slot(turn), job.host + chunk.offset, chunk.size);
      } else {
        std::memcpy(slot(turn), job.host + chunk.offset, chunk.size);
      }
      driver_.MemcpyAsync(job.device + chunk.offset, address_of(slot(turn)), chunk.size,
                          job.stream);
      if (!chunks.any_left()) return;
      driver_.EventRecord(event(turn), job.stream);
    }
  }

  void download(const Job& job, Chunks& chunks) {
    const auto request = [&](std::size_t turn) {
      const auto chunk = chunks.next();
      if (chunk.size == 0) return chunk;
      driver_.MemcpyAsync(address_of(slot(turn)), job.device + chunk.offset, chunk.size,
                          job.stream);
      driver_.EventRecord(event(turn), job.stream);
      return chunk;
    };
    auto chunk = request(0);
    for (std::size_t turn = 0; chunk.size != 0; ++turn) {
      driver_.EventSynchronize(event(turn));
      const auto following = request(turn + 1);
      std::memcpy(job.host + chunk.offset, slot(turn), chunk.size);
      chunk = following;
    }
  }

 private:
  [[nodiscard]] std::byte* slot(std::size_t turn) const {
    return static_cast<std::byte*>(memory_) + turn % 2 * slot_bytes;
  }
  [[nodiscard]] CUevent event(std::size_t turn) const { return events_[turn % 2]; }

  ContextRef context_;
  const Driver& driver_ = context_.driver;
  void* memory_ = nullptr;
  std::array<CUevent, 2> events_{};
};

Stager::Stager(ContextRef context, GpuDevice& device) : context_(context), device_(device) {}

Stager::~Stager() {
  lanes_.clear();
  if (admitted_) --device_.stagers;
}

std::uint64_t Stager::threads() const {
  static const std::uint64_t allowed = support::allowed_cpus();
  const std::uint64_t chosen = threads_;
  return std::min(chosen != UINT64_MAX ? chosen : default_threads, allowed);
}

void Stager::set_threads(std::uint64_t threads) {
  threads_ = std::min(threads, most_threads);
}

// Returns false if there is no pinned memory to be had.
bool Stager::prepare_lanes(std::size_t count) {
  if (!admitted_ && ++device_.stagers > most_stagers) {
    --device_.stagers;
    support::inform("{} other contexts stage copies on this device, so the driver does this one",
                    most_stagers);
    return false;
  }
  admitted_ = true;
  try {
    while (lanes_.size() < count) lanes_.push_back(std::make_unique<Lane>(context_));
    for (std::size_t i = 0; i < count; ++i) lanes_[i]->prepare();
    return true;
  } catch (const support::Error& error) {
    if (error.status() != GPUKIT_ERROR_OUT_OF_MEMORY) throw;
    support::warn("no pinned memory to stage a copy, so the driver does it: {}", error.what());
    return false;
  }
}

bool Stager::copy(const Job& job) {
  if (job.size < smallest_copy) return false;
  const std::size_t count = std::min(threads(), job.size / slot_bytes);
  if (count == 0) return false;

  const Relaxed scope{context_};
  // Earlier work is waited for here, by one thread, and with the slots free for other streams.
  driver_.StreamSynchronize(job.stream);
  const std::scoped_lock lock{mutex_};
  if (!prepare_lanes(count)) return false;

  Chunks chunks{job.size};
  try {
    support::thread_pool().run(count, [&](std::size_t lane) {
      const Relaxed own_scope{context_};
      job.upload ? lanes_[lane]->upload(job, chunks) : lanes_[lane]->download(job, chunks);
    });
  } catch (...) {
    release(context_, driver_.StreamSynchronize, job.stream);  // the slots may still be on the bus
    throw;
  }
  driver_.StreamSynchronize(job.stream);
  return true;
}

}  // namespace gpukit::backend::gpu
