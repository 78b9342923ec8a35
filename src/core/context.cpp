#include "core/context.hpp"

#include <algorithm>
#include <map>

#include "core/trace.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {
namespace {

using support::fail;

// The live contexts of one device. Its lock is held while a context starts.
struct Known {
  std::mutex mutex;
  std::weak_ptr<Context> primary;
  std::shared_ptr<Context> current_for_good;
  std::map<void*, std::weak_ptr<Context>> by_native;
};

Known& known_on(const Device& device) {
  struct All {
    std::mutex mutex;
    std::map<const Device*, Known> devices;
  };
  auto& all = support::immortal<All>();
  const std::scoped_lock lock{all.mutex};
  return all.devices[&device];
}

std::shared_ptr<Context> start(Device& device, Known& known, bool borrowed,
                               const std::function<std::shared_ptr<backend::Context>()>& create) {
  auto context = std::make_shared<Context>(device, Faults{device}.guard(create), borrowed);
  if (device.native().supports(GPUKIT_FEATURE_NATIVE_HANDLES)) {
    std::erase_if(known.by_native, [](const auto& entry) { return entry.second.expired(); });
    known.by_native[context->native().native()] = context;
  }
  return context;
}

// A faulted primary context that can be replaced is: its old handles keep the old one.
std::shared_ptr<Context> open_primary(Device& device, Known& known) {
  Faults::check_device(device);
  auto context = known.primary.lock();
  if (context && !context->faults().faulted()) return context;
  context = start(device, known, false, [&] { return device.native().open_primary(); });
  known.primary = context;
  return context;
}

bool wants_debug(std::uint32_t flags) {
  return (flags & GPUKIT_CONTEXT_DEBUG) != 0 || support::environment_flag("GPUKIT_DEBUG");
}

void check_backend_limit(const Device& device, gpukit_limit limit) {
  if (limit >= GPUKIT_LIMIT_STACK_BYTES && limit <= GPUKIT_LIMIT_PRINTF_BYTES) {
    device.require(GPUKIT_FEATURE_KERNEL_LIMITS);
  } else if (limit != GPUKIT_LIMIT_COPY_THREADS) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is not a gpukit_limit", limit);
  }
}

// A list, not a vector: what a thread leaves pushed must not be destroyed during exit.
struct Pushed {
  std::shared_ptr<Context> context;
  Pushed* below;
};
thread_local Pushed* pushed = nullptr;

}  // namespace

std::shared_ptr<Context> Context::open(Device& device, std::uint32_t flags) {
  Known& known = known_on(device);
  const std::scoped_lock lock{known.mutex};
  auto context = (flags & GPUKIT_CONTEXT_PRIVATE) != 0
                     ? start(device, known, false, [&] { return device.native().create_context(); })
                     : open_primary(device, known);
  if (wants_debug(flags)) context->debug_ = true;
  return context;
}

std::shared_ptr<Context> Context::borrow(Device& device, void* native, std::uint32_t flags) {
  Known& known = known_on(device);
  const std::scoped_lock lock{known.mutex};
  auto context = known.by_native[native].lock();
  if (!context && device.native().is_primary(native)) context = open_primary(device, known);
  if (!context) {
    context = start(device, known, true, [&] { return device.native().borrow_context(native); });
  }
  if (wants_debug(flags)) context->debug_ = true;
  return context;
}

Context::Context(Device& device, std::shared_ptr<backend::Context> native, bool borrowed)
    : device_(device),
      borrowed_(borrowed),
      faults_(std::make_shared<Faults>(device)),
      upkeep_(Upkeep::create(device, std::move(native))) {}

Context::~Context() {
  trace::forget(*this, borrowed_);
  spare_queues_.clear();
  support::attempt("close a context",
                   [this] { borrowed_ ? upkeep_->close_now() : upkeep_->close(); });
}

void Context::synchronize() {
  faults_->guard([this] {
    const auto timelines = upkeep_->timelines().all();
    if (std::ranges::any_of(timelines, [](const auto& one) { return one->capture_id() != 0; })) {
      fail(GPUKIT_ERROR_INVALID_STATE,
           "cannot synchronise a context while one of its streams is being captured; end the "
           "capture first, or synchronise another stream");
    }
    Timeline::wait_for_all(timelines, [this] { native().synchronize(); });
  });
}

std::uint64_t Context::limit(gpukit_limit limit) const {
  if (limit == GPUKIT_LIMIT_MEMORY_CAP_BYTES) return upkeep_->allocator().cap_bytes;
  if (limit == GPUKIT_LIMIT_IDLE_MEMORY_BYTES) return upkeep_->allocator().idle_bytes;
  check_backend_limit(device_, limit);
  return faults_->guard([&] { return native().limit(limit); });
}

void Context::set_limit(gpukit_limit limit, std::uint64_t value) const {
  if (limit == GPUKIT_LIMIT_MEMORY_CAP_BYTES) {
    upkeep_->allocator().set_cap(value);
  } else if (limit == GPUKIT_LIMIT_IDLE_MEMORY_BYTES) {
    upkeep_->allocator().idle_bytes = value;
  } else {
    check_backend_limit(device_, limit);
    faults_->guard([&] { native().set_limit(limit, value); });
  }
  upkeep_->wake();
}

void Context::release_after(std::shared_ptr<void> object, Stamps last_uses, bool blocks) const {
  upkeep_->releases().add(std::move(object), std::move(last_uses), blocks);
  upkeep_->wake();
}

std::unique_ptr<backend::Queue> Context::take_spare_queue() {
  std::unique_lock lock{mutex_};
  if (spare_queues_.empty()) {
    lock.unlock();
    return native().create_queue(0);
  }
  auto queue = std::move(spare_queues_.back());
  spare_queues_.pop_back();
  return queue;
}

void Context::run_now(const std::function<void(backend::Queue&)>& enqueue, bool waits_itself) {
  faults_->guard([&] {
    auto queue = take_spare_queue();
    try {
      enqueue(*queue);
      if (!waits_itself) queue->synchronize();
    } catch (...) {
      // Part of the work may be queued, and nothing tracks it.
      support::attempt("wait for a failed copy", [&] { queue->synchronize(); });
      throw;
    }
    const std::scoped_lock lock{mutex_};
    spare_queues_.push_back(std::move(queue));
  });
}

void Context::refuse_mixing(const Context& other, std::string_view thing,
                            std::string_view user) const {
  fail(GPUKIT_ERROR_INVALID_ARGUMENT,
       "{} belongs to a context on {}, but {} to another context on {}", thing,
       other.device_.label(), user, device_.label());
}

void Context::enable_peer_access(Context& peer) {
  if (has_peer_access(peer)) return;
  if (&peer.device_ == &device_) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "peer access is between devices, but both contexts are on {}",
         device_.label());
  }
  if (!device_.native().can_access(peer.device_.native())) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "{} cannot access the memory of {}; copy between them instead",
         device_.label(), peer.device_.label());
  }
  faults_->guard([&] { native().enable_peer_access(peer.native()); });
  const std::scoped_lock lock{mutex_};
  peers_.push_back(peer.weak_from_this());
}

bool Context::has_peer_access(const Context& peer) const {
  if (&peer == this) return true;
  const auto wanted = peer.weak_from_this();
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(peers_, [&](const auto& one) {
    return !one.owner_before(wanted) && !wanted.owner_before(one);
  });
}

void Context::push() {
  device_.require(GPUKIT_FEATURE_CURRENT_CONTEXT);
  auto top = std::make_unique<Pushed>(Pushed{shared_from_this(), pushed});
  native().push();
  pushed = top.release();
}

void Context::pop() {
  if (pushed == nullptr) {
    fail(GPUKIT_ERROR_INVALID_STATE, "this thread has no gpukit_context_push to undo");
  }
  pushed->context->native().pop();
  const std::unique_ptr<Pushed> top{std::exchange(pushed, pushed->below)};
}

void Context::make_primary_current(Device& device) {
  device.require(GPUKIT_FEATURE_CURRENT_CONTEXT);
  const auto context = open(device, 0);
  context->native().make_current();
  Known& known = known_on(device);
  const std::scoped_lock lock{known.mutex};
  known.current_for_good = context;
}

}  // namespace gpukit::core
