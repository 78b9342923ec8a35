// What only ranks on CPU devices do, and rules of the core that are easier to show there.
#include <numeric>
#include <thread>

#include "one_process.hpp"

using namespace gpukit;
using namespace std::chrono_literals;

namespace {

constexpr auto has_failed = GPUKIT_ERROR_COMMUNICATOR;

test::LocalRanks cpu_ranks(int count, const CommunicatorOptions& options = {},
                           std::uint32_t flags = 0) {
  std::vector<Context> contexts;
  contexts.reserve(count);
  for (int rank = 0; rank < count; ++rank)
    contexts.emplace_back(Device::find("cpu"), GPUKIT_CONTEXT_PRIVATE | flags);
  return {std::move(contexts), options};
}

// For the call that completes a mistake: it may return before the failure, or report that already.
void call_in_vain(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    CHECK(error.status() == has_failed);
  }
}

}  // namespace

// It holds a lock of each rank, and TSan can follow no more than 64 mutexes on one thread.
TEST_CASE("one thread drives 64 ranks, also in debug mode") {
  const std::uint32_t flags = GENERATE(0, GPUKIT_CONTEXT_DEBUG);
  const int count = flags == 0 ? 64 : 4;
  const auto ranks = cpu_ranks(count, {}, flags);
  ranks.all_reduce_on_all();
  for (const auto& values : ranks.values)
    CHECK(values.read() == std::vector<int>(8, count * (count + 1) / 2));
}

TEST_CASE("a group of several communicators runs in the order given, wherever they lie in memory") {
  const auto ranks = cpu_ranks(2, {}, GENERATE(0, GPUKIT_CONTEXT_DEBUG));
  // Rank 1's come to lie where its fillers were, from the last to the first.
  const auto work = [&](int rank) {
    std::vector<Communicator> parts;
    std::vector<Communicator> fillers;
    const auto alone = [&] {
      return Communicator{ranks.contexts[rank], CommunicatorId::create(Device::find("cpu")), 0, 1};
    };
    fillers.reserve(8 * static_cast<std::size_t>(rank));
    for (int i = 0; i < 8 * rank; ++i) fillers.push_back(alone());
    for (int i = 0; i < 8; ++i) {
      if (!fillers.empty()) fillers.pop_back();
      parts.push_back(ranks.worlds[rank].split(0, 0, {2s}));
    }
    const Buffer<int>& values = ranks.values[rank];
    Communicator::group_of(parts, [&] {
      for (int i = 0; i < 8; ++i)
        parts[i].all_reduce(ranks.streams[rank], values.view(i, 1), values.view(i, 1),
                            GPUKIT_REDUCE_SUM);
    });
    return values.read();
  };
  auto other = std::async(std::launch::async, work, 1);
  CHECK(work(0) == std::vector<int>(8, 3));
  CHECK(other.get() == std::vector<int>(8, 3));
}

TEST_CASE("on CPU devices, a group may not write what another of its operations uses") {
  const auto ranks = cpu_ranks(2);
  const Communicator& world = ranks.worlds[0];
  const Buffer<int>& values = ranks.values[0];
  const auto swap = [&](const Buffer<int>& sent, const Buffer<int>& received) {
    world.group([&] {
      world.send(ranks.streams[0], sent, 1);
      world.send(ranks.streams[0], sent, 1);
      world.receive(ranks.streams[0], received, 1);
    });
  };
  CHECK_FAILS(swap(values, values), GPUKIT_ERROR_INVALID_ARGUMENT, "receive of 8 x int",
              "send of 8");
  CHECK_FAILS(swap(values.view(3, 5), values.view(0, 4)), GPUKIT_ERROR_INVALID_ARGUMENT, "overlap");
  CHECK_FAILS(swap(values.view(4, 4), values.view(0, 4)), GPUKIT_OK);
}

TEST_CASE("threads that make groups on one communicator at once lose no operation") {
  const auto ranks = cpu_ranks(1);
  const Communicator& world = ranks.worlds[0];
  constexpr int count = 2000;
  const Buffer<int> outputs{ranks.contexts[0], std::vector<int>(count)};
  const auto work = [&](int first) {
    for (int i = first; i < count; i += 2) {
      world.group([&] {
        world.all_gather(ranks.streams[0], ranks.values[0].view(0, 1), outputs.view(i, 1));
      });
    }
  };
  std::thread other{work, 1};
  work(0);
  other.join();
  CHECK(outputs.read() == std::vector<int>(count, 1));
}

TEST_CASE("another thread's calls neither join a group nor end it") {
  const auto ranks = cpu_ranks(1);
  const Communicator& world = ranks.worlds[0];
  const Buffer<int> outputs{ranks.contexts[0], {0, 0}};
  const auto gather = [&](int to) {
    world.all_gather(ranks.streams[0], ranks.values[0].view(0, 1), outputs.view(to, 1));
  };
  world.group([&] {
    gather(0);
    auto other = std::async(std::launch::async, [&] {
      gather(1);
      return gpukit_communicator_end_group(world.handle());
    });
    CHECK(other.get() == GPUKIT_ERROR_INVALID_STATE);
    CHECK(outputs.read() == std::vector{0, 1});
  });
  CHECK(outputs.read() == std::vector{1, 1});
}

TEST_CASE("on CPU devices, calls that do not match fail with no debug mode") {
  const auto ranks = cpu_ranks(2, {10s});
  ranks.all_reduce(0);
  SECTION("in size") {
    const int count = GENERATE(3, 0);
    const auto part = ranks.values[1].view(0, count);
    call_in_vain(
        [&] { ranks.worlds[1].all_reduce(ranks.streams[1], part, part, GPUKIT_REDUCE_SUM); });
    for (const Stream& stream : ranks.streams) {
      CHECK_FAILS(stream.synchronize(), has_failed, "rank 0 calls all_reduce (sum) of 8 x int",
                  "rank 1 calls all_reduce (sum) of " + std::to_string(count) + " x int");
    }
  }
  SECTION("in kind") {
    call_in_vain([&] { ranks.worlds[1].send(ranks.streams[1], ranks.values[1], 0); });
    for (const Stream& stream : ranks.streams) {
      CHECK_FAILS(stream.synchronize(), has_failed, "wait for each other",
                  "rank 0 calls all_reduce", "rank 1 calls send of 8 x int to rank 0");
    }
  }
}

TEST_CASE("debug mode does not take a peer's data for its list of calls") {
  std::vector<Context> contexts;
  for (const std::uint32_t debug : {GPUKIT_CONTEXT_DEBUG + 0, 0})
    contexts.emplace_back(Device::find("cpu"), GPUKIT_CONTEXT_PRIVATE | debug);
  const test::LocalRanks ranks{std::move(contexts)};
  const Buffer<std::byte> page{ranks.contexts[1], 2 * 4096};
  page.fill(std::byte{0xff});
  ranks.worlds[1].group([&] {
    ranks.worlds[1].send(ranks.streams[1], page.view(0, 4096), 0);
    ranks.worlds[1].receive(ranks.streams[1], page.view(4096, 4096), 0);
  });
  CHECK_FAILS(ranks.all_reduce(0), GPUKIT_ERROR_INVALID_ARGUMENT, "debug mode, but rank 1 is not");
}

TEST_CASE("a ring of sends with no group is a deadlock, which is named at once") {
  const auto ranks = cpu_ranks(3);
  for (int rank = 0; rank < 3; ++rank) {
    call_in_vain(
        [&] { ranks.worlds[rank].send(ranks.streams[rank], ranks.values[rank], (rank + 1) % 3); });
  }
  CHECK_FAILS(ranks.streams[1].synchronize(), has_failed, "rank 0 calls send", "rank 1 calls send",
              "rank 2 calls send of 8 x int to rank 0", "in a group");
}

TEST_CASE("ranks that do not fit together cannot join, and an id serves once") {
  const Context context{Device::find("cpu")};
  const auto id = CommunicatorId::create(context.device());
  const auto [rank, size, reason] = GENERATE(std::tuple{1, 3, "says that there are"},
                                             std::tuple{0, 2, "two threads have joined as rank 0"},
                                             std::tuple{1, 2, "ranks 0 and 1 are in one context"});
  auto other = std::async(std::launch::async, [&] {
    return test::outcome_of([&] { return Communicator{context, id, 0, 2}; });
  });
  CHECK_FAILS(Communicator(context, id, rank, size), has_failed, reason);
  CHECK_THAT(other.get(), test::FailsWith(has_failed, reason));
  CHECK_FAILS(Communicator(context, id, 0, 1), GPUKIT_ERROR_INVALID_ARGUMENT, "has been used");
}

TEST_CASE("a CPU device refuses the ids of other processes and backends, and too many ranks") {
  const Context context{Device::find("cpu")};
  const auto id = CommunicatorId::create(context.device());
  CHECK_FAILS(Communicator(context, id, 0, 5000), GPUKIT_ERROR_UNSUPPORTED, "5000", "1024");
  CHECK_FAILS(Communicator(context, CommunicatorId::from_bytes(std::string(128, 'x')), 0, 1),
              GPUKIT_ERROR_INVALID_ARGUMENT, "not made for a CPU device");
  test::in_child({{"ID", id.data()}}, [] {
    std::string bytes = test::variable("ID");
    bytes.resize(CommunicatorId::size());
    CHECK_FAILS(Communicator(Context{Device::find("cpu")}, CommunicatorId::from_bytes(bytes), 1, 2),
                GPUKIT_ERROR_UNSUPPORTED, "another process", "threads");
  });
}

TEST_CASE("OpenCL has no collectives") {
  const auto devices = Device::all(GPUKIT_BACKEND_OPENCL);
  if (devices.empty()) SKIP("there is no OpenCL device");
  CHECK_FALSE(devices.front().supports(GPUKIT_FEATURE_COLLECTIVES));
  CHECK_FAILS(CommunicatorId::create(devices.front()), GPUKIT_ERROR_UNSUPPORTED, "collectives");
  CHECK_FAILS(
      Communicator(Context{devices.front()}, CommunicatorId::create(Device::find("cpu")), 0, 1),
      GPUKIT_ERROR_UNSUPPORTED, "collectives");
}

TEST_CASE("the CPU device's FP8 keeps every number, rounds to even and saturates") {
  const auto ranks = cpu_ranks(2);
  const auto reduced = [&](auto type, const std::vector<std::uint8_t>& first,
                           const std::vector<std::uint8_t>& second, gpukit_reduction reduction) {
    const std::array buffers{Buffer{ranks.contexts[0], first}, Buffer{ranks.contexts[1], second}};
    for (const int rank : {0, 1}) {
      const auto typed = buffers.at(rank).template as<decltype(type)>();
      ranks.worlds[rank].all_reduce(ranks.streams[rank], typed, typed, reduction);
    }
    return buffers[0].read();
  };
  std::vector<std::uint8_t> codes(0x7c);
  std::iota(codes.begin(), codes.end(), 0);
  CHECK(reduced(Float8E4M3{}, codes, codes, GPUKIT_REDUCE_AVERAGE) == codes);
  CHECK(reduced(Float8E5M2{}, codes, codes, GPUKIT_REDUCE_AVERAGE) == codes);
  // 16 + 1, 18 + 1, 448 + 448, -1 + -1, and NaN + 1.
  CHECK(reduced(Float8E4M3{}, {0x58, 0x59, 0x7e, 0xb8, 0xff}, {0x38, 0x38, 0x7e, 0xb8, 0x38},
                GPUKIT_REDUCE_SUM) == std::vector<std::uint8_t>{0x58, 0x5a, 0x7e, 0xc0, 0x7f});
}

TEST_CASE("the checker sees what a collective reads and writes") {
  const auto ranks = cpu_ranks(1, {}, GPUKIT_CONTEXT_CHECK);
  ranks.all_reduce(0);
  ranks.streams[0].synchronize();
  const Stream other{ranks.contexts[0]};
  ranks.all_reduce(0);
  other.fill(ranks.values[0], 0);
  CHECK_FAILS(ranks.contexts[0].synchronize(), GPUKIT_ERROR_CHECK, "all_reduce", "fill");
}

TEST_CASE("a queue that takes longer than the timeout, but moves, does not time out") {
  const auto ranks = cpu_ranks(2);
  const bool as_graph = GENERATE(false, true);
  const auto receive = [&] { ranks.worlds[0].receive(ranks.streams[0], ranks.values[0], 1); };
  const Graph graph = ranks.streams[0].capture(receive);
  ranks.worlds[0].set_timeout(1s);
  const int count = as_graph ? 40 : 1280;
  for (int i = 0; i < count; ++i) as_graph ? ranks.streams[0].launch(graph) : receive();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 1; i <= count; ++i) {
    std::this_thread::sleep_until(start + 1500ms * i / count);
    ranks.worlds[1].send(ranks.streams[1], ranks.values[1], 0);
  }
  CHECK(ranks.values[0].read() == std::vector<int>(8, 2));
}

TEST_CASE("a batch that stays open behind a finished collective does not time it out") {
  const auto ranks = cpu_ranks(1);
  ranks.worlds[0].set_timeout(600ms);
  ranks.streams[0].batch([&] {
    ranks.all_reduce(0);
    ranks.streams[0].fill(ranks.values[0], 5);
    std::this_thread::sleep_for(900ms);
  });
  ranks.worlds[0].check();
  CHECK(ranks.values[0].read() == std::vector<int>(8, 5));
}

TEST_CASE("the time for which a process is stopped does not count") {
  test::in_child({}, [] {
    const auto ranks = cpu_ranks(2);
    ranks.worlds[0].set_timeout(1s);
    ranks.all_reduce(0);
    std::this_thread::sleep_for(100ms);
    test::run({"sh", "-c", "kill -STOP $PPID; sleep 1.2; kill -CONT $PPID"});
    std::this_thread::sleep_for(100ms);
    ranks.all_reduce(1);
    CHECK(ranks.values[0].read() == std::vector<int>(8, 3));
  });
}

TEST_CASE("an abort with nothing queued leaves the context's waits alone, and tells the peers") {
  const auto ranks = cpu_ranks(2, {std::nullopt, "pair"});
  ranks.all_reduce_on_all();
  ranks.streams[0].synchronize();
  ranks.streams[1].synchronize();
  ranks.worlds[0].abort();
  CHECK(ranks.values[0].read() == std::vector<int>(8, 3));
  CHECK_FAILS(ranks.all_reduce(0), has_failed, "\"pair\" (rank 0 of 2)", "aborted");
  CHECK_FAILS((ranks.all_reduce(1), ranks.values[1].read()), has_failed, "needs rank 0", "aborted");
}

TEST_CASE("an allocation waits for memory behind a collective, but not for ever") {
  const auto ranks = cpu_ranks(2, {4s});
  const Context& context = ranks.contexts[0];
  context.set_limit(GPUKIT_LIMIT_MEMORY_CAP_BYTES, 12 << 20);
  const auto send = [&] { ranks.worlds[1].send(ranks.streams[1], ranks.values[1], 0); };
  ranks.worlds[0].receive(ranks.streams[0], ranks.values[0], 1);
  ranks.streams[0].fill(Buffer<char>{context, 8 << 20}, 0);
  SECTION("the peer comes by itself") {
    const std::jthread peer{[&] {
      std::this_thread::sleep_for(200ms);
      send();
    }};
    CHECK(Buffer<char>(context, 8 << 20).size() == 8 << 20);
  }
  SECTION("the peer needs this thread") {
    CHECK_FAILS(Buffer<char>(context, 8 << 20), GPUKIT_ERROR_OUT_OF_MEMORY);
    send();
  }
  CHECK(ranks.values[0].read() == std::vector<int>(8, 2));
}
