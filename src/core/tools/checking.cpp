#include "core/tools/checking.hpp"

#include "support/format.hpp"

namespace gpukit::core {

void Checking::around(Stream& stream, const Work& work, const Next& next) {
  checker_->on_stream(
      stream.name().empty() ? support::format("stream {}", stream.number()) : stream.label(), next);
  if (work.kind == Work::Kind::foreign) {
    for (Resource* memory : work.resources) {
      if (const std::uint64_t address = address_of(*memory)) checker_->shared(address);
    }
  }
}

void Checking::around_blocking(const Work& /*work*/, const Next& next) {
  checker_->host_waited();  // for the uses of its buffers
  next();
  waited();
}

void Checking::waited() {
  checker_->host_waited();
  if (const auto failure = checker_->take_failure()) std::rethrow_exception(failure);
}

void Checking::before_callback(Notification& notification) {
  notification = [checker = checker_,
                  inner = std::move(notification)](const std::exception_ptr& failure) {
    checker->host_waited();
    inner(failure ? failure : checker->take_failure());
  };
}

void Checking::created_with_margin(Buffer& buffer) {
  // One that grows is announced anew, with its contents.
  const bool unwritten = buffer.host() == nullptr && buffer.kind() != GPUKIT_MEMORY_GROWABLE;
  checker_->created(buffer.address(), buffer.size(), buffer.label(), unwritten);
  const std::scoped_lock lock{mutex_};
  addresses_.emplace(&buffer.owner(), buffer.address());
}

void Checking::freeing_with_margin(const Resource& memory) {
  if (const std::uint64_t address = address_of(memory)) checker_->destroyed(address);
  const std::scoped_lock lock{mutex_};
  addresses_.erase(&memory);
}

void Checking::address_taken(Resource& memory) {
  if (const std::uint64_t address = address_of(memory)) checker_->address_taken(address);
}

void Checking::exported(Resource& memory) {
  checker_->host_waited();
  if (const std::uint64_t address = address_of(memory)) checker_->shared(address);
}

std::uint64_t Checking::address_of(const Resource& memory) {
  const std::scoped_lock lock{mutex_};
  const auto found = addresses_.find(&memory);
  return found != addresses_.end() ? found->second : 0;
}

}  // namespace gpukit::core
