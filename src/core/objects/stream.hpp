#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/lifetime/notifications.hpp"
#include "core/objects/context.hpp"

namespace gpukit::core {

class Stream : public InContext, support::Immovable {
 public:
  using Enqueue = std::function<void(backend::Queue&)>;

  static std::shared_ptr<Stream> create(Context& context, std::int32_t priority,
                                        std::string_view name);
  static std::shared_ptr<Stream> create_confined(Context& context, std::int32_t priority,
                                                 std::uint32_t first, std::uint32_t count,
                                                 std::string_view name);
  static std::shared_ptr<Stream> borrow(Context& context, void* native, std::string_view name);

  Stream(Context& context, std::unique_ptr<backend::Queue> queue, bool borrowed,
         std::string_view name);
  ~Stream();

  [[nodiscard]] Timeline& timeline() const { return *timeline_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Counts the process's streams from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  // Whether it has only some of the device's multiprocessors.
  [[nodiscard]] bool confined() const { return timeline_->queue().multiprocessors() != 0; }
  [[nodiscard]] bool destroy_waits() const {
    return timeline_->borrowed() || context().destroy_waits();
  }
  // For messages: `stream "upload"`, or "the stream".
  [[nodiscard]] std::string label() const;

  // All work goes through here: `enqueue` queues it, and what it uses is then kept alive. If it
  // lacks memory, `enqueue` is called again. A batch records it if it takes backend::Commands, and
  // else is sent first.
  template <class Function>
  void submit(const Work& work, const Function& enqueue) {
    submit(work.resources, [&] { return work; }, enqueue);
  }

  // The same, for those who would rather `describe` the Work only if that is needed. The unusual
  // ways are given copies, so that the usual one can keep all this in registers.
  template <class Describe, class Function>
  void submit(std::span<Resource* const> resources, const Describe& describe,
              const Function& enqueue) {
    using Submit = Timeline::Submit;
    faults_.check();
    if (timeline_->has_unsent() && add_to_batch(resources, enqueue, false)) [[unlikely]]
      return;
    const Submit submit{*timeline_};
    const support::Finally end{[submit] { submit.end(); }};
    if (submit.unusual()) [[unlikely]]
      return submit_flagged(submit, resources, describe, enqueue);
    queue_work(submit, describe, enqueue);
    stamp(submit, resources);
    if (submit.state_changed() && submit.may_be_captured()) [[unlikely]]
      report_captures(Submit{submit}, describe(), 0);
  }

  // Sends what a batch has recorded.
  void flush() const;

  // Refuses to `action` ("synchronise") the stream during a capture.
  void refuse_capture(std::string_view action) const;

  [[nodiscard]] bool done() const;
  void synchronize() const;
  void synchronize_for(std::uint64_t timeout_ns) const;
  // When the work so far has ended.
  void notify(Notification notification);

  // Other libraries can use the stream from then on.
  [[nodiscard]] void* native_handle();

 private:
  template <class Function>
  [[gnu::hot, gnu::noinline]] bool add_to_batch(std::span<Resource* const> resources,
                                                Function enqueue, bool counted) {
    if constexpr (std::is_invocable_v<Function, backend::Commands&>) {
      if (claim_.use_count() > 1) return false;  // the other handle's work would overtake it
      const Epoch epoch = timeline_->add_to_batch(enqueue, counted);
      if (epoch != 0) stamp(*timeline_, epoch, resources);
      return epoch != 0;
    }
    return false;
  }

  template <class Describe, class Function>
  [[gnu::hot, gnu::noinline]] void submit_flagged(Timeline::Submit submit,
                                                  std::span<Resource* const> resources,
                                                  Describe describe, Function enqueue) {
    if (submit.in_batch() && !(submit.must_check_in() && check_in()) &&
        add_to_batch(resources, enqueue, true))  // an observer must see each operation run
      return;
    if (submit.in_batch() || submit.must_check_in() || capture_id(submit) != 0)
      return submit_unusual(submit, describe(), std::cref(enqueue));
    // The usual way on a stream that other libraries know.
    queue_work(submit, describe, enqueue);
    stamp(submit, resources);
    if (timeline_->queue().capturable && (capture_id(submit) != 0 || submit.state_changed()))
      report_captures(submit, describe(), 0);
  }

  template <class Describe, class Function>
  void queue_work(const Timeline::Submit& submit, const Describe& describe,
                  const Function& enqueue) {
    try {
      enqueue(submit.timeline().queue());
    } catch (...) {
      const Function copy = enqueue;
      retry_or_fail(Timeline::Submit{submit}, describe(), std::cref(copy));
    }
  }

  static void stamp(const Timeline::Submit& submit, std::span<Resource* const> resources) {
    stamp(submit.timeline(), submit.timeline().epoch_of_work(), resources);
  }

  static void stamp(Timeline& timeline, Epoch epoch, std::span<Resource* const> resources) {
    const unsigned slot = timeline.slot();
    const std::size_t count = resources.size();
#pragma GCC unroll 9
    for (std::size_t i = 0; i < count; ++i) {
      if (!resources[i]->has_stamp(slot, epoch)) [[unlikely]]
        return stamp_anew(timeline, epoch, resources);
    }
  }

  [[gnu::noinline]] static void stamp_anew(Timeline& timeline, Epoch epoch,
                                           std::span<Resource* const> resources);
  [[nodiscard]] bool watched() const;
  bool check_in();  // returns watched()
  void submit_unusual(const Timeline::Submit& submit, const Work& work, const Enqueue& enqueue);
  [[gnu::cold]] void retry_or_fail(const Timeline::Submit& submit, const Work& work,
                                   const Enqueue& enqueue);
  [[nodiscard]] std::uint64_t capture_id(const Timeline::Submit& submit) const {
    return faults_.guard([&] { return submit.capture_id(); });
  }
  void report_capture(const Work& work, std::uint64_t capture_id);
  bool report_captures(const Timeline::Submit& submit, const Work& work, std::uint64_t reported);

  std::shared_ptr<Timeline> timeline_;
  Faults& faults_;
  std::shared_ptr<Notifications> notifications_;
  std::string name_;
  std::uint64_t number_;
  std::shared_ptr<void> claim_;  // on its native handle
};

// Polls `done` until it holds, since drivers have no timed wait. Throws "timeout", naming `what`.
void wait_until(const std::function<bool()>& done, std::uint64_t timeout_ns, std::string_view what);

}  // namespace gpukit::core
