// Follows the blocks that one host thread runs for a launch, access by access.
//
// A kernel calls before each access. One that is outside its memory, or misaligned, ends the launch
// there. Any other goes into the shadow of its memory, which gives the earlier accesses that it
// races with. What needs the access to have happened, such as comparing the values of two writes,
// is settled at the kernel's next call.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backend/cpu/block.hpp"
#include "backend/cpu/check/block_order.hpp"
#include "backend/cpu/check/skipped_barriers.hpp"
#include "backend/cpu/check/suspicion.hpp"
#include "backend/cpu/check/traits.hpp"
#include "backend/cpu/check/traps.hpp"

namespace gpukit::backend::cpu::check {

// Part of a region that a launch may use.
struct Window {
  Span bounds;
  RegionPointer region;
  unsigned argument = 0;  // from 1; 0 for none
  bool holds_numbers = false;
};

// What the watchers of one launch share.
struct Watched {
  // Names the page that a host thread is about to write, until it has.
  struct alignas(64) Store {
    std::atomic<std::uint64_t> mark = 0;
  };

  Past past;
  std::vector<Window> windows;
  std::uint32_t shared_bytes;
  bool same_value;
  Traits traits;
  std::vector<Store> stores;  // one for each watcher

  std::atomic<std::size_t> watchers = 0;
  std::atomic<bool> halted = false;
  std::atomic<bool> raced = false;
  std::mutex mutex = {};
  Suspicions suspicions = {};
  std::array<Knowledge, 2> at_grid_barrier = {};  // the barriers take turns
};

class Watcher final : public BlockWatcher, private Viewpoint {
 public:
  Watcher(Watched& launch, BlockRunner& runner);
  ~Watcher() override;

  static void connect(gpukit_cpu::Hooks& hooks);

  void begin_block(std::uint64_t index) override;
  void end_block() override;
  void pause(const gpukit_cpu::Wait& request) override;
  void resume(unsigned thread) override;
  void open_barrier() override;
  void reach_grid_barrier() override;
  void pass_grid_barrier() override;
  bool may_spin(std::chrono::steady_clock::duration time) override;
  void open_warp_barrier(unsigned warp, std::uint32_t mask, std::uint32_t present) override;
  void misuse(const gpukit_cpu::Wait& request, const gpukit_cpu::Wait* other,
              std::string what) override;

 private:
  struct SharedArray {
    Span bounds;
    std::optional<Shadow> shadow = {};
    bool touched = false;  // by this block
  };

  // The memory of an access: one of the two is set.
  struct Target {
    SharedArray* array;
    const Window* window;
  };

  // A write that races with an earlier one, unless it leaves the bytes as they are. If the two are
  // ordered and it changes the bytes, the earlier must be kept for those that race with both.
  struct Overwrite {
    Target target;
    Span span;
    Record access;
    Record earlier;
    bool ordered;
    std::array<std::byte, Page::bytes> before;
  };

  // Runs a hook's body, and leaves the kernel if the launch is to end.
  template <class Body>
  static void enter(const Body& body);
  template <Action action>
  static void on_access(const void* pointer, unsigned long size, const void* site);

  // The rest of the hot path, in accesses.cpp.
  template <Action action>
  void access(Span span, const void* site, std::uint32_t array);
  void atomic(Span span, unsigned how, const void* site);
  void use(std::uint64_t address, std::uint64_t result, bool locked);
  [[nodiscard]] bool is_private(std::uint64_t address, std::uint32_t& array) const;
  void wait_turn(std::uint64_t address, int weight);
  bool find_target(Span span, const Record& access, std::uint32_t array, Target& target);
  template <bool shared, bool plain_read = false>
  void record(const Target& target, Span span, const Record& access, bool reads, bool keep_lock);
  [[nodiscard]] Relation relation_of(const Record& earlier);
  Relation relate(const Record& earlier) override;
  Lead lead_of(const Record& earlier) override;
  void note_race(const Target& target, Span cell, const Record& access, const Record& earlier,
                 Relation relation);
  void await_other_stores(std::uint64_t page, std::size_t first_overwrite);
  void keep_overwritten(const Overwrite& overwrite);
  void publish(const Target& target, std::uint64_t address, bool in_block);
  void acquire(std::uint64_t address, std::uint64_t result, bool locked);
  void settle();

  // The slow paths, in watcher.cpp.
  void touch(SharedArray& array);
  const Window* open_window(Span span, const Record& access);
  void end_thread();
  void expect(Traits trait);
  bool release(std::uint64_t address, const void* site);
  void misaligned(std::uint64_t address, std::uint64_t alignment, Action action, const void* site);
  void outside_object(std::uint64_t address, Action action, const void* site);
  void on_trap(const Trap& trap);

  void report_race(gpukit_finding_kind kind, const Target& target, std::uint64_t address,
                   const Record& access, const Record& earlier);
  void report_unwritten(const Target& target, Span span, const Record& access);
  void report_outside(const Target& target, Span span, const Record& access);
  // Each of these ends the launch.
  void halt(gpukit_finding_kind kind, const Record& access, std::string why);
  void halt(Suspicion suspicion);
  [[nodiscard]] Suspicion suspect(gpukit_finding_kind kind, const Target& target, Span span,
                                  const Record& access, std::string why = "") const;
  [[nodiscard]] Record record_of(Action action, const void* site) const {
    const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(site) - module_.begin;
    return {order_.block(), thread_, action, order_.now(thread_),
            offset < module_.size ? static_cast<std::uint32_t>(offset) : 0};
  }

  static thread_local Watcher* current_;
  static constexpr Span everywhere{0, UINT64_MAX};

  Watched& launch_;
  BlockRunner& runner_;
  Past past_;
  const Run& run_;
  const Code& code_;
  const Span module_;
  const Span thread_locals_;
  const std::uint32_t* const granules_;

  unsigned thread_ = 0;
  Span stack_ = everywhere;    // the thread's; between threads nothing is checked
  int patience_ = 0;           // it yields when this runs out, in case it spins
  std::uint64_t visited_ = 0;  // a bit for each address since then, by hash
  struct Read {
    std::uint64_t address;
    std::uint32_t site;
    unsigned thread;
  };
  std::array<Read, 64> reads_{};  // the latest plain ones, by hash
  std::uint32_t noted_guess_ = 0;
  unsigned grid_barriers_ = 0;
  bool halting_ = false;

  std::vector<SharedArray> arrays_;
  std::vector<SharedArray*> touched_;
  std::vector<Window> windows_;  // the launch's, and then the latest that were looked up
  std::size_t next_window_ = 0;

  bool unsettled_ = false;
  std::uint64_t store_size_ = 0;  // a read of this size may belong to the same assignment
  std::atomic<std::uint64_t>& store_mark_;
  std::uint16_t store_count_ = 0;
  std::vector<Overwrite> overwrites_;
  std::vector<std::pair<std::atomic<std::uint64_t>*, std::uint64_t>> other_stores_;
  Page* locked_ = nullptr;
  // The latest atomic or volatile read.
  struct {
    Span span;
    Region* region = nullptr;  // null if it reaches only this block
    Page* page = nullptr;      // until it is settled, if it wrote
    std::uint64_t offset = 0;  // in the page
    bool polled = false;       // it has yet to acquire
  } flag_;

  BlockOrder order_;
  SkippedBarriers skipped_;
  Suspicions suspicions_;
  Traps traps_;
};

// A failure of the checker's own, such as a lack of memory, cannot pass through the kernel's
// frames.
template <class Body>
[[gnu::always_inline]] inline void Watcher::enter(const Body& body) {
  Watcher* const self = current_;
  if (self == nullptr) return;
  try {
    body(*self);
  } catch (...) {
    self->runner_.fail_with(std::current_exception());
    self->halting_ = true;
  }
  if (self->halting_) [[unlikely]]
    self->runner_.abandon();
}

}  // namespace gpukit::backend::cpu::check
