// Learns the source of each code object, by standing in front of gpukit's functions that compile.
// The twins are made by this library's own copy of the CPU device.
#include "twins.hpp"

#include <dlfcn.h>

#pragma GCC visibility push(default)
#include <gpukit/gpukit.h>
#pragma GCC visibility pop

#include <filesystem>
#include <map>
#include <mutex>

#include "backend/cpu/compiler/compiler.hpp"
#include "backend/cuda/image/fatbin.hpp"
#include "backend/hip/faults.hpp"
#include "hsa.hpp"
#include "support/files.hpp"

namespace {

namespace compile = gpukit::compile;
namespace support = gpukit::support;

// What a caller gave, while its call lasts.
struct Source {
  const char* text;
  std::uint64_t size;
  const char* path;  // in place of the text
  const gpukit_compile_options* options;

  [[nodiscard]] compile::Job job() const {
    gpukit_compile_options given{};
    if (options != nullptr)
      std::memcpy(&given, options, std::min<std::size_t>(options->struct_size, sizeof given));
    compile::Job job;
    job.target = "cpu";
    job.flags = GPUKIT_COMPILE_NO_CACHE;  // tests count the cache's entries
    job.name = given.name != nullptr && *given.name != '\0' ? given.name
               : path != nullptr                            ? path
                                                            : "source.cu";
    job.text = path != nullptr ? support::read_file(path, compile::max_source_bytes)
                               : std::string{text, size};
    if (path != nullptr) job.folder = std::filesystem::absolute(path).parent_path();
    job.include_paths.assign(given.include_paths, given.include_paths + given.include_path_count);
    job.defines.assign(given.defines, given.defines + given.define_count);
    job.kernel_names.assign(given.kernel_names, given.kernel_names + given.kernel_name_count);
    job.raw_options.assign(given.raw_options, given.raw_options + given.raw_option_count);
    for (const gpukit_header& header : std::span{given.headers, given.header_count})
      job.headers.push_back({header.name, {header.text, header.size}});
    return job;
  }
};

thread_local const Source* source_of_thread = nullptr;

// Python loads the library where RTLD_NEXT would not look.
#define REAL(function)                     \
  reinterpret_cast<decltype(&(function))>( \
      dlsym(dlopen("libgpukit.so.0", RTLD_NOW | RTLD_NOLOAD), #function))

template <class Call>
gpukit_status with_source(const Source& source, const Call& call) {
  source_of_thread = &source;
  const support::Finally forget{[] { source_of_thread = nullptr; }};
  return call();
}

// An image may be loaded when its source is gone.
gpukit_status make_twins(gpukit_status status, const gpukit_image* image) {
  gpukit_image_info info{};
  info.struct_size = sizeof info;
  if (status != GPUKIT_OK || REAL(gpukit_image_get_info)(*image, &info) != GPUKIT_OK) return status;
  const std::string_view bytes{static_cast<const char*>(info.bytes), info.size};
  std::vector<std::string_view> objects;
  if (info.format == GPUKIT_FORMAT_HIP) objects = {bytes};
  if (info.format == GPUKIT_FORMAT_FATBIN) objects = compile::split_fatbin(bytes).amd;
  for (const std::string_view each : objects) {
    const compile::CodeObject object{each};
    if (object.target.runs_on(compile::parse_amd_target(hsa::target()).value()))
      hsa::twin_of(object);
  }
  return status;
}

}  // namespace

std::shared_ptr<const compile::Image> hsa::twin_of(const compile::CodeObject& object) {
  struct Twins {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const compile::Image>> by_code;
  };
  std::string code{object.elf};
  if (const auto* slot = object.find(gpukit::backend::hip::fault_record_symbol))
    code.replace(slot->offset, slot->size, "");
  auto& twins = support::immortal<Twins>();
  const std::scoped_lock lock{twins.mutex};
  auto& twin = twins.by_code[code];
  try {
    if (!twin && source_of_thread != nullptr)
      twin = std::make_shared<compile::Image>(
          compile::build(gpukit::backend::cpu::compiler(), source_of_thread->job()));
  } catch (const support::Error& error) {
    std::fprintf(stderr, "the stand-in for HSA has no twin: %s\n", error.what());
  }
  return twin;
}

gpukit_status gpukit_module_compile(gpukit_context context, const char* source, uint64_t size,
                                    const gpukit_compile_options* options, gpukit_module* module) {
  return with_source({source, size, nullptr, options}, [&] {
    return REAL(gpukit_module_compile)(context, source, size, options, module);
  });
}

gpukit_status gpukit_module_compile_file(gpukit_context context, const char* path,
                                         const gpukit_compile_options* options,
                                         gpukit_module* module) {
  return with_source({nullptr, 0, path, options}, [&] {
    return REAL(gpukit_module_compile_file)(context, path, options, module);
  });
}

gpukit_status gpukit_image_compile(const char* target, gpukit_format format, const char* source,
                                   uint64_t size, const gpukit_compile_options* options,
                                   gpukit_image* image) {
  return with_source({source, size, nullptr, options}, [&] {
    return make_twins(REAL(gpukit_image_compile)(target, format, source, size, options, image),
                      image);
  });
}

gpukit_status gpukit_image_compile_file(const char* target, gpukit_format format, const char* path,
                                        const gpukit_compile_options* options,
                                        gpukit_image* image) {
  return with_source({nullptr, 0, path, options}, [&] {
    return make_twins(REAL(gpukit_image_compile_file)(target, format, path, options, image), image);
  });
}
