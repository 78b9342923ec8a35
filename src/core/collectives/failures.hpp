// Work that a communicator's failure cuts short looks finished to the device. So that nobody takes
// its results for good, the context's waits, reads and callbacks report the failure.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/objects/observer.hpp"

namespace gpukit::core {

// What the user must hear of one communicator.
struct FailureNotice {
  std::string message;  // set before it is posted
  std::int64_t native_code = 0;
  std::atomic<bool> told{false};
  std::atomic<bool> handle_destroyed{false};
};

// A notice stays until the user has been told, and has destroyed the communicator.
class FailureBoard : support::Immovable {
 public:
  void post(std::shared_ptr<FailureNotice> notice);
  // Null if there is nothing to report.
  std::exception_ptr tell();

  std::atomic<bool> in_use{false};  // the context has had a communicator

 private:
  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<std::shared_ptr<FailureNotice>> notices_;
};

class FailureReporter final : public Observer {
 public:
  static const std::shared_ptr<FailureBoard>& board_of(const Context& context);

  void around_blocking(const Work& work, const Next& next) override;
  void waited() override;
  void before_callback(Notification& notification) override;

 private:
  std::shared_ptr<FailureBoard> board_ = std::make_shared<FailureBoard>();
};

}  // namespace gpukit::core
