#include "core/upkeep.hpp"

#include "core/background.hpp"
#include "support/log.hpp"

namespace gpukit::core {
namespace {

// Those of closing contexts too, whose memory is not back yet.
struct EveryUpkeep {
  std::mutex mutex;
  std::vector<std::pair<const Device*, std::weak_ptr<Upkeep>>> list;
};

}  // namespace

std::shared_ptr<Upkeep> Upkeep::create(const Device& device,
                                       std::shared_ptr<backend::Context> native) {
  auto upkeep = std::make_shared<Upkeep>(device, std::move(native));
  auto& every = support::immortal<EveryUpkeep>();
  const std::scoped_lock lock{every.mutex};
  std::erase_if(every.list, [](const auto& entry) { return entry.second.expired(); });
  every.list.emplace_back(&device, upkeep);
  return upkeep;
}

Upkeep::Upkeep(const Device& device, std::shared_ptr<backend::Context> native)
    : native_(std::move(native)),
      allocator_(device, *native_, releases_, [this, &device] { trim_others(device); }) {}

void Upkeep::trim_others(const Device& device) const {
  auto& every = support::immortal<EveryUpkeep>();
  std::unique_lock lock{every.mutex};
  const auto list = every.list;
  lock.unlock();
  for (const auto& [its_device, weak] : list) {
    const auto other = its_device == &device ? weak.lock() : nullptr;
    if (!other || other.get() == this) continue;
    const std::scoped_lock releasing{other->releasing_};
    if (other->native_) support::attempt("trim another context", [&] { other->allocator_.trim(); });
  }
}

void Upkeep::start() {
  if (awake_.exchange(true)) return;
  background::repeat([self = shared_from_this()] { return self->step(); });
}

// Falls asleep before it looks, so that a wake() in between is never lost.
bool Upkeep::step() {
  const std::scoped_lock lock{stepping_};
  if (!native_) return false;
  awake_ = false;
  bool more = false;
  support::attempt("tidy up a context", [&] { more = closing_ ? wind_down() : tidy(); });
  return more && !awake_.exchange(true);
}

bool Upkeep::tidy() {
  const bool streams_left = timelines_.sweep();
  // A faulted context cannot say what its pool holds, but the rest must go on.
  bool memory_left = false;
  support::attempt("collect free memory", [&] { memory_left = allocator_.collect(); });
  const bool releases_left = releases_.collect();

  const std::uint64_t pool_target = allocator_.take_pool_target();
  const bool release_due = releases_.has_blocking() && !release_posted_.exchange(true);
  if (release_due || pool_target != UINT64_MAX) {
    background::release(
        [self = shared_from_this(), pool_target] { self->release_if_idle(pool_target); });
  }
  return streams_left || memory_left || releases_left;
}

// A release that blocks holds up other threads' driver calls, so it is not begun beside a kernel.
void Upkeep::release_if_idle(std::uint64_t pool_target) {
  const std::scoped_lock lock{releasing_};
  const support::Finally done{[this] { release_posted_ = false; }};
  if (!native_) return;
  if (releases_.has_blocking() && timelines_.idle()) release_blocking();
  if (pool_target != UINT64_MAX) native_->trim_pool(pool_target);
}

// At least one goes, or a program that launches often would keep them all.
void Upkeep::release_blocking() {
  const support::Finally resume{[this] { pause_.end(); }};
  pause_.begin();
  while (timelines_.idle() && releases_.release_one_blocking() && pause_.undisturbed()) {
  }
}

bool Upkeep::wind_down() {
  const bool streams_left = timelines_.sweep();
  const bool memory_left = allocator_.drain();
  releases_.collect();
  if (streams_left || memory_left || releases_.has_in_use()) return true;
  background::release([self = shared_from_this()] { self->finish(); });
  return false;
}

void Upkeep::close() {
  closing_ = true;
  wake();
}

void Upkeep::close_now() {
  timelines_.horizon().wait_quietly();
  support::attempt("release a context's memory", [this] { allocator_.trim(); });
  timelines_.sweep();
  finish();
}

void Upkeep::finish() {
  const std::scoped_lock releasing{releasing_};
  std::shared_ptr<backend::Context> last;  // dropped after the releases, which may all block
  {
    const std::scoped_lock stepping{stepping_};
    last = std::move(native_);
  }
  releases_.flush();
}

}  // namespace gpukit::core
