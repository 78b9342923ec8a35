#include "core/collectives/membership.hpp"

#include <algorithm>
#include <deque>

#include "core/collectives/operations.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {
namespace {

using backend::Collective;

constexpr unsigned weight_of_replay = 32;

// For the backlog's budget: the order of what NCCL's buffers take.
constexpr std::uint64_t communicator_bytes = 128 << 20;

struct QueuedShare {
  Membership* member;
  backend::Queue* queue;
  std::span<const Collective> operations;
};

void enqueue_share(const QueuedShare& share) {
  Session& session = share.member->session();
  if (!session.native().in_process) return session.native().enqueue(*share.queue, share.operations);
  session.follow_earlier_work(*share.queue);
  session.native().enqueue(*share.queue, share.operations);
  session.lead_later_work(*share.queue);
}

void enqueue_as_one_group(std::span<const QueuedShare> shares) {
  std::vector<backend::Communicator*> members;
  members.reserve(shares.size());
  for (const QueuedShare& share : shares) members.push_back(&share.member->session().native());
  shares.front().member->context().device().collectives().as_one_group(
      members, [&] { std::ranges::for_each(shares, enqueue_share); });
}

[[gnu::noinline]] void note_failure(Session& session, const support::Error& error) {
  if (error.status() == GPUKIT_ERROR_COMMUNICATOR) session.fail(error.what(), error.native_code());
}

// Ranks must queue their shares in one order, the caller's. Only locks go by address.
using Locks = std::vector<std::unique_lock<support::LightMutex>>;

Locks lock_by_address(std::vector<support::LightMutex*> locks) {
  std::ranges::sort(locks);
  Locks held;
  held.reserve(locks.size());
  for (support::LightMutex* lock : locks) held.emplace_back(*lock);
  return held;
}

void enqueue_shares(std::span<const QueuedShare> shares) {
  std::vector<support::LightMutex*> locks;
  locks.reserve(shares.size());
  for (const QueuedShare& share : shares) locks.push_back(&share.member->session().calling);
  const Locks alone = lock_by_address(std::move(locks));
  const auto check_all = [&] {
    for (const QueuedShare& share : shares) share.member->session().check();
  };
  check_all();
  try {
    shares.size() == 1 ? enqueue_share(shares.front()) : enqueue_as_one_group(shares);
  } catch (const support::Error& error) {
    for (const QueuedShare& share : shares) note_failure(share.member->session(), error);
    check_all();
    throw;
  }
}

Work work_of(const Membership::Share& share) {
  std::uint64_t bytes = 0;
  for (const Collective& call : share.operations) bytes += call.bytes;
  return {Work::Kind::collective,
          share.operations.size() == 1 ? share.operations.front().name() : "group", share.resources,
          bytes};
}

}  // namespace

Membership::Membership(Context& context, std::shared_ptr<Session> session)
    : InContext(context), session_(std::move(session)) {
  const backend::Communicator& native = session_->native();
  if (context.debug()) agreement_ = std::make_unique<Agreement>(context, native.rank, native.size);
}

Membership::~Membership() {
  support::attempt("destroy a communicator", [this] {
    auto garbage = make_garbage([session = session_, agreement = std::move(agreement_)] {
      support::attempt("destroy a communicator", [&] { session->close(); });
    });
    garbage->blocks = !session_->native().in_process;
    garbage->bytes = communicator_bytes;
    garbage->awaited = true;  // by its peers
    context().reclaimer().defer(std::move(garbage), take_last_uses(context().timelines()));
  });
}

// What submit_together() comes to in the usual case.
[[gnu::hot]] void Membership::submit(const Share& share) {
  Session& session = share.member->session();
  backend::Communicator& native = session.native();
  if (share.member->agreement_ || native.in_process) [[unlikely]]
    return submit_together({&share, 1});
  const PeerWork::Call counted{session.work()};
  session.check();
  share.stream->submit(
      share.resources, [&share] { return work_of(share); },
      [&](backend::Queue& queue) {
        const std::scoped_lock alone{session.calling};
        try {
          native.enqueue(queue, share.operations);
        } catch (const support::Error& error) {
          note_failure(session, error);
          session.check();
          throw;
        }
      });
  session.mark_progress(share.stream->timeline(), 1);
  session.check();
}

void Membership::submit_together(std::span<const Share> shares) {
  begin_calls(shares, 0);
}

void Membership::begin_calls(std::span<const Share> shares, std::size_t next) {
  Session& session = shares[next].member->session();
  const PeerWork::Call counted{session.work()};
  session.check();
  if (next + 1 < shares.size()) {
    begin_calls(shares, next + 1);
  } else {
    for (const Share& share : shares) {
      const backend::Communicator& native = share.member->session().native();
      if (share.member->agreement_ || native.in_process)
        check_overlaps(share.operations, native.size);
    }
    check_agreement(shares);
    submit_on_streams(shares, 0);
  }
  session.check();  // an abort may be what ended the call
}

void Membership::submit_on_streams(std::span<const Share> shares, std::size_t next) {
  const Share& share = shares[next];
  share.stream->submit(
      share.resources, [&share] { return work_of(share); },
      [shares, next](backend::Queue& /*the last of those below*/) {
        if (next + 1 < shares.size()) return submit_on_streams(shares, next + 1);
        std::vector<QueuedShare> queued;
        queued.reserve(shares.size());
        for (const Share& each : shares)
          queued.push_back({each.member, &each.stream->timeline().queue(), each.operations});
        enqueue_shares(queued);
      });
  share.member->session().mark_progress(share.stream->timeline(), 1);
}

void Membership::check_agreement(std::span<const Share> shares) {
  std::vector<support::LightMutex*> locks;
  for (const Share& share : shares) {
    if (share.member->agreement_) locks.push_back(&share.member->agreement_->lock);
  }
  if (locks.empty()) return;
  const Locks alone = lock_by_address(std::move(locks));
  std::deque<std::vector<Collective>> swaps;
  std::vector<QueuedShare> queued;
  const auto for_each_in_debug_mode = [&](const auto& step) {
    for (const Share& share : shares) {
      if (Agreement* agreement = share.member->agreement_.get())
        share.member->context().faults().guard([&] { step(share, *agreement); });
    }
  };
  for_each_in_debug_mode([&](const Share& share, Agreement& agreement) {
    if (!swaps.emplace_back(agreement.prepare(share.operations)).empty())
      queued.push_back({share.member, &agreement.queue(), swaps.back()});
  });
  if (queued.empty()) return;
  enqueue_shares(queued);
  for_each_in_debug_mode(
      [](const Share&, Agreement& agreement) { agreement.queue().synchronize(); });
  for_each_in_debug_mode([](const Share& share, const Agreement& agreement) {
    share.member->session().check();
    agreement.judge(share.operations);
  });
}

void Membership::use_anywhere() {
  std::call_once(captured_by_others_, [this] { their_graph_token_ = graph_token(); });
}

void Membership::around_replay(Stream& stream, const std::function<void()>& replay) {
  Session& session = *session_;
  const PeerWork::Call counted{session.work()};
  session.check();
  const auto order = [&](void (Session::*step)(backend::Queue&)) {
    if (!session.native().in_process) return;
    stream.submit({Work::Kind::marker, "wait"},
                  [&](backend::Queue& queue) { (session.*step)(queue); });
  };
  order(&Session::follow_earlier_work);
  replay();
  session.note(stream.timeline(), stream.timeline().now());
  order(&Session::lead_later_work);
  session.mark_progress(stream.timeline(), weight_of_replay);
  session.check();
}

}  // namespace gpukit::core
