#include "backend/cuda/module.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include "backend/cuda/image/fatbin.hpp"
#include "backend/cuda/load_errors.hpp"
#include "image/names.hpp"

namespace gpukit::backend::cuda {
namespace {

using support::fail;

constexpr std::uint64_t portable_cluster_blocks = 8;
constexpr std::uint64_t most_cluster_blocks = 16;

void check_format(const compile::Image& image) {
  if (image.format == GPUKIT_FORMAT_LTOIR || image.format == GPUKIT_FORMAT_OBJECT ||
      image.format == GPUKIT_FORMAT_ARCHIVE) {
    fail(GPUKIT_ERROR_INVALID_IMAGE, "{} cannot be loaded; link it first",
         compile::format_name(image.format));
  }
  if (image.format > GPUKIT_FORMAT_FATBIN ||
      (image.format == GPUKIT_FORMAT_FATBIN && !compile::split_fatbin(image.bytes).has_cuda)) {
    fail(GPUKIT_ERROR_INVALID_IMAGE,
         "the image is for \"{}\", but a CUDA device loads PTX, cubins and fatbins", image.target);
  }
}

class CudaModule final : public gpu::GpuModule {
 public:
  explicit CudaModule(SharedContext context) : GpuModule(std::move(context)) {}

  void load(const compile::Image& image) {
    const Relaxed scope{context_->handle()};
    std::string log(16384, '\0');
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmodule loaded = nullptr;
    const CUresult result = cu().ModuleLoadDataEx.result(
        &loaded, image.bytes.c_str(), unsigned{options.size()}, options.data(), values.data());
    log.resize(log.find('\0'));
    if (result != CUDA_SUCCESS) fail_to_load(result, image, context_->device().info(), log);
    handle_ = loaded;
    image_ = &image;
    kernels_ = image.kernels;
    listed_count_ = kernels_.size();
    if (image.format == GPUKIT_FORMAT_FATBIN) add_unlisted_kernels();
  }

  std::unique_ptr<Function> function(std::size_t index) override {
    const Relaxed scope{context_->handle()};
    CUfunction function = nullptr;
    // The driver loads a kernel only now, and so refuses it only now.
    const CUresult result =
        cu().ModuleGetFunction.result(&function, handle_, kernels_[index].symbol.c_str());
    if (result != CUDA_SUCCESS) fail_to_load(result, *image_, context_->device().info(), "");
    return std::make_unique<CudaFunction>(*context_, function, kernels_[index],
                                          index < listed_count_);
  }

 private:
  // Only the driver can look into the compressed parts of a fatbin.
  void add_unlisted_kernels() {
    if (!kernels_.empty() && !cu().ModuleEnumerateFunctions) return;
    unsigned count = 0;
    cu().ModuleGetFunctionCount(&count, handle_);
    std::vector<CUfunction> functions(count);
    if (count != 0) cu().ModuleEnumerateFunctions(functions.data(), count, handle_);
    std::set<std::string> listed;
    for (const compile::Kernel& kernel : kernels_) listed.insert(kernel.symbol);
    for (CUfunction function : functions) {
      const char* symbol = nullptr;
      cu().FuncGetName(&symbol, function);
      if (!compile::is_device_runtime_symbol(symbol) && listed.insert(symbol).second) {
        kernels_.push_back(compile::describe_kernel(symbol));
      }
    }
    compile::distinguish_overloads(std::span{kernels_}.subspan(listed_count_));
  }

  const compile::Image* image_ = nullptr;
  std::size_t listed_count_ = 0;
};

class BorrowedModule final : public Module {
 public:
  BorrowedModule(SharedContext context, CUfunction function)
      : context_(std::move(context)), function_(function) {
    release_blocks = false;
    const Relaxed scope{context_->handle()};
    const char* symbol = nullptr;
    const CUresult result = cu().FuncGetName.result(&symbol, function);
    if (result != CUDA_SUCCESS) throw make_error(result, "cannot borrow the CUfunction");
    cu().FuncLoad(function);
    kernel_ = compile::describe_kernel(symbol);
  }

  [[nodiscard]] std::span<const compile::Kernel> kernels() const override { return {&kernel_, 1}; }

  std::unique_ptr<Function> function(std::size_t /*index*/) override {
    const Relaxed scope{context_->handle()};
    return std::make_unique<CudaFunction>(*context_, function_, kernel_, false);
  }

  [[nodiscard]] void* native() const override { return nullptr; }

 private:
  SharedContext context_;
  CUfunction function_;
  compile::Kernel kernel_;
};

}  // namespace

std::unique_ptr<Module> borrow_function(SharedContext context, CUfunction function) {
  return std::make_unique<BorrowedModule>(std::move(context), function);
}

std::unique_ptr<Module> load_module(SharedContext context, const compile::Image& image) {
  check_format(image);
  auto module = std::make_unique<CudaModule>(std::move(context));
  module->load(image);
  return module;
}

CudaFunction::CudaFunction(const gpu::GpuContext& context, CUfunction handle,
                           const compile::Kernel& known, bool listed)
    : GpuFunction(context, handle, known) {
  if (context.device().supports(GPUKIT_FEATURE_CLUSTER_LAUNCH)) read_required_cluster();
  info_.parameters =
      listed && !cu().FuncGetParamInfo ? known.parameters : read_parameters(known, listed);
}

void CudaFunction::read_required_cluster() {
  const std::uint32_t width = number(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  if (width == 0) return;
  info_.required_cluster = {width, std::max(1U, number(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)),
                            std::max(1U, number(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH))};
  allow_cluster(info_.required_cluster);
}

// The driver's sizes are the truth, and types are added where the image agrees with them. It tells
// the count only by an error, which compute-sanitizer reports, so the image's count is preferred.
std::vector<compile::Parameter> CudaFunction::read_parameters(const compile::Kernel& known,
                                                              bool listed) {
  std::vector<compile::Parameter> parameters;
  while (!listed || parameters.size() < known.parameters.size()) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult result =
        cu().FuncGetParamInfo.result(handle_, parameters.size(), &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) break;
    cu().FuncGetParamInfo.check(result);
    parameters.emplace_back().size = static_cast<std::uint32_t>(size);
    slots.push_back({static_cast<std::uint32_t>(offset), parameters.back().size});
    argument_bytes = static_cast<std::uint32_t>(offset + size);
  }
  compile::refine(parameters, known.parameters);
  return parameters;
}

// All at once, so that threads that race here agree. The permission itself costs nothing.
void CudaFunction::allow_most_shared() {
  set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, info_.max_dynamic_shared_bytes);
}

void CudaFunction::allow_cluster(const Extent& cluster) {
  const std::uint64_t blocks = std::uint64_t{cluster[0]} * cluster[1] * cluster[2];
  if (blocks > most_cluster_blocks) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cluster of {} blocks exceeds the limit of {}", blocks,
         most_cluster_blocks);
  }
  if (blocks > portable_cluster_blocks) {
    set_attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
}

void CudaFunction::set_attribute(std::int32_t attribute, std::int64_t value) {
  const gpu::Relaxed scope{context_};
  const CUresult result =
      value < INT_MIN || value > INT_MAX
          ? CUDA_ERROR_INVALID_VALUE
          : cu().FuncSetAttribute.result(handle_, static_cast<CUfunction_attribute>(attribute),
                                         static_cast<int>(value));
  if (result != CUDA_SUCCESS) {
    throw make_error(result,
                     support::format("cannot set kernel attribute {} to {}", attribute, value));
  }
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    allowed_shared_bytes_ = static_cast<std::uint32_t>(value);
  }
}

}  // namespace gpukit::backend::cuda
