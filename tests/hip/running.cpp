// Where HIP's runtime differs from CUDA's driver.
#include <dlfcn.h>

#include "../../capi/dlpack_abi.hpp"
#include "basic_kernels.hpp"
#include "hip.hpp"

using namespace gpukit;
using test::basic;
using test::context;
using test::sequence;

namespace {

// As another library in the process would call it.
template <class... Arguments>
int call_hip(const char* name, Arguments... arguments) {
  void* const runtime = dlopen(dependency("hip-runtime").path, RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(runtime, name))(arguments...);
}

struct Streams {
  void add(const Stream& on, const Buffer<int>& to, int amount) const {
    on.launch(add_kernel, threads(4), to, amount, 4);
  }

  const Kernel& add_kernel = basic().add;
  Stream stream{context()};
  Stream left{context()};
  Stream right{context()};
  Buffer<int> x{context(), sequence(4)};
};

}  // namespace

TEST_CASE("AMD's GPUs come last in the list") {
  const auto all = Device::all();
  const auto amd = Device::all(GPUKIT_BACKEND_HIP);
  CHECK(std::equal(amd.rbegin(), amd.rend(), all.rbegin()));
  CHECK(test::device().id() == "hip:0");
}

TEST_CASE("HIP source runs") {
  test::hip::run_checks(context(), "dialect.hip", {"GPUKIT_WARP_SIZE=any"});
}

TEST_CASE("code for another GPU is refused, and the right one is taken from a fatbin") {
  const std::string own = test::device().target();
  const std::string other = own == "gfx1100" ? "gfx942" : "gfx1100";
  const auto load = [](const std::string& targets) {
    return Module::load(context(), test::hip::compile(targets, test::basic_source).bytes());
  };
  CHECK_FAILS(load(other), GPUKIT_ERROR_INVALID_IMAGE, other, "compile its source for " + own);
  const Buffer x{context(), sequence(4)};
  Stream{context()}.launch(load(other + ',' + own).kernel("add"), threads(4), x, 1, 4);
  CHECK(x.read() == sequence(4, 1));
}

TEST_CASE("a damaged code object is refused before HIP sees it") {
  const std::string whole = test::hip::compile(test::device().target(), test::basic_source).bytes();
  CHECK_FAILS(Module::load(context(), whole.substr(0, whole.size() / 2)),
              GPUKIT_ERROR_INVALID_IMAGE, "code object");
}

TEST_CASE_METHOD(Streams, "native handles are HIP's, and gpukit leaves no error behind") {
  const auto address = x.address();
  REQUIRE(call_hip("hipMemsetD32Async", address, 7, std::size_t{4}, stream.native()) == 0);
  CHECK(stream.read(x) == std::vector(4, 7));

  void* theirs = nullptr;
  REQUIRE(call_hip("hipStreamCreate", &theirs) == 0);
  add(Stream::borrow(context(), theirs), x, 1);
  add(Stream::borrow(context(), nullptr), x, 1);
  context().synchronize();
  CHECK(x.read() == std::vector(4, 9));

  CHECK_FAILS(test::device().attribute(987654), test::invalid);
  CHECK(call_hip("hipGetLastError") == 0);
}

TEST_CASE("a call leaves the thread's device as it was") {
  const Context other{test::second_device()};
  REQUIRE(call_hip("hipSetDevice", 0) == 0);
  const Buffer there{other, sequence(4)};
  Stream{other}.launch(test::load_basic_kernels(other).add, threads(4), there, 1, 4);
  CHECK(there.read() == sequence(4, 1));
  int current = -1;
  call_hip("hipGetDevice", &current);
  CHECK(current == 0);
}

TEST_CASE_METHOD(Streams, "copies and batches span the pieces of a grown buffer") {
  test::require(GPUKIT_FEATURE_GROWABLE_MEMORY);
  constexpr int count = 1 << 20;
  const auto grown = Buffer<int>::reserve(context(), count);
  for (const int size : {1, count / 2 + 1, count}) grown.grow(size);
  const Buffer plain{context(), sequence(count)};
  stream.copy(grown, plain);
  CHECK((grown.read() == sequence(count)));

  constexpr std::uint64_t half = count / 2 * sizeof(int);
  const gpukit_pitched from{sizeof from, 0, grown.handle(), nullptr, 0, half + 8, 0};
  const gpukit_pitched to{sizeof to, 0, x.handle(), nullptr, 0, 8, 0};
  REQUIRE_OK(gpukit_stream_copy_pitched(stream.handle(), &to, &from, 8, 2, 1));
  CHECK(x.read() == std::vector{0, 1, count / 2 + 2, count / 2 + 3});

  for (int round = 0; round < 4; ++round) {
    stream.batch([&] {
      stream.fill(grown, round);
      stream.copy(plain, grown);
    });
    CHECK((plain.read() == std::vector(count, round)));
  }
}

TEST_CASE("tensors are labelled as ROCm's") {
  using enum dlpack::DeviceType;
  const auto [memory, label] =
      GENERATE(table<gpukit_memory_kind, dlpack::DeviceType>({{GPUKIT_MEMORY_DEVICE, rocm},
                                                              {GPUKIT_MEMORY_MANAGED, rocm},
                                                              {GPUKIT_MEMORY_PINNED, rocm_host}}));
  const Buffer<int> own{context(), 4, {memory}};
  DLManagedTensorVersioned* const lent = to_dlpack(own, {4});
  CHECK(reinterpret_cast<dlpack::Managed*>(lent)->tensor.device.type == label);
  from_dlpack(context(), lent).as<int>().fill(5);
  CHECK(own.read() == std::vector(4, 5));
}

TEST_CASE_METHOD(Streams, "a launch whose threads HIP would count in 32 bits is refused") {
  CHECK_FAILS(stream.launch(add_kernel, grid(1U << 24).block(256), x, 1, 4), test::invalid,
              "4294967296 threads along x");
}

TEST_CASE_METHOD(Streams,
                 "an earlier event can be asked during a capture, and without its stream") {
  const Event event{context()};
  stream.record(event);
  stream.synchronize();
  stream.launch(stream.capture([&] {
    CHECK(event.done());
    event.synchronize();
    add(stream, x, 1);
  }));
  CHECK(x.read() == sequence(4, 1));
  Stream{Context{test::device(), GPUKIT_CONTEXT_PRIVATE}}.synchronize();
  stream.reset();
  CHECK(event.done());
}

TEST_CASE_METHOD(Streams, "forks of a capture wait for each other") {
  const auto pass = [&](const Stream& from, const Stream& to) {
    const Event event{context()};
    from.record(event);
    to.wait(event);
  };
  const Graph graph = stream.capture([&] {
    pass(stream, left);
    pass(stream, right);
    add(left, x, 1);
    pass(left, right);
    add(right, x, 10);
    pass(right, left);
    add(left, x, 100);
    pass(left, stream);
  });
  stream.launch(graph);
  stream.launch(graph);
  CHECK(x.read() == sequence(4, 222));
}

TEST_CASE_METHOD(Streams, "a graph that is updated without end starts afresh, with its updates") {
  std::array<Node, 3> nodes;
  const Graph graph = stream.capture([&] {
    for (Node& node : nodes) node = stream.launch_node(add_kernel, threads(4), x, 1, 4);
  });
  nodes[0].set_arg(1, 100);
  nodes[1].update(threads(0), x, 1, 0);
  {
    const test::Gate gate{stream};
    stream.launch(graph);
    for (int i = 0; i <= 10'000; ++i) nodes[2].set_arg(1, i);
  }
  stream.launch(graph);
  CHECK(x.read() == sequence(4, 101 + 10'100));
}

TEST_CASE_METHOD(Streams, "so does a batch") {
  for (int round = 0; round < 120; ++round) {
    stream.batch([&] {
      for (int i = 0; i < 50; ++i) add(stream, x, round);
    });
  }
  CHECK(x.read() == sequence(4, 50 * 119 * 60));
  CHECK(stream.batch_info().plain == 1);
}

TEST_CASE_METHOD(Streams, "a stream whose capture was spoilt works again") {
  stream.begin_capture();
  add(stream, x, 1);
  CHECK(call_hip("hipStreamSynchronize", stream.native()) != 0);
  CHECK(test::outcome_of([&] { (void)stream.end_capture(); }).status != GPUKIT_OK);
  add(stream, x, 2);
  stream.launch(stream.capture([&] { add(stream, x, 4); }));
  CHECK(x.read() == sequence(4, 6));
}

TEST_CASE_METHOD(Streams, "a graph refuses an if, and a cooperative launch, which it would lose") {
  stream.begin_capture();
  CHECK_FAILS(stream.run_if(x, [] {}), GPUKIT_ERROR_UNSUPPORTED, "no if or while");
  CHECK_FAILS(stream.launch(add_kernel, threads(4).cooperative(), x, 1, 4),
              GPUKIT_ERROR_UNSUPPORTED, "cooperative");
  test::outcome_of([&] { (void)stream.end_capture(); });
  CHECK(x.read() == sequence(4));
}
