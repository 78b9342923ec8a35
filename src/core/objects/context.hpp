#pragma once

#include <gpukit/context.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "backend/context.hpp"
#include "core/device/device.hpp"
#include "core/device/faults.hpp"
#include "core/lifetime/reclaimer.hpp"
#include "core/memory/allocator.hpp"
#include "core/objects/observer.hpp"

namespace gpukit::core {

// One for each native context, however many handles it has.
class Context : public std::enable_shared_from_this<Context>, support::Immovable {
 public:
  // `flags` are GPUKIT_CONTEXT_ bits.
  static std::shared_ptr<Context> open(Device& device, std::uint32_t flags,
                                       MakeObservers make_observers);
  static std::shared_ptr<Context> borrow(Device& device, void* native, std::uint32_t flags,
                                         MakeObservers make_observers);

  Context(Device& device, std::shared_ptr<backend::Context> native, bool borrowed,
          MakeObservers make_observers);
  ~Context();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] backend::Context& native() const { return *reclaimer_->native(); }
  [[nodiscard]] Faults& faults() const { return *faults_; }
  [[nodiscard]] const std::shared_ptr<Faults>& shared_faults() const { return faults_; }
  [[nodiscard]] Reclaimer& reclaimer() const { return *reclaimer_; }
  [[nodiscard]] Timelines& timelines() const { return reclaimer_->timelines(); }
  [[nodiscard]] Allocator& allocator() const { return *allocator_; }
  [[nodiscard]] const Observers& observers() const { return observers_; }
  [[nodiscard]] bool debug() const { return debug_.load(); }
  // What observers want on each side of a new buffer, if any wants to hear of it.
  [[nodiscard]] std::optional<std::uint64_t> margin() const {
    const std::uint64_t bytes = margin_.load();
    return bytes != no_margin ? std::optional{bytes} : std::nullopt;
  }
  [[nodiscard]] bool checks() const { return checks_; }
  // Whether the last destroy must be finished with it, since its owner may then free it. Objects
  // of a borrowed context answer the same.
  [[nodiscard]] bool destroy_waits() const { return borrowed_; }

  // Runs backend calls that can be repeated. If they lack memory or descriptors, it reclaims some
  // and tries again. A fault among them is described and remembered.
  template <class Function>
  decltype(auto) call(const Function& function) const {
    return faults_->guard(
        [&]() -> decltype(auto) { return Reclaimer::retry(reclaimer_.get(), function); });
  }

  // Calls `hook(observer, next)` on each observer, one inside the other, and `last` inside all.
  void observe(const std::function<void(Observer&, const Observer::Next&)>& hook,
               const Observer::Next& last, std::size_t first = 0) const;

  // Ends each of the user's waits and queries that has seen work end.
  void waited() const {
    for (const auto& observer : observers_) observer->waited();
  }
  // A user's callback, as the observers want it.
  [[nodiscard]] Notification observed(Notification notification) const {
    for (const auto& observer : observers_) observer->before_callback(notification);
    return notification;
  }
  // Sends what batches have recorded, on one timeline or on all.
  void flush(Timeline& timeline) const;
  void flush() const;
  // Its owners are the streams that have this native handle.
  std::shared_ptr<void> claim_queue(void* native);

  void synchronize();
  [[nodiscard]] std::uint64_t limit(gpukit_limit limit) const;
  void set_limit(gpukit_limit limit, std::uint64_t value) const;

  // Runs work on a queue of its own, and waits for it.
  void run_now(const std::function<void(backend::Queue&)>& enqueue, bool waits_itself = false);
  // An idle queue, which is kept for reuse once it is dropped. It must be idle again by then.
  std::shared_ptr<backend::Queue> spare_queue();

  // Refuses to mix `thing` of `other` with `user` of this context.
  void require_same(const Context& other, std::string_view thing, std::string_view user) const {
    if (&other != this) [[unlikely]]
      refuse_mixing(other, thing, user);
  }
  void enable_peer_access(Context& peer);
  [[nodiscard]] bool has_peer_access(const Context& peer) const;

  void push();
  static void pop();
  // It then lives as long as the process.
  void make_current();

 private:
  struct SpareQueues {
    std::mutex mutex;
    std::vector<std::unique_ptr<backend::Queue>> idle;
  };

  [[noreturn]] void refuse_mixing(const Context& other, std::string_view thing,
                                  std::string_view user) const;
  static constexpr std::uint64_t no_margin = UINT64_MAX;

  void enable_debug(std::uint32_t flags);
  void ask_margin();
  [[nodiscard]] std::atomic<std::uint64_t>* own_limit(gpukit_limit limit) const;

  Device& device_;
  const bool borrowed_;
  const bool checks_;
  std::shared_ptr<Faults> faults_;
  std::shared_ptr<Reclaimer> reclaimer_;
  Allocator* allocator_ = nullptr;  // the reclaimer's cache
  std::atomic<bool> debug_{false};
  std::atomic<std::uint64_t> margin_{no_margin};
  Observers observers_;
  std::shared_ptr<SpareQueues> spare_queues_ = std::make_shared<SpareQueues>();

  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const Context>> peers_;
  std::map<void*, std::weak_ptr<void>> queue_claims_;
};

// A base for what belongs to a context, and keeps it alive.
class InContext {
 public:
  [[nodiscard]] Context& context() const { return *context_; }

 protected:
  explicit InContext(Context& context) : context_(context.shared_from_this()) {}

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gpukit::core
