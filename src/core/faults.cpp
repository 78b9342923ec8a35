#include "core/faults.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "core/device.hpp"

namespace gpukit::core {
namespace {

using support::format;

constexpr std::size_t most_suspects_named = 16;

// Faults that outlive their context, since the driver does not recover from them.
struct LastingFaults {
  std::mutex mutex;
  std::map<const Device*, ReportedFault> first;
};

}  // namespace

bool is_fault(const std::exception_ptr& failure) {
  return support::to_error(failure).status() == GPUKIT_ERROR_DEVICE_FAULT;
}

void Faults::check_device(const Device& device) {
  auto& lasting = support::immortal<LastingFaults>();
  const std::scoped_lock lock{lasting.mutex};
  const auto found = lasting.first.find(&device);
  if (found != lasting.first.end()) throw ReportedFault{found->second};
}

void Faults::throw_first() const {
  std::rethrow_exception(first_);
}

std::exception_ptr Faults::explain(const std::exception_ptr& failure) {
  if (!is_fault(failure)) return failure;
  try {
    std::rethrow_exception(failure);
  } catch (const ReportedFault&) {
    return failure;
  } catch (const support::Error& error) {
    const std::scoped_lock lock{mutex_};
    if (!faulted_) first_ = std::make_exception_ptr(describe(error));
    faulted_ = true;
    return first_;
  }
}

ReportedFault Faults::describe(const support::Error& error) const {
  const bool lasts = device_.info().fault_needs_restart;
  ReportedFault fault{format("{} on {}; {}; {}", error.what(), device_.label(), describe_suspects(),
                             lasts ? "the process must restart to use this device again"
                                   : "destroy this context and its objects, and create another"),
                      error.native_code()};
  if (!lasts) return fault;
  auto& lasting = support::immortal<LastingFaults>();
  const std::scoped_lock lock{lasting.mutex};
  return lasting.first.try_emplace(&device_, fault).first->second;
}

std::string Faults::describe_suspects() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Suspect& suspect : suspects_) {
    if (seen.insert(*suspect.kernel).second) names.push_back(*suspect.kernel);
  }
  if (names.empty()) return "gpukit launched no kernel since the last good synchronisation";
  return format("launched since the last good synchronisation: {}{}",
                support::join(names, most_suspects_named),
                names.size() > 1 ? " (GPUKIT_DEBUG=1 tells which)" : "");
}

void Faults::suspect(const Timeline& timeline, std::uint64_t epoch,
                     std::shared_ptr<const std::string> kernel) {
  const std::scoped_lock lock{mutex_};
  suspects_.push_back({&timeline, epoch, std::move(kernel)});
  if (suspects_.size() >= drop_repeats_at_) drop_repeats();
}

void Faults::acquit(const Timeline& timeline, std::uint64_t epoch) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    return suspect.timeline == &timeline && suspect.epoch <= epoch;
  });
}

// Keeps the list bounded in a program that never synchronises.
void Faults::drop_repeats() {
  std::map<std::pair<const Timeline*, std::string_view>, std::size_t> first_at;
  std::vector<Suspect> kept;
  for (const Suspect& suspect : suspects_) {
    const auto [first, is_new] =
        first_at.try_emplace({suspect.timeline, *suspect.kernel}, kept.size());
    if (is_new) kept.push_back(suspect);
    kept[first->second].epoch = std::max(kept[first->second].epoch, suspect.epoch);
  }
  suspects_.assign(kept.begin(), kept.end());
  drop_repeats_at_ = std::max(drop_repeats_at_, 2 * kept.size());
}

}  // namespace gpukit::core
