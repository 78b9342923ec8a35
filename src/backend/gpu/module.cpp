#include "backend/gpu/module.hpp"

#include <algorithm>

#include "backend/gpu/memory.hpp"

namespace gpukit::backend::gpu {

GpuModule::~GpuModule() {
  if (handle_ != nullptr) release(context_->ref(), context_->driver().ModuleUnload, handle_);
}

std::unique_ptr<Memory> GpuModule::global(const std::string& symbol) {
  const Relaxed scope{context_->ref()};
  CUdeviceptr address = 0;
  std::size_t size = 0;
  const CUresult result =
      context_->driver().ModuleGetGlobal.result(&address, &size, handle_, symbol.c_str());
  if (result == CUDA_ERROR_NOT_FOUND || (result == CUDA_ERROR_INVALID_VALUE && symbol.empty())) {
    return nullptr;
  }
  context_->driver().ModuleGetGlobal.check(result);
  return std::make_unique<GpuMemory>(context_, address, size);
}

GpuFunction::GpuFunction(const GpuContext& context, CUfunction handle, const compile::Kernel& known)
    : handle_(handle),
      context_(context.ref()),
      multiprocessors_(context.device().info().multiprocessors) {
  info_.required_block = known.required_block;
  info_.grid_unit = known.grid_unit;
  info_.max_threads_per_block = number(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info_.static_shared_bytes = number(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  info_.registers = number(CU_FUNC_ATTRIBUTE_NUM_REGS);
  const std::uint32_t most = context.device().info().max_shared_bytes;
  info_.max_dynamic_shared_bytes = most - std::min(most, info_.static_shared_bytes);
  allowed_shared_bytes_ = number(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

std::uint32_t GpuFunction::number(CUfunction_attribute attribute) const {
  int value = 0;
  context_.driver.FuncGetAttribute(&value, attribute, handle_);
  return static_cast<std::uint32_t>(value);
}

Shape GpuFunction::suggest_shape(std::uint32_t shared_bytes) {
  Shape shape;
  if (const auto [x, y, z] = info_.required_block; x != 0) {
    shape = {x * y * z, occupancy(x * y * z, shared_bytes) * multiprocessors_};
  } else {
    const Relaxed scope{context_};
    allow_shared(shared_bytes);
    int blocks = 0;
    int threads = 0;
    context_.driver.OccupancyMaxPotentialBlockSize(&blocks, &threads, handle_, nullptr,
                                                   shared_bytes, 0);
    shape = {static_cast<std::uint32_t>(threads), static_cast<std::uint32_t>(blocks)};
  }
  const std::uint32_t cluster = std::max(1U, info_.required_cluster[0]);
  shape.blocks /= cluster;
  if (info_.grid_unit != compile::GridUnit::clusters) shape.blocks *= cluster;
  return shape;
}

std::uint32_t GpuFunction::occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes) {
  const Relaxed scope{context_};
  allow_shared(shared_bytes);
  int blocks = 0;
  context_.driver.OccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, handle_, static_cast<int>(block_threads), shared_bytes);
  return static_cast<std::uint32_t>(blocks);
}

std::int64_t GpuFunction::attribute(std::int32_t attribute) {
  const Relaxed scope{context_};
  int value = 0;
  const CUresult result = context_.driver.FuncGetAttribute.result(
      &value, static_cast<CUfunction_attribute>(attribute), handle_);
  if (result != CUDA_SUCCESS)
    throw context_.driver.error(result, support::format("kernel attribute {}", attribute));
  return value;
}

}  // namespace gpukit::backend::gpu
