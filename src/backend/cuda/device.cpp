#include "backend/cuda/device.hpp"

#include "backend/cuda/capture.hpp"
#include "backend/cuda/context.hpp"
#include "backend/cuda/counters/dependency.hpp"
#include "backend/cuda/nccl/collectives.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/textures.hpp"

namespace gpukit::backend::cuda {

using support::fail;

CudaDevice::CudaDevice(int ordinal) : GpuDevice(cu()) {
  cu().DeviceGet(&handle_, ordinal);
  read_identity();
  read_limits({.multiprocessors = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
               .warp_size = CU_DEVICE_ATTRIBUTE_WARP_SIZE,
               .max_threads_per_block = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
               .max_block_x = CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
               .max_grid_x = CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
               .max_shared_bytes = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN});
  read_features();
}

void CudaDevice::read_identity() {
  read_name_and_uuid();
  info_.vendor = "NVIDIA";
  info_.pci_address = support::format(
      "{:04x}:{:02x}:{:02x}.0", number(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
      number(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), number(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  info_.driver_version = cu().version;
  info_.compute_major = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  info_.compute_minor = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  // From Hopper on, the "a" target adds the instructions that only this very architecture has.
  info_.target = support::format("sm_{}{}{}", info_.compute_major, info_.compute_minor,
                                 info_.compute_major >= 9 ? "a" : "");
  info_.fault_needs_restart = true;
}

void CudaDevice::read_features() {
  const Driver& driver = cu();
  for (const gpukit_feature always :
       {GPUKIT_FEATURE_CUDA_SOURCE, GPUKIT_FEATURE_CUDA_IMAGES, GPUKIT_FEATURE_ADDRESSES,
        GPUKIT_FEATURE_PINNED_MEMORY, GPUKIT_FEATURE_PINNED_ARGUMENTS, GPUKIT_FEATURE_GLOBALS,
        GPUKIT_FEATURE_UNCHECKED_LAUNCH, GPUKIT_FEATURE_OCCUPANCY, GPUKIT_FEATURE_CURRENT_CONTEXT,
        GPUKIT_FEATURE_KERNEL_LIMITS, GPUKIT_FEATURE_NATIVE_HANDLES,
        GPUKIT_FEATURE_NATIVE_ATTRIBUTES, GPUKIT_FEATURE_DRIVER_FUNCTIONS}) {
    set(always, true);
  }
  set(GPUKIT_FEATURE_MANAGED_MEMORY, has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
  set(GPUKIT_FEATURE_REGISTERED_MEMORY, has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED));
  set(GPUKIT_FEATURE_STREAM_PRIORITIES, has(CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED));
  set(GPUKIT_FEATURE_COOPERATIVE_LAUNCH, has(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH));
  set(GPUKIT_FEATURE_CLUSTER_LAUNCH, has(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH));
  set(GPUKIT_FEATURE_DEPENDENT_LAUNCH, info_.compute_major >= 9);
  // Those of 12.4 cannot have more than one group.
  set(GPUKIT_FEATURE_CONFINED_STREAMS, driver.GreenCtxCreate && driver.version_number >= 12050);
  maps_memory_ = has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
  shares_memory_ =
      maps_memory_ && has(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
  has_pools_ = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) && driver.MemPoolCreate &&
               driver.MemAllocFromPoolAsync && driver.MemFreeAsync;
  reads_pageable_ = has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
  shares_page_tables_ = has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
}

Graphs* CudaDevice::graphs() const {
  return &cuda_graphs();
}

Collectives* CudaDevice::collectives() const {
  return &nccl::collectives();
}

Counters* CudaDevice::counters() const {
  return info_.compute_major >= 7 ? &cupti_counters() : nullptr;
}

Textures* CudaDevice::textures() const {
  return &cuda_textures();
}

TensorMaps* CudaDevice::tensor_maps() const {
  return info_.compute_major >= 9 ? &cuda_tensor_maps() : nullptr;
}

std::shared_ptr<Context> CudaDevice::open_primary() {
  return std::make_shared<CudaContext>(*this, ContextOwner::primary(handle_));
}

std::shared_ptr<Context> CudaDevice::create_context() {
  return std::make_shared<CudaContext>(*this, ContextOwner::created(handle_));
}

std::shared_ptr<Context> CudaDevice::borrow_context(void* native) {
  auto* const context = static_cast<CUcontext>(native);
  const Current scope{context};
  if (!is_current()) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the native context is not on cuda:{} ({})", handle_,
         info_.name);
  }
  return std::make_shared<CudaContext>(*this, ContextOwner::borrowed(context));
}

bool CudaDevice::is_primary(void* native) const {
  unsigned flags = 0;
  int active = 0;
  cu().DevicePrimaryCtxGetState(handle_, &flags, &active);
  return active != 0 && ContextOwner::primary(handle_).get() == native;
}

bool CudaDevice::registers_read_only() const {
  return attribute(CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED) != 0;
}

bool CudaDevice::is_current() const {
  CUcontext context = nullptr;
  cu().CtxGetCurrent(&context);
  CUdevice device = -1;
  if (context != nullptr) cu().CtxGetDevice(&device);
  return device == handle_;
}

}  // namespace gpukit::backend::cuda
