#include "backend/hip/module.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>

#include "backend/cuda/image/fatbin.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/gpu/module.hpp"
#include "backend/hip/device.hpp"
#include "backend/hip/driver/driver.hpp"
#include "backend/hip/faults.hpp"
#include "backend/hip/image/amd_image.hpp"
#include "backend/hip/image/code_object.hpp"

namespace gpukit::backend::hip {
namespace {

struct LoadedSymbols {
  std::mutex mutex;
  std::map<CUfunction, const char*> by_function;
};

class HipFunction final : public gpu::GpuFunction {
 public:
  HipFunction(const gpu::GpuContext& context, CUfunction handle, const compile::Kernel& kernel)
      : GpuFunction(context, handle, kernel) {
    info_.parameters = kernel.parameters;
    auto& symbols = support::immortal<LoadedSymbols>();
    const std::scoped_lock lock{symbols.mutex};
    symbols.by_function[handle] = kernel.symbol.c_str();
  }

  ~HipFunction() override {
    auto& symbols = support::immortal<LoadedSymbols>();
    const std::scoped_lock lock{symbols.mutex};
    symbols.by_function.erase(handle_);
  }

  // HIP sets none for a module's kernel, and needs no request for shared memory.
  void set_attribute(std::int32_t attribute, std::int64_t value) override {
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
        value <= 100)
      return;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
        value <= info_.max_dynamic_shared_bytes) {
      return;
    }
    throw context_.driver.error(
        CUDA_ERROR_INVALID_VALUE,
        support::format("cannot set kernel attribute {} to {}", attribute, value));
  }
};

// One for the very processor comes before a generic one, and then that with the most features.
std::string_view choose_code_object(const compile::Image& image, const HipDevice& device) {
  std::vector<std::string_view> objects;
  if (image.format == GPUKIT_FORMAT_HIP) objects = compile::code_objects_in(image.bytes);
  if (image.format == GPUKIT_FORMAT_FATBIN) objects = compile::split_fatbin(image.bytes).amd;
  std::optional<std::pair<bool, std::size_t>> best;
  std::string_view chosen;
  for (const std::string_view object : objects) {
    const compile::AmdTarget target = compile::CodeObject{object}.target;
    const std::pair rank{!target.is_generic(), target.features.size()};
    if (!target.runs_on(device.target()) || rank <= best) continue;
    best = rank;
    chosen = object;
  }
  if (best) return chosen;
  support::fail(objects.empty() ? GPUKIT_ERROR_UNSUPPORTED : GPUKIT_ERROR_INVALID_IMAGE,
                "the image is {} for {}, and {} is {}; compile its source for {}",
                compile::format_name(image.format),
                image.target.empty() ? "an unknown target" : image.target, device.info().name,
                device.target().name(), device.info().target);
}

class HipModule final : public gpu::GpuModule {
 public:
  explicit HipModule(gpu::SharedContext context) : GpuModule(std::move(context)) {}

  ~HipModule() override {
    if (handle_ != nullptr)
      gpu::release(context_->ref(), driver().ModuleUnload, std::exchange(handle_, nullptr));
  }

  void load(std::string_view bytes) {
    const compile::CodeObject object{bytes};
    kernels_ = compile::inspect(std::string{bytes}).kernels;

    const gpu::Relaxed scope{context_->ref()};
    code_ = object.elf;
    if (const auto* slot = object.find(fault_record_symbol);
        slot != nullptr && slot->offset != 0 && slot->size == 8) {
      const std::uint64_t address = fault_record_of(context_->device().handle());
      std::memcpy(&code_[slot->offset], &address, sizeof address);
    }
    CUmodule loaded = nullptr;
    const CUresult result = api().ModuleLoadData(&loaded, code_.data());
    if (result == CUDA_SUCCESS) {
      handle_ = loaded;
      return;
    }
    const support::Error error = driver().error(result, "cannot load the code object");
    if (error.status() == GPUKIT_ERROR_OUT_OF_MEMORY || error.status() == GPUKIT_ERROR_DEVICE_FAULT)
      throw support::Error{error};
    throw support::Error{
        GPUKIT_ERROR_INVALID_IMAGE,
        support::format("{}; it is for {}, and may be from a newer ROCm than {}; compile it here",
                        error.what(), object.target.name(), api().version),
        result};
  }

  std::unique_ptr<Function> function(std::size_t index) override {
    const gpu::Relaxed scope{context_->ref()};
    const compile::Kernel& kernel = kernels_[index];
    CUfunction function = nullptr;
    driver().ModuleGetFunction(&function, handle_, kernel.symbol.c_str());
    return std::make_unique<HipFunction>(*context_, function, kernel);
  }

 private:
  std::string code_;  // the runtime reads it until the module is unloaded
};

}  // namespace

std::unique_ptr<Module> load_code_object(gpu::SharedContext context, const compile::Image& image) {
  const std::string_view bytes =
      choose_code_object(image, static_cast<HipDevice&>(context->device()));
  auto module = std::make_unique<HipModule>(std::move(context));
  module->load(bytes);
  return module;
}

const char* symbol_of(CUfunction function) {
  auto& symbols = support::immortal<LoadedSymbols>();
  const std::scoped_lock lock{symbols.mutex};
  const auto found = symbols.by_function.find(function);
  return found != symbols.by_function.end() ? found->second : nullptr;
}

}  // namespace gpukit::backend::hip
