#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/collectives/membership.hpp"
#include "core/collectives/operations.hpp"

namespace gpukit::core {

// A communicator as the user holds it.
class Communicator : support::Immovable {
 public:
  // Tells a thread from the others that live. Each has its own groups.
  using Caller = const void*;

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
  std::shared_ptr<Communicator> split(Caller caller, std::int32_t color, std::int32_t key,
                                      Options options);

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
  void call(Caller caller, Stream& stream, const ShareStream& share_stream,
            const CollectiveCall& made) {
    context_.require_same(stream.context(), "the stream", "the communicator");
    Group* const group = open_group(caller);
    if (group == nullptr)
      return run(stream, made.plan(context_, rank_, size_), made.input, made.output);
    const backend::Collective operation = made.plan(context_, rank_, size_);
    if (group->stream != &stream || group->live_stream.expired()) [[unlikely]]
      group->choose_stream(share_stream(), made.kind);
    if (made.input != nullptr) group->hold(*made.input);
    if (made.output != nullptr) group->hold(*made.output);
    if (operation.is_pairwise() && made.peer == rank_) group->involves_self = true;
    group->operations.push_back(backend::Collective{operation});
  }

  [[nodiscard]] bool has_group(Caller caller) const { return open_group(caller) != nullptr; }
  void begin_group(Caller caller) {
    Group* group = groups_;
    while (group != nullptr && (group->caller != caller || group->ending)) group = group->next;
    if (group == nullptr) return add_group(caller);
    ++group->depth;
  }
  void end_group(Caller caller);
  static void end_groups(Caller caller, std::span<Communicator*> communicators);
  void cancel_group(Caller caller);

 private:
  // Only its caller uses it, and again for later groups, which then allocate nothing.
  struct Group {
    [[gnu::cold]] void choose_stream(const std::shared_ptr<Stream>& chosen,
                                     CollectiveCall::Kind kind);
    void hold(Buffer& buffer) {
      buffers.push_back(buffer.shared_from_this());
      resources.push_back(&buffer.owner());
    }

    const Caller caller;
    Group* next;
    std::vector<Resource*> resources;  // the membership first
    std::uint64_t depth = 1;
    bool ending = false;  // a release callback may begin another meanwhile
    bool involves_self = false;
    bool cancelled = false;
    const Stream* stream = nullptr;
    std::weak_ptr<Stream> live_stream{};  // a borrowed one's owner may free it after its destroy
    std::vector<backend::Collective> operations{};
    std::vector<std::shared_ptr<Buffer>> buffers{};
  };
  struct Clear {
    void operator()(Group* group) const noexcept;
  };
  using EndedGroup = std::unique_ptr<Group, Clear>;

  [[nodiscard]] Group* open_group(Caller caller) const {
    Group* group = groups_;
    while (group != nullptr && (group->caller != caller || group->depth == 0)) group = group->next;
    return group;
  }
  [[gnu::cold]] void add_group(Caller caller);
  // Null unless that was its outermost level.
  static EndedGroup leave(Group& group);
  void run(Stream& stream, const backend::Collective& operation, const Buffer* input,
           const Buffer* output);
  // Checks a group that has ended, and gives its stream. Null if there is nothing to queue.
  [[nodiscard]] std::shared_ptr<Stream> stream_to_run(const Group* group) const;
  [[noreturn]] void refuse_end() const;

  Context& context_;
  const std::uint32_t rank_;
  const std::uint32_t size_;
  const bool borrowed_;
  const std::shared_ptr<Membership> member_;
  std::atomic<Group*> groups_{nullptr};  // a list that only grows
};

}  // namespace gpukit::core
