#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "core/collectives/membership.hpp"
#include "core/collectives/operations.hpp"
#include "support/spin_lock.hpp"

namespace gpukit::core {

// A communicator as the user holds it.
class Communicator : support::Immovable {
 public:
  struct Options {
    std::uint64_t timeout_ns;  // 0 for the default
    std::string_view name;
  };

  static std::shared_ptr<Communicator> create(Context& context, const gpukit_communicator_id& id,
                                              std::uint32_t rank, std::uint32_t size,
                                              const Options& options);
  static std::shared_ptr<Communicator> borrow(Context& context, void* native, bool take_over,
                                              const Options& options);
  // Null for a negative color.
  std::shared_ptr<Communicator> split(std::int32_t color, std::int32_t key, Options options);

  Communicator(Context& context, std::shared_ptr<backend::Communicator> native, bool borrowed,
               const Options& options);
  ~Communicator();

  [[nodiscard]] Context& context() const { return member_->context(); }
  [[nodiscard]] Session& session() const { return member_->session(); }
  [[nodiscard]] std::uint32_t rank() const { return rank_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool destroy_waits() const { return borrowed_ || context().destroy_waits(); }

  void set_timeout(std::uint64_t timeout_ns) const;

  void run(Stream& stream, const CollectiveCall& call);
  // For the open group. False if another thread has just ended that.
  bool set_aside(Stream& stream, const std::function<std::shared_ptr<Stream>()>& share_stream,
                 const CollectiveCall& call);

  [[nodiscard]] bool has_group() const { return depth_.load(std::memory_order_relaxed) != 0; }
  void begin_group() {
    const std::scoped_lock lock{group_lock_};
    depth_.store(depth_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void end_group();
  static void end_groups(std::span<Communicator*> communicators);
  void cancel_group();

 private:
  struct Group;
  // Deletes a group, or empties the reusable one for the next, which then allocates nothing.
  struct Recycle {
    void operator()(Group* group) const noexcept;
  };
  using GroupPointer = std::unique_ptr<Group, Recycle>;

  [[nodiscard]] backend::Collective plan(const Stream& stream, const CollectiveCall& call) const;
  Group& open_group();
  // Gives the group if it was the outermost, and has anything. False if there was none.
  bool leave_group(bool cancel, GroupPointer& outermost);
  // Checks a group that has ended, and gives its stream. Null if there is nothing to queue.
  [[nodiscard]] std::shared_ptr<Stream> stream_to_run(const Group* group) const;
  [[noreturn]] void refuse_end() const;

  const std::uint32_t rank_;
  const std::uint32_t size_;
  const bool borrowed_;
  const std::shared_ptr<Membership> member_;

  support::SpinLock group_lock_;
  std::atomic<std::uint64_t> depth_{0};  // changed under the lock
  const std::unique_ptr<Group> reusable_group_;
  GroupPointer group_;
};

}  // namespace gpukit::core
