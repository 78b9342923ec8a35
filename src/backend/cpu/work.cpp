#include "backend/cpu/work.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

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
  return [&kernel, arguments = std::move(arguments), blocks = launch.grid,
          threads = launch.block](Health& health) {
    run_grid(
        {kernel.names().name, kernel.entry(), blocks, threads, arguments.data(), &health.failed()},
        [&](const std::exception_ptr& failure) { health.fail(failure); });
    if (kernel.prints()) static_cast<void>(std::fflush(stdout));
  };
}

Task copy_task(const Copy& copy) {
  return [to = Rows{copy.to}, from = Rows{copy.from}, width = copy.width, height = copy.height,
          depth = copy.depth](Health&) {
    for (std::uint64_t z = 0; z < depth; ++z) {
      for (std::uint64_t y = 0; y < height; ++y) std::memmove(to.at(y, z), from.at(y, z), width);
    }
  };
}

Task fill_task(const Fill& fill) {
  return [start = pointer_to(fill.memory->address) + fill.offset, fill](Health&) {
    // Doubles what is filled, up to a size that stays in the cache.
    const auto size = fill.count * fill.element_size;
    std::memcpy(start, &fill.value, fill.element_size);
    for (std::uint64_t done = fill.element_size; done < size;) {
      const auto step = std::min({done, size - done, std::uint64_t{16} << 10});
      std::memcpy(start + done, start, step);
      done += step;
    }
  };
}

}  // namespace gpukit::backend::cpu
