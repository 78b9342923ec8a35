#include "backend/cuda/nccl/owner.hpp"

#include "support/process.hpp"

namespace gpukit::backend::cuda::nccl {

std::shared_ptr<Owner> Owner::start(SharedContext context) {
  auto owner = std::make_shared<Owner>();
  support::start_thread("gpukit-nccl", [owner, context = std::move(context)] {
    const support::Finally ended{[&] {
      const std::scoped_lock lock{owner->mutex_};
      owner->ended_ = true;
      owner->changed_.notify_all();
    }};
    owner->serve(context->handle());
  });
  return owner;
}

void Owner::serve(CUcontext context) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return (aborted_ && comm_ != nullptr) || end_ != End::none; });
  const Comm comm = comm_;
  const bool aborts = aborted_;
  if (comm == nullptr) return;
  if (aborts) {
    lock.unlock();
    library().GroupStart();
    library().CommAbort(comm);
    lock.lock();
    changed_.wait(lock, [this] { return end_ != End::none; });
  }
  if (end_ == End::abandon) return;
  lock.unlock();
  const Ending scope{context};
  check(aborts ? library().GroupEnd() : library().CommDestroy(comm),
        aborts ? "CommAbort" : "CommDestroy");
}

void Owner::own(Comm comm) {
  const std::scoped_lock lock{mutex_};
  comm_ = comm;
  changed_.notify_all();
}

void Owner::abort() {
  const std::scoped_lock lock{mutex_};
  aborted_ = true;
  changed_.notify_all();
}

void Owner::request(End end) {
  const std::scoped_lock lock{mutex_};
  if (end_ == End::none) end_ = end;
  changed_.notify_all();
}

void Owner::finish(std::chrono::milliseconds patience) {
  request(End::finish);
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [this] { return ended_; });
}

void Owner::abandon() {
  request(End::abandon);
}

}  // namespace gpukit::backend::cuda::nccl
