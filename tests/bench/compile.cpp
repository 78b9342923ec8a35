// Source to image, cold and from the cache, against NVRTC alone. Each sample is a new process,
// which times the one call, the loading of NVRTC included. Prints one JSON object a line.
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <gpukit/gpukit.hpp>
#include <iostream>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;

constexpr auto saxpy = R"(
extern "C" __global__ void work(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
})";

constexpr auto block_reduce = R"(
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void work(const float* x, float* y) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(x[blockIdx.x * 256 + threadIdx.x]);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
})";

void expect(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error("expected " + what);
}

void report(Clock::time_point start, const std::string& cubin) {
  const std::chrono::duration<double, std::milli> time = Clock::now() - start;
  expect(gpukit::Image{cubin}.kernels().at(0).name == "work", "the kernel in the cubin");
  std::cout << time.count() << '\n';
}

void sample_gpukit(const std::string& source, bool cached) {
  const auto start = Clock::now();
  const auto image = gpukit::Image::compile("sm_90", GPUKIT_FORMAT_CUBIN, source);
  report(start, image.bytes());
  expect(image.from_cache() == cached, cached ? "a cache hit" : "a cache miss");
}

// NOLINTNEXTLINE(*-macro-usage)
#define NVRTC(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

void sample_nvrtc(const std::string& source, const std::filesystem::path& path,
                  const std::string& version) {
  const std::string include = "-I" + (path.parent_path() / "../include").string();
  const std::string cccl = include + "/cccl";
  const std::array options{"-arch=sm_90", include.c_str(), cccl.c_str(), "-no-cache"};
  // Its own cache needs the driver, whose start would count against it.
  const int option_count = std::stoi(version) >= 13 ? 4 : 3;

  const auto start = Clock::now();
  dlopen((path.parent_path() / ("libnvrtc-builtins.so." + version)).c_str(), RTLD_NOW);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  expect(library != nullptr, "NVRTC to load");
  nvrtcProgram program = nullptr;
  NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "work.cu", 0, nullptr, nullptr);
  expect(NVRTC(nvrtcCompileProgram)(program, option_count, options.data()) == NVRTC_SUCCESS,
         "NVRTC to compile");
  std::size_t size = 0;
  NVRTC(nvrtcGetCUBINSize)(program, &size);
  std::string cubin(size, '\0');
  NVRTC(nvrtcGetCUBIN)(program, cubin.data());
  NVRTC(nvrtcDestroyProgram)(&program);
  report(start, cubin);
}

// Runs this program again, and gives the milliseconds that it prints.
double sample(Words words) {
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  std::vector<char*> arguments;
  for (auto& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  expect(pipe(ends.data()) == 0, "a pipe");
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execv(arguments[0], arguments.data());
    _exit(1);
  }
  close(ends[1]);
  int status = 1;
  waitpid(child, &status, 0);
  std::array<char, 64> text{};
  const ssize_t size = read(ends[0], text.data(), text.size() - 1);
  close(ends[0]);
  expect(status == 0 && size > 0, "the sample to succeed");
  return std::stod(text.data());
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

void measure(const std::string& name, const std::string& source, int rounds) {
  std::uint32_t index = 0;
  gpukit_dependency_info nvrtc{};
  nvrtc.struct_size = sizeof nvrtc;
  gpukit::check(gpukit_dependency_find("nvrtc", &index), "finding NVRTC");
  gpukit::check(gpukit_dependency_get_info(index, &nvrtc), "opening NVRTC");
  expect(nvrtc.available != 0, std::string{"NVRTC: "} + nvrtc.problem);

  std::vector<double> alone;
  std::vector<double> cold;
  std::vector<double> warm;
  for (int round = 0; round < rounds; ++round) {
    gpukit::clear_cache();
    alone.push_back(sample({"nvrtc", source, nvrtc.path, nvrtc.version}));
    cold.push_back(sample({"cold", source}));
    for (int i = 0; i < 5; ++i) warm.push_back(sample({"warm", source}));
  }
  for (const auto& [state, times] : {std::pair{"cold", cold}, std::pair{"warm", warm}}) {
    std::cout << R"({"work": "compile )" << name << ", " << state << R"( cache", "unit": "ms", )"
              << R"("gpukit": )" << median(times) << R"(, "baseline": )" << median(alone) << "}\n";
  }
}

void measure_all() {
  std::string cache = std::filesystem::temp_directory_path() / "gpukit-bench-XXXXXX";
  expect(mkdtemp(cache.data()) != nullptr, "a temporary folder");
  setenv("GPUKIT_CACHE_DIR", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread
  measure("saxpy", saxpy, 15);
  measure("CUB block reduce", block_reduce, 3);
  std::filesystem::remove_all(cache);
}

}  // namespace

int main(int count, char** arguments) try {
  const Words words(arguments, std::next(arguments, count));
  if (words.size() == 1) {
    measure_all();
  } else if (words.at(1) == "nvrtc") {
    sample_nvrtc(words.at(2), words.at(3), words.at(4));
  } else {
    sample_gpukit(words.at(2), words.at(1) == "warm");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
