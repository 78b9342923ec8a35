#include "backend/cuda/nccl/owner.hpp"

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cuda::nccl {

namespace {

struct Finishing {
  void add(int change) {
    const std::scoped_lock lock{mutex};
    count += change;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  int count = 0;
};

}  // namespace

std::shared_ptr<Owner> Owner::start(SharedContext context) {
  auto owner = std::make_shared<Owner>();
  support::start_thread("gpukit-nccl", [owner, context = std::move(context)]() mutable {
    support::attempt("destroy a communicator", [&] { owner->serve(context->handle()); });
    context.reset();
    const std::scoped_lock lock{owner->mutex_};
    if (owner->end_ == End::finish) support::immortal<Finishing>().add(-1);
    owner->ended_ = true;
    owner->changed_.notify_all();
  });
  return owner;
}

void Owner::wait_for_all(std::chrono::milliseconds patience) {
  auto& finishing = support::immortal<Finishing>();
  std::unique_lock lock{finishing.mutex};
  finishing.changed.wait_for(lock, patience, [&] { return finishing.count == 0; });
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
  if (end_ != End::none) return;
  end_ = end;
  if (end == End::finish) support::immortal<Finishing>().add(1);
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
