#include "backend/cpu/check/watcher.hpp"

#include <cstring>

#include "backend/cpu/check/instrument.hpp"
#include "backend/cpu/memory.hpp"
#include "support/log.hpp"

namespace gpukit::backend::cpu::check {
namespace {

constexpr int full_patience = 1 << 12;
constexpr std::size_t looked_up_windows = 16;

// What a null pointer with any likely index comes to.
bool is_near_null(std::uint64_t address) {
  constexpr std::uint64_t reach = 1ULL << 32;
  return (address < reach || address > -reach) && !is_mapped(address, 1);
}

std::uint64_t distance_between(const Span& span, std::uint64_t address) {
  return address < span.begin ? span.begin - address : address - std::min(address, span.end());
}

void fill_with_poison(const Span& span) {
  std::memset(pointer_to(span.begin), poison, span.size);
}

}  // namespace

Watcher::Watcher(Watched& launch, BlockRunner& runner)
    : Viewpoint(launch.past, launch.traits),
      launch_(launch),
      runner_(runner),
      past_(launch.past),
      run_(*past_.run()),
      code_(*run_.code),
      module_(code_.loaded()),
      thread_locals_(code_.thread_locals()),
      granules_(code_.granules().data()),
      windows_(launch.windows),
      store_mark_(launch.stores.at(launch.watchers++).mark),
      order_(run_.threads[0] * run_.threads[1] * run_.threads[2], past_.as_knowledge()),
      skipped_(run_.threads[0] * run_.threads[1] * run_.threads[2]),
      traps_([this](const Trap& trap) { on_trap(trap); }) {
  for (const Code::SharedArray& array : code_.shared_arrays()) {
    arrays_.push_back({{thread_locals_.begin + array.bounds.begin,
                        array.dynamic ? launch.shared_bytes : array.bounds.size}});
    fill_with_poison(arrays_.back().bounds);
  }
  windows_.reserve(windows_.size() + looked_up_windows);  // overwrites point into it
  current_ = this;
}

Watcher::~Watcher() {
  current_ = nullptr;
  if (locked_ != nullptr) locked_->unlock();
  store_mark_ = 0;
  const std::scoped_lock lock{launch_.mutex};
  launch_.suspicions.merge(suspicions_);
}

void Watcher::begin_block(std::uint64_t index) {
  order_.begin(run_.first + index);
  thread_ = 0;
  traps_.armed = true;
}

void Watcher::end_block() {
  traps_.armed = false;
  for (SharedArray* array : touched_) {
    array->touched = false;
    array->shadow->forget();
    fill_with_poison(array->bounds);
  }
  touched_.clear();
  skipped_.end_block(
      [&](const SkippedBarriers::Thread& thread, const SkippedBarriers::Barrier& barrier) {
        suspicions_.add(GPUKIT_FINDING_BARRIER, thread.last_write, barrier.line, [&] {
          const bool known = barrier.file != nullptr;
          return Suspicion{
              .kind = GPUKIT_FINDING_BARRIER,
              .party = {past_.run(),
                        {order_.block(), thread.index, Action::none, 0, thread.last_write}},
              .other = Party{past_.run(),
                             {order_.block(), barrier.waiter, Action::none, 0, 0},
                             {known ? barrier.file : "", barrier.line}}};
        });
      });
}

void Watcher::pause(const gpukit_cpu::Wait& request) {
  if (unsettled_) enter([](Watcher& self) { self.settle(); });
  stack_ = everywhere;
  if (request.reason == gpukit_cpu::Reason::barrier ||
      request.reason == gpukit_cpu::Reason::grid_barrier) {
    skipped_.arrive({request.thread, request.file, request.line});
  }
}

void Watcher::resume(unsigned thread) {
  thread_ = thread;
  const auto stack = runner_.stack();
  stack_ = {reinterpret_cast<std::uintptr_t>(stack.data()), stack.size()};
  patience_ = full_patience;
  visited_ = 0;
}

void Watcher::end_thread() {
  if (unsettled_) settle();
  stack_ = everywhere;
  skipped_.end_thread(thread_);
}

void Watcher::open_barrier() {
  order_.barrier();
  skipped_.open_barrier();
}

void Watcher::reach_grid_barrier() {
  const std::scoped_lock lock{launch_.mutex};
  launch_.at_grid_barrier.at(grid_barriers_ % 2) |= order_.before_barrier();
}

void Watcher::pass_grid_barrier() {
  const std::scoped_lock lock{launch_.mutex};
  order_.learn(launch_.at_grid_barrier.at(grid_barriers_++ % 2));
}

// A race can break a lock for good, and then the finding is worth more than the wait.
bool Watcher::may_spin(std::chrono::steady_clock::duration time) {
  if (!launch_.raced || time < std::chrono::milliseconds{500}) return true;
  launch_.halted = true;
  return false;
}

void Watcher::open_warp_barrier(unsigned warp, std::uint32_t mask, std::uint32_t present) {
  if (mask != ~0U) expect(has_masks);
  order_.warp_barrier(warp, mask, present);
}

// The compiler saw all that the kernel calls, unless another kernel gave it a function's address.
void Watcher::expect(Traits trait) {
  if (heed(trait)) suspicions_.note_surprise(run_.name);
}

void Watcher::touch(SharedArray& array) {
  if (!array.shadow) array.shadow.emplace(array.bounds.size);
  touched_.push_back(&array);
  array.touched = true;
}

// Null for memory that needs no checking, and after a mistake.
const Window* Watcher::open_window(Span span, const Record& access) {
  if (runner_.holds(span.begin)) return nullptr;
  const Window found = [&] {
    RegionPointer region = find_region(span.begin, span.size);
    return Window{region ? region->bounds : Span{}, std::move(region)};
  }();
  if (!found.region) {
    // Such as a string literal.
    if (module_.holds(span.begin, span.size)) return nullptr;
    const bool null = is_near_null(span.begin);
    halt(
        suspect(null ? GPUKIT_FINDING_NULL : GPUKIT_FINDING_ADDRESS, {}, span, access,
                null ? "through a null pointer"
                : is_mapped(span.begin, 1)
                    ? "which is ordinary host memory, or another thread's own; a GPU needs a buffer"
                    : "where there is no memory"));
    return nullptr;
  }

  const Window* nearest = nullptr;
  for (const Window& window : launch_.windows) {
    if (window.region->near.begin != found.region->near.begin) continue;
    if (nearest == nullptr || distance_between(window.bounds, span.begin) <
                                  distance_between(nearest->bounds, span.begin)) {
      nearest = &window;
    }
  }
  const Target target{nullptr, nearest != nullptr ? nearest : &found};
  if (found.region->destroyed_at <= run_.number) {
    halt(suspect(GPUKIT_FINDING_DESTROYED, target, span, access,
                 found.region->on_heap ? "which has been freed" : "which has been destroyed"));
    return nullptr;
  }
  if (!target.window->bounds.holds(span.begin, span.size)) {
    report_outside(target, span, access);
    return nullptr;
  }

  const std::size_t given = launch_.windows.size();
  if (windows_.size() < given + looked_up_windows) return &windows_.emplace_back(found);
  if (!overwrites_.empty()) settle();
  return &(windows_[given + next_window_++ % looked_up_windows] = found);
}

bool Watcher::release(std::uint64_t address, const void* site) {
  settle();
  if (address == 0) return true;
  const RegionPointer region = find_region(address);
  const bool is_block = region && region->on_heap && region->bounds.begin == address;
  if (is_block && region->destroyed_at.exchange(0) != 0) {
    release_from_heap(region);
    return true;
  }
  const Window window{region ? region->bounds : Span{}, region};
  halt(suspect(is_block ? GPUKIT_FINDING_DESTROYED : GPUKIT_FINDING_ADDRESS,
               {nullptr, region ? &window : nullptr}, {address, 0}, record_of(Action::none, site),
               is_block ? "to free it a second time" : "to free what malloc did not give"));
  return true;
}

void Watcher::misaligned(std::uint64_t address, std::uint64_t alignment, Action action,
                         const void* site) {
  const std::uint64_t offset = address - thread_locals_.begin;
  const std::uint32_t array = offset < thread_locals_.size ? granules_[offset / granule_bytes] : 0;
  const RegionPointer region = find_region(address);
  Window window{region ? region->bounds : Span{}, region};
  for (const Window& given : launch_.windows) {
    if (given.bounds.holds(address)) window = given;
  }
  const Target target{array != 0 ? &arrays_[array - 1] : nullptr, region ? &window : nullptr};
  halt(suspect(
      GPUKIT_FINDING_MISALIGNED, target, {address, 0}, record_of(action, site),
      support::format("which is not aligned to the {} bytes that its type needs", alignment)));
}

// The compiler knows which array was meant, however far off the access is.
void Watcher::outside_object(std::uint64_t address, Action action, const void* site) {
  const std::uint64_t offset = address - thread_locals_.begin;
  if (offset < thread_locals_.size && granules_[offset / granule_bytes] != 0 &&
      !arrays_[granules_[offset / granule_bytes] - 1].bounds.holds(address)) {
    return;  // the access itself comes next, and tells more
  }
  const Record access = record_of(action, site);
  const RegionPointer region = find_region(address);
  if (region && !region->bounds.holds(address)) {
    const Window window{region->bounds, region};
    return report_outside({nullptr, &window}, {address, 0}, access);
  }
  halt(suspect(GPUKIT_FINDING_OUT_OF_BOUNDS, {}, {address, 0}, access,
               stack_.holds(address) ? "which is outside the local array that it names"
                                     : "which is outside the array that it names"));
}

void Watcher::on_trap(const Trap& trap) {
  enter([&](Watcher& self) {
    const auto bottom = reinterpret_cast<std::uintptr_t>(self.runner_.stack().data());
    // A call of what is not code fails there, and so is known by where it would return.
    const bool wild_call = trap.instruction == trap.address && trap.signal == SIGSEGV;
    const Record access =
        self.record_of(Action::none, pointer_to(wild_call ? trap.caller : trap.instruction + 1));
    constexpr std::uint64_t page = 4096;
    if (trap.signal == SIGSEGV && trap.stack < bottom + page && trap.address < bottom + page &&
        trap.address + 64 * page > trap.stack) {
      self.halt(GPUKIT_FINDING_STACK_OVERFLOW, access, "overflows its 512 KiB of stack");
    } else if (trap.signal == SIGILL || trap.signal == SIGTRAP) {
      // Clang's way to say it.
      self.halt(GPUKIT_FINDING_OUT_OF_BOUNDS, access, "indexes outside a local array");
    } else if (trap.signal == SIGFPE) {
      self.halt(GPUKIT_FINDING_DIVISION, access, "divides the least integer by -1");
    } else {
      self.halt(
          GPUKIT_FINDING_CRASH, access,
          support::format("crashes with signal {} on address {:#x}", trap.signal, trap.address));
    }
  });
}

void Watcher::misuse(const gpukit_cpu::Wait& request, const gpukit_cpu::Wait* other,
                     std::string what) {
  const auto party = [this](const gpukit_cpu::Wait& wait) {
    return Party{past_.run(),
                 {order_.block(), wait.thread, Action::none, 0, 0},
                 {wait.file != nullptr ? wait.file : "", wait.line}};
  };
  Suspicion suspicion{
      .kind = GPUKIT_FINDING_BARRIER, .party = party(request), .why = std::move(what)};
  if (other != nullptr) suspicion.other = party(*other);
  halt(std::move(suspicion));
}

Suspicion Watcher::suspect(gpukit_finding_kind kind, const Target& target, Span span,
                           const Record& access, std::string why) const {
  Suspicion suspicion{.kind = kind,
                      .party = {past_.run(), access},
                      .size = span.size,
                      .why = std::move(why),
                      .has_address = true};
  std::uint64_t base = 0;
  if (target.array != nullptr) {
    base = target.array->bounds.begin;
    suspicion.memory =
        code_.shared_arrays()[static_cast<std::size_t>(target.array - arrays_.data())].label;
  } else if (const Window* window = target.window) {
    const Region& region = *window->region;
    base = window->bounds.begin;
    suspicion.memory =
        (window->bounds.size != region.bounds.size ? "a view of " : "") + region.label;
    if (window->argument != 0)
      suspicion.memory += support::format(" (argument {})", window->argument);
  }
  suspicion.offset = static_cast<std::int64_t>(span.begin - base);
  return suspicion;
}

[[gnu::noinline]] void Watcher::report_race(gpukit_finding_kind kind, const Target& target,
                                            std::uint64_t address, const Record& access,
                                            const Record& earlier) {
  suspicions_.add(kind, access.site(), earlier.site(), [&] {
    // It is not yet known whether a read is a guess.
    if (!is_read_and_atomic(access, earlier) && !is_read_and_atomic(earlier, access))
      launch_.raced = true;
    Suspicion suspicion = suspect(kind, target, {address, 0}, access);
    suspicion.other = {run_.has(earlier.block()) ? past_.run() : past_.unordered(earlier.block()),
                       earlier};
    suspicion.lacks_lock_fence = order_.lacks_lock_fence(earlier, thread_);
    return suspicion;
  });
}

void Watcher::report_unwritten(const Target& target, Span span, const Record& access) {
  if (target.window != nullptr && target.window->region->all_written) return;
  if (!is_poisoned(span.begin, span.size)) return;
  suspicions_.add(GPUKIT_FINDING_UNWRITTEN, access.site(), 0, [&] {
    return suspect(GPUKIT_FINDING_UNWRITTEN, target, {span.begin, 0}, access,
                   "which nothing has written");
  });
}

void Watcher::report_outside(const Target& target, Span span, const Record& access) {
  const Span& bounds = target.array != nullptr ? target.array->bounds : target.window->bounds;
  halt(suspect(GPUKIT_FINDING_OUT_OF_BOUNDS, target, span, access,
               span.begin < bounds.begin
                   ? "which is before its start"
                   : "which is past the end of its " + support::count_of(bounds.size, "byte")));
}

void Watcher::halt(gpukit_finding_kind kind, const Record& access, std::string why) {
  halt({.kind = kind, .party = {past_.run(), access}, .why = std::move(why)});
}

void Watcher::halt(Suspicion suspicion) {
  traps_.armed = false;
  halting_ = true;
  // Threads that fail before they see the halt would make the findings differ from run to run.
  if (launch_.halted.exchange(true)) return;
  suspicions_.add(suspicion.kind, suspicion.party.record.site(), 0,
                  [&] { return std::move(suspicion); });
}

}  // namespace gpukit::backend::cpu::check
