#include "core/event.hpp"

#include <gpukit/event.h>

#include "core/background.hpp"
#include "support/error.hpp"

namespace gpukit::core {

using support::fail;

std::shared_ptr<Event> Event::create(Context& context, std::uint32_t flags) {
  auto native = context.faults().guard([&] { return context.native().create_event(flags); });
  return std::make_shared<Event>(context, std::move(native), (flags & GPUKIT_EVENT_NO_TIMING) == 0);
}

std::shared_ptr<Event> Event::borrow(Context& context, void* native) {
  auto borrowed = context.faults().guard([&] { return context.native().borrow_event(native); });
  auto event = std::make_shared<Event>(context, std::move(borrowed), true);
  event->exposed_ = true;
  return event;
}

void Event::record(Stream& stream) {
  stream.context().require_same(*context_, "the event", stream.label());
  context_->faults().guard([&] {
    const bool captured = stream.timeline().capture_id() != 0;
    stream.timeline().queue().record(*native_);
    state_ = captured ? State::captured : State::recorded;
  });
}

void Event::require_recorded(std::string_view action) const {
  if (exposed_ || state_ == State::recorded) return;
  fail(GPUKIT_ERROR_INVALID_STATE, "cannot {} an event that {}", action,
       state_ == State::fresh ? "was never recorded"
                              : "was last recorded in a capture; record it outside one");
}

void Event::hold_back(Stream& stream) const {
  Context& context = stream.context();
  if (!context.native().reaches(context_->native())) {
    fail(GPUKIT_ERROR_UNSUPPORTED,
         "a stream on {} cannot wait for an event of another context on {}; synchronise the event",
         context.device().label(), context_->device().label());
  }
  const State state = state_;
  if (state == State::fresh) require_recorded("wait for");
  if (state == State::captured)
    context.require_same(*context_, "the captured event", stream.label());
  context.faults().guard([&] {
    const auto wait = [&] { stream.timeline().queue().wait_for(*native_); };
    if (state == State::captured || exposed_) {
      stream.timeline().enter_capture(wait);
    } else {
      wait();
    }
  });
}

bool Event::done() const {
  require_recorded("query");
  return context_->faults().guard([this] { return native_->done(); });
}

void Event::synchronize() const {
  require_recorded("synchronise");
  context_->faults().guard([this] { native_->wait(); });
}

double Event::milliseconds_since(const Event& start) const {
  context_->require_same(*start.context_, "the start event", "the end event");
  if (!timed_ || !start.timed_) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the {} event was created with GPUKIT_EVENT_NO_TIMING",
         timed_ ? "start" : "end");
  }
  start.require_recorded("time");
  require_recorded("time");
  return context_->faults().guard([&] {
    start.native_->wait();
    native_->wait();
    return native_->milliseconds_since(*start.native_);
  });
}

// Drivers only call back from streams, so a stream is made to stand for the event.
void Event::add_callback(const Callback& callback) const {
  require_recorded("add a callback to");
  try {
    if (exposed_) (void)done();  // refuses an event that another library has captured
    const auto stream = Stream::create(*context_, 0, "");
    hold_back(*stream);
    stream->add_callback(callback);
  } catch (const ReportedFault&) {
    background::call_back([callback, fault = std::current_exception()] { callback(fault); });
  }
}

void* Event::expose() {
  context_->device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  void* native = native_->native();
  exposed_ = true;
  return native;
}

}  // namespace gpukit::core
