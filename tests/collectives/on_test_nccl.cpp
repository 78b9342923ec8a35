// How the CUDA backend finds NCCL, calls it and ends it. Each case has a process of its own.
#include <cudaTypedefs.h>
#include <unistd.h>
#include <bit>

#include <filesystem>
#include <thread>

#include "backend/cuda/nccl/abi.hpp"
#include "driver/control.hpp"
#include "one_process.hpp"

using namespace gpukit;
using namespace std::chrono_literals;
using test::driver::control;

namespace {

// Gives the folder in which the test NCCL has left its files.
std::unique_ptr<test::TempFolder> with_test_nccl(test::Environment environment, void (*body)()) {
  auto folder = std::make_unique<test::TempFolder>();
  environment.insert({{"GPUKIT_NCCL_PATH", test::variable("GPUKIT_TEST_NCCL")},
                      {"GPUKIT_TEST_NCCL_FOLDER", folder->path()}});
  test::in_child(environment, body);
  return folder;
}

// `how` is "queried", "freeing", "destroyed" or "aborted".
int count_ended(const std::string& how,
                const std::string& folder = test::variable("GPUKIT_TEST_NCCL_FOLDER")) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder})
    count += entry.path().filename().string().find(how) != std::string::npos ? 1 : 0;
  return count;
}

test::LocalRanks gpu_ranks(std::size_t count, const CommunicatorOptions& options = {}) {
  std::vector<Context> contexts;
  for (const Device device : Device::all(GPUKIT_BACKEND_CUDA)) {
    if (contexts.size() < count) contexts.emplace_back(device);
  }
  return {std::move(contexts), options};
}

CommunicatorId new_gpu_id() {
  return CommunicatorId::create(Device::find("cuda"));
}

template <class Function>
Function* nccl_function(const char* name) {
  void* const library = dlopen(test::variable("GPUKIT_TEST_NCCL").c_str(), RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// Of one rank, as another library would make it.
void* raw_communicator(const Context& context) {
  using backend::cuda::nccl::Comm;
  using backend::cuda::nccl::Result;
  using backend::cuda::nccl::UniqueId;
  Comm comm = nullptr;
  check(gpukit_context_push(context.handle()));
  nccl_function<Result(Comm*, int, UniqueId, int)>("ncclCommInitRank")(
      &comm, 1, std::bit_cast<UniqueId>(*new_gpu_id().get()), 0);
  check(gpukit_context_pop());
  return comm;
}

}  // namespace

// TSan would otherwise sleep for a second at the end of each of the many processes.
// NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" const char* __tsan_default_options() {
  return "atexit_sleep_ms=50";
}

TEST_CASE("one thread drives a rank on each GPU, with calls that block or that do not") {
  const auto folder = with_test_nccl({{"NCCL_COMM_BLOCKING", GENERATE("1", "0")}}, [] {
    {
      const auto ranks = gpu_ranks(3);
      ranks.all_reduce_on_all();
      for (std::size_t rank = 0; rank < 3; ++rank) ranks.all_reduce(rank);
      for (const auto& values : ranks.values) CHECK(values.read() == std::vector<int>(8, 18));
    }
    CHECK(test::eventually([] { return count_ended("destroyed") == 3; }));
    CUcontext current = nullptr;
    control().cu<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&current);
    CHECK(current == nullptr);
    CHECK(control().misuses() == std::vector<std::string>{});
  });
}

TEST_CASE("NCCL is found in a wheel, and one that is missing or old says what to do") {
  const test::TempFolder packages;
  const test::Environment only_there{{"GPUKIT_NCCL_PATH", std::nullopt},
                                     {"GPUKIT_CUDA_PATH", packages.path()}};
  with_test_nccl(only_there, [] {
    CHECK(Device::find("cuda").supports(GPUKIT_FEATURE_COLLECTIVES));
    CHECK_FAILS(new_gpu_id(), GPUKIT_ERROR_UNAVAILABLE, "libnccl.so.2",
                test::variable("GPUKIT_CUDA_PATH"), "pip install");
    // One that the process has loaded since is taken, wherever it is.
    nccl_function<void()>("ncclGroupStart");
    CHECK(std::string{dependency("nccl").version} == "2.28.9");
  });
  std::filesystem::create_directories(packages / "nvidia/nccl/lib");
  std::filesystem::create_symlink(test::variable("GPUKIT_TEST_NCCL"),
                                  packages / "nvidia/nccl/lib/libnccl.so.2");
  with_test_nccl(only_there, [] { CHECK(gpu_ranks(1).worlds[0].size() == 1); });
  with_test_nccl({{"GPUKIT_NCCL_PATH", "libm.so.6"}}, [] {
    CHECK_FAILS(new_gpu_id(), GPUKIT_ERROR_UNAVAILABLE, "libm.so.6 lacks nccl");
  });
  with_test_nccl({{"GPUKIT_TEST_NCCL_VERSION", "22105"}}, [] {
    CHECK_FAILS(new_gpu_id(), GPUKIT_ERROR_UNAVAILABLE, "is 2.21.5", "2.22.0 or newer");
  });
}

TEST_CASE("what NCCL cannot do is refused, and the communicator goes on") {
  with_test_nccl({{"GPUKIT_TEST_NCCL_VERSION", "22304"}}, [] {
    const Context apart{Device::find("cuda"), GPUKIT_CONTEXT_PRIVATE};
    CHECK_FAILS(Communicator(apart, new_gpu_id(), 0, 1), GPUKIT_ERROR_UNSUPPORTED, "primary");
    const auto ranks = gpu_ranks(1);
    const auto bytes = ranks.values[0].as<Float8E4M3>();
    CHECK_FAILS(ranks.worlds[0].all_reduce(ranks.streams[0], bytes, bytes, GPUKIT_REDUCE_SUM),
                GPUKIT_ERROR_UNSUPPORTED, "2.23.4 cannot reduce FP8");
    ranks.worlds[0].check();
  });
}

TEST_CASE("a borrowed communicator stays its owner's, unless it is taken over") {
  with_test_nccl({}, [] {
    const Context context{Device::find("cuda:1")};
    void* const comm = raw_communicator(context);
    CHECK_FAILS(Communicator::take_over(Context{Device::find("cuda:0")}, comm),
                GPUKIT_ERROR_INVALID_ARGUMENT, "is on cuda:1, but the context on cuda:0");
    Communicator::borrow(context, comm).abort();
    CHECK(Communicator::borrow(context, comm).split(0).size() == 1);
    CHECK(test::eventually([] { return count_ended("destroyed") == 1; }));  // the part
    CHECK(count_ended("aborted") == 0);
    Communicator::take_over(context, comm).abort();
    CHECK(test::eventually([] { return count_ended("aborted") == 1; }));
  });
}

TEST_CASE("no release that waits for the device runs while any context's collective waits") {
  with_test_nccl({}, [] {
    auto ranks = gpu_ranks(2, {8s});
    ranks.all_reduce_on_all();
    ranks.streams[0].synchronize();
    ranks.streams[1].synchronize();
    const Context idle{Device::find("cuda:2")};
    Context closing{idle.device(), GPUKIT_CONTEXT_PRIVATE};
    Communicator doomed{idle, new_gpu_id(), 0, 1};
    idle.set_limit(GPUKIT_LIMIT_BACKLOG_COUNT, 2);

    ranks.all_reduce(0);
    control().start_log();
    doomed.reset();
    closing.reset();
    for (int i = 0; i < 4; ++i) Buffer<char>(idle, 256 << 2 * i, {GPUKIT_MEMORY_UNPOOLED}).reset();
    ranks.contexts[0].trim();
    idle.trim();
    CHECK(control().count("cuMemFree") + control().count("cuCtxDestroy") == 0);

    ranks.all_reduce(1);
    CHECK(ranks.values[0].read() == std::vector<int>(8, 6));
    CHECK(test::eventually(
        [] { return control().count("cuMemFree") == 5 && control().count("cuCtxDestroy") == 1; }));
  });
}

TEST_CASE("a collective does not slip in ahead of a release that has begun") {
  with_test_nccl({}, [] {
    const auto ranks = gpu_ranks(1);
    std::promise<void> begun;
    std::atomic<bool> ending = false;
    control().before("cuMemFree", [&] {
      begun.set_value();
      std::this_thread::sleep_for(400ms);  // longer than launches wait at the gate
      ending = true;
    });
    Buffer<char>(ranks.contexts[0], 256, {GPUKIT_MEMORY_UNPOOLED}).reset();
    const std::jthread trimming{[&] { ranks.contexts[0].trim(); }};
    begun.get_future().wait();
    ranks.all_reduce(0);
    CHECK(ending);
  });
}

TEST_CASE("in a process with ranks on several GPUs, collectives wait out a slow destroy") {
  with_test_nccl({{"GPUKIT_TEST_NCCL_FIRST_FREE_MS", "2300"}}, [] {
    const auto ranks = gpu_ranks(2);
    ranks.all_reduce_on_all();
    Communicator{ranks.contexts[0], new_gpu_id(), 0, 1}.reset();
    REQUIRE(test::eventually([] { return count_ended("freeing") == 1; }));
    // Had this been queued, the destroy would wait for it, and hold up the launch of rank 1.
    ranks.all_reduce(0);
    CHECK(count_ended("destroyed") == 1);
    ranks.all_reduce(1);
    CHECK(ranks.values[0].read() == std::vector<int>(8, 6));
  });
}

TEST_CASE("communicators that a busy context has dropped do not pile up") {
  with_test_nccl({}, [] {
    const auto ranks = gpu_ranks(1);
    const Stream never_quiet{ranks.contexts[0]};
    std::atomic<bool> done = false;
    const std::jthread filling{[&] {
      while (!done) never_quiet.fill(ranks.values[0], 0);
    }};
    for (int i = 0; i < 10; ++i) ranks.worlds[0].split(0).reset();
    CHECK(count_ended("destroyed") >= 8);
    done = true;
  });
}

TEST_CASE("exit waits for a slow destroy, but starts none that a graph would hold up") {
  const auto slow = with_test_nccl({{"GPUKIT_TEST_NCCL_FIRST_FREE_MS", "2300"}}, [] {
    gpu_ranks(1).all_reduce(0);
    REQUIRE(test::eventually([] { return count_ended("freeing") == 1; }));
  });
  CHECK(count_ended("destroyed", slow->path()) == 1);
  const auto held = with_test_nccl({}, [] {
    const auto ranks = gpu_ranks(2);
    ranks.all_reduce_on_all();
    ranks.streams[0].launch(ranks.streams[0].capture([&] { ranks.all_reduce(0); }));
    alarm(10);  // sooner than the exit would give up
  });
  CHECK(count_ended("aborted", held->path()) == 0);
}

TEST_CASE("at exit, a communicator is destroyed if its work has ended, and else aborted") {
  const auto finished = with_test_nccl({}, [] { gpu_ranks(2).all_reduce_on_all(); });
  CHECK(count_ended("destroyed", finished->path()) == 2);
  const auto stuck = with_test_nccl({}, [] {
    static const auto& ranks = *new auto(gpu_ranks(2));
    ranks.all_reduce_on_all();
    ranks.all_reduce(0);
  });
  CHECK(count_ended("aborted", stuck->path()) == 1);
  CHECK(count_ended("destroyed", stuck->path()) == 1);
}

TEST_CASE("exit does not destroy a communicator that the watchdog is asking about") {
  const auto folder = with_test_nccl({{"GPUKIT_TEST_NCCL_QUERY_MS", "200"}}, [] {
    [[maybe_unused]] static const auto& ranks = *new auto(gpu_ranks(1));
    REQUIRE(test::eventually([] { return count_ended("queried") == 1; }));
  });
  CHECK(count_ended("destroyed", folder->path()) == 1);
}
