// Modules, functions and launches. A launch is checked, and then does nothing.
#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

#include "backend/cuda/image/inspect.hpp"
#include "state.hpp"
#include "support/error.hpp"

namespace test::driver {
namespace {

using gpukit::compile::Image;

// The images do not tell the sizes, nor the initial values: every global is this many zero bytes.
constexpr std::size_t global_bytes = 256;

struct Module : Object {
  std::vector<Function*> functions;
  std::map<std::string, Memory*> globals;
  bool is_linked = true;  // which shows only when a kernel is loaded
};

template <class T>
T read_at(const void* start, std::size_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(start) + offset, sizeof value);
  return value;
}

// The call gives no length, so like the real driver this trusts the image.
std::size_t size_of(const char* image) {
  if (std::strncmp(image, ELFMAG, SELFMAG) == 0) {
    const auto elf = read_at<Elf64_Ehdr>(image);
    return std::max(elf.e_shoff + std::size_t{elf.e_shnum} * elf.e_shentsize,
                    elf.e_phoff + std::size_t{elf.e_phnum} * elf.e_phentsize);
  }
  if (std::strncmp(image, "\x50\xed\x55\xba", 4) == 0) {
    return read_at<std::uint16_t>(image, 6) + read_at<std::uint64_t>(image, 8);
  }
  return std::strlen(image);
}

class JitLog {
 public:
  JitLog(unsigned count, const CUjit_option* options, void** values) {
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) text_ = static_cast<char*>(values[i]);
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size_ = read_at<unsigned>(&values[i]);
    }
  }

  [[noreturn]] void fail(CUresult error, const std::string& message) const {
    if (text_ != nullptr) std::snprintf(text_, size_, "ptxas fatal: %s", message.c_str());
    refuse(error);
  }

 private:
  char* text_ = nullptr;
  std::size_t size_ = 0;
};

void check_fits_device(const Image& image, const JitLog& log) {
  refuse_unless(!image.target.starts_with("lto_"), CUDA_ERROR_NO_BINARY_FOR_GPU);
  if (image.format == GPUKIT_FORMAT_FATBIN) return;
  const Settings& settings = state().settings;
  const int device = settings.compute_major * 10 + settings.compute_minor;
  const int target = std::stoi(image.target.substr(image.target.find('_') + 1));
  const bool runs = image.target.ends_with('a') ? target == device : target <= device;
  if (image.format != GPUKIT_FORMAT_PTX) {
    refuse_unless(runs && target / 10 == device / 10, CUDA_ERROR_NO_BINARY_FOR_GPU);
    return;
  }
  // CUDA 12.4 brought PTX 8.4, and 13.0 brought 9.0.
  const std::string version = gpukit::compile::ptx_version(image.bytes);
  const int needs = (std::stoi(version) + 4) * 1000 + (version.back() - '0') * 10;
  if (needs > settings.version) {
    log.fail(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "Unsupported .version " + version);
  }
  if (!runs) log.fail(CUDA_ERROR_INVALID_PTX, ".target is higher than the device's");
}

Image read_image(const char* bytes) {
  try {
    return gpukit::compile::inspect({bytes, size_of(bytes)});
  } catch (const gpukit::support::Error& error) {
    misuse(CUDA_ERROR_INVALID_IMAGE, error.what());  // which can crash the real driver
  }
}

// Of PTX that has one kernel, and a cluster along x.
int cluster_width(const Image& image) {
  constexpr std::string_view mark = ".reqnctapercluster ";
  const std::size_t at = image.format == GPUKIT_FORMAT_PTX ? image.bytes.find(mark) : SIZE_MAX;
  return at != SIZE_MAX ? std::stoi(image.bytes.substr(at + mark.size())) : 0;
}

Function& function_of(CUfunction handle) {
  auto& function = get<Function>(handle);
  check_fault(*function.context);
  return function;
}

int blocks_at_once(const Function& function, unsigned threads, std::size_t shared) {
  if (threads > 1024 || shared > static_cast<std::size_t>(function.max_dynamic_shared)) return 0;
  const std::size_t by_shared = (most_shared_bytes + 1024) / (shared + 1024);
  return static_cast<int>(std::min<std::size_t>({32, 2048 / threads, by_shared}));
}

bool may_use(const Context& context, const Memory& memory) {
  if (memory.type == Memory::Type::mapped) return memory.open_to.contains(context.device);
  if (memory.type != Memory::Type::device) return true;
  if (memory.pool == nullptr)
    return memory.context == &context || context.peers.contains(memory.context);
  return memory.device == context.device || memory.pool->open_to.contains(context.device);
}

void launch(const CUDA_KERNEL_NODE_PARAMS& parameters, CUstream handle) {
  const bool gives_context =
      handle != nullptr && handle != CU_STREAM_LEGACY && state().settings.version >= 13000;
  Stream& stream = gives_context ? get<Stream>(handle) : stream_of(handle);
  if (!gives_context && stream.context != &current())
    misuse(CUDA_ERROR_INVALID_HANDLE, "another context's stream");
  Node* node = submit(stream, CU_GRAPH_NODE_TYPE_KERNEL, kernel_work(parameters, *stream.context));
  if (node == nullptr) return;
  node->launch = parameters;
  node->launch.kernelParams = nullptr;
}

void check_attribute(const CUlaunchAttribute& attribute, const CUlaunchConfig& config,
                     Function& function) {
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    const auto [x, y, z] = attribute.value.clusterDim;
    const unsigned most =
        function.attributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] != 0 ? 16 : 8;
    refuse_unless(x * y * z - 1 < most && config.gridDimX % x == 0 && config.gridDimY % y == 0 &&
                      config.gridDimZ % z == 0,
                  CUDA_ERROR_INVALID_CLUSTER_SIZE);
  } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) {
    const unsigned threads = std::max(config.blockDimX * config.blockDimY * config.blockDimZ, 1U);
    const auto most = 132ULL * blocks_at_once(function, threads, config.sharedMemBytes);
    refuse_unless(1ULL * config.gridDimX * config.gridDimY * config.gridDimZ <= most,
                  CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
}

DRIVER_FUNCTION(ModuleLoadDataEx, 2010, CUmodule* handle, const void* bytes, unsigned option_count,
                CUjit_option* options, void** values) {
  Context& context = current();
  refuse_if_unsafe();
  const Image image = read_image(static_cast<const char*>(bytes));
  check_fits_device(image, {option_count, options, values});
  wait_until_idle(context);
  auto& module = create<Module>("module", &context);
  module.is_linked = gpukit::compile::needs_of(image).undefined.empty();
  for (const auto& kernel : image.kernels) {
    Function& function = *module.functions.emplace_back(&create<Function>("", &context));
    function.symbol = kernel.symbol;
    function.attributes[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = cluster_width(image);
    function.grid_counts_clusters = image.bytes.find(".blocksareclusters") != std::string::npos;
    for (const auto& parameter : kernel.parameters)
      function.parameter_sizes.push_back(parameter.size);
  }
  for (const auto& global : image.globals) {
    Memory& memory = allocate(Memory::Type::global, global_bytes, context);
    std::memset(reinterpret_cast<void*>(memory.start), 0, global_bytes);
    module.globals[global.symbol] = &memory;
    for (Function* function : module.functions) {
      function->globals[global.symbol] = reinterpret_cast<void*>(memory.start);
    }
  }
  output(handle, module);
}

DRIVER_FUNCTION(ModuleUnload, 2000, CUmodule handle) {
  const Context& context = current_even_if_faulted();
  refuse_if_unsafe();
  wait_until_idle(context);
  auto& module = get<Module>(handle);
  module.alive = false;
  for (Function* function : module.functions) function->alive = false;
  for (const auto& [name, memory] : module.globals) release(*memory);
  check_fault(context);
}

DRIVER_FUNCTION(ModuleGetFunction, 2000, CUfunction* function, CUmodule handle,
                const char* symbol) {
  current();
  const auto& functions = get<Module>(handle).functions;
  const auto found = std::ranges::find(functions, symbol, &Function::symbol);
  refuse_unless(found != functions.end() && get<Module>(handle).is_linked, CUDA_ERROR_NOT_FOUND);
  output(function, **found);
}

DRIVER_FUNCTION(ModuleGetGlobal, 3020, CUdeviceptr* start, std::size_t* size, CUmodule handle,
                const char* symbol) {
  current();
  const auto& globals = get<Module>(handle).globals;
  refuse_unless(globals.contains(symbol), CUDA_ERROR_NOT_FOUND);
  *start = globals.at(symbol)->start;
  *size = global_bytes;
}

DRIVER_FUNCTION(ModuleGetFunctionCount, 12040, unsigned* count, CUmodule handle) {
  *count = static_cast<unsigned>(get<Module>(handle).functions.size());
}

DRIVER_FUNCTION(ModuleEnumerateFunctions, 12040, CUfunction* found, unsigned count,
                CUmodule handle) {
  const auto& functions = get<Module>(handle).functions;
  for (unsigned i = 0; i < count && i < functions.size(); ++i) output(found + i, *functions[i]);
}

DRIVER_FUNCTION(FuncGetName, 12030, const char** symbol, CUfunction handle) {
  *symbol = function_of(handle).symbol.c_str();
}

DRIVER_FUNCTION(FuncLoad, 12040, CUfunction handle) {
  function_of(handle);
}

// The offsets are those of parameters that are all aligned to 8 bytes.
DRIVER_FUNCTION(FuncGetParamInfo, 12040, CUfunction handle, std::size_t index, std::size_t* offset,
                std::size_t* size) {
  const auto& sizes = function_of(handle).parameter_sizes;
  refuse_unless(index < sizes.size());
  *offset = 0;
  for (std::size_t i = 0; i < index; ++i) *offset += (sizes[i] + 7) / 8 * 8;
  *size = sizes[index];
}

DRIVER_FUNCTION(FuncGetAttribute, 2020, int* value, CUfunction_attribute attribute,
                CUfunction handle) {
  Function& function = function_of(handle);
  const int which = read_at<int>(&attribute);  // which may be no enumerator
  refuse_unless(which >= 0 && which < CU_FUNC_ATTRIBUTE_MAX);
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: *value = 32; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = function.max_dynamic_shared;
      break;
    default: *value = function.attributes[which];
  }
}

DRIVER_FUNCTION(FuncSetAttribute, 9000, CUfunction handle, CUfunction_attribute attribute,
                int value) {
  Function& function = function_of(handle);
  const int which = read_at<int>(&attribute);
  refuse_unless(which >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                which < CU_FUNC_ATTRIBUTE_MAX);
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    refuse_unless(value >= 0 && value <= most_shared_bytes);
    function.max_dynamic_shared = value;
  } else {
    function.attributes[which] = value;
  }
}

DRIVER_FUNCTION(OccupancyMaxActiveBlocksPerMultiprocessor, 6050, int* blocks, CUfunction handle,
                int threads, std::size_t shared) {
  current();
  refuse_unless(threads > 0);
  *blocks = blocks_at_once(function_of(handle), static_cast<unsigned>(threads), shared);
}

DRIVER_FUNCTION(OccupancyMaxPotentialBlockSize, 6050, int* blocks, int* threads, CUfunction handle,
                CUoccupancyB2DSize /*shared_of*/, std::size_t shared, int limit) {
  current();
  *threads = limit > 0 ? std::min(limit, 1024) : 1024;
  *blocks = 132 * blocks_at_once(function_of(handle), static_cast<unsigned>(*threads), shared);
}

DRIVER_FUNCTION(LaunchKernel, 4000, CUfunction function, unsigned grid_x, unsigned grid_y,
                unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                unsigned shared, CUstream stream, void** values, void** extra) {
  launch({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, values, extra,
          nullptr, nullptr},
         stream);
}

DRIVER_FUNCTION(LaunchKernelEx, 11060, const CUlaunchConfig* config, CUfunction function,
                void** values, void** extra) {
  for (const auto& attribute : std::span(config->attrs, config->numAttrs)) {
    check_attribute(attribute, *config, function_of(function));
  }
  LaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
               config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
               values, extra);
}

}  // namespace

Work kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch, const Context& context) {
  const Function& function = function_of(launch.func);
  if (function.context != &context) misuse(CUDA_ERROR_INVALID_HANDLE, "another context's function");
  const std::uint64_t threads = 1ULL * launch.blockDimX * launch.blockDimY * launch.blockDimZ;
  if (launch.gridDimX - 1 >= INT32_MAX || launch.gridDimY - 1 >= 65535 ||
      launch.gridDimZ - 1 >= 65535 || threads - 1 >= 1024 || launch.blockDimZ > 64) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the shape is past the limits");
  }
  if (launch.sharedMemBytes > static_cast<unsigned>(function.max_dynamic_shared)) {
    misuse(CUDA_ERROR_INVALID_VALUE, "the function has not opted in to that much shared memory");
  }
  const int cluster = function.attributes.at(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  refuse_unless(cluster == 0 || function.grid_counts_clusters || launch.gridDimX % cluster == 0,
                CUDA_ERROR_INVALID_CLUSTER_SIZE);
  Work work{{&function}, {}};
  KernelCall call{{}, function.globals};
  for (std::size_t i = 0; i < function.parameter_sizes.size(); ++i) {
    if (launch.kernelParams == nullptr) misuse(CUDA_ERROR_INVALID_VALUE, "no arguments");
    const std::string value(static_cast<char*>(launch.kernelParams[i]),
                            function.parameter_sizes[i]);
    call.arguments.push_back(value);
    const Memory* memory =
        value.size() == 8 ? memory_at(read_at<CUdeviceptr>(value.data())) : nullptr;
    if (memory == nullptr) continue;
    if (!may_use(context, *memory)) note_misuse("an argument needs peer access");
    work.uses.push_back(memory);
  }
  if (const auto found = state().kernels.find(function.symbol); found != state().kernels.end()) {
    work.run = [call = std::move(call), body = found->second] { return body(call); };
  }
  return work;
}

}  // namespace test::driver
