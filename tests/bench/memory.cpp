// Allocations, and copies of ordinary memory, beside the driver's.
#include <cstring>
#include <numeric>

#include "rig.hpp"

namespace bench {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

// The driver's pool at its best: it never gives memory back.
struct RawPool {
  RawPool() {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    cu().MemPoolCreate(&handle, &properties);
    cuuint64_t never = UINT64_MAX;
    cu().MemPoolSetAttribute(handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &never);
  }
  RawPool(const RawPool&) = delete;
  RawPool& operator=(const RawPool&) = delete;
  ~RawPool() { cu().MemPoolDestroy.pointer(handle); }

  CUmemoryPool handle = nullptr;
};

void allocations(const gpukit::Context& context) {
  Rig rig{context};
  const RawPool pool;
  const auto beside = [&](const char* work, const char* against, int pairs, const auto& ours,
                          const auto& theirs) {
    report(
        work, against, "us", 1e6 / batch,
        compare(
            pairs, [&] { return rig.time_batch(ours); }, [&] { return rig.time_batch(theirs); }));
  };
  const auto from_pool = [&](bool launch) {
    CUdeviceptr address = 0;
    cu().MemAllocFromPoolAsync(&address, mebibyte, pool.handle, rig.raw.handle);
    if (launch) rig.launch_raw(address);
    cu().MemFreeAsync(address, rig.raw.handle);
  };

  beside(
      "Create and destroy 1 MiB", "the driver's pool", 1000,
      [&] { gpukit::Buffer<std::byte>(context, mebibyte); }, [&] { from_pool(false); });
  beside(
      "Create, launch and destroy, stream-ordered", "the same three driver calls", 1000,
      [&] {
        const auto y = gpukit::Buffer<float>::on_stream(context, mebibyte / 4, rig.stream);
        rig.stream.launch(rig.kernel, gpukit::grid(1).block(Rig::n), 1.0F, rig.x, y, Rig::n);
      },
      [&] { from_pool(true); });
  beside(
      "Create and destroy 1 MiB, pinned", "cuMemHostAlloc", 9,
      [&] { gpukit::Buffer<std::byte>::pinned(context, mebibyte); },
      [&] {
        void* host = nullptr;
        cu().MemHostAlloc(&host, mebibyte, 0U);
        cu().MemFreeHost(host);
      });
  verify(context.memory_info().used_bytes < mebibyte, "every buffer is destroyed");
}

std::string size_name(std::size_t bytes) {
  for (const char* unit : {" B", " KiB", " MiB"}) {
    if (bytes < 1024) return std::to_string(bytes) + unit;
    bytes /= 1024;
  }
  return std::to_string(bytes) + " GiB";
}

// Both sides are timed until the bytes are where they go, as gpukit_buffer_write promises.
void copies(const gpukit::Context& context, std::size_t bytes) {
  const RawStream raw;
  const gpukit::Buffer<std::uint32_t> buffer{context, bytes / 4};
  std::vector<std::uint32_t> source(bytes / 4);
  std::vector<std::uint32_t> back(bytes / 4);
  std::iota(source.begin(), source.end(), static_cast<std::uint32_t>(bytes));
  const auto raw_copy = [&](CUdeviceptr to, CUdeviceptr from) {
    return seconds([&] {
      cu().MemcpyAsync(to, from, bytes, raw.handle);
      raw.synchronize();
    });
  };
  const CUdeviceptr device = buffer.untracked_address();
  const auto host = [](const auto& vector) { return reinterpret_cast<CUdeviceptr>(vector.data()); };
  const auto pairs = static_cast<int>(std::clamp<std::size_t>(1024 * mebibyte / bytes, 5, 400));

  buffer.write(source);
  raw_copy(host(back), device);
  verify(back == source, "upload");
  std::ranges::fill(back, 0);
  buffer.read_into(back);
  verify(back == source, "download");

  report("Upload " + size_name(bytes), "cuMemcpyAsync and a wait", "us", 1e6,
         compare(
             pairs, [&] { return seconds([&] { buffer.write(source); }); },
             [&] { return raw_copy(device, host(source)); }));
  report("Download " + size_name(bytes), "cuMemcpyAsync and a wait", "us", 1e6,
         compare(
             pairs, [&] { return seconds([&] { buffer.read_into(back); }); },
             [&] { return raw_copy(host(back), device); }));
}

}  // namespace
}  // namespace bench

// With arguments, only copies of those sizes in bytes.
int main(int argc, char** argv) {
  return bench::run_on_gpu([&](const gpukit::Context& context) {
    for (int i = 1; i < argc; ++i) bench::copies(context, std::stoull(argv[i]));
    if (argc > 1) return;
    bench::allocations(context);
    for (const int power : {2, 10, 14, 16, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30}) {
      bench::copies(context, std::size_t{1} << power);
    }
  });
}
