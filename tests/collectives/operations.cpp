// What the operations compute, and where they can be queued.
#include <complex>
#include <numeric>
#include <thread>

#include "ranks.hpp"

using namespace gpukit;
using namespace std::chrono_literals;
using test::expect_all;
using test::expect_values;

namespace {

constexpr auto sum = GPUKIT_REDUCE_SUM;
constexpr auto refused = GPUKIT_ERROR_INVALID_ARGUMENT;

std::vector<int> counting(int first, int count, int step = 1) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

// Each rank gives 2 * (rank + 1), so that every result is a small whole number.
template <class T>
void check_reductions(
    test::Rank& own,
    const std::function<T(float)>& make = [](float value) { return static_cast<T>(value); }) {
  const int size = own.size;
  const std::vector<int> wanted{2 * own.total(), size == 2 ? 8 : 48, 2 * size, 2, size + 1};
  const Buffer<T> input{own.context,
                        std::vector<T>(3, make(2.0F * static_cast<float>(own.rank + 1)))};
  const Buffer<T> outputs{own.context, 5 * 4};
  outputs.fill(make(0));
  own.world.group([&] {
    for (gpukit_reduction reduction = 0; reduction < 5; ++reduction)
      own.world.all_reduce(own.stream, input, outputs.view(4 * reduction, 3), reduction);
  });
  const std::vector<T> found = outputs.read();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const T right = make(i % 4 == 3 ? 0.0F : static_cast<float>(wanted[i / 4]));
    // NOLINTNEXTLINE(*-memory-comparison): the bits are meant
    test::expect(std::memcmp(&found[i], &right, sizeof right) == 0,
                 "reduction " + std::to_string(i / 4) + " of type " + std::to_string(type_of<T>));
  }
}

// Only for the few numbers above.
template <class T, int fraction_bits, int bias>
T fp8_of(float value) {
  if (value == 0) return {0};
  const int exponent = std::ilogb(value);
  const auto digits = static_cast<int>(std::ldexp(value, fraction_bits - exponent));
  return {static_cast<std::uint8_t>(((exponent + bias - 1) << fraction_bits) + digits)};
}

}  // namespace

RANK_CASE("work", "all_reduce combines every type of number in every way") {
  EXPECT(own.world.rank() == own.rank && own.world.size() == own.size);
  check_reductions<std::int8_t>(own);
  check_reductions<std::uint8_t>(own);
  check_reductions<std::int32_t>(own);
  check_reductions<std::uint32_t>(own);
  check_reductions<std::int64_t>(own);
  check_reductions<std::uint64_t>(own);
  check_reductions<Half>(own);
  check_reductions<BFloat16>(own);
  check_reductions<float>(own);
  check_reductions<double>(own);
  if (!test::is_cuda() || test::device().info().compute_major >= 9) {
    check_reductions<Float8E4M3>(own, fp8_of<Float8E4M3, 3, 7>);
    check_reductions<Float8E5M2>(own, fp8_of<Float8E5M2, 2, 15>);
  }

  const Buffer<int> signs{own.context, {own.rank - 1, own.rank == 0 ? -7 : 0}};
  own.world.all_reduce(own.stream, signs.view(0, 1), signs.view(0, 1), GPUKIT_REDUCE_MIN);
  own.world.all_reduce(own.stream, signs.view(1, 1), signs.view(1, 1), GPUKIT_REDUCE_AVERAGE);
  expect_values(signs, {-1, -7 / own.size});

  const Buffer<bool> flags{own.context, {true, own.is_last(), false}};
  const Buffer<bool> combined{own.context, 3};
  own.world.all_reduce(own.stream, flags, combined, sum);
  expect_values(combined.as<std::uint8_t>(), {1, 1, 0});
  own.world.all_reduce(own.stream, flags, combined, GPUKIT_REDUCE_PRODUCT);
  expect_values(combined.as<std::uint8_t>(), {1, 0, 0});

  using Complex = std::complex<float>;
  const Buffer<Complex> waves{own.context,
                              {Complex(1, 2), Complex(3, static_cast<float>(own.rank + 1))}};
  own.world.all_reduce(own.stream, waves, waves, sum);
  const auto size = static_cast<float>(own.size);
  expect_values(waves.as<float>(), {size, 2 * size, 3 * size, static_cast<float>(own.total())});
}

RANK_CASE("work", "all_reduce takes a large buffer, a pinned one and an empty one") {
  const int count = test::on_real_nccl() ? 3'000'001 : 30'001;
  const Buffer<int> large{own.context, counting(own.rank + 1, count)};
  own.world.all_reduce(own.stream, large, large, sum);
  expect_values(large, counting(own.total(), count, own.size));

  const auto pinned = Buffer<int>::pinned(own.context, 5);
  own.world.all_reduce(own.stream, own.own_values(5), pinned, sum);
  const auto empty = [&] {
    own.world.all_reduce(own.stream, large.view(0, 0), large.view(9, 0), sum);
  };
  empty();
  own.stream.launch(own.stream.capture(empty));
  expect_all(pinned, own.total());
}

RANK_CASE("work", "reduce and broadcast work with each root") {
  struct Odd {
    char letters[3];
  };
  for (int root = 0; root < own.size; ++root) {
    const auto values = own.own_values(7);
    const Buffer<int> none;
    own.world.reduce(own.stream, values, own.rank == root ? values : none, sum, root);
    expect_all(values, own.rank == root ? own.total() : own.rank + 1);

    const auto letters = own.own_values<char>(9);
    own.world.broadcast(own.stream, letters.as<Odd>().view(1, 2), root);
    expect_all(letters.view(0, 3), static_cast<char>(own.rank + 1));
    expect_all(letters.view(3, 6), static_cast<char>(root + 1));
  }
}

RANK_CASE("work", "all_gather and reduce_scatter work in place and out of it") {
  constexpr int part = 1500;
  const int whole = part * own.size;
  for (const bool in_place : {false, true}) {
    const Buffer<int> all{own.context, whole};
    const auto mine = in_place ? all.view(own.rank * part, part) : Buffer<int>{own.context, part};
    mine.write(counting(own.rank * part, part));
    own.world.all_gather(own.stream, mine, all);
    expect_values(all, counting(0, whole));
    own.world.reduce_scatter(own.stream, all, mine, sum);
    expect_values(mine, counting(own.rank * part * own.size, part, own.size));
  }
}

RANK_CASE("work", "sends and receives match in order, alone and in groups") {
  const Communicator& world = own.world;
  const auto token = own.own_values(100);
  if (own.rank != 0) world.receive(own.stream, token, own.previous());
  if (!own.is_last()) world.send(own.stream, token, own.next());
  expect_all(token, 1);

  const Buffer<int> got{own.context, {0, 0, 0, 0, 0, 0}};
  world.group([&] {
    world.receive(own.stream, got.view(0, 1), own.previous());
    world.group([&] { world.receive(own.stream, got.view(1, 2), own.previous()); });
    world.send(own.stream, own.own_values(1), own.next());
    world.send(own.stream, Buffer<int>{own.context, {10, 20}}, own.next());
    world.all_reduce(own.stream, own.own_values(1), got.view(3, 1), sum);
    world.send(own.stream, own.own_values(2), own.rank);
    world.receive(own.stream, got.view(4, 2), own.rank);
  });
  expect_values(got, {own.previous() + 1, 10, 20, own.total(), own.rank + 1, own.rank + 1});
}

RANK_CASE("work", "a group that throws or is cancelled queues nothing") {
  const Communicator& world = own.world;
  const auto values = own.own_values(4);
  const auto half_and_then = [&](const std::function<void()>& mistake) {
    world.group([&] {
      world.all_reduce(own.stream, values, values, sum);
      mistake();
    });
  };
  EXPECT_FAILS(half_and_then([&] { world.send(own.stream, values, 9); }), refused, "rank 9");
  EXPECT_FAILS(half_and_then([&] { world.send(Stream{own.context}, values, own.next()); }), refused,
               "one stream");
  EXPECT_FAILS(half_and_then([&] { (void)world.split(0); }), GPUKIT_ERROR_INVALID_STATE, "group");
  EXPECT_FAILS(half_and_then([&] {
                 gpukit_communicator_begin_group(world.handle());
                 gpukit_communicator_cancel_group(world.handle());
               }),
               GPUKIT_ERROR_INVALID_STATE, "was cancelled");
  EXPECT_FAILS(world.group([&] { world.all_reduce(Stream{own.context}, values, values, sum); }),
               GPUKIT_ERROR_INVALID_HANDLE, "stream was destroyed");
  EXPECT_FAILS(gpukit_communicator_end_group(world.handle()), GPUKIT_ERROR_INVALID_STATE,
               "no group");
  world.all_reduce(own.stream, values, values, sum);
  expect_all(values, own.total());
}

RANK_CASE("work", "types, sizes, ranks and overlaps are checked before anything is queued") {
  const Communicator& world = own.world;
  const Stream& stream = own.stream;
  const Buffer<int> values{
      own.context, std::vector<int>(24, 1), {GPUKIT_MEMORY_DEVICE, {}, "values"}};
  const auto four = values.view(0, 4);
  const auto in_c = [&](const auto& buffer, gpukit_type type, gpukit_reduction reduction) {
    return gpukit_communicator_all_reduce(world.handle(), stream.handle(), buffer.handle(),
                                          buffer.handle(), type, reduction);
  };
  EXPECT_FAILS(world.all_reduce(stream, four, values, sum), refused, "all_reduce",
               "4 elements and the output 24", "one size");
  EXPECT_FAILS(world.all_gather(stream, four, values), refused,
               "output must have " + std::to_string(own.size) + " times");
  EXPECT_FAILS(world.reduce_scatter(stream, four, four, sum), refused, "input must have");
  EXPECT_FAILS(world.all_reduce(stream, four, values.view(3, 4), sum), refused, "overlap");
  EXPECT_FAILS(
      world.all_gather(stream, values.view(4 * own.next(), 4), values.view(0, 4 * own.size)),
      refused, "starts at element " + std::to_string(4 * own.rank));
  EXPECT_FAILS(world.broadcast(stream, four, own.size), refused, "the root is rank", "ranks 0 to");
  EXPECT_FAILS(world.receive(stream, four, -1), refused, "the peer is -1");
  EXPECT_FAILS(world.send(stream, four, own.rank), refused, "the peer is this rank");
  EXPECT_FAILS(world.group([&] {
    world.send(stream, four, own.rank);
    world.receive(stream, values.view(8, 5), own.rank);
  }),
               refused, "send of 4 x int", "receive of 5 x int");
  EXPECT_FAILS(world.reduce(stream, four, {}, sum, own.rank), GPUKIT_ERROR_INVALID_HANDLE, "null");

  EXPECT_FAILS(in_c(four, GPUKIT_TYPE_UNKNOWN, sum), refused, "only numbers");
  EXPECT_FAILS(in_c(four, 99, sum), refused, "99 is not a gpukit_type");
  EXPECT_FAILS(in_c(four, GPUKIT_TYPE_I32, 5), refused, "5 is not a gpukit_reduction");
  EXPECT_FAILS(in_c(four, GPUKIT_TYPE_I16, sum), refused, "short", "wider");
  EXPECT_FAILS(in_c(four, GPUKIT_TYPE_BOOL, GPUKIT_REDUCE_AVERAGE), refused, "no average");
  EXPECT_FAILS(in_c(four, GPUKIT_TYPE_C64, GPUKIT_REDUCE_MAX), refused, "complex");
  EXPECT_FAILS(in_c(values.view(0, 3), GPUKIT_TYPE_F64, sum), refused,
               "buffer \"values\" of 12 bytes", "double");
  EXPECT_FAILS(in_c(values.view(1, 2), GPUKIT_TYPE_F64, sum), refused, "not aligned");

  const std::vector<int> constants(1024);
  const auto fixed = Buffer<int>::registered_read_only(own.context, constants.data(), 4);
  EXPECT_FAILS(world.all_reduce(stream, four, fixed, sum), refused, "read-only");

  const Context other{Device::find("cpu"), GPUKIT_CONTEXT_PRIVATE};
  EXPECT_FAILS(world.all_reduce(Stream{other}, four, four, sum), refused, "the stream belongs");
  EXPECT_FAILS(world.all_reduce(stream, four, Buffer<int>{other, 4}, sum), refused,
               "the buffer belongs", "cpu:0");

  const auto id = CommunicatorId::create(other.device());
  EXPECT_FAILS(Communicator(own.context, id, 2, 2), refused, "the rank is 2", "at most 1");
  EXPECT_FAILS(Communicator(own.context, id, 0, 0), refused, "number of ranks is 0");
  EXPECT_FAILS(Communicator(own.context, {}, 0, 1), refused, "all zeros");
  EXPECT_FAILS(CommunicatorId::from_bytes("short"), refused, "128 bytes");
  if (test::is_cuda())
    EXPECT_FAILS(Communicator(own.context, id, 0, 1), refused, "for a CPU device");

  world.all_reduce(stream, values, values, sum);
  expect_all(values, own.size);
}

RANK_CASE("work", "a communicator's operations keep their order across streams") {
  const Stream second{own.context};
  const auto first_values = own.own_values(8);
  const auto second_values = own.own_values(9);
  const Buffer<char> ballast{own.context, 8 << 20};
  for (int round = 0; round < 3; ++round) {
    if (own.rank == 0) own.stream.fill(ballast, 1);  // so that its second stream is ready first
    own.world.all_reduce(own.stream, first_values, first_values, GPUKIT_REDUCE_MAX);
    own.world.all_reduce(second, second_values, second_values, GPUKIT_REDUCE_MIN);
  }
  expect_all(first_values, own.size);
  expect_all(second_values, 1);
}

RANK_CASE("work", "collectives are captured, replayed, copied into graphs and captured again") {
  const Communicator& world = own.world;
  const Stream& stream = own.stream;
  const auto values = own.own_values(64);
  const auto step = [&](gpukit_reduction reduction) {
    const auto passed = Buffer<int>::on_stream(own.context, 64, stream);
    world.group([&] {
      world.send(stream, values, own.next());
      world.receive(stream, passed, own.previous());
    });
    world.all_reduce(stream, passed, values, reduction);
  };
  const Graph graph = stream.capture([&] { step(sum); });
  expect_all(values, own.rank + 1);
  stream.launch(graph);
  stream.launch(graph);
  expect_all(values, own.total() * own.size);

  const Graph outer = stream.capture([&] {
    stream.fill(values, own.rank + 1);
    stream.launch(graph);
  });
  stream.launch(outer);
  expect_all(values, own.total());

  stream.recapture(graph, [&] { step(GPUKIT_REDUCE_MAX); });
  values.fill(own.rank + 1);
  stream.launch(graph);
  world.all_reduce(stream, values, values, sum);
  expect_all(values, own.size * own.size);

  const Buffer<std::uint32_t> condition{own.context, {1U}};
  EXPECT_FAILS(stream.capture([&] { stream.run_if(condition, [&] { step(sum); }); }),
               GPUKIT_ERROR_UNSUPPORTED, "if or while");
  EXPECT_FAILS(stream.capture([&] { stream.run_if(condition, [&] { stream.launch(graph); }); }),
               GPUKIT_ERROR_UNSUPPORTED, "collectives cannot be part of an if or while");
}

RANK_CASE("work", "a collective in a batch comes between the work before it and after it") {
  const Buffer<int> input{own.context, 32};
  const Buffer<int> staged{own.context, 32};
  const Buffer<int> output{own.context, 32};
  for (int round = 1; round <= 4; ++round) {
    own.stream.batch([&] {
      own.stream.fill(input, round * (own.rank + 1));
      own.stream.copy(staged, input);
      own.world.all_reduce(own.stream, staged, staged, sum);
      own.stream.copy(output, staged);
      own.stream.fill(staged, 0);
    });
    expect_all(output, round * own.total());
  }
  const auto info = own.stream.batch_info();
  EXPECT(info.replayed + info.patched > 0 || !test::variable("GPUKIT_CHECK").empty());
}

RANK_CASE("work", "collectives show in a trace") {
  const test::TempFolder folder;
  const auto values = own.own_values(250);
  if (own.rank == 0) check(gpukit_trace_start((folder / "trace.json").c_str(), nullptr));
  own.barrier();
  own.world.all_reduce(own.stream, values, values, sum);
  own.world.group([&] {
    own.world.broadcast(own.stream, values.view(0, 10), 0);
    own.world.broadcast(own.stream, values.view(10, 10), 1);
  });
  own.stream.synchronize();
  own.barrier();
  if (own.rank != 0) return;
  check(gpukit_trace_stop());
  const std::string trace = test::read_file(folder / "trace.json");
  test::expect(test::Contains("\"all_reduce\"", "\"group\"", "\"collective\"", "1000").match(trace),
               trace);
}

RANK_CASE("work", "a split orders its ranks by key, and can leave some out") {
  const Communicator part = own.world.split(own.rank == 0 ? -1 : 7, -own.rank);
  EXPECT(static_cast<bool>(part) == (own.rank != 0));
  if (!part) return;
  EXPECT(part.size() == own.size - 1 && part.rank() == own.size - 1 - own.rank);
  EXPECT(part.info().timeout_ns == own.world.info().timeout_ns);
  const Buffer<int> all{own.context, part.size()};
  part.all_gather(own.stream, own.own_values(1), all);
  expect_values(all, counting(own.size, part.size(), -1));
}

RANK_CASE("work", "work and graphs keep their buffers and their communicator") {
  Communicator reversed = own.world.split(0, -own.rank);
  const Buffer<int> result{own.context, 1000};
  const Graph graph = own.stream.capture(
      [&] { reversed.all_reduce(own.stream, own.own_values(1000), result, sum); });
  if (own.is_last()) std::this_thread::sleep_for(100ms);
  reversed.all_reduce(own.stream, own.own_values(1000), result, GPUKIT_REDUCE_MAX);
  reversed.reset();
  const Buffer<int> would_reuse_it{own.context, std::vector<int>(1000, 99)};
  expect_all(result, own.size);
  std::this_thread::sleep_for(50ms);
  own.stream.launch(graph);
  expect_all(result, own.total());
}

RANK_CASE("work", "the native communicator can be taken, and borrowed again") {
  if (!test::is_cuda()) {
    EXPECT_FAILS(own.world.native(), GPUKIT_ERROR_UNSUPPORTED, "native");
    EXPECT_FAILS(Communicator::borrow(own.context, &own), GPUKIT_ERROR_UNSUPPORTED, "native");
    return;
  }
  const auto values = own.own_values(3);
  {
    const auto borrowed = Communicator::borrow(own.context, own.world.native());
    EXPECT(borrowed.rank() == own.rank && borrowed.size() == own.size);
    borrowed.all_reduce(own.stream, values, values, sum);
    expect_all(values, own.total());
    borrowed.abort();  // which leaves the native one to its owner
  }
  own.world.all_reduce(own.stream, values, values, sum);
  expect_all(values, own.total() * own.size);
}

// The peer sends only once this rank has come through, so a release that waited would never end.
RANK_CASE("work", "releases do not wait for a collective that waits for this thread") {
  const auto values = own.own_values(16);
  if (own.rank == 0) {
    own.context.set_limit(GPUKIT_LIMIT_BACKLOG_COUNT, 4);
    own.world.receive(own.stream, values, own.previous());
    for (int i = 0; i < 12; ++i) {
      const auto kind = i % 2 == 0 ? GPUKIT_MEMORY_MANAGED : GPUKIT_MEMORY_UNPOOLED;
      const Buffer<char> doomed{own.context, 256 << i, {kind}};
      if (i % 3 == 0) doomed.mark_used(own.stream);
    }
    EXPECT(!own.stream.done());
  }
  own.barrier();
  if (own.is_last()) own.world.send(own.stream, values, 0);
  if (own.rank == 0) expect_all(values, own.size);
  own.stream.synchronize();
}

RANK_CASE("debug", "in debug mode, ranks that disagree are told both calls, and can go on") {
  const Communicator& world = own.world;
  const Stream& stream = own.stream;
  const bool odd = own.is_last();
  const auto values = own.own_values(8);
  const auto floats = values.as<float>();
  const std::string last = "but rank " + std::to_string(own.size - 1) + " calls ";
  const auto part = values.view(0, odd ? 5 : 8);
  EXPECT_FAILS(world.all_reduce(stream, part, part, sum), refused,
               "calls all_reduce (sum) of 8 x int, " + last + "all_reduce (sum) of 5 x int");
  EXPECT_FAILS(odd ? world.all_reduce(stream, floats, floats, sum)
                   : world.all_reduce(stream, values, values, sum),
               refused, "8 x int, " + last + "all_reduce (sum) of 8 x float");
  EXPECT_FAILS(world.all_reduce(stream, values, values, odd ? GPUKIT_REDUCE_MAX : sum), refused,
               "(sum)", "(max)");
  EXPECT_FAILS(
      odd ? world.broadcast(stream, values, 0) : world.all_reduce(stream, values, values, sum),
      refused, "calls all_reduce", last + "broadcast of 8 x int from rank 0");
  EXPECT_FAILS(world.broadcast(stream, values, odd ? 1 : 0), refused, "from rank 0", "from rank 1");
  EXPECT_FAILS(world.broadcast(stream, values.view(0, odd ? 0 : 1), 0), refused, "0 x int",
               "1 x int");
  expect_all(values, own.rank + 1);

  if (own.rank < 2) {
    const int peer = 1 - own.rank;
    EXPECT_FAILS(world.send(stream, values, peer), refused,
                 "rank 0 calls send of 8 x int to rank 1",
                 "rank 1 calls send of 8 x int to rank 0");
    EXPECT_FAILS(peer == 1 ? world.send(stream, values, 1) : world.receive(stream, floats, 0),
                 refused, "send of 8 x int", "receive of 8 x float");
    // In a group too long to list.
    const Buffer<int> many{own.context, 301};
    EXPECT_FAILS(world.group([&] {
      for (int i = 0; i < 300; ++i) {
        const auto one = many.view(i, i == 299 ? 1 + peer : 1);
        peer == 1 ? world.send(stream, one, 1) : world.receive(stream, one, 0);
      }
    }),
                 refused, "after the first 255");
  }
  world.all_reduce(stream, values, values, sum);
  expect_all(values, own.total());
}

RANK_CASE("debug", "in debug mode, groups and graphs that agree run as usual") {
  const Buffer<int> got{own.context, 2};
  const auto exchange = [&] {
    own.world.group([&] {
      const auto receive = [&] { own.world.receive(own.stream, got.view(0, 1), own.previous()); };
      if (own.rank == 0) receive();
      own.world.send(own.stream, got.view(1, 1), own.next());
      if (own.rank != 0) receive();
    });
  };
  got.fill(own.rank);
  exchange();
  expect_values(got, {own.previous(), own.rank});
  const Graph graph = own.stream.capture(exchange);
  got.fill(own.rank + 10);
  own.stream.launch(graph);
  expect_values(got, {own.previous() + 10, own.rank + 10});
}
