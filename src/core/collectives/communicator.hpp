#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "core/collectives/membership.hpp"
#include "core/collectives/operations.hpp"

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
  ~Communicator() { session().note_handle_destroyed(); }

  [[nodiscard]] Context& context() const { return member_->context(); }
  [[nodiscard]] Session& session() const { return member_->session(); }
  [[nodiscard]] std::uint32_t rank() const { return rank_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool destroy_waits() const { return borrowed_ || context().destroy_waits(); }

  void set_timeout(std::uint64_t timeout_ns) const;

  // A call goes to set_aside() if this holds, and else to run().
  [[nodiscard]] bool has_group() const { return depth_.load(std::memory_order_relaxed) != 0; }
  void run(Stream& stream, const CollectiveCall& call);
  void set_aside(const std::shared_ptr<Stream>& stream, const CollectiveCall& call);

  void begin_group();
  static void end_groups(std::span<Communicator*> communicators);
  void cancel_group();

 private:
  struct Group {
    std::weak_ptr<Stream> stream;  // the owner of a borrowed one may free it after its destroy
    std::vector<backend::Collective> operations;
    std::vector<std::shared_ptr<Buffer>> buffers;
    std::vector<Resource*> resources;
    bool cancelled = false;
  };

  [[nodiscard]] backend::Collective plan(const Stream& stream, const CollectiveCall& call) const;
  // Gives the group if it was the outermost, and else an empty one. False if there was none.
  bool leave_group(bool cancel, Group& outermost);
  [[noreturn]] void refuse_end() const;

  const std::uint32_t rank_;
  const std::uint32_t size_;
  const bool borrowed_;
  const std::shared_ptr<Membership> member_;

  std::mutex mutex_;
  std::atomic<std::uint64_t> depth_{0};  // changed under the lock
  Group group_;
};

}  // namespace gpukit::core
