#include "core/objects/context.hpp"

#include <algorithm>
#include <map>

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

constexpr std::uint32_t check_bits = GPUKIT_CONTEXT_CHECK | GPUKIT_CONTEXT_CHECK_SAME_VALUE;

// The bits that the flags or GPUKIT_CHECK ask for.
std::uint32_t wanted_checks(const Device& device, std::uint32_t flags) {
  const std::string variable = support::environment("GPUKIT_CHECK").value_or("");
  if (variable == "1") {
    flags |= GPUKIT_CONTEXT_CHECK;
  } else if (variable == "all") {
    flags |= GPUKIT_CONTEXT_CHECK_SAME_VALUE;
  } else if (!variable.empty() && variable != "0") {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "GPUKIT_CHECK is \"{}\"; set it to 1, all or 0", variable);
  }
  if ((flags & check_bits) != 0 && !device.supports(GPUKIT_FEATURE_CHECKING)) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "checking needs the CPU device, but this context is on {}; {}",
         device.label(),
         support::environment_flag("GPUKIT_CHECK") ? "set GPUKIT_DEVICE=cpu, or unset GPUKIT_CHECK"
                                                   : "ask for the device \"cpu\"");
  }
  return flags & check_bits;
}

std::shared_ptr<backend::Context> create_checking(const Device& device, std::uint32_t checks) {
  return device.native().create_checking_context((checks & GPUKIT_CONTEXT_CHECK_SAME_VALUE) != 0);
}

std::shared_ptr<Context> start(Device& device, Known& known, bool borrowed,
                               MakeObservers make_observers,
                               const std::function<std::shared_ptr<backend::Context>()>& create) {
  auto native = Faults{device}.guard([&] { return Reclaimer::retry(nullptr, create); });
  auto context = std::make_shared<Context>(device, std::move(native), borrowed, make_observers);
  if (device.supports(GPUKIT_FEATURE_NATIVE_HANDLES)) {
    std::erase_if(known.by_native, [](const auto& entry) { return entry.second.expired(); });
    known.by_native[context->native().native()] = context;
  }
  return context;
}

// A faulted primary context that can be replaced is: its old handles keep the old one.
std::shared_ptr<Context> open_primary(Device& device, Known& known, MakeObservers make_observers) {
  Faults::check_device(device);
  auto context = known.primary.lock();
  if (context && !context->faults().faulted()) return context;
  const std::uint32_t checks = wanted_checks(device, 0);
  context = start(device, known, false, make_observers, [&] {
    return checks != 0 ? create_checking(device, checks) : device.native().open_primary();
  });
  known.primary = context;
  return context;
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

std::shared_ptr<Context> Context::open(Device& device, std::uint32_t flags,
                                       MakeObservers make_observers) {
  const std::uint32_t checks = wanted_checks(device, flags);
  const auto create = [&] {
    return checks != 0 ? create_checking(device, checks) : device.native().create_context();
  };
  Known& known = known_on(device);
  const std::scoped_lock lock{known.mutex};
  auto context = (flags & (GPUKIT_CONTEXT_PRIVATE | check_bits)) != 0
                     ? start(device, known, false, make_observers, create)
                     : open_primary(device, known, make_observers);
  context->enable_debug(flags);
  return context;
}

std::shared_ptr<Context> Context::borrow(Device& device, void* native, std::uint32_t flags,
                                         MakeObservers make_observers) {
  wanted_checks(device, flags);  // no device that checks has native contexts
  Known& known = known_on(device);
  const std::scoped_lock lock{known.mutex};
  auto context = known.by_native[native].lock();
  if (!context && device.native().is_primary(native))
    context = open_primary(device, known, make_observers);
  if (!context) {
    context = start(device, known, true, make_observers,
                    [&] { return device.native().borrow_context(native); });
  }
  context->enable_debug(flags);
  return context;
}

Context::Context(Device& device, std::shared_ptr<backend::Context> native, bool borrowed,
                 MakeObservers make_observers)
    : device_(device),
      borrowed_(borrowed),
      checks_(native->checker() != nullptr),
      faults_(std::make_shared<Faults>(device)),
      reclaimer_(Reclaimer::create(device, std::move(native))) {
  auto allocator = std::make_unique<Allocator>(device, *reclaimer_);
  allocator_ = allocator.get();
  reclaimer_->set_cache(std::move(allocator));
  observers_ = make_observers(*this);
  ask_margin();
}

Context::~Context() {
  observers_.clear();
  spare_queues_.reset();
  support::attempt("close a context",
                   [this] { borrowed_ ? reclaimer_->close_now() : reclaimer_->close(); });
}

void Context::ask_margin() {
  std::optional<std::uint64_t> bytes;
  for (const auto& observer : observers_) {
    if (const auto wanted = observer->margin()) bytes = bytes.value_or(0) + *wanted;
  }
  margin_ = bytes.value_or(no_margin);
}

void Context::enable_debug(std::uint32_t flags) {
  if ((flags & GPUKIT_CONTEXT_DEBUG) == 0 && !support::environment_flag("GPUKIT_DEBUG")) return;
  debug_ = true;
  ask_margin();
  timelines().alert();
}

void Context::observe(const std::function<void(Observer&, const Observer::Next&)>& hook,
                      const Observer::Next& last, std::size_t first) const {
  if (first == observers_.size()) return last();
  const auto next = [&] { observe(hook, last, first + 1); };
  hook(*observers_[first], std::cref(next));
}

void Context::flush(Timeline& timeline) const {
  if (timeline.flush(true)) return;
  // A full reclaim could wait for this very work.
  support::attempt("free memory for a batch", [this] { reclaimer_->release_unused(); });
  timeline.flush();
}

void Context::flush() const {
  for (const auto& timeline : timelines().active()) flush(*timeline);
}

std::shared_ptr<void> Context::claim_queue(void* native) {
  const std::scoped_lock lock{mutex_};
  if (auto claim = queue_claims_[native].lock()) return claim;
  const std::shared_ptr<void> claim{this, [this, native](void* /*self*/) {
                                      const std::scoped_lock again{mutex_};
                                      const auto own = queue_claims_.find(native);
                                      if (own != queue_claims_.end() && own->second.expired())
                                        queue_claims_.erase(own);
                                    }};
  queue_claims_[native] = claim;
  return claim;
}

void Context::synchronize() {
  faults_->guard([this] {
    const auto active = timelines().active();
    if (std::ranges::any_of(active, [](const auto& one) { return one->capture_id() != 0; })) {
      fail(GPUKIT_ERROR_INVALID_STATE,
           "cannot synchronise a context while one of its streams is being captured; end the "
           "capture first, or synchronise another stream");
    }
    for (const auto& timeline : active) flush(*timeline);
    Timeline::wait_for_all(active, [this] { native().synchronize(); });
  });
  waited();
}

// Null if it is the backend's.
std::atomic<std::uint64_t>* Context::own_limit(gpukit_limit limit) const {
  switch (limit) {
    case GPUKIT_LIMIT_MEMORY_CAP_BYTES: return &allocator_->cap_bytes;
    case GPUKIT_LIMIT_IDLE_MEMORY_BYTES: return &allocator_->idle_bytes;
    case GPUKIT_LIMIT_BACKLOG_BYTES: return &reclaimer_->budget_bytes;
    case GPUKIT_LIMIT_BACKLOG_COUNT: return &reclaimer_->budget_count;
    default: check_backend_limit(device_, limit); return nullptr;
  }
}

std::uint64_t Context::limit(gpukit_limit limit) const {
  if (const auto* own = own_limit(limit)) return *own;
  return faults_->guard([&] { return native().limit(limit); });
}

void Context::set_limit(gpukit_limit limit, std::uint64_t value) const {
  if (limit == GPUKIT_LIMIT_MEMORY_CAP_BYTES) {
    allocator_->set_cap(value);
  } else if (auto* own = own_limit(limit)) {
    *own = value;
  } else {
    flush();
    call([&] { native().set_limit(limit, value); });
  }
  reclaimer_->tidy_soon();
}

std::shared_ptr<backend::Queue> Context::spare_queue() {
  std::unique_ptr<backend::Queue> queue;
  if (const std::scoped_lock lock{spare_queues_->mutex}; !spare_queues_->idle.empty()) {
    queue = std::move(spare_queues_->idle.back());
    spare_queues_->idle.pop_back();
  }
  if (!queue) queue = native().create_queue(0);
  return {queue.release(), [weak = std::weak_ptr{spare_queues_}](backend::Queue* raw) {
            std::unique_ptr<backend::Queue> dropped{raw};
            const auto spare = weak.lock();
            if (!spare) return;
            const std::scoped_lock lock{spare->mutex};
            support::attempt("keep a stream", [&] { spare->idle.push_back(std::move(dropped)); });
          }};
}

void Context::run_now(const std::function<void(backend::Queue&)>& enqueue, bool waits_itself) {
  call([&] {
    const auto queue = spare_queue();
    try {
      enqueue(*queue);
      if (!waits_itself) queue->synchronize();
    } catch (...) {
      // Part of the work may be queued, and nothing tracks it.
      support::attempt("wait for a failed copy", [&] { queue->synchronize(); });
      throw;
    }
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
  call([&] { native().enable_peer_access(peer.native()); });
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

void Context::make_current() {
  native().make_current();
  Known& known = known_on(device_);
  const std::scoped_lock lock{known.mutex};
  known.current_for_good = shared_from_this();
}

}  // namespace gpukit::core
