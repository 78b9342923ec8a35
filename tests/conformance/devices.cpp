// Devices, contexts and the library itself.
#include <cuda.h>

#include <algorithm>
#include <thread>
#include <unordered_set>

#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::Context;
using gpukit::Device;
using gpukit::Stream;

TEST_CASE("the library's version is the headers'") {
  CHECK(gpukit_version() ==
        GPUKIT_VERSION_MAJOR * 1000000 + GPUKIT_VERSION_MINOR * 1000 + GPUKIT_VERSION_PATCH);
  CHECK(gpukit::version() == std::to_string(GPUKIT_VERSION_MAJOR) + '.' +
                                 std::to_string(GPUKIT_VERSION_MINOR) + '.' +
                                 std::to_string(GPUKIT_VERSION_PATCH));
}

TEST_CASE("a dependency has a path, or says why not") {
  const auto all = gpukit::dependencies();
  REQUIRE(all.size() >= 3);
  for (const auto& one : all) {
    INFO(one.name << ": " << one.path << one.problem);
    CHECK(std::string(one.available ? one.problem : one.path).empty());
    CHECK_FALSE(std::string(one.available ? one.path : one.problem).empty());
    CHECK(gpukit::dependency(one.name).available == one.available);
  }
  CHECK_FAILS(gpukit::dependency("glide"), GPUKIT_ERROR_NOT_FOUND, "glide");
  if (test::is_cuda()) {
    CHECK(std::string(gpukit::dependency("cuda-driver").version) ==
          test::device().info().driver_version);
  }
}

TEST_CASE("devices are counted, listed and found alike") {
  const gpukit_backend backend = test::device().backend();
  const auto devices = Device::all(backend);
  REQUIRE(devices.size() == Device::count(backend));
  REQUIRE(devices.at(0) == test::device());
  const auto everything = Device::all();
  for (std::uint32_t i = 0; i < devices.size(); ++i) {
    const auto info = devices[i].info();
    CHECK(info.index == i);
    CHECK(Device::get(backend, i) == devices[i]);
    CHECK(Device::find(info.id) == devices[i]);
    CHECK(std::count(everything.begin(), everything.end(), devices[i]) == 1);
    if (*info.uuid != '\0') CHECK(Device::find(info.uuid) == devices[i].preferred());
    if (*info.pci_address != '\0') CHECK(Device::find(info.pci_address) == devices[i].preferred());
  }
  CHECK_FAILS(Device::get(backend, Device::count(backend)), GPUKIT_ERROR_NOT_FOUND);
  CHECK_FAILS(Device::count(77), GPUKIT_ERROR_NOT_FOUND, "77");
}

TEST_CASE("devices compare and hash") {
  const auto devices = Device::all();
  std::unordered_set<Device> set(devices.begin(), devices.end());
  CHECK(set.size() == devices.size());
  CHECK_FALSE(set.insert(test::context().device()).second);
  CHECK(Device::find("cpu:0") != Device::find("cpu:1"));
  CHECK_FALSE(Device{});
}

TEST_CASE("a query that finds nothing says so") {
  const std::string far = test::variable("GPUKIT_TEST_DEVICE", "cpu") + ":99";
  CHECK_FAILS(Device::find(far), GPUKIT_ERROR_NOT_FOUND, far, test::device().id());
  CHECK_FAILS(Device::find("ffff:ff:1f.7"), GPUKIT_ERROR_NOT_FOUND, "ffff:ff:1f.7");
  for (const char* query : {"", "gpu", "cuda:", "cuda:-1", "cpu:1x", "cpu:99999999999999999999"}) {
    INFO(query);
    CHECK_FAILS(Device::find(query), GPUKIT_ERROR_INVALID_ARGUMENT, query);
  }
}

TEST_CASE("only auto falls back to the CPU") {
  const bool has_cuda = Device::count(GPUKIT_BACKEND_CUDA) > 0;
  if (has_cuda || Device::count(GPUKIT_BACKEND_HIP) > 0) {
    const Device first = Device::find(has_cuda ? "cuda:0" : "hip:0");
    CHECK(Device::find() == first);
    CHECK(Device::find("auto") == first);
  } else {
    const auto refusal = test::outcome_of([] { Device::find(); });
    CHECK(refusal.status != GPUKIT_OK);
    CHECK(Device::find("auto") == Device::find("cpu"));
    CHECK_THAT(Device::explain("auto"), test::Contains("no CUDA GPU"));
  }
}

TEST_CASE("GPUKIT_DEVICE overrides the default and auto, but not a name") {
  test::in_child({{"GPUKIT_DEVICE", "cpu:1"}}, [] {
    CHECK(Device::find().id() == "cpu:1");
    CHECK(Device::find("auto").id() == "cpu:1");
    CHECK(Device::find("cpu").id() == "cpu:0");
    CHECK_THAT(Device::explain("auto"), test::Contains("GPUKIT_DEVICE"));
  });
  test::in_child({{"GPUKIT_DEVICE", "abacus"}}, [] {
    CHECK_FAILS(Device::find("auto"), GPUKIT_ERROR_INVALID_ARGUMENT, "GPUKIT_DEVICE", "abacus");
  });
}

TEST_CASE("a device describes itself") {
  const auto info = test::device().info();
  for (const std::string text : {info.name, info.vendor, info.target}) CHECK_FALSE(text.empty());
  CHECK(info.memory_bytes >= 256U << 20);
  CHECK(info.multiprocessors >= 1);
  CHECK(info.max_threads_per_block >= 256);
  CHECK(info.max_block[0] >= 256);
  CHECK(info.max_grid[1] >= 65535);
  CHECK(info.max_shared_bytes >= 32U << 10);
  CHECK_FALSE(test::supports(0));
  CHECK_FALSE(test::supports(100000));
  if (test::is_hip()) {
    CHECK(std::string(info.vendor) == "AMD");
    CHECK(info.warp_size == (std::string(info.target).starts_with("gfx9") ? 64 : 32));
  } else if (test::supports(GPUKIT_FEATURE_CUDA_SOURCE)) {
    CHECK(info.warp_size == 32);
  }
  if (!test::is_cuda()) return;
  CHECK(std::string(info.vendor) == "NVIDIA");
  CHECK(std::string(info.uuid).size() == 36);
  CHECK(std::string(info.pci_address).size() == 12);
  CHECK(Device::find("GPU-" + std::string(info.uuid)) == test::device());
  CHECK_THAT(info.target, test::Contains("_" + std::to_string(info.compute_major)));
}

TEST_CASE("any attribute of the driver can be read") {
  const Device device = test::device();
  if (!test::supports(GPUKIT_FEATURE_NATIVE_ATTRIBUTES)) {
    CHECK_FAILS(device.attribute(1), GPUKIT_ERROR_UNSUPPORTED, device.name());
    return;
  }
  CHECK_FAILS(device.attribute(987654), GPUKIT_ERROR_INVALID_ARGUMENT, "987654");
  if (!test::is_cuda()) return;
  const auto info = device.info();
  CHECK(device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) == info.multiprocessors);
  CHECK(device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == info.compute_major);
  CHECK(device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) == info.compute_minor);
  CHECK(device.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) ==
        info.max_shared_bytes);
}

TEST_CASE("all handles of the primary context are one context") {
  const Context again{test::device()};
  const Buffer values{again, test::sequence(4)};
  Stream{test::context()}.launch(test::basic().add, gpukit::threads(4), values, 1, 4);
  CHECK(values.read() == test::sequence(4, 1));
}

TEST_CASE("a private context works, and its handles do not mix with another's") {
  const Context own{test::device(), GPUKIT_CONTEXT_PRIVATE};
  CHECK(own.device() == test::device());
  const Buffer values{own, test::sequence(4)};
  const Stream stream{own};
  stream.launch(test::load_basic_kernels(own).add, gpukit::threads(4), values, 1, 4);
  CHECK(values.read() == test::sequence(4, 1));

  const auto refused = GPUKIT_ERROR_INVALID_ARGUMENT;
  const Stream other{test::context()};
  CHECK_FAILS(stream.launch(test::basic().add, gpukit::threads(4), values, 1, 4), refused,
              "context");
  CHECK_FAILS(other.launch(test::basic().add, gpukit::threads(4), values, 1, 4), refused,
              "context");
  CHECK_FAILS(other.fill(values, 0), refused, "context");
  CHECK_FAILS(other.record(gpukit::Event{own}), refused, "context");
  CHECK(values.read() == test::sequence(4, 1));
}

TEST_CASE("mixing two devices' handles names both") {
  const Device second = test::second_device();
  const Buffer<int> values{Context{second}, 4};
  CHECK_FAILS(Stream{test::context()}.launch(test::basic().add, gpukit::threads(4), values, 1, 4),
              GPUKIT_ERROR_INVALID_ARGUMENT, test::device().id(), second.id());
}

TEST_CASE("peer access lets a kernel take another device's buffer") {
  const Context peer{test::second_device()};
  const Context own{test::device(), GPUKIT_CONTEXT_PRIVATE};
  if (!test::device().can_access_peer(peer.device())) {
    CHECK_FAILS(own.enable_peer_access(peer), GPUKIT_ERROR_UNSUPPORTED, peer.device().id());
    return;
  }
  const Buffer values{peer, test::sequence(4)};
  own.enable_peer_access(peer);
  own.enable_peer_access(peer);
  Stream{own}.launch(test::load_basic_kernels(own).add, gpukit::threads(4), values, 1, 4);
  CHECK(values.read() == test::sequence(4, 1));
}

TEST_CASE("synchronising a context waits for all its streams") {
  const Stream first{test::context()};
  const Stream second{test::context()};
  const test::Gate gate{first};
  second.wait(first.record());
  auto waiting = std::async(std::launch::async, [] { test::context().synchronize(); });
  CHECK(waiting.wait_for(std::chrono::milliseconds(30)) == std::future_status::timeout);
  gate.open();
  waiting.get();
  CHECK(first.done());
  CHECK(second.done());
}

TEST_CASE("a context reports its memory") {
  const auto before = test::context().memory_info();
  CHECK(before.total_bytes == test::device().info().memory_bytes);
  CHECK(before.free_bytes > 0);
  CHECK(before.free_bytes <= before.total_bytes);
  {
    const Buffer<char> megabyte{test::context(), 1 << 20};
    const auto during = test::context().memory_info();
    CHECK(during.used_bytes == before.used_bytes + (1 << 20));
    CHECK(during.reserved_bytes >= during.used_bytes);
  }
  CHECK(test::context().memory_info().used_bytes == before.used_bytes);
}

TEST_CASE("the stack, heap and printf limits can be set") {
  const Context own{test::device(), GPUKIT_CONTEXT_PRIVATE};
  for (const auto& [limit, bytes] : {std::pair{GPUKIT_LIMIT_STACK_BYTES, 2U << 10},
                                     {GPUKIT_LIMIT_HEAP_BYTES, 32U << 20},
                                     {GPUKIT_LIMIT_PRINTF_BYTES, 32U << 20}}) {
    const gpukit_limit which = limit;
    INFO("limit " << which);
    if (test::supports(GPUKIT_FEATURE_KERNEL_LIMITS)) {
      own.set_limit(which, bytes);
      CHECK(own.limit(which) >= bytes);
      CHECK(own.limit(which) < 2 * bytes);
    } else {
      CHECK_FAILS(own.limit(which), GPUKIT_ERROR_UNSUPPORTED);
      CHECK_FAILS(own.set_limit(which, 4096), GPUKIT_ERROR_UNSUPPORTED);
    }
  }
  CHECK_FAILS(own.limit(99), GPUKIT_ERROR_INVALID_ARGUMENT, "99");
  CHECK_FAILS(own.set_limit(GPUKIT_LIMIT_HEAP_BYTES, -1), GPUKIT_ERROR_INVALID_ARGUMENT, "-1");
}

TEST_CASE("a scope pushes and pops a context") {
  CHECK_FAILS(gpukit_context_pop(), GPUKIT_ERROR_INVALID_STATE);
  if (!test::supports(GPUKIT_FEATURE_CURRENT_CONTEXT)) {
    CHECK_FAILS(gpukit::ContextScope{test::context()}, GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(test::device().make_current(), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  {
    const gpukit::ContextScope outer{test::context()};
    const gpukit::ContextScope inner{Context{test::device(), GPUKIT_CONTEXT_PRIVATE}};
    CHECK(Device::current() == test::device());
    CHECK(Buffer(test::context(), test::sequence(3)).read() == test::sequence(3));
  }
  CHECK_FAILS(gpukit_context_pop(), GPUKIT_ERROR_INVALID_STATE);
  const Device last = Device::all(test::device().backend()).back();
  CHECK(std::async(std::launch::async, [last] {
          last.make_current();
          return Device::current();
        }).get() == last);
}

TEST_CASE("handles are created, used and destroyed on three threads") {
  struct Objects {
    Stream stream;
    gpukit::Kernel add;
    Buffer<int> values;
  };
  auto objects = std::async(std::launch::async, [] {
                   const Context own{test::device(), GPUKIT_CONTEXT_PRIVATE};
                   return Objects{Stream{own}, test::load_basic_kernels(own).add,
                                  Buffer{own, test::sequence(100)}};
                 }).get();
  const auto result =
      std::async(std::launch::async, [&] {
        objects.stream.launch(objects.add, gpukit::threads(100), objects.values, 5, 100);
        return objects.values.read();
      }).get();
  CHECK(result == test::sequence(100, 5));
  const gpukit_buffer handle = objects.values.handle();
  std::thread([&] { objects = {}; }).join();
  CHECK(gpukit_buffer_destroy(handle) == GPUKIT_ERROR_INVALID_HANDLE);
}

TEST_CASE("native handles can be borrowed back") {
  const Stream stream{test::context()};
  if (!test::supports(GPUKIT_FEATURE_NATIVE_HANDLES)) {
    CHECK_FAILS(test::device().native(), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(test::context().native(), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(stream.native(), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(test::basic().add.native(), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(Stream::borrow(test::context(), nullptr), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  const Context context = Context::borrow(test::device(), test::context().native());
  const Buffer values{context, test::sequence(4)};
  Stream::borrow(context, stream.native())
      .launch(test::basic().add, gpukit::threads(4), values, 1, 4);
  const gpukit::Event event = stream.record();
  gpukit::Event::borrow(context, event.native()).synchronize();
  CHECK(event.done());
  CHECK(stream.read(values) == test::sequence(4, 1));

  CHECK_FAILS(Stream::borrow(context, stream.native(), {.priority = 1}), test::invalid, "priority");
  const gpukit_event_options flagged{sizeof flagged, GPUKIT_EVENT_SLEEP};
  gpukit_event refused = nullptr;
  CHECK_FAILS(gpukit_event_borrow(context.handle(), event.native(), &flagged, &refused),
              test::invalid, "keeps its flags");
  const Stream named = Stream::borrow(context, stream.native(), {.name = "theirs"});
  CHECK_FAILS(named.end_capture(), GPUKIT_ERROR_INVALID_STATE, "stream \"theirs\"");
}

TEST_CASE("only the CPU device checks") {
  const auto create = [] { return gpukit::Context{test::device(), GPUKIT_CONTEXT_CHECK}; };
  if (test::supports(GPUKIT_FEATURE_CHECKING)) {
    CHECK(gpukit::findings(create()).empty());
  } else {
    CHECK_FAILS(create(), GPUKIT_ERROR_UNSUPPORTED, "checking needs the CPU device", "\"cpu\"");
  }
}
