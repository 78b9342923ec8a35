#include "core/collectives/failures.hpp"

#include "core/objects/context.hpp"
#include "support/error.hpp"

namespace gpukit::core {

void FailureBoard::post(std::shared_ptr<FailureNotice> notice) {
  const std::scoped_lock lock{mutex_};
  notices_.push_back(std::move(notice));
  any_ = true;
}

std::exception_ptr FailureBoard::tell() {
  if (!any_) return nullptr;
  const std::scoped_lock lock{mutex_};
  std::erase_if(notices_, [](const auto& one) { return one->told && one->handle_destroyed; });
  any_ = !notices_.empty();
  if (!any_) return nullptr;
  FailureNotice& first = *notices_.front();
  first.told = true;
  return std::make_exception_ptr(support::Error{
      GPUKIT_ERROR_COMMUNICATOR,
      support::format("{}; its queued work gave no results{}", first.message,
                      first.handle_destroyed ? "" : ", and waits fail until it is destroyed"),
      first.native_code});
}

const std::shared_ptr<FailureBoard>& FailureReporter::board_of(const Context& context) {
  for (const auto& observer : context.observers()) {
    if (const auto* own = dynamic_cast<FailureReporter*>(observer.get())) return own->board_;
  }
  backend::unsupported("collectives");
}

void FailureReporter::around_blocking(const Work& work, const Next& next) {
  // It has waited for the uses of its buffers already.
  if (work.route != nullptr && std::string_view{work.route} != "host to device") waited();
  next();
}

void FailureReporter::waited() {
  if (const auto failure = board_->tell()) std::rethrow_exception(failure);
}

void FailureReporter::before_callback(Notification& notification) {
  if (!board_->in_use) return;
  notification = [board = board_,
                  inner = std::move(notification)](const std::exception_ptr& failure) {
    inner(failure ? failure : board->tell());
  };
}

}  // namespace gpukit::core
