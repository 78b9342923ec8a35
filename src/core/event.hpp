#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "core/stream.hpp"

namespace gpukit::core {

class Event : support::Immovable {
 public:
  // `flags` are GPUKIT_EVENT_ bits.
  static std::shared_ptr<Event> create(Context& context, std::uint32_t flags);
  static std::shared_ptr<Event> borrow(Context& context, void* native);

  Event(Context& context, std::unique_ptr<backend::Event> native, bool timed)
      : context_(context.shared_from_this()), native_(std::move(native)), timed_(timed) {}

  [[nodiscard]] bool destroy_waits() const { return context_->destroy_waits(); }

  void record(Stream& stream);
  // Makes the stream's later work wait.
  void hold_back(Stream& stream) const;

  [[nodiscard]] bool done() const;
  void synchronize() const;
  [[nodiscard]] double milliseconds_since(const Event& start) const;
  void add_callback(const Callback& callback) const;

  void* expose();

 private:
  enum class State : std::uint8_t { fresh, recorded, captured };

  // Refuses to `action` ("query") an event that marks no work that runs.
  void require_recorded(std::string_view action) const;

  std::shared_ptr<Context> context_;
  std::unique_ptr<backend::Event> native_;
  const bool timed_;
  std::atomic<State> state_{State::fresh};
  std::atomic<bool> exposed_{false};  // then only the backend knows the state
};

}  // namespace gpukit::core
