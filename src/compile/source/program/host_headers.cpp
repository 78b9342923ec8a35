#include "compile/source/program/host_headers.hpp"

#include <algorithm>
#include <array>

#include "compile/cache/file_state.hpp"
#include "compile/source/includes.hpp"
#include "compile/source/program/outline.hpp"
#include "support/error.hpp"

namespace gpukit::compile {
namespace {

constexpr std::array installed_folders{"/usr/local/include/", "/usr/include/"};

// Each list is of patterns between blanks. A star at the end matches any rest.
std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(' ', begin), list.size());
    items.push_back(list.substr(begin, end - begin));
  }
  return items;
}

bool is_listed(std::string_view list, std::string_view name) {
  return std::ranges::any_of(items_of(list), [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

// Every device has these, as stand-ins or from the host's compiler.
constexpr std::string_view device_headers =
    "algorithm assert.h cassert cfloat cinttypes climits cmath cstddef cstdint cstdio cstdlib "
    "cstring ctime float.h initializer_list inttypes.h limits limits.h math.h new stdbool.h "
    "stddef.h stdint.h stdio.h stdlib.h string.h sys/types.h time.h type_traits utility";

// Each brings along some of the above.
constexpr std::string_view cpp_headers =
    "any atomic barrier bitset cctype cerrno cfenv charconv chrono clocale codecvt compare "
    "concepts condition_variable coroutine csetjmp csignal cstdarg cstdbool ctgmath cuchar cwchar "
    "cwctype deque exception execution expected experimental/* filesystem format forward_list "
    "fstream future iomanip ios iosfwd iostream istream iterator latch list locale map memory "
    "memory_resource mutex numbers optional ostream print queue random ranges ratio regex "
    "scoped_allocator "
    "semaphore set shared_mutex source_location span sstream stack stdexcept stop_token streambuf "
    "string string_view strstream syncstream system_error thread typeindex typeinfo unordered_map "
    "unordered_set valarray variant vector version bits/stdc++.h";

constexpr std::string_view system_headers =
    "aio.h alloca.h arpa/* complex.h cpuid.h ctype.h cxxabi.h dirent.h dlfcn.h emmintrin.h "
    "endian.h err.h "
    "errno.h execinfo.h fcntl.h features.h fenv.h fnmatch.h getopt.h glob.h grp.h immintrin.h "
    "iso646.h "
    "libgen.h linux/* locale.h malloc.h memory.h mm_malloc.h mmintrin.h net/* netdb.h netinet/* "
    "nmmintrin.h omp.h pmmintrin.h poll.h pthread.h pwd.h regex.h sched.h semaphore.h setjmp.h "
    "signal.h smmintrin.h spawn.h stdalign.h stdarg.h strings.h sys/* syslog.h termios.h "
    "tmmintrin.h unistd.h utime.h wchar.h wctype.h x86intrin.h xmmintrin.h arm_neon.h";

// Parts of the toolkit with nothing for a kernel.
constexpr std::string_view runtime_headers =
    "cuda_runtime_api.h cuda_profiler_api.h cudaProfiler.h cuda_gl_interop.h cuda_egl_interop.h "
    "cuda_vdpau_interop.h cudaGL.h cudaEGL.h cuda_occupancy.h channel_descriptor.h "
    "driver_functions.h device_functions.h math_functions.h common_functions.h host_defines.h "
    "host_config.h cuda_texture_types.h nvToolsExt* nvtx3/* nvrtc.h nvJitLink.h nvml.h cupti* "
    "cufile.h cudaTypedefs.h";

// A library's headers are left out unless kept code uses one of its names.
struct Library {
  std::string_view headers;
  std::string_view names;
  std::string_view if_unused;  // for what else the headers would have brought
  std::string_view if_used{};  // in place of the headers themselves
};

constexpr std::string_view numbers_substitute = "gpukit/program/numbers.h";
// It has these too, so that they need no header of their library.
constexpr std::string_view handle_names =
    "cublasHandle_t cublasLtHandle_t cudnnHandle_t cufftComplex cufftDoubleComplex cufftDoubleReal "
    "cufftHandle cufftReal curandGenerator_t cusolverDnHandle_t cusparseHandle_t ncclComm_t";

constexpr std::array libraries{
    Library{"array bit complex functional numeric tuple",
            "accumulate array bit_* complex countl_* countr_* divides equal_to gcd greater* "
            "has_single_bit iota lcm less* logical_* make_tuple minus modulus multiplies negate "
            "not_equal_to plus popcount rotl rotr tie tuple*",
            standard_substitute},
    Library{"cublas*", "cublas* CUBLAS*", ""},
    Library{"cudnn*", "cudnn* CUDNN*", ""},
    Library{"cufft*", "cufft* CUFFT*", ""},
    Library{"curand*", "curand* CURAND*", ""},
    Library{"cusolver*", "cusolver* CUSOLVER*", ""},
    Library{"cusparse*", "cusparse* CUSPARSE*", ""},
    Library{"nccl.h", "nccl* NCCL*", ""},
    Library{"npp*", "Npp* NPP*", ""},
    Library{"nvjpeg.h", "nvjpeg* NVJPEG*", ""},
    Library{"cublas* cudnn* cufft* curand.h cusolver* cusparse* nccl.h",
            "cuComplex cuDoubleComplex cuFloatComplex cuC* make_cu* half* __half* __h* nv_bfloat* "
            "__nv_bfloat* __float2* __bfloat*",
            "", numbers_substitute},
    Library{"cub/*", "cub CUB_* cuda half* __half*", standard_substitute},
    Library{"thrust/*", "thrust THRUST_* cuda", standard_substitute},
};

// They have no function for a device.
constexpr std::string_view host_libraries =
    "cublas* cudnn* cufft* cusolver* cusparse* nccl.h npp* nvjpeg.h";

// What NVRTC can compile of Thrust. The rest is containers and algorithms.
constexpr std::string_view thrust_for_devices =
    "thrust/complex.h thrust/functional.h thrust/pair.h thrust/swap.h thrust/tuple.h "
    "thrust/version.h thrust/random* thrust/iterator/*";

}  // namespace

std::optional<std::string> HostHeaders::substitute(const std::string& name, bool found) {
  const auto leave_out = [&](std::string_view other) {
    left_out.insert(name);
    lacks_cpp_header = lacks_cpp_header || other == standard_substitute;
    return std::string{other};
  };
  if (is_listed(device_headers, name)) return std::nullopt;
  if (is_listed(cpp_headers, name)) return leave_out(standard_substitute);
  if (name == "sys/param.h") return leave_out("gpukit/program/param.h");
  if (is_listed(system_headers, name) || is_listed(runtime_headers, name)) return leave_out("");
  const Library* unused = nullptr;
  for (std::size_t i = 0; i < libraries.size(); ++i) {
    const Library& library = libraries.at(i);
    if (!is_listed(library.headers, name)) continue;
    if (!used_libraries_.contains(i)) {
      skipped_libraries_.insert(i);
      unused = &library;
    } else if (!library.if_used.empty()) {
      return leave_out(library.if_used);
    } else if (name.starts_with("cub/device/")) {
      return leave_out("cub/cub.cuh");
    } else if (name.starts_with("thrust/") && !is_listed(thrust_for_devices, name)) {
      return leave_out("gpukit/program/thrust.h");
    } else {
      return std::nullopt;
    }
  }
  if (unused != nullptr) return leave_out(unused->if_unused);
  // Some other library that nvcc would find. A header that is nowhere stays, and is an error.
  if (found || toolkit_path(name) || name.starts_with("cuda")) return std::nullopt;
  for (const std::string folder : installed_folders) {
    if (!stamp_of(folder + name)) continue;
    if (keeps_installed_) return folder + name;
    installed.insert(name);
    return leave_out(standard_substitute);
  }
  return std::nullopt;
}

std::set<std::string> HostHeaders::lost_macros(const std::set<std::string_view>& names,
                                               Inputs& inputs) const {
  std::set<std::string> lost;
  if (installed.empty() || names.empty()) return lost;
  Job job;
  job.include_paths.assign(installed_folders.begin(), installed_folders.end());
  for (const std::string& name : installed) job.text += "#include <" + name + ">\n";
  for (const std::string_view list : {device_headers, system_headers}) {
    for (const std::string_view name : items_of(list))
      job.headers.push_back({std::string{name}, ""});
  }
  Sources sources = gather_sources(job);
  sources.inputs.gap.clear();  // the compiler does not read these
  inputs.merge(sources.inputs);
  for (const std::string_view name : names) {
    if (sources.own_macros.contains(std::string{name})) lost.emplace(name);
  }
  return lost;
}

void HostHeaders::remove_host_functions(const std::string& path, std::string& text) const {
  const std::size_t slash = path.rfind('/');
  if (!path.ends_with(".h") || std::ranges::count(toolkit_folders_, path.substr(0, slash)) == 0 ||
      !is_listed(host_libraries, path.substr(slash + 1))) {
    return;
  }
  Lexemes code;
  for (LexemeReader reader{text}; !reader.at_end();) {
    const bool directive = reader.at_directive();
    const Lexemes line = reader.line();
    if (!directive) code.insert(code.end(), line.begin(), line.end());
  }
  std::string blanked = text;
  try {
    const Outline outline{code};
    for (const Declaration& each : outline.declarations) {
      if (each.kind != Declaration::Kind::function || each.parent != nowhere) continue;
      for (const Lexeme& word : outline.between(each.begin, each.end)) {
        std::fill_n(blanked.begin() + (word.text.data() - text.data()), word.text.size(), ' ');
      }
    }
  } catch (const support::Error&) {
    return;  // its brackets pair up only once it is preprocessed
  }
  text = std::move(blanked);
}

bool HostHeaders::is_on_host(const std::string& name) {
  // A pattern says too little.
  return std::ranges::any_of(
      std::array{device_headers, cpp_headers, system_headers},
      [&](auto list) { return std::ranges::count(items_of(list), name) != 0; });
}

bool HostHeaders::note_use(std::string_view name) {
  // A test of such a macro only asks whether the library is there. Without the toolkit it is not.
  const bool is_guard = name.ends_with("_H_") || name.ends_with("API");
  if (is_guard && !toolkit_path("cuda_runtime.h")) return false;
  if (!skipped_libraries_.empty() && is_listed(handle_names, name)) name = "cuComplex";
  return std::erase_if(skipped_libraries_, [&](std::size_t i) {
           return is_listed(libraries.at(i).names, name) && used_libraries_.insert(i).second;
         }) != 0;
}

std::optional<std::string> HostHeaders::host_library_path(const std::string& name) const {
  return is_listed(host_libraries, name) ? toolkit_path(name) : std::nullopt;
}

std::optional<std::string> HostHeaders::toolkit_path(const std::string& name) const {
  for (std::string path : toolkit_folders_) {
    (path += '/') += name;
    if (stamp_of(path)) return path;
  }
  return std::nullopt;
}

}  // namespace gpukit::compile
