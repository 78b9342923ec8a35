// Ranks that are late, lost or aborted. The last rank is the one that lets the others down.
#include <csignal>
#include <future>
#include <thread>

#include "ranks.hpp"

using namespace gpukit;
using namespace std::chrono_literals;

namespace {

constexpr auto failed = GPUKIT_ERROR_COMMUNICATOR;
constexpr auto short_timeout = 500ms;

// So that NCCL has made its connections, and later calls wait on the device and not on the host.
Buffer<int> warmed_up(test::Rank& own) {
  auto values = own.own_values(256);
  own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM);
  test::expect_all(values, own.total());
  own.barrier();
  return values;
}

// The others may also hear first that one of them has failed.
void wait_in_vain(test::Rank& own, const std::function<void()>& wait, const char* reason) {
  if (own.rank != 0) return;
  own.world.set_timeout(short_timeout);
  EXPECT_FAILS(wait(), failed, "rank 0 of", reason, "timeout of 0.5 s");
  EXPECT_FAILS(own.world.check(), failed, reason);
}

void expect_context_works(test::Rank& own) {
  const Buffer<int> values{own.context, 4};
  own.stream.fill(values, 3);
  own.stream.synchronize();
  test::expect_all(values, 3);
}

void end_case(test::Rank& own) {
  own.barrier();
  own.world.reset();
  expect_context_works(own);
}

}  // namespace

RANK_CASE("absent", "a peer that never joins gives a status within the timeout") {
  const CommunicatorId id = own.new_id();
  if (own.rank == 0) {
    EXPECT_FAILS(Communicator(own.context, id, 0, own.size, {1s, "lonely"}), failed,
                 "communicator \"lonely\" (rank 0 of", "not all ranks came to join", "1 s");
  }
  own.barrier();
  expect_context_works(own);
}

RANK_CASE("absent", "a peer that never makes its first call gives a status within the timeout") {
  const auto values = own.own_values(256);
  wait_in_vain(
      own,
      [&] {
        own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM);
        own.stream.synchronize();
      },
      test::is_cuda() ? "" : "stood still");
  end_case(own);
}

RANK_CASE("absent", "a peer that never splits gives a status within the timeout") {
  wait_in_vain(own, [&] { (void)own.world.split(0); }, "came to split");
  end_case(own);
}

RANK_CASE("stalled", "after a timeout, waits and reads fail until the communicator is destroyed") {
  const auto values = warmed_up(own);
  if (own.rank == 0) {
    std::promise<gpukit_status> told;
    const Event event{own.context};
    own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM);
    own.stream.record(event);
    own.stream.add_callback([&](const Error* error) {
      told.set_value(error != nullptr ? error->status() : GPUKIT_OK);
    });
    wait_in_vain(own, [&] { (void)own.stream.read(values); }, "stood still");
    EXPECT(told.get_future().get() == failed);
    EXPECT_FAILS(own.stream.synchronize(), failed, "gave no results", "until it is destroyed");
    EXPECT_FAILS(own.stream.synchronize_for(1s), failed);
    EXPECT_FAILS(event.synchronize(), failed);
    EXPECT_FAILS(values.read(), failed);
    EXPECT_FAILS(own.world.broadcast(own.stream, values, 0), failed, "has failed");
    own.world.abort();
  }
  end_case(own);
}

RANK_CASE("stalled", "an abort ends another thread's wait for a graph, and later replays") {
  const auto values = warmed_up(own);
  const Graph graph = own.stream.capture(
      [&] { own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM); });
  if (own.rank == 0) {
    own.stream.launch(graph);
    EXPECT(!own.stream.synchronize_for(100ms));
    const std::jthread aborter{[&] {
      std::this_thread::sleep_for(100ms);
      own.world.abort();
    }};
    EXPECT_FAILS(own.stream.synchronize(), failed, "it was aborted");
    EXPECT_FAILS(own.stream.launch(graph), failed, "it was aborted");
  }
  end_case(own);
}

RANK_CASE("stalled", "work that outlives its handles still times out, and the next wait says so") {
  const auto values = warmed_up(own);
  if (own.rank == 0) {
    own.world.set_timeout(short_timeout);
    own.stream.launch(own.stream.capture(
        [&] { own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM); }));
    own.world.reset();
    EXPECT_FAILS(values.read(), failed, "stood still");
  } else {
    const Graph never_launched = own.stream.capture(
        [&] { own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM); });
  }
  end_case(own);
}

RANK_CASE("killed", "a killed rank gives a status, and the others go on without it") {
  const auto values = warmed_up(own);
  if (own.is_last()) {
    own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_MAX);
    own.stream.synchronize();
    if (test::is_cuda()) std::raise(SIGKILL);
    return own.world.reset();
  }
  // Only a real network may keep the loss to itself.
  if (test::on_real_nccl()) own.world.set_timeout(4s);
  const auto go_on = [&] {
    for (int step = 0; step < 100; ++step)
      own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_MAX);
    own.stream.synchronize();
  };
  EXPECT_FAILS(go_on(), failed,
               test::on_real_nccl() ? ""
               : test::is_cuda()    ? "remote process"
                                    : "needs rank");
  own.world.abort();
  own.world.reset();
  own.stream.synchronize();

  const Communicator alone{own.context, CommunicatorId::create(test::device()), 0, 1};
  const Buffer<int> result{own.context, 5};
  alone.all_reduce(own.stream, own.own_values(5), result, GPUKIT_REDUCE_SUM);
  test::expect_all(result, own.rank + 1);
}

RANK_CASE("exit", "a process exits cleanly while its collective waits for a peer") {
  const auto values = warmed_up(own);
  own.world.set_timeout(1h);
  if (own.rank == 0) own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM);
  own.barrier();
  if (own.rank != 0) std::this_thread::sleep_for(test::is_cuda() ? 1500ms : 0ms);
}

RANK_CASE("leave", "a rank that exits without waiting still does its part") {
  const auto values = warmed_up(own);
  if (own.rank == 0) std::this_thread::sleep_for(100ms);
  own.world.all_reduce(own.stream, values, values, GPUKIT_REDUCE_SUM);
  if (own.rank == 0) test::expect_all(values, own.total() * own.size);
}
