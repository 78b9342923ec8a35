// Ends an ncclComm_t that gpukit owns, on a thread of its own.
//
// ncclCommAbort does two things. It raises a flag, at which kernels and blocked calls give up; and
// it frees the communicator, which waits for the device and for every graph that uses it. Inside a
// group, only the first happens before ncclGroupEnd. So the thread aborts in a group that it keeps
// open until finish(), and the ncclComm_t stays valid for calls, kernels and graphs until then.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "backend/cuda/context.hpp"
#include "backend/cuda/nccl/library.hpp"

namespace gpukit::backend::cuda::nccl {

class Owner : support::Immovable {
 public:
  static std::shared_ptr<Owner> start(SharedContext context);

  // Once, as soon as NCCL has given it out.
  void own(Comm comm);
  // It may come before own().
  void abort();
  // Frees it, and waits a while for that. Nothing may use it any more.
  void finish(std::chrono::milliseconds patience);
  // Only ends the thread.
  void abandon();
  // Until none is still at its finish().
  static void wait_for_all(std::chrono::milliseconds patience);

 private:
  enum class End : std::uint8_t { none, finish, abandon };

  void serve(CUcontext context);
  void request(End end);

  std::mutex mutex_;
  std::condition_variable changed_;
  Comm comm_ = nullptr;
  bool aborted_ = false;
  End end_ = End::none;
  bool ended_ = false;
};

}  // namespace gpukit::backend::cuda::nccl
