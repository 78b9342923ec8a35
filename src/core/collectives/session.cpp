#include "core/collectives/session.hpp"

#include <gpukit/event.h>

#include <algorithm>
#include <set>
#include <thread>

#include "core/objects/context.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::core {
namespace {

constexpr std::chrono::microseconds shortest_watch_interval{1000};
constexpr std::chrono::microseconds longest_watch_interval{50'000};

// At the process's end.
constexpr std::chrono::milliseconds time_to_finish{1000};
constexpr std::chrono::milliseconds time_to_abort{200};

// Those with ranks in other processes, which are owed a proper end.
struct RemoteSessions {
  std::mutex mutex;
  std::vector<std::weak_ptr<Session>> list;
  std::set<backend::Collectives*> backends;
};

void nap_until(const std::function<bool()>& done, std::chrono::milliseconds limit) {
  const auto end = PeerWork::Clock::now() + limit;
  while (!done() && PeerWork::Clock::now() < end)
    std::this_thread::sleep_for(shortest_watch_interval);
}

}  // namespace

Session::Session(Context& context, std::shared_ptr<backend::Communicator> native,
                 std::string_view name)
    : native_(std::move(native)),
      label_(support::format(
          "{} (rank {} of {})",
          name.empty() ? "the communicator" : support::format("communicator \"{}\"", name),
          native_->rank, native_->size)),
      debug_(context.debug()),
      order_(native_->in_process ? context.native().create_event(GPUKIT_EVENT_NO_TIMING) : nullptr),
      board_(FailureReporter::board_of(context)) {
  board_->in_use = true;
}

std::shared_ptr<Session> Session::start(Context& context,
                                        std::shared_ptr<backend::Communicator> native,
                                        std::uint64_t timeout_ns, std::string_view name) {
  support::thread_pool().start();
  auto session = std::make_shared<Session>(context, std::move(native), name);
  session->work_->timeout_ns = timeout_ns;
  const std::weak_ptr weak = session;
  session->native_->on_failure = [weak](const std::string& why) {
    if (const auto self = weak.lock()) self->fail(why);
  };
  support::thread_pool().repeat(shortest_watch_interval, [weak] {
    std::optional<std::chrono::microseconds> again = longest_watch_interval;
    const auto self = weak.lock();
    support::attempt("watch a communicator", [&] { again = self ? self->watch() : std::nullopt; });
    return again;
  });
  if (session->native_->in_process) return session;

  static std::once_flag once;
  std::call_once(once, [] { support::at_shutdown(end_all); });
  auto& remote = support::immortal<RemoteSessions>();
  const std::scoped_lock lock{remote.mutex};
  std::erase_if(remote.list, [](const auto& one) { return one.expired(); });
  remote.list.push_back(session);
  remote.backends.insert(&context.device().collectives());
  return session;
}

void Session::throw_failure() const {
  notice_->told = true;
  throw support::Error{GPUKIT_ERROR_COMMUNICATOR, notice_->message, notice_->native_code};
}

bool Session::stop(const std::string& why, std::int64_t native_code) {
  const std::scoped_lock lock{mutex_};
  if (failed_) return false;
  notice_->message = support::format("{} has failed: {}", label_, why);
  notice_->native_code = native_code;
  failed_ = true;
  changed_.notify_all();
  return true;
}

void Session::fail(const std::string& why, std::int64_t native_code, bool known) {
  if (known) notice_->told = true;
  if (stop(why, native_code)) end_work(why);
}

void Session::end_work(const std::string& why) {
  if (work_->is_queued()) post_notice();
  native_->abort(why);
}

// Either this sees the failure, or fail() sees the work.
void Session::note(Timeline& timeline, Epoch epoch) {
  work_->note(timeline, epoch);
  if (failed_) post_notice();
}

void Session::post_notice() {
  const std::scoped_lock lock{mutex_};
  if (!std::exchange(posted_, true)) board_->post(notice_);
}

void Session::follow_earlier_work(backend::Queue& queue) {
  if (order_recorded_ && queue.capture_id() == 0) queue.wait_for(*order_);
}

void Session::lead_later_work(backend::Queue& queue) {
  if (!order_ || queue.capture_id() != 0) return;
  queue.record(*order_);
  order_recorded_ = true;
}

void Session::meet(const char* what, std::function<void()> call) {
  check();
  const auto ended = std::make_shared<bool>(false);
  support::start_thread("gpukit-ranks",
                        [self = shared_from_this(), what, ended, call = std::move(call)]() mutable {
                          try {
                            const PeerWork::Call counted{self->work()};
                            const std::scoped_lock alone{self->calling};
                            self->meeting_ = what;
                            const support::Finally met{[&] { self->meeting_ = nullptr; }};
                            call();
                          } catch (...) {
                            const support::Error error = support::to_error(support::caught());
                            self->fail(error.what(), error.native_code());
                          }
                          call = nullptr;
                          const std::scoped_lock lock{self->mutex_};
                          *ended = true;
                          self->changed_.notify_all();
                        });
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return *ended || failed_; });
  check();
}

std::string Session::describe(PeerWork::Stall stall) const {
  const double seconds = std::chrono::duration<double>{work_->timeout()}.count();
  if (const char* meeting = meeting_) {
    return support::format("not all ranks came to {} within the timeout of {:g} s", meeting,
                           seconds);
  }
  return support::format(
      "{} for the timeout of {:g} s; a rank may be dead or late, or {}",
      stall == PeerWork::Stall::call ? "a call has waited for other ranks"
                                     : "a stream with its work has stood still",
      seconds,
      debug_ ? "not in debug mode" : "making other calls, which GPUKIT_DEBUG=1 would tell");
}

std::optional<std::chrono::microseconds> Session::watch() {
  if (const std::unique_lock alone{calling, std::try_to_lock}; alone && !failed_) native_->poll();
  if (const auto stall = work_->find_stall(); stall != PeerWork::Stall::none) fail(describe(stall));
  if (failed_) return std::nullopt;

  if (work_->is_queued() && !polling_.exchange(true)) {
    support::thread_pool().post([self = shared_from_this()] {
      const support::Finally done{[&] { self->polling_ = false; }};
      self->work_->poll();
    });
  }
  return std::clamp(std::chrono::duration_cast<std::chrono::microseconds>(work_->timeout() / 20),
                    shortest_watch_interval, longest_watch_interval);
}

void Session::close() {
  stop("it was destroyed");
  {
    const std::scoped_lock last_watch_has_ended{calling};
  }
  native_->close();
}

void Session::end_all() {
  std::vector<std::shared_ptr<Session>> all;
  std::set<backend::Collectives*> backends;
  {
    auto& remote = support::immortal<RemoteSessions>();
    const std::scoped_lock lock{remote.mutex};
    for (const auto& weak : remote.list) all.push_back(weak.lock());
    backends = remote.backends;
  }
  std::erase(all, nullptr);
  const auto is_busy = [](const auto& one) {
    return !one->failed_ && (one->work_->in_call() || one->work_->is_queued());
  };
  const auto none_is_busy = [all, is_busy] { return std::ranges::none_of(all, is_busy); };
  if (!none_is_busy()) {
    support::attempt("wait for collectives", [&] {
      support::start_thread("gpukit-ranks", [all, none_is_busy] {
        const auto poll = [&] {
          for (const auto& session : all) session->work_->poll();
          return none_is_busy();
        };
        nap_until(poll, time_to_finish);
      });
      nap_until(none_is_busy, time_to_finish);
    });
  }
  const std::string ending = "the process is ending";
  for (const auto& session : all) {
    // First, so that a call on another thread is either refused or seen.
    if (session->stop(ending) && (session->work_->in_call() || session->work_->is_queued()))
      session->end_work(ending);
  }
  const auto in_call = [](const auto& one) { return one->work_->in_call(); };
  nap_until([&] { return std::ranges::none_of(all, in_call); }, time_to_abort);
  for (const auto& session : all) {
    const bool can_finish = session->graph_token.use_count() == 1 && !in_call(session);
    if (can_finish) const std::scoped_lock last_watch_has_ended{session->calling};
    session->native_->leave(can_finish);
  }
  for (backend::Collectives* backend : backends) backend->wait_for_leavers();
}

}  // namespace gpukit::core
