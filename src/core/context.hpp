#pragma once

#include <gpukit/context.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "backend/context.hpp"
#include "core/captures.hpp"
#include "core/device.hpp"
#include "core/faults.hpp"
#include "core/guards.hpp"
#include "core/upkeep.hpp"

namespace gpukit::core {

// One for each native context, however many handles it has.
class Context : public std::enable_shared_from_this<Context>, support::Immovable {
 public:
  // `flags` are GPUKIT_CONTEXT_ bits.
  static std::shared_ptr<Context> open(Device& device, std::uint32_t flags);
  static std::shared_ptr<Context> borrow(Device& device, void* native, std::uint32_t flags);

  Context(Device& device, std::shared_ptr<backend::Context> native, bool borrowed);
  ~Context();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] backend::Context& native() const { return *upkeep_->native(); }
  [[nodiscard]] Faults& faults() const { return *faults_; }
  [[nodiscard]] const std::shared_ptr<Faults>& shared_faults() const { return faults_; }
  [[nodiscard]] Upkeep& upkeep() const { return *upkeep_; }
  [[nodiscard]] bool debug() const { return debug_.load(std::memory_order_relaxed); }
  // Whether the last destroy must be finished with it, since its owner may then free it. Objects
  // of a borrowed context answer the same.
  [[nodiscard]] bool destroy_waits() const { return borrowed_; }
  Captures& captures() { return captures_; }
  Guards& guards() { return guards_; }

  void synchronize();
  [[nodiscard]] std::uint64_t limit(gpukit_limit limit) const;
  void set_limit(gpukit_limit limit, std::uint64_t value) const;

  // Releases a backend object once those uses have ended.
  void release_after(std::shared_ptr<void> object, Stamps last_uses, bool blocks) const;

  // Runs work on a queue of its own, and waits for it.
  void run_now(const std::function<void(backend::Queue&)>& enqueue, bool waits_itself = false);

  // Refuses to mix `thing` of `other` with `user` of this context.
  void require_same(const Context& other, std::string_view thing, std::string_view user) const {
    if (&other != this) [[unlikely]]
      refuse_mixing(other, thing, user);
  }
  void enable_peer_access(Context& peer);
  [[nodiscard]] bool has_peer_access(const Context& peer) const;

  void push();
  static void pop();
  static void make_primary_current(Device& device);

 private:
  [[noreturn]] void refuse_mixing(const Context& other, std::string_view thing,
                                  std::string_view user) const;
  std::unique_ptr<backend::Queue> take_spare_queue();

  Device& device_;
  const bool borrowed_;
  std::shared_ptr<Faults> faults_;
  std::shared_ptr<Upkeep> upkeep_;
  std::atomic<bool> debug_{false};
  Captures captures_;
  Guards guards_;

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<backend::Queue>> spare_queues_;
  std::vector<std::weak_ptr<const Context>> peers_;
};

}  // namespace gpukit::core
