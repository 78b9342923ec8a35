// Callbacks and descriptors of events and streams, and the threads behind them.
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "fixtures.hpp"

using namespace gpukit;
using test::Gate;
using test::kernels;

namespace {

bool becomes_readable(int fd) {
  pollfd watched{fd, POLLIN, 0};
  const bool readable = poll(&watched, 1, 10'000) == 1;
  close(fd);
  return readable;
}

long thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

void limit_threads(bool limited) {
  rlimit limit{};
  getrlimit(RLIMIT_NPROC, &limit);
  limit.rlim_cur = limited ? 1 : limit.rlim_max;
  setrlimit(RLIMIT_NPROC, &limit);
}

}  // namespace

TEST_CASE("event callbacks take no thread each, and run in the order of their stream") {
  const Stream stream{test::context()};
  std::vector<int> order;
  std::promise<void> all_ran;
  const Gate gate{stream, kernels().hold};
  test::let_background_run();
  const long threads_before = thread_count();
  for (int i = 0; i < 200; ++i) {
    stream.record().add_callback([&, i](const Error* error) {
      order.push_back(error == nullptr ? i : -1);
      if (order.size() == 200) all_ran.set_value();
    });
  }
  CHECK(thread_count() <= threads_before + 4);
  gate.open();
  all_ran.get_future().wait();
  CHECK(order == test::sequence(200));
}

TEST_CASE("an event's callback keeps to the record that it was added for") {
  const Stream held{test::context()};
  const Stream free{test::context()};
  const Event event{test::context()};
  const int shared_at = test::is_gpu() ? GENERATE(0, 1, 2) : 0;
  std::promise<bool> gate_was_open;
  const Gate gate{held, kernels().hold};
  held.record(event);
  if (shared_at == 1) (void)event.native();
  event.add_callback([&](const Error* /*error*/) { gate_was_open.set_value(gate.is_open()); });
  if (shared_at == 2) (void)event.native();
  CHECK_FALSE(event.done());

  free.record(event);
  event.synchronize();
  CHECK(becomes_readable(event.open_fd()));
  test::let_background_run();
  gate.open();
  CHECK(gate_was_open.get_future().get());
}

TEST_CASE("a descriptor does not wait behind a callback") {
  const Stream stream{test::context()};
  const Stream other{test::context()};
  std::promise<void> entered;
  std::promise<void> may_leave;
  stream.add_callback([&, leave = may_leave.get_future().share()](const Error* /*error*/) {
    entered.set_value();
    leave.wait();
  });
  entered.get_future().wait();
  const Gate gate{other, kernels().hold};
  const int of_stream = other.open_fd();
  const int of_event = other.record().open_fd();
  gate.open();
  CHECK(becomes_readable(of_stream));
  CHECK(becomes_readable(of_event));
  CHECK(becomes_readable(stream.open_fd()));
  may_leave.set_value();
}

// CPython ends a thread that asks for its lock while it shuts down.
TEST_CASE("a callback that ends its thread harms nothing, and later callbacks run") {
  (void)test::device();
  test::in_child({}, [] {
    const Stream stream{test::context()};
    REQUIRE_OK(gpukit_stream_add_callback(
        stream.handle(), [](gpukit_status, void*) { pthread_exit(nullptr); }, nullptr));
    stream.add_callback([](const Error* /*error*/) { pthread_exit(nullptr); });
    (void)Buffer<int>::registered(test::context(), static_cast<int*>(nullptr), 0,
                                  [] { pthread_exit(nullptr); });
    std::thread{[&] { (void)measure(stream, [] { pthread_exit(nullptr); }); }}.join();

    std::promise<void> ran;
    stream.add_callback([&](const Error* /*error*/) { ran.set_value(); });
    ran.get_future().wait();
  });
}

TEST_CASE("a moment at the thread limit is reported, and clean-up goes on after it") {
  (void)test::device();
  test::in_child({}, [] {
    const Kernel& set = kernels().set;
    const Stream stream{test::context()};
    Buffer<int> x{test::context(), test::n};
    stream.launch(set, test::one, x, 1, 1);
    if (getuid() == 0 && setuid(54321) != 0) SKIP("root has no thread limit");
    limit_threads(true);
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, [](void* none) { return none; }, nullptr) == 0) {
      SKIP("this system does not keep the thread limit");
    }

    static std::atomic<int> calls{0};
    x.reset();
    const gpukit_status added =
        gpukit_stream_add_callback(stream.handle(), [](gpukit_status, void*) { ++calls; }, nullptr);
    if (added != GPUKIT_OK) CHECK_THAT(gpukit_last_error_message(), test::Contains("thread"));
    limit_threads(false);

    std::atomic<bool> released{false};
    Buffer<int>::registered(test::context(), static_cast<int*>(nullptr), 0, [&] {
      released = true;
    }).mark_used(stream);
    CHECK(test::eventually([&] { return released.load(); }));
    CHECK(test::eventually([&] { return calls == (added == GPUKIT_OK ? 1 : 0); }));
  });
}
