// Buffers that grow in place, shareable memory within one process, and read-only memory.
#include <sys/mman.h>
#include <unistd.h>

#include "../safety/fixtures.hpp"

using namespace gpukit;
using test::invalid;
using test::kernels;
using test::n;

TEST_CASE("a buffer grows in place, with work in flight and under a graph") {
  const Context& context = test::context();
  const Stream stream{context};
  const auto history = Buffer<int>::reserve(context, 1 << 30);
  const std::uint64_t address = history.untracked_address();
  CHECK(history.size() == 0);
  history.grow(n);
  const Buffer<int> ones{context, test::all(n, 1)};
  const Graph graph =
      stream.capture([&] { stream.launch(kernels().add, threads(n), history, ones, n); });

  constexpr int large = 3 << 19;
  {
    const test::Gate gate{stream, kernels().hold};
    stream.fill(history, 5);
    history.grow(large);
    CHECK_FALSE(gate.is_open());
  }
  stream.launch(graph);
  stream.launch(kernels().set, threads(n), history.from(large - n), 9, n);
  history.grow(1);

  CHECK(history.size() == large);
  CHECK(history.untracked_address() == address);
  CHECK(history.read(n) == test::all(n, 6));
  CHECK(history.view(large - n, n).read() == test::all(n, 9));
  history.fill(2);
  CHECK(history.read() == test::all(large, 2));
}

TEST_CASE("an access past a growable buffer's present size is refused") {
  const Context& context = test::context();
  const Stream stream{context};
  const auto x = Buffer<int>::reserve(context, 100, "cache");
  x.grow(8);

  CHECK_FAILS(x.write(test::all(9, 0)), invalid, "past the end", "\"cache\" of 32 bytes");
  CHECK_FAILS(x.view(4, 5), invalid, "past the end");
  CHECK_FAILS(stream.launch(kernels().set, test::one, x.from(9), 0, 0), invalid, "past the end");
  CHECK_FAILS(x.grow(101), invalid, "404 bytes", "400 bytes that it reserved");
  CHECK_FAILS(x.view(0, 8).grow(9), invalid, "not its views");
  CHECK_FAILS(Buffer<int>(context, 1).grow(2), invalid, "gpukit_buffer_reserve");
  CHECK_FAILS(Buffer<int>::reserve(context, 0), invalid, "cannot reserve");
  CHECK_FAILS(Buffer<int>::reserve(context, 1LL << 60), invalid, "cannot reserve");
}

TEST_CASE("growth counts against the cap, and a failure changes nothing") {
  const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
  context.set_limit(GPUKIT_LIMIT_MEMORY_CAP_BYTES, 8 << 20);
  auto x = Buffer<char>::reserve(context, 1LL << 34);
  x.grow(4 << 20);
  x.fill('a');
  CHECK(context.memory_info().used_bytes == 4 << 20);
  CHECK_FAILS(x.grow(9 << 20), GPUKIT_ERROR_OUT_OF_MEMORY, "cap");
  CHECK(x.read() == std::vector<char>(4 << 20, 'a'));

  // The first one's memory is reclaimed for the second.
  x = Buffer<char>::reserve(context, 1LL << 34);
  x.grow(8 << 20);
  x.reset();
  context.trim();
  CHECK(context.memory_info().reserved_bytes == 0);
}

TEST_CASE("a peer can use memory that grew before and after access was enabled") {
  const Context home{test::second_device(), GPUKIT_CONTEXT_PRIVATE};
  const Context visitor{test::device(), GPUKIT_CONTEXT_PRIVATE};
  if (!test::device().can_access_peer(home.device())) SKIP("the devices are no peers");
  const test::Kernels own{visitor};
  const auto early = Buffer<int>::reserve(home, n);
  early.grow(n);
  visitor.enable_peer_access(home);
  const auto late = Buffer<int>::reserve(home, n);
  late.grow(n);
  const Stream stream{visitor};
  for (const auto* x : {&early, &late}) {
    stream.launch(own.set, threads(n), *x, 4, n);
    CHECK(x->read() == test::all(n, 4));
  }
}

TEST_CASE("exported memory outlives its buffer, and is not given to another") {
  const Context& context = test::context();
  auto original = Buffer<int>::shareable(context, n);
  original.fill(3);
  const int fd = original.export_fd();
  CHECK_FAILS(original.view(1, n - 1).export_fd(), invalid, "whole buffer");
  original.reset();
  Buffer<int>::shareable(context, n).fill(4);
  context.trim();

  const auto imported = Buffer<int>::import_fd(context, fd, n);
  CHECK_FAILS(Buffer<int>::import_fd(context, fd, 1 << 21), invalid,
              "not an exported buffer of 8388608 bytes");
  CHECK_FAILS(Event::import_fd(context, fd), invalid, "not an exported");
  close(fd);
  CHECK(imported.read() == test::all(n, 3));
  CHECK_FAILS(Buffer<int>::import_fd(context, -1, n), invalid, "descriptor -1");
  CHECK_FAILS(Buffer<int>(context, n).export_fd(), invalid, "GPUKIT_MEMORY_SHAREABLE");
  CHECK_FAILS(Event{context}.export_fd(), invalid, "GPUKIT_EVENT_SHAREABLE");
}

TEST_CASE("a shareable event orders streams, and stays out of captures") {
  if (test::is_hip()) {
    CHECK_FAILS(Event(test::context(), GPUKIT_EVENT_SHAREABLE), GPUKIT_ERROR_UNSUPPORTED, "shared");
    return;
  }
  const Stream stream{test::context()};
  const Event event{test::context(), GPUKIT_EVENT_SHAREABLE};
  CHECK(event.done());
  const test::Gate gate{stream, kernels().hold};
  stream.record(event);
  close(event.export_fd());
  CHECK_FALSE(event.done());
  gate.open();
  event.synchronize();
  CHECK_FAILS(stream.capture([&] { stream.record(event); }), GPUKIT_ERROR_INVALID_STATE,
              "shareable");
  CHECK_FAILS(stream.capture([&] { stream.wait(event); }), GPUKIT_ERROR_INVALID_STATE, "shareable");
}

TEST_CASE("a file that is mapped read-only can be registered, and is never written") {
  const test::TempFolder folder;
  const std::vector<int> weights = test::sequence(n);
  constexpr std::size_t bytes = n * sizeof(int);
  const std::unique_ptr<FILE, int (*)(FILE*)> file{
      fopen(folder.write("weights", {reinterpret_cast<const char*>(weights.data()), bytes}).c_str(),
            "r"),
      fclose};
  const std::shared_ptr<void> mapping{
      mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0),
      [](void* start) { munmap(start, bytes); }};
  auto* const start = static_cast<int*>(mapping.get());

  const Context& context = test::context();
  const auto mapped = GENERATE(true, false) ? Buffer<int>::registered_read_only(context, start, n)
                                            : Buffer<int>::registered(context, start, n);
  const Buffer<int> sums{context, test::all(n, 0)};
  const Stream stream{context};
  stream.launch(kernels().add, threads(n), sums, mapped, n);
  CHECK(sums.read() == weights);
  CHECK(mapped.read() == weights);

  CHECK_FAILS(stream.launch(kernels().add, threads(n), mapped, sums, n), invalid,
              "1 of 3 is read-only", "int*");
  CHECK_FAILS(stream.launch(kernels().set_boxed, threads(n), fields(mapped, 0, n)), invalid,
              "field 1", "read-only");
  CHECK_FAILS(mapped.view(1, 1).fill(0), invalid, "read-only");
  CHECK_FAILS(stream.copy(mapped, sums), invalid, "read-only");
}
