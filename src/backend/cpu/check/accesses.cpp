// The part of the Watcher that runs for every access.
#include <cstring>
#include <thread>

#include "backend/cpu/check/instrument.hpp"
#include "backend/cpu/check/watcher.hpp"
#include "backend/cpu/memory.hpp"

namespace gpukit::backend::cpu::check {
namespace {

// A thread yields after 64 atomics or volatile reads, or 4,096 other accesses. If those were
// to only a few addresses, it is spinning.
constexpr int spin_weight = 1 << 6;
constexpr int most_spun_addresses = 6;

// What the checker needs of a thread's stack. A GPU's 512 KiB lie above it.
constexpr std::uint64_t stack_reserve_bytes = 40 << 10;

std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

std::uint64_t six_bit_hash(std::uint64_t address) {
  return address * 0x9e3779b97f4a7c15 >> 58;
}

}  // namespace

thread_local Watcher* Watcher::current_ = nullptr;

// Else `array` is set as by Code::granules(), or to 0.
[[gnu::always_inline]] inline bool Watcher::is_private(std::uint64_t address,
                                                       std::uint32_t& array) const {
  array = 0;
  if (address - stack_.begin < stack_.size) return true;
  const std::uint64_t offset = address - thread_locals_.begin;
  if (offset >= thread_locals_.size) return false;
  array = granules_[offset / granule_bytes];
  return array == 0;
}

[[gnu::always_inline]] inline void Watcher::wait_turn(std::uint64_t address, int weight) {
  visited_ |= std::uint64_t{1} << six_bit_hash(address);
  patience_ -= weight;
  if (patience_ < 0) [[unlikely]]
    code_.hooks()->yield(std::popcount(visited_) <= most_spun_addresses);
}

// False if there is nothing to record.
[[gnu::always_inline]] inline bool Watcher::find_target(Span span, const Record& access,
                                                        std::uint32_t array, Target& target) {
  if (address_of(__builtin_frame_address(0)) - stack_.begin < stack_reserve_bytes) [[unlikely]] {
    on_trap({SIGSEGV, stack_.begin, module_.begin + access.site() - 1, stack_.begin});
  }
  if (array != 0) {
    target = {&arrays_[array - 1], nullptr};
    if (!target.array->bounds.holds(span.begin, span.size)) [[unlikely]] {
      report_outside(target, span, access);
      return false;
    }
    if (!target.array->touched) [[unlikely]]
      touch(*target.array);
    return true;
  }
  for (const Window& window : windows_) {
    if (window.bounds.holds(span.begin, span.size) &&
        window.region->destroyed_at.load(std::memory_order_relaxed) > run_.number) {
      target = {nullptr, &window};
      return true;
    }
  }
  target = {nullptr, open_window(span, access)};
  return target.window != nullptr;
}

[[gnu::always_inline]] inline Relation Watcher::relation_of(const Record& earlier) {
  const std::uint64_t block = earlier.block();
  if (block < past_.settled()) return Relation::ordered;
  if (run_.has(block)) {
    const bool ordered = block == order_.block() ? order_.precedes(earlier, thread_)
                                                 : order_.knows(earlier, thread_);
    return ordered ? Relation::ordered : Relation::same_work;
  }
  const RunPointer& other = past_.unordered(block);
  const bool ordered = !other || order_.knows(earlier, thread_) ||
                       order_.knows_work(other->stream, other->number, thread_);
  return ordered ? Relation::ordered : Relation::other_work;
}

Relation Watcher::relate(const Record& earlier) {
  return relation_of(earlier);
}

Lead Watcher::lead_of(const Record& earlier) {
  const std::uint64_t block = earlier.block();
  if (block < past_.settled() || (!run_.has(block) && !past_.unordered(block))) return Lead::on_run;
  return order_.precedes_all(earlier) ? Lead::on_block : Lead::none;
}

// With `keep_lock`, the page stays locked until the access is settled.
template <bool shared, bool plain_read>
[[gnu::always_inline]] inline void Watcher::record(const Target& target, Span span,
                                                   const Record& access, bool reads,
                                                   bool keep_lock) {
  const std::uint64_t base =
      shared ? target.array->bounds.begin : target.window->region->bounds.begin;
  Shadow& shadow = shared ? *target.array->shadow : target.window->region->shadow;
  const bool stores = !plain_read && is_store(access.action());
  const auto relation = [this](const Record& earlier) {
    if constexpr (shared) {
      return order_.precedes(earlier, thread_) ? Relation::ordered : Relation::same_work;
    } else {
      return relation_of(earlier);
    }
  };

  shadow.for_pages(
      span.begin - base, span.size,
      [&](Page& page, std::uint64_t start, unsigned first, unsigned end) {
        if constexpr (!shared) {
          page.lock();
          locked_ = &page;
        }
        const std::size_t first_overwrite = stores ? overwrites_.size() : 0;
        page.for_cells(first, end, [&](unsigned cell, unsigned offset, unsigned size) {
          const Span part{base + start + offset, size};
          const bool written = page.add<plain_read>(cell, access, *this, shadow.room, relation,
                                                    [&](const Record& earlier, Relation how) {
                                                      note_race(target, part, access, earlier, how);
                                                    });
          // A struct's padding is copied with it, but never comes first.
          if (!written && reads &&
              (part.begin == span.begin || (!shared && target.window->holds_numbers)))
              [[unlikely]] {
            report_unwritten(target, part, access);
          }
        });
        if (keep_lock) {
          flag_.page = &page;
          flag_.offset = first;
          return;
        }
        if (stores && overwrites_.size() != first_overwrite) [[unlikely]]
          return await_other_stores(shared ? 0 : address_of(&page), first_overwrite);
        if constexpr (!shared) {
          if (stores)
            store_mark_.store(address_of(&page) << 16 | ++store_count_, std::memory_order_release);
          locked_ = nullptr;
          page.unlock();
        }
      });
}

void Watcher::note_race(const Target& target, Span cell, const Record& access,
                        const Record& earlier, Relation relation) {
  if (relation == Relation::unknown) {
    suspicions_.note_no_room(target.window != nullptr ? target.window->region->label
                                                      : "shared memory");
  } else if (relation == Relation::other_work) {
    report_race(GPUKIT_FINDING_STREAM_RACE, target, cell.begin, access, earlier);
  } else if (is_store(access.action()) && is_store(earlier.action())) {
    const bool ordered = relation == Relation::ordered;
    if (ordered && target.array != nullptr && order_.precedes_all(earlier)) return;
    Overwrite& overwrite = overwrites_.emplace_back();
    overwrite.ordered = ordered;
    overwrite.target = target;
    overwrite.span = cell;
    overwrite.access = access;
    overwrite.earlier = earlier;
  } else {
    report_race(GPUKIT_FINDING_RACE, target, cell.begin, access, earlier);
  }
}

// Notes the bytes that the new overwrites are about to replace. Another host thread may have
// recorded its write to the locked `page` and not yet made it. Each waits only for those that had
// the lock before it, so none waits for ever.
void Watcher::await_other_stores(std::uint64_t page, std::size_t first_overwrite) {
  if (page != 0) {
    other_stores_.clear();
    for (Watched::Store& store : std::span{launch_.stores}.first(launch_.watchers)) {
      const std::uint64_t mark = store.mark.load(std::memory_order_acquire);
      if (mark >> 16 == page << 16 >> 16) other_stores_.emplace_back(&store.mark, mark);
    }
    store_mark_.store(page << 16 | ++store_count_, std::memory_order_release);
    std::exchange(locked_, nullptr)->unlock();
    for (const auto& [mark, seen] : other_stores_) {
      while (mark->load(std::memory_order_acquire) == seen) std::this_thread::yield();
    }
  }
  for (Overwrite& overwrite : std::span{overwrites_}.subspan(first_overwrite)) {
    std::memcpy(overwrite.before.data(), pointer_to(overwrite.span.begin), overwrite.span.size);
  }
  unsettled_ = true;
}

void Watcher::keep_overwritten(const Overwrite& overwrite) {
  const auto [array, window] = overwrite.target;
  const Record& old = overwrite.earlier;
  const Record kept{old.block(), old.thread(), Action::overwritten, old.time(), old.site()};
  Shadow& shadow = array != nullptr ? *array->shadow : window->region->shadow;
  const std::uint64_t base = (array != nullptr ? array->bounds : window->region->bounds).begin;
  shadow.for_pages(overwrite.span.begin - base, overwrite.span.size,
                   [&](Page& page, std::uint64_t, unsigned first, unsigned end) {
                     const std::scoped_lock lock{page};
                     page.for_cells(first, end, [&](unsigned cell, unsigned, unsigned) {
                       page.add(
                           cell, kept, *this, shadow.room,
                           [this](const Record& earlier) { return relate(earlier); },
                           [](const Record&, Relation) {});
                     });
                   });
}

void Watcher::settle() {
  unsettled_ = false;
  store_size_ = 0;
  flag_.page = nullptr;
  if (locked_ != nullptr) std::exchange(locked_, nullptr)->unlock();
  for (const Overwrite& overwrite : overwrites_) {
    const std::byte* const bytes = pointer_to(overwrite.span.begin);
    const bool same = std::memcmp(overwrite.before.data(), bytes, overwrite.span.size) == 0;
    if (overwrite.ordered && !same) keep_overwritten(overwrite);
    if (overwrite.ordered || (same && !launch_.same_value)) continue;
    report_race(same ? GPUKIT_FINDING_SAME_VALUE : GPUKIT_FINDING_RACE, overwrite.target,
                overwrite.span.begin, overwrite.access, overwrite.earlier);
  }
  overwrites_.clear();
  store_mark_.store(0, std::memory_order_release);
  if (std::exchange(flag_.polled, false)) acquire(flag_.span.begin, 0, false);
}

void Watcher::publish(const Target& target, std::uint64_t address, bool in_block) {
  const Knowledge known = order_.publish(thread_, address);
  if (known && !in_block && target.window != nullptr) {
    target.window->region->publish(address, known, order_.block(), past_.settled());
  }
}

void Watcher::acquire(std::uint64_t address, std::uint64_t result, bool locked) {
  const Region* const region =
      address == flag_.span.begin ? flag_.region : find_region(address).get();
  order_.acquire(thread_, address, region != nullptr ? region->published(address) : Knowledge{},
                 locked ? std::optional{result} : std::nullopt);
}

template <Action action>
[[gnu::noinline]] void Watcher::access(Span span, const void* site, std::uint32_t array) {
  // For `*a = *b`, GCC announces the write, then the read, and then does both.
  if (is_read(action) && store_size_ == span.size) {
    store_size_ = 0;
  } else {
    if (unsettled_) settle();
    wait_turn(span.begin, action == Action::poll ? spin_weight : 1);
  }
  const bool signals = action == Action::signal && order_.may_signal(thread_);
  const Record access =
      record_of(action == Action::signal && !signals ? Action::write : action, site);
  Target target{};
  if (!find_target(span, access, array, target)) return;

  if (signals) publish(target, span.begin, false);
  if (array != 0) {
    record<true, action == Action::read>(target, span, access, is_read(action), false);
  } else {
    record<false, action == Action::read>(target, span, access, is_read(action), false);
  }
  order_.note_access(thread_);

  if constexpr (action == Action::read) {
    reads_[six_bit_hash(span.begin)] = {span.begin, access.site(), thread_};
  } else if constexpr (action == Action::poll) {
    flag_ = {span, array == 0 ? target.window->region.get() : nullptr, nullptr, 0, true};
    unsettled_ = true;
  } else {
    skipped_.note_write(thread_, access.site());
    if (!signals && (array == 0 || action == Action::signal)) order_.note_write(thread_);
    if (array == 0) unsettled_ = true;
    store_size_ = unsettled_ ? span.size : 0;
  }
}

// Its page stays locked, so that atomics are recorded in the order in which they happen.
void Watcher::atomic(Span span, unsigned how, const void* site) {
  std::uint32_t array = 0;
  if (is_private(span.begin, array)) return;
  if (unsettled_) settle();
  const Read& read = reads_[six_bit_hash(span.begin)];
  if ((how & gpukit_cpu::atomic_swaps) != 0 && read.address == span.begin &&
      read.thread == thread_ && std::exchange(noted_guess_, read.site) != read.site) {
    expect(has_swaps);
    code_.note_guess(read.site);
  }
  wait_turn(span.begin, spin_weight);
  const bool in_block = (how & gpukit_cpu::atomic_in_block) != 0;
  const bool loads = (how & gpukit_cpu::atomic_loads) != 0;
  const Action action = loads ? Action::poll : in_block ? Action::block_atomic : Action::atomic;
  if (span.begin % span.size != 0) return misaligned(span.begin, span.size, action, site);
  const Record access = record_of(action, site);
  Target target{};
  if (!find_target(span, access, array, target)) return;

  const bool reads = (how & gpukit_cpu::atomic_stores) == 0;
  flag_ = {span, array == 0 && !in_block ? target.window->region.get() : nullptr};
  unsettled_ = true;
  if (array != 0) {
    record<true>(target, span, access, reads, true);
  } else {
    record<false>(target, span, access, reads, true);
  }
  if (loads) {
    flag_.page = nullptr;
  } else {
    publish(target, span.begin, in_block);
    order_.note_write(thread_);
  }
  order_.note_access(thread_);
}

void Watcher::use(std::uint64_t address, std::uint64_t result, bool locked) {
  if (std::uint32_t array = 0; is_private(address, array)) return;
  if (Page* const page = flag_.page; page != nullptr && address == flag_.span.begin) {
    const Record own =
        record_of(flag_.region != nullptr ? Action::atomic : Action::block_atomic, nullptr);
    const auto first = static_cast<unsigned>(flag_.offset);
    page->for_cells(first, first + static_cast<unsigned>(flag_.span.size),
                    [&](unsigned cell, unsigned, unsigned) { page->pass_atomics(cell, own); });
  }
  acquire(address, result, locked);
  settle();
}

template <Action action>
void Watcher::on_access(const void* pointer, unsigned long size, const void* site) {
  enter([&](Watcher& self) {
    std::uint32_t array = 0;
    if (!self.is_private(address_of(pointer), array)) {
      self.access<action>({address_of(pointer), size}, site, array);
    }
  });
}

void Watcher::connect(gpukit_cpu::Hooks& hooks) {
  hooks.read = on_access<Action::read>;
  hooks.write = on_access<Action::write>;
  hooks.unwrite = on_access<Action::blank>;
  hooks.volatile_read = on_access<Action::poll>;
  hooks.volatile_write = on_access<Action::signal>;
  hooks.atomic = [](const void* address, unsigned long size, unsigned how, const void* site) {
    enter([&](Watcher& self) { self.atomic({address_of(address), size}, how, site); });
  };
  hooks.use = [](const void* address, unsigned long long result, bool locked) {
    enter([&](Watcher& self) { self.use(address_of(address), result, locked); });
  };
  hooks.fence = [](bool in_block) {
    enter([&](Watcher& self) {
      self.settle();
      self.expect(has_fences);
      self.order_.fence(self.thread_, in_block);
    });
  };
  hooks.start_thread = [](unsigned thread) { enter([&](Watcher& self) { self.resume(thread); }); };
  hooks.end_thread = [] { enter([](Watcher& self) { self.end_thread(); }); };

  hooks.misaligned = [](const void* address, unsigned long alignment, bool writes,
                        const void* site) {
    enter([&](Watcher& self) {
      self.misaligned(address_of(address), alignment, writes ? Action::write : Action::none, site);
    });
  };
  hooks.outside_object = [](const void* address, bool writes, const void* site) {
    enter([&](Watcher& self) {
      self.outside_object(address_of(address), writes ? Action::write : Action::none, site);
    });
  };
  hooks.divided_by_zero = [](const void* site) {
    enter([&](Watcher& self) {
      self.halt(GPUKIT_FINDING_DIVISION, self.record_of(Action::none, site),
                "divides an integer by zero");
    });
  };

  hooks.allocate = [](unsigned long size) {
    void* block = nullptr;
    enter([&](Watcher&) { block = allocate_on_heap(size); });
    return block;
  };
  hooks.release = [](void* address, const void* site) {
    bool released = false;
    enter([&](Watcher& self) { released = self.release(address_of(address), site); });
    return released;
  };
}

}  // namespace gpukit::backend::cpu::check
