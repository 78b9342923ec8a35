// Every exported function, with bad handles and null pointers. The functions are listed from the
// headers and their arguments made from their types, so a new one is covered without being named,
// and a new kind of handle does not compile until it is added here.
#include <dlfcn.h>

#include <set>
#include <sstream>
#include <tuple>

#include "fixtures.hpp"

using namespace gpukit;

namespace {

constexpr auto invalid_handle = GPUKIT_ERROR_INVALID_HANDLE;

// One live object of each kind.
struct Objects {
  Objects() {
    graph = stream.capture([this] { node = stream.launch_node(kernel, grid(1).block(1)); });
    stream.record(event);
    const char* const metric = "inst_executed";
    gpukit_counters session = nullptr;
    gpukit_counters_create(context.handle(), &metric, 1, nullptr, &session);
    counters = Counters::adopt(session);
    if (test::supports(GPUKIT_FEATURE_TEXTURES)) texture = Texture<int>{context, {64}};
    if (test::supports(GPUKIT_FEATURE_TENSOR_MAPS)) map = TensorMap{buffer, {64}, {16}};
    if (!test::is_gpu())
      world = Communicator{context, CommunicatorId::create(test::device()), 0, 1};
  }

  template <class Handle>
  [[nodiscard]] Handle get() const {
    return std::get<Handle>(std::tuple{
        test::device().handle(), context.handle(), stream.handle(), event.handle(), buffer.handle(),
        image.handle(), module.handle(), kernel.handle(), graph.handle(), node.handle(),
        counters.handle(), texture.handle(), map.handle(), world.handle()});
  }

  Context context{test::device()};
  Stream stream{context};
  Event event{context};
  Buffer<int> buffer{context, 64};
  Image image = test::kernels().module.image();
  Module module = Module::load(context, image);
  Kernel kernel = module.kernel("bump");
  Graph graph;
  Node node;
  Counters counters;     // empty where the device has none to give
  Texture<int> texture;  // the same
  TensorMap map;         // the same
  Communicator world;    // empty where it would need NCCL
};

struct World {
  std::tuple<gpukit_context, gpukit_stream, gpukit_event, gpukit_buffer, gpukit_image,
             gpukit_module, gpukit_kernel, gpukit_graph, gpukit_node, gpukit_counters,
             gpukit_texture, gpukit_tensor_map, gpukit_communicator>
      stale;
  Objects live = after_making_stale();

  // The doomed go first, since a device has one session of counters at a time.
  Objects after_making_stale() {
    Objects doomed;
    std::apply(
        [&](auto&... handle) { ((handle = doomed.get<std::decay_t<decltype(handle)>>()), ...); },
        stale);
    doomed.counters.reset();
    return {};
  }
};

template <class T>
concept complete = requires { sizeof(T); };

template <class T>
concept handle =
    std::is_pointer_v<T> && std::is_class_v<std::remove_pointer_t<T>> &&
    !complete<std::remove_pointer_t<T>> && !std::is_same_v<T, DLManagedTensorVersioned*>;

template <class T>
concept data_pointer =
    std::is_pointer_v<T> && !handle<T> && !std::is_function_v<std::remove_pointer_t<T>>;

template <class T>
T from_number(std::uintptr_t number) {
  return reinterpret_cast<T>(number);  // NOLINT(performance-no-int-to-ptr)
}

// A harmless value for a parameter, and the memory that it points to.
template <class T>
struct Argument {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;

  explicit Argument(const World& world) {
    if constexpr (handle<T>) {
      value = world.live.get<T>();
    } else if constexpr (data_pointer<T>) {
      value = reinterpret_cast<T>(room.data());
      if constexpr (requires(Pointee sized) { sized.struct_size; }) room[0] = sizeof(Pointee);
      if constexpr (handle<Pointee>) room[0] = 1;
    } else if constexpr (std::is_same_v<T, gpukit_work_callback>) {
      value = [](void*) -> gpukit_status { return GPUKIT_OK; };
    } else if constexpr (std::is_pointer_v<T>) {
      value = [](auto...) {};
    }
  }

  [[nodiscard]] bool is_output_left_set() const {
    return std::is_same_v<T, Pointee*> && handle<Pointee> && room[0] != 0;
  }

  std::array<std::uint64_t, 64> room{};
  T value{};
};

template <handle T>
std::vector<std::pair<const char*, T>> bad_handles(const World& world) {
  const auto other = std::is_same_v<T, gpukit_buffer>
                         ? static_cast<void*>(world.live.stream.handle())
                         : world.live.buffer.handle();
  std::vector<std::pair<const char*, T>> bad{{"null", nullptr},
                                             {"of another kind", static_cast<T>(other)},
                                             {"garbage", from_number<T>(0xdeadbeefdeadbeef)},
                                             {"a small number", from_number<T>(3)}};
  if constexpr (!std::is_same_v<T, gpukit_device>)
    bad.emplace_back("stale", std::get<T>(world.stale));
  return bad;
}

// Calls `function` with `bad` at `index`. Returns its status, and whether an output was left set.
template <std::size_t index, class... Parameters, class Bad>
std::pair<gpukit_status, bool> call_with(gpukit_status (*function)(Parameters...),
                                         const World& world, Bad bad) {
  return [&](Argument<Parameters>&&... arguments) {
    std::get<index>(std::tie(arguments...)).value = bad;
    const gpukit_status status = function(arguments.value...);
    return std::pair{status, (arguments.is_output_left_set() || ...)};
  }(Argument<Parameters>{world}...);
}

void check_refusal(std::string_view name, std::size_t index, const char* how, bool is_null,
                   std::pair<gpukit_status, bool> outcome) {
  INFO(name << ": parameter " << index << " is " << how << ": " << gpukit_last_error_message());
  CHECK(outcome.first == (is_null && name.ends_with("_destroy") ? GPUKIT_OK : invalid_handle));
  CHECK_FALSE(outcome.second);
}

void check_null_pointer(std::string_view name, std::size_t index, gpukit_status status) {
  INFO(name << ": parameter " << index << " is null: " << gpukit_last_error_message());
  CHECK(status != GPUKIT_OK);
}

template <std::size_t index, class... Parameters>
void try_parameter(std::string_view name, gpukit_status (*function)(Parameters...),
                   const World& world) {
  using T = std::tuple_element_t<index, std::tuple<Parameters...>>;
  if constexpr (handle<T>) {
    for (const auto& [how, bad] : bad_handles<T>(world)) {
      if (bad == nullptr && name.ends_with("_dlpack") && index == 2) continue;  // optional
      check_refusal(name, index, how, bad == nullptr, call_with<index>(function, world, bad));
    }
  } else if constexpr (data_pointer<T> && !std::is_const_v<std::remove_pointer_t<T>> &&
                       !std::is_same_v<T, void*>) {
    if (name != "gpukit_launch_unchecked") {
      check_null_pointer(name, index, call_with<index>(function, world, nullptr).first);
    }
  }
}

template <class Result, class... Parameters>
void try_function(std::string_view name, Result (*function)(Parameters...), const World& world) {
  if constexpr (std::is_same_v<Result, gpukit_status>) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
      (try_parameter<index>(name, function, world), ...);
    }(std::index_sequence_for<Parameters...>{});
  } else {
    static_assert(!(handle<Parameters> || ...), "a function that takes a handle returns a status");
  }
}

std::set<std::string> exported_symbols() {
  Dl_info library{};
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "gpukit_launch"), &library) != 0);
  const auto listing = test::run({"nm", "--dynamic", "--defined-only", library.dli_fname});
  REQUIRE(listing.exit_code == 0);
  std::set<std::string> names;
  std::istringstream lines{listing.out};
  for (std::string address, type, name; lines >> address >> type >> name;) {
    if (type != "A") names.insert(name.substr(0, name.find('@')));
  }
  return names;
}

}  // namespace

TEST_CASE("every exported function refuses null, stale and wrong-kind handles, and null outputs") {
  const World world;
  std::set<std::string> covered;
#define FUNCTION(name)              \
  try_function(#name, name, world); \
  covered.insert(#name);
#include "functions.inc"
#undef FUNCTION
  CHECK(covered == exported_symbols());
  world.live.stream.launch(world.live.graph);
  world.live.stream.synchronize();
}

TEST_CASE("handles inside structs and arrays are checked too") {
  const World world;
  const auto stale_buffer = std::get<gpukit_buffer>(world.stale);
  const auto stale_image = std::get<gpukit_image>(world.stale);
  const BufferOptions on_stale_stream{GPUKIT_MEMORY_DEVICE, std::get<gpukit_stream>(world.stale)};
  const gpukit_pitched stale{sizeof stale, 0, stale_buffer, nullptr, 0, 0, 0};
  const gpukit_pitched live{sizeof live, 0, world.live.buffer.handle(), nullptr, 0, 0, 0};

  CHECK_FAILS(Buffer<int>(test::context(), 1, on_stale_stream), invalid_handle, "stream", "stale");
  CHECK_FAILS(gpukit_buffer_copy_pitched(&live, &stale, 1, 1, 1), invalid_handle, "stale");
  CHECK_FAILS(gpukit_stream_copy_pitched(world.live.stream.handle(), &stale, &live, 1, 1, 1),
              invalid_handle, "stale");
  CHECK_FAILS(Image::link("sm_90", {stale_image}), invalid_handle, "image", "stale");
  CHECK_FAILS(world.live.stream.launch(test::kernels().set, threads(1), stale_buffer, 1, 1),
              invalid_handle, "argument 1 of 3", "stale");
}

TEST_CASE("a handle stays stale when its slot is reused, and destroys keep the last error") {
  gpukit_buffer first = Buffer<int>{test::context(), 1}.release();
  CHECK(gpukit_buffer_destroy(first) == GPUKIT_OK);
  const Buffer<int> second{test::context(), 1};
  CHECK(second.handle() != first);
  CHECK_FAILS(gpukit_stream_synchronize(nullptr), invalid_handle, "the stream handle is null");
  CHECK(gpukit_buffer_destroy(first) == invalid_handle);
  CHECK(second.size() == 1);
  CHECK(std::string{gpukit_last_error_message()} == "the stream handle is null");
}
