#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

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

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Session& session() const { return member_->session(); }
  [[nodiscard]] std::uint32_t rank() const { return rank_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool destroy_waits() const { return borrowed_ || context().destroy_waits(); }

  void set_timeout(std::uint64_t timeout_ns) const;

  // Queues it, or sets it aside for the open group. `share_stream` gives the stream's owner.
  template <class ShareStream>
  void call(Stream& stream, const ShareStream& share_stream, const CollectiveCall& made) {
    context_.require_same(stream.context(), "the stream", "the communicator");
    const backend::Collective operation = made.plan(context_, rank_, size_);
    if (has_group()) {
      const std::scoped_lock lock{group_lock_};
      if (Group* const group = group_.get()) [[likely]] {  // or another thread has just ended it
        if (group->stream != &stream || group->live_stream.expired()) [[unlikely]]
          group->choose_stream(share_stream(), made.kind);
        if (made.input != nullptr) group->hold(*made.input);
        if (made.output != nullptr) group->hold(*made.output);
        group->operations.push_back(backend::Collective{operation});
        if (operation.is_pairwise() && made.peer == rank_) group->involves_self = true;
        return;
      }
    }
    run(stream, backend::Collective{operation}, made.input, made.output);
  }

  [[nodiscard]] bool has_group() const { return depth_.load(std::memory_order_relaxed) != 0; }
  void begin_group() {
    const std::scoped_lock lock{group_lock_};
    if (!group_) {
      const bool taken = reusable_group_.taken.load(std::memory_order_acquire);
      group_.reset(taken ? new Group{{member_.get()}} : &reusable_group_);
      group_->taken.store(true, std::memory_order_relaxed);
    }
    depth_.store(depth_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void end_group();
  static void end_groups(std::span<Communicator*> communicators);
  void cancel_group();

 private:
  struct Group {
    [[gnu::cold]] void choose_stream(const std::shared_ptr<Stream>& chosen,
                                     CollectiveCall::Kind kind);
    void hold(Buffer& buffer) {
      buffers.push_back(buffer.shared_from_this());
      resources.push_back(&buffer.owner());
    }

    std::vector<Resource*> resources;  // the membership first
    const bool reusable = false;
    bool involves_self = false;
    bool cancelled = false;
    std::atomic<bool> taken{false};  // until its operations have been queued
    const Stream* stream = nullptr;
    std::weak_ptr<Stream>
        live_stream{};  // the owner of a borrowed one may free it after its destroy
    std::vector<backend::Collective> operations{};
    std::vector<std::shared_ptr<Buffer>> buffers{};
  };
  // Deletes a group, or empties the reusable one for the next, which then allocates nothing.
  struct Recycle {
    void operator()(Group* group) const noexcept;
  };
  using GroupPointer = std::unique_ptr<Group, Recycle>;

  void run(Stream& stream, const backend::Collective& operation, const Buffer* input,
           const Buffer* output);
  // Gives the group if it was the outermost. False if there was none.
  bool leave_group(bool cancel, GroupPointer& outermost);
  // Checks a group that has ended, and gives its stream. Null if there is nothing to queue.
  [[nodiscard]] std::shared_ptr<Stream> stream_to_run(const Group* group) const;
  [[noreturn]] void refuse_end() const;

  Context& context_;
  const std::uint32_t rank_;
  const std::uint32_t size_;
  const bool borrowed_;
  const std::shared_ptr<Membership> member_;

  support::SpinLock group_lock_;
  std::atomic<std::uint64_t> depth_{0};  // changed under the lock
  Group reusable_group_{{member_.get()}, true};
  GroupPointer group_;  // set while a group is open
};

}  // namespace gpukit::core
