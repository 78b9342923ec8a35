#include "core/guards.hpp"

#include <algorithm>
#include <vector>

#include "core/resource.hpp"
#include "support/format.hpp"

namespace gpukit::core {
namespace {

constexpr std::uint8_t guard_byte = 0xa5;
constexpr std::uint8_t poison_byte = 0xff;  // NaN as any float, and -1 as an integer

void write_guards(backend::Queue& queue, const backend::Memory& memory, std::uint64_t buffer_size) {
  for (const std::uint64_t offset : {std::uint64_t{0}, Guards::size + buffer_size}) {
    queue.fill({.memory = &memory, .offset = offset, .count = Guards::size, .value = guard_byte});
  }
}

}  // namespace

void Guards::add(Resource& buffer, const backend::Memory& memory, std::uint64_t buffer_size,
                 std::string label) {
  buffer.context().run_now([&](backend::Queue& queue) {
    write_guards(queue, memory, buffer_size);
    queue.fill({.memory = &memory, .offset = size, .count = buffer_size, .value = poison_byte});
  });
  const std::scoped_lock lock{mutex_};
  buffers_.emplace(&buffer, Guarded{&memory, buffer_size, std::move(label)});
}

void Guards::remove(const Resource& buffer) {
  const std::scoped_lock lock{mutex_};
  buffers_.erase(&buffer);
}

void Guards::watch_always(const Resource& buffer) {
  const std::scoped_lock lock{mutex_};
  const auto found = buffers_.find(&buffer);
  if (found != buffers_.end()) found->second.always = true;
}

// Empty if there is none.
std::string Guards::find_damage(Context& context, const Guarded& buffer) {
  std::vector<std::byte> guards(2 * size);
  context.run_now([&](backend::Queue& queue) {
    queue.copy({.to = {.host = guards.data()}, .from = {.memory = buffer.memory}, .width = size});
    queue.copy({.to = {.host = guards.data(), .offset = size},
                .from = {.memory = buffer.memory, .offset = size + buffer.size},
                .width = size});
  });
  const auto damaged =
      std::ranges::find_if(guards, [](std::byte byte) { return byte != std::byte{guard_byte}; });
  if (damaged == guards.end()) return {};

  context.run_now([&](backend::Queue& queue) { write_guards(queue, *buffer.memory, buffer.size); });
  const std::int64_t from_gap = damaged - guards.begin() - static_cast<std::int64_t>(size);
  const bool before = from_gap < 0;
  return support::format("{} of {} of {}, at byte offset {}",
                         before ? "before the start" : "past the end", buffer.label,
                         support::count_of(buffer.size, "byte"),
                         before ? from_gap : from_gap + static_cast<std::int64_t>(buffer.size));
}

void Guards::check(Context& context, std::string_view work, std::span<Resource* const> used) {
  const std::scoped_lock lock{mutex_};
  std::string report;
  for (const auto& [resource, buffer] : buffers_) {
    if (!buffer.always && std::ranges::find(used, resource) == used.end()) continue;
    const std::string damage = find_damage(context, buffer);
    if (!damage.empty()) report += (report.empty() ? "" : ", and ") + damage;
  }
  if (!report.empty()) support::fail(GPUKIT_ERROR_OVERRUN, "{}: wrote {}", work, report);
}

}  // namespace gpukit::core
