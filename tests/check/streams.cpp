// Races between the work of two streams, which do not depend on when it runs.
#include <future>
#include <thread>

#include "checking.hpp"

namespace {

struct Streams : Simple {
  // The two race, unless `between` orders them.
  std::string write_then_read(const std::function<void()>& between) const {
    launch(stream, "put", 8, data, 1);
    between();
    launch(other, "get", 8, out, data);
    return take_messages();
  }

  gpukit::Stream other{context, {.name = "other"}};
  gpukit::Buffer<int> data = zeros(8, "data");
  gpukit::Buffer<int> out = zeros(8, "out");
};

}  // namespace

TEST_CASE_METHOD(Streams, "kernels on two streams race, even if one has long ended") {
  CHECK_THAT(write_then_read([] { std::this_thread::sleep_for(std::chrono::milliseconds{50}); }),
             test::Contains("get", "put", "\"main\"", "\"other\"", "mine.cu:1", "mine.cu:2",
                            "buffer \"data\"", "no event"));
}

TEST_CASE_METHOD(Streams, "events and the host's waits order streams") {
  CHECK(write_then_read([&] { other.wait(stream.record()); }) == "");
  CHECK(write_then_read([&] { stream.synchronize(); }) == "");
  CHECK(write_then_read([&] { stream.record().synchronize(); }) == "");
  CHECK(write_then_read([&] { context.synchronize(); }) == "");
  CHECK(write_then_read([&] { REQUIRE(test::eventually([&] { return stream.done(); })); }) == "");
  CHECK(write_then_read([&] { CHECK(data.read()[0] == 1); }) == "");
  CHECK(write_then_read([&] { CHECK(stream.read(data)[0] == 1); }) == "");
  CHECK(write_then_read([&] {
          std::promise<void> called;
          stream.add_callback([&](const auto&...) { called.set_value(); });
          called.get_future().wait();
        }) == "");
  CHECK(write_then_read([&] {
          const gpukit::Stream third{context};
          third.wait(stream.record());
          other.wait(third.record());
        }) == "");
}

TEST_CASE_METHOD(Streams, "the wrong event or wait orders nothing") {
  const gpukit::Event early = stream.record();
  CHECK(write_then_read([&] { other.wait(early); }) != "");
  CHECK(write_then_read([&] { other.synchronize(); }) != "");
}

TEST_CASE_METHOD(Streams, "copies and fills race with kernels and with each other") {
  launch(stream, "get", 8, out, data);
  other.fill(data.view(7, 1), 5);
  const auto found = take_findings();
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == GPUKIT_FINDING_STREAM_RACE);
  CHECK(found[0].offset == 28);
  CHECK_THAT(found[0].message, test::Contains("a fill on stream \"other\"", "mine.cu:2"));

  stream.copy(out, data);
  other.fill(out, 5);
  CHECK_THAT(take_messages(), test::Contains("a copy on", "a fill on", "buffer \"out\""));
}

TEST_CASE_METHOD(Streams, "streams may share what they only read, and update atomically") {
  const auto counter = zeros(1, "counter");
  launch(stream, "get", 4, out, data);
  launch(other, "get", 4, out.from(4), data);
  launch(stream, "count", 32, counter);
  launch(other, "count", 32, counter);
  CHECK(take_messages() == "");
  CHECK(counter.read() == std::vector{64});
}

TEST_CASE_METHOD(Streams, "a write must wait for each of many streams that read") {
  constexpr std::size_t count = 24;
  std::vector<gpukit::Stream> readers;
  readers.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    readers.emplace_back(context, gpukit::StreamOptions{.name = "reader " + std::to_string(i)});
  const auto copies = zeros(count, "copies");
  const auto write_without = [&](std::size_t skipped) {
    for (std::size_t i = 0; i < count; ++i) {
      launch(readers[i], "get", 1, copies.from(i), data);
      if (i != skipped) stream.wait(readers[i].record());
    }
    stream.fill(data, 1);
    return take_messages();
  };
  CHECK(write_without(count) == "");
  for (std::size_t i = 0; i < count; ++i)
    CHECK_THAT(write_without(i), test::Contains("\"reader " + std::to_string(i) + '"'));
}

TEST_CASE_METHOD(Streams, "a replay is checked, against other streams too") {
  const gpukit::Graph graph = stream.capture([&] {
    launch(stream, "put", 8, data, 1);
    launch(stream, "get", 8, out, data);
  });
  stream.launch(graph);
  other.launch(graph);  // a graph's replays follow each other
  CHECK(take_messages() == "");
  stream.launch(graph);
  other.fill(out, 0);
  CHECK_THAT(take_messages(), test::Contains("get", "a fill", "buffer \"out\""));
}

TEST_CASE_METHOD(Streams, "the branches of a graph race") {
  const auto replay = [&](bool early_fork) {
    const gpukit::Graph graph = stream.capture([&] {
      if (early_fork) other.wait(stream.record());
      launch(stream, "put", 8, data, 1);
      if (!early_fork) other.wait(stream.record());
      launch(stream, "get", 4, out, data);
      launch(other, "get", 4, out.from(4), data);
      stream.wait(other.record());
      stream.fill(out, 0);
    });
    stream.launch(graph);
    stream.launch(graph);
    return take_messages();
  };
  CHECK(replay(false) == "");
  CHECK_THAT(replay(true), test::Contains("get", "put", "buffer \"data\"", "branches"));
}
