// Releases what the user has destroyed, once the work that uses it has ended.
//
// 1. A destructor gives its backend object to defer(), with the stamps of its last uses.
// 2. The garbage waits in the queue of each of those timelines in turn, in order of completion.
//    collect() polls the timelines, on the thread pool every few milliseconds while any waits.
// 3. Most garbage is then released. But some releases wait for all the device's work, and hold up
//    other threads' launches meanwhile. That garbage goes to the backlog, where an allocation of
//    the same kind and a similar size can take it back.
// 4. tidy() releases the backlog when the context has been quiet for a while. It closes the gate of
//    the timelines first, so that no launch slips in ahead of a release.
// 5. A context may never be quiet. Once the backlog is at its budget, the next call that would add
//    to it pays: make_room() waits for the device, and releases half.
// 6. A call that finds no memory or descriptor has reclaim() release everything, and tries again.
// 7. The reclaimer outlives its context until all is released, the backend's context last.
//
// Steps 4 to 7 never run beside work that waits for other ranks, and wait for it only so long.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "backend/context.hpp"
#include "core/device/device.hpp"
#include "core/lifetime/event_watcher.hpp"
#include "core/lifetime/peer_work.hpp"
#include "core/lifetime/timelines.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::core {

// Destroying it is the release.
struct Garbage : support::Immovable {
  virtual ~Garbage() = default;

  bool blocks = false;      // whether the release can wait for unrelated work
  bool awaited = false;     // whether the user wants to hear of it
  std::uint64_t bytes = 0;  // for the budget
};

// Garbage that runs `release`, and then drops what that has captured.
template <class Function>
std::unique_ptr<Garbage> make_garbage(Function release) {
  struct Call final : Garbage {
    explicit Call(Function&& given) : function(std::move(given)) {}
    ~Call() override { function(); }
    Function function;
  };
  return std::make_unique<Call>(std::move(release));
}

class Reclaimer : public std::enable_shared_from_this<Reclaimer>, support::Immovable {
 public:
  // Keeps released memory for reuse.
  class Cache : support::Immovable {
   public:
    virtual ~Cache() = default;
    // Lets go of what has been idle. Returns whether to call it again.
    virtual bool tidy() = 0;
    // Lets go of all that is free.
    virtual void clear() = 0;
  };

  static std::shared_ptr<Reclaimer> create(const Device& device,
                                           std::shared_ptr<backend::Context> native);
  Reclaimer(const Device& device, std::shared_ptr<backend::Context> native)
      : device_(device), native_(std::move(native)) {}

  // Those of every context, closing ones too.
  static std::vector<std::shared_ptr<Reclaimer>> all();

  [[nodiscard]] const std::shared_ptr<backend::Context>& native() const { return native_; }
  Timelines& timelines() { return timelines_; }
  EventWatcher& events() { return *events_; }
  // Once, before any other use.
  void set_cache(std::unique_ptr<Cache> cache) { cache_ = std::move(cache); }

  void defer(std::unique_ptr<Garbage> garbage, Stamps&& last_uses);
  // Call it after adding to the cache.
  void tidy_soon() {
    if (!tidying_.wanted.load()) [[unlikely]]
      start_tidying();
  }

  // Collects from a few timelines, unless another thread is at it. It does not block.
  void collect_some();
  // Blocks until the uses of all garbage so far have ended, and collects it.
  void collect_all(Patience patience = Patience::brief);
  // Takes the latest garbage for which `fits` holds back out of the backlog. Null if there is none.
  std::unique_ptr<Garbage> take_back(const std::function<bool(const Garbage&)>& fits);
  // Before making something whose release will block.
  void make_room();
  // Releases the backlog, and blocks as long as that takes.
  void release_backlog(Patience patience = Patience::brief);
  // Releases the backlog and all that is cached. It waits for no timeline.
  void release_unused();
  // Releases all garbage, and all that is cached.
  void reclaim();
  // The same for all contexts but one: on a device, or on any if that is null.
  static void reclaim_others(const Reclaimer* but, const Device* device);

  // Calls `function` again while it lacks memory or descriptors and more can be reclaimed: first
  // from `own`, if there is one, then from other contexts.
  template <class Function>
  static decltype(auto) retry(Reclaimer* own, const Function& function) {
    for (int failures = 0;; ++failures) {
      try {
        return function();
      } catch (const support::Error& error) {
        if (!reclaim_for(error, own, failures)) throw;
      }
    }
  }
  static bool reclaim_for(const support::Error& error, Reclaimer* own, int earlier_failures);

  // Ends the backend's context once its work is done: in the background, or before returning.
  void close();
  void close_now();

  // Garbage whose release blocks counts against the budget from its defer() on.
  std::atomic<std::uint64_t> budget_bytes{256ULL << 20};
  std::atomic<std::uint64_t> budget_count{128};

 private:
  using Clock = std::chrono::steady_clock;
  using Again = std::optional<support::ThreadPool::Delay>;

  struct Entry {
    std::unique_ptr<Garbage> garbage;
    Stamps uses;  // other than the one that it is queued for
    Clock::time_point since;
  };

  struct Queue {
    Epoch latest = 0;  // that any garbage waits for, queued here yet or not
    std::multimap<Epoch, Entry> entries;
  };

  // Steps on the thread pool.
  struct Loop {
    std::atomic<bool> running{false};
    std::atomic<bool> wanted{false};  // another step is to come
  };

  // These need the lock.
  std::unique_ptr<Garbage> file(Entry entry);
  std::unique_ptr<Garbage> remove_from_backlog(const std::deque<Entry>::iterator& entry);

  void start(Loop& loop, support::ThreadPool::Delay first, Again (Reclaimer::*step)());
  void start_tidying();
  Again collect();
  void collect_from(const std::shared_ptr<Timeline>& timeline, Epoch epoch);
  [[nodiscard]] Stamps latest_uses() const;
  Again tidy();
  Again release_if_idle();
  void release_while(const std::function<bool(const Entry&)>& wanted);
  [[nodiscard]] bool fills(std::uint64_t part_of_budget) const;
  void finish();

  const Device& device_;
  std::shared_ptr<backend::Context> native_;  // null once finished
  Timelines timelines_;
  std::shared_ptr<EventWatcher> events_ = std::make_shared<EventWatcher>();
  std::unique_ptr<Cache> cache_;  // outlives the garbage, which may return to it

  Loop collecting_;
  Loop tidying_;
  std::atomic<bool> closing_{false};

  std::shared_mutex open_;  // held by other than the context's own calls, to keep finish() away
  // Held while garbage is out of the lists but not yet released, so that reclaim() misses none.
  std::mutex releasing_mutex_;
  Stamps probe_;
  bool probe_is_fresh_ = false;
  std::mutex collecting_mutex_;
  std::shared_ptr<Timeline> last_collected_;

  mutable std::mutex mutex_;
  std::map<std::shared_ptr<Timeline>, Queue> queues_;
  std::deque<Entry> backlog_;      // oldest first
  std::size_t awaited_count_ = 0;  // in the backlog
  std::atomic<std::uint64_t> blocking_bytes_{0};
  std::atomic<std::uint64_t> blocking_count_{0};
};

}  // namespace gpukit::core
