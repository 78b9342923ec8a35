#include "core/releases.hpp"

#include "support/process.hpp"

namespace gpukit::core {

void Releases::add(std::shared_ptr<void> object, Stamps last_uses, bool blocks) {
  const std::scoped_lock lock{mutex_};
  in_use_.push_back({std::move(object), std::move(last_uses), blocks});
}

Stamps Releases::latest_uses() const {
  const std::scoped_lock lock{mutex_};
  Stamps latest;
  for (const Item& item : in_use_) latest.add(item.last_uses);
  return latest;
}

bool Releases::collect() {
  latest_uses().poll();
  const std::scoped_lock collecting{collecting_};
  std::vector<std::shared_ptr<void>> ended;  // dropped after the lock below
  const std::scoped_lock lock{mutex_};
  for (Item& item : in_use_) {
    if (!item.last_uses.passed()) continue;
    if (item.blocks) {
      blocking_.push_back(std::move(item.object));
    } else {
      ended.push_back(std::move(item.object));
    }
  }
  std::erase_if(in_use_, [](const Item& item) { return !item.object; });
  return !in_use_.empty() || !blocking_.empty();
}

bool Releases::has_in_use() const {
  const std::scoped_lock lock{mutex_};
  return !in_use_.empty();
}

bool Releases::has_blocking() const {
  const std::scoped_lock lock{mutex_};
  return !blocking_.empty();
}

bool Releases::release_one_blocking() {
  const std::scoped_lock releasing{releasing_};
  std::shared_ptr<void> object;  // dropped after the lock below
  const std::scoped_lock lock{mutex_};
  if (blocking_.empty() || support::process_has_ended()) return false;
  object = std::move(blocking_.front());
  blocking_.pop_front();
  return true;
}

void Releases::flush() {
  latest_uses().wait_quietly();
  collect();
  while (release_one_blocking()) {
  }
}

}  // namespace gpukit::core
