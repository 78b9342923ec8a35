// The conventions of the C API, which the facade hides.
#include <array>
#include <cstddef>
#include <set>
#include <thread>

#include "basic_kernels.hpp"

namespace {

using test::invalid;
constexpr auto bad_handle = GPUKIT_ERROR_INVALID_HANDLE;

// A struct as the headers of a later version might have it.
template <class Struct>
struct Grown {
  Grown() { known.struct_size = sizeof(Grown); }

  Struct known{};
  std::uint64_t added = 0;
};

gpukit_context c_context() {
  return test::context().handle();
}

}  // namespace

static_assert(sizeof(gpukit_arg) == 32);

TEST_CASE("each status has its own name") {
  std::set<std::string> names;
  for (gpukit_status status = 0; status <= GPUKIT_ERROR_COMMUNICATOR; ++status) {
    names.insert(gpukit_status_name(status));
  }
  CHECK(names.size() == GPUKIT_ERROR_COMMUNICATOR + 1);
  CHECK(std::string(gpukit_status_name(GPUKIT_OK)) == "GPUKIT_OK");
  CHECK(std::string(gpukit_status_name(GPUKIT_ERROR_BUSY)) == "GPUKIT_ERROR_BUSY");
  CHECK(std::string(gpukit_status_name(-1)) == "GPUKIT_ERROR_UNKNOWN");
  CHECK(std::string(gpukit_status_name(1000)) == "GPUKIT_ERROR_UNKNOWN");
}

TEST_CASE("the last error belongs to its thread, and only a failure changes it") {
  gpukit_device device = test::device().handle();
  REQUIRE(gpukit_device_find("abacus", &device) == invalid);
  CHECK(device == nullptr);

  gpukit_status elsewhere = -1;
  std::thread([&] {
    elsewhere = gpukit_last_error_status();
    gpukit_stream_synchronize(nullptr);
  }).join();
  CHECK(elsewhere == GPUKIT_OK);

  gpukit_stream stream = nullptr;
  CHECK(gpukit_stream_create(c_context(), nullptr, &stream) == GPUKIT_OK);
  CHECK(gpukit_stream_destroy(stream) == GPUKIT_OK);
  CHECK(gpukit_stream_destroy(stream) == bad_handle);
  CHECK(gpukit_last_error_status() == invalid);
  CHECK(gpukit_last_error_native_code() == 0);
  CHECK_THAT(gpukit_last_error_message(), test::Contains("abacus"));
}

TEST_CASE("a null, stale or wrong-kind handle is an error") {
  gpukit_buffer stale = nullptr;
  REQUIRE_OK(gpukit_buffer_create(c_context(), 4, nullptr, &stale));
  REQUIRE_OK(gpukit_buffer_destroy(stale));
  const gpukit::Buffer<int> successor{test::context(), 1};
  int value = 0;
  CHECK_FAILS(gpukit_buffer_read(nullptr, 0, &value, 4), bad_handle, "null");
  CHECK_FAILS(gpukit_buffer_read(stale, 0, &value, 4), bad_handle, "destroyed");
  CHECK_FAILS(gpukit_buffer_read(reinterpret_cast<gpukit_buffer>(c_context()), 0, &value, 4),
              bad_handle, "context", "buffer");
  CHECK_FAILS(gpukit_buffer_read(reinterpret_cast<gpukit_buffer>(&value), 0, &value, 4),
              bad_handle);
  CHECK_FAILS(gpukit_buffer_create(c_context(), 4, nullptr, nullptr), invalid, "null");
  CHECK(gpukit_buffer_destroy(nullptr) == GPUKIT_OK);
}

TEST_CASE("options may be newer than the library, but not shorter than any version's") {
  gpukit_stream stream = nullptr;
  const auto create = [&](const gpukit_stream_options* options) {
    const gpukit_status status = gpukit_stream_create(c_context(), options, &stream);
    gpukit_stream_destroy(stream);
    return status;
  };
  Grown<gpukit_stream_options> newer;
  REQUIRE_OK(create(&newer.known));
  newer.added = 1;
  CHECK_FAILS(create(&newer.known), invalid, "gpukit_stream_options");
  CHECK(stream == nullptr);

  const gpukit_stream_options cut{offsetof(gpukit_stream_options, name), 0, nullptr};
  CHECK_FAILS(create(&cut), invalid, "struct_size is 8");
  const gpukit_stream_options unset{};
  CHECK_FAILS(create(&unset), invalid, "struct_size");
}

TEST_CASE("an info struct may be newer than the library, and a short one is not written to") {
  gpukit_device_info cut{};
  cut.struct_size = offsetof(gpukit_device_info, vendor);
  CHECK_FAILS(gpukit_device_get_info(test::device().handle(), &cut), invalid, "struct_size");
  CHECK(cut.vendor == nullptr);

  Grown<gpukit_device_info> newer;
  REQUIRE_OK(gpukit_device_get_info(test::device().handle(), &newer.known));
  CHECK(newer.known.warp_size == test::device().info().warp_size);
  CHECK(newer.added == 0);

  gpukit_device_info unset{};
  CHECK_FAILS(gpukit_device_get_info(test::device().handle(), &unset), invalid, "struct_size");
}

TEST_CASE("unknown flags and reserved fields are refused") {
  CHECK_FAILS(gpukit::Context(test::device(), 0x80), invalid, "flag");
  CHECK_FAILS(gpukit::Event(test::context(), 0x80), invalid, "flag");
  CHECK_FAILS(gpukit::Module::compile(test::context(), "", {.flags = 0x8000}), invalid, "flag");
  const gpukit_module_options options{sizeof options, 1, nullptr};
  gpukit_module loaded = nullptr;
  CHECK_FAILS(gpukit_module_load(c_context(), "x", 1, &options, &loaded), invalid, "reserved");
}

TEST_CASE("a launch from C leaves out what is 1, and checks the rest") {
  const gpukit::Stream stream{test::context()};
  const gpukit::Buffer values{test::context(), test::sequence(8)};
  std::array args{gpukit_arg_buffer(values.handle()), gpukit_arg_i32(-1), gpukit_arg_u32(8)};
  const auto launch = [&](const gpukit_launch_config* config) {
    return gpukit_launch(stream.handle(), test::basic().add.handle(), config, args.data(), 3);
  };
  Grown<gpukit_launch_config> config;
  REQUIRE_OK(launch(&config.known));  // empty
  config.known.grid[0] = 2;
  config.known.block[0] = 4;
  REQUIRE_OK(launch(&config.known));

  auto both = config;
  both.known.threads = 8;
  CHECK_FAILS(launch(&both.known), invalid, "grid", "thread count");
  auto flagged = config;
  flagged.known.flags = 0x80;
  CHECK_FAILS(launch(&flagged.known), invalid, "flags");
  flagged.known.grid[0] = 0;
  CHECK_FAILS(launch(&flagged.known), invalid, "flags");
  auto extended = config;
  extended.added = 1;
  CHECK_FAILS(launch(&extended.known), invalid, "gpukit_launch_config");
  CHECK_FAILS(launch(nullptr), invalid, "null");
  args[1].reserved = 1;
  CHECK_FAILS(launch(&config.known), invalid, "argument 2");
  args[1] = gpukit_arg_make(99, GPUKIT_TYPE_I32, nullptr, 0);
  CHECK_FAILS(launch(&config.known), invalid, "argument 2");
  CHECK(values.read() == test::sequence(8, -1));
}
