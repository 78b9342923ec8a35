#include "backend/cpu/work.hpp"

#include <gpukit/launch.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>

#include "backend/cpu/check/findings.hpp"
#include "backend/cpu/check/launch.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/module.hpp"
#include "backend/cpu/pool.hpp"
#include "support/error.hpp"

namespace gpukit::backend::cpu {

namespace {

struct Rows {
  explicit Rows(const Place& place)
      : start((place.memory != nullptr ? pointer_to(place.memory->address) : place.host) +
              place.offset),
        row_pitch(place.row_pitch),
        slice_pitch(place.slice_pitch) {}

  [[nodiscard]] std::byte* at(std::uint64_t y, std::uint64_t z) const {
    return start + y * row_pitch + z * slice_pitch;
  }

  std::byte* start;
  std::uint64_t row_pitch;
  std::uint64_t slice_pitch;
};

thread_local const check::Ticket* ticket_of_thread = nullptr;

std::uint64_t address_of(const std::byte* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace

void Health::fail(const std::exception_ptr& failure) {
  std::call_once(first_, [&] {
    fault_ = std::make_exception_ptr(
        support::Error(GPUKIT_ERROR_DEVICE_FAULT, support::to_error(failure).what()));
    failed_ = true;
  });
}

void Health::check() const {
  if (failed_) throw support::to_error(fault_);
}

Task launch_task(backend::Function& function, const Launch& launch) {
  const auto& kernel = static_cast<const Function&>(function);
  std::string arguments;
  void* const* value = launch.values;
  for (const auto& parameter : kernel.info().parameters) {
    arguments.append(static_cast<const char*>(*value++), parameter.size);
  }
  auto pointers = kernel.code() ? check::pointers_of(kernel.info().parameters, launch)
                                : std::vector<check::Pointer>{};
  return [&kernel, arguments = std::move(arguments), pointers = std::move(pointers),
          blocks = launch.grid, threads = launch.block, shared_bytes = launch.shared_bytes,
          cooperative = (launch.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0](Health& health) {
    const Grid grid{kernel.names().name, kernel.entry(),   blocks,       threads,
                    arguments.data(),    &health.failed(), shared_bytes, cooperative};
    const auto fail = [&](const std::exception_ptr& failure) { health.fail(failure); };
    if (ticket_of_thread != nullptr) {
      check::run_checked(*ticket_of_thread, grid, kernel.code(), kernel.traits(), pointers, fail);
    } else {
      run_grid(grid, fail);
    }
    if (kernel.prints()) static_cast<void>(std::fflush(stdout));
  };
}

Task copy_task(const Copy& copy) {
  return [to = Rows{copy.to}, from = Rows{copy.from}, width = copy.width, height = copy.height,
          depth = copy.depth](Health&) {
    std::optional<check::Transfer> checked;
    if (ticket_of_thread != nullptr)
      checked.emplace(*ticket_of_thread, address_of(to.start), address_of(from.start));
    for (std::uint64_t z = 0; z < depth; ++z) {
      for (std::uint64_t y = 0; y < height; ++y) {
        if (checked) checked->add_row(address_of(to.at(y, z)), address_of(from.at(y, z)), width);
        std::memmove(to.at(y, z), from.at(y, z), width);
      }
    }
    if (checked) checked->finish();
  };
}

Task fill_task(const Fill& fill) {
  return [start = pointer_to(fill.memory->address) + fill.offset, fill](Health&) {
    const auto size = fill.count * fill.element_size;
    if (ticket_of_thread != nullptr) {
      check::Transfer checked{*ticket_of_thread, address_of(start), 0};
      checked.add_row(address_of(start), 0, size);
      checked.finish();
    }
    // Doubles what is filled, up to a size that stays in the cache.
    std::memcpy(start, &fill.value, fill.element_size);
    for (std::uint64_t done = fill.element_size; done < size;) {
      const auto step = std::min({done, size - done, std::uint64_t{16} << 10});
      std::memcpy(start + done, start, step);
      done += step;
    }
  };
}

const check::Ticket* running_ticket() {
  return ticket_of_thread;
}

Task in_order(check::Order& order, Task task) {
  return [ticket = order.add(check::Findings::current_stream()),
          task = std::move(task)](Health& health) {
    const support::Finally restore{
        [outer = std::exchange(ticket_of_thread, ticket.get())] { ticket_of_thread = outer; }};
    task(health);
  };
}

}  // namespace gpukit::backend::cpu
