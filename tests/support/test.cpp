#include "test.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "runner.hpp"

namespace test {
namespace {

// Unit tests do not link gpukit_status_name().
std::string name_of(gpukit_status status) {
  constexpr std::array names{"OK",        "INVALID_ARGUMENT", "INVALID_HANDLE", "INVALID_STATE",
                             "NOT_FOUND", "UNSUPPORTED",      "UNAVAILABLE",    "OUT_OF_MEMORY",
                             "COMPILE",   "INVALID_IMAGE",    "DEVICE_FAULT",   "PERMISSION",
                             "BUSY",      "TIMEOUT",          "DRIVER"};
  const auto index = static_cast<std::size_t>(status);
  return index < names.size() ? names[index] : "status " + std::to_string(status);
}

}  // namespace

void skip(const std::string& reason) {
  runner::skip_reason = reason.empty() ? "no reason given" : reason;
  throw Catch::TestFailureException{};  // ends the test case, and records nothing
}

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return condition();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool Contains::match(const std::string& text) const {
  return std::all_of(parts_.begin(), parts_.end(),
                     [&](const auto& part) { return text.find(part) != std::string::npos; });
}

std::string Contains::describe() const {
  std::string text;
  for (const auto& part : parts_) text += (text.empty() ? "contains \"" : " and \"") + part + '"';
  return text;
}

bool FailsWith::match(const Outcome& outcome) const {
  return outcome.status == status_ && message_.match(outcome.message);
}

std::string FailsWith::describe() const {
  return "is " + name_of(status_) + ' ' + message_.describe();
}

}  // namespace test

std::string Catch::StringMaker<test::Outcome>::convert(const test::Outcome& outcome) {
  return test::name_of(outcome.status) + " \"" + outcome.message + '"';
}
