// This compiles if what gpukit takes HIP to be agrees with the headers of ROCm 7.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#include <type_traits>

#include "backend/hip/api.hpp"

namespace gpukit::backend::hip {

static_assert(HIP_VERSION_MAJOR == 7);

template <class T>
concept HasSize = !std::is_function_v<T> && requires { sizeof(T); };

// Whether the two are passed in the same way, and point to as much.
template <class Ours, class Theirs>
constexpr bool alike() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && HasSize<OurTarget> &&
                HasSize<TheirTarget>) {
    return alike<OurTarget, TheirTarget>();
  }
  return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs> &&
         std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool agree(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
  return alike<Result, TheirResult>() && (alike<Ours, Theirs>() && ...);
}

static_assert(!alike<int*, std::size_t*>() && !alike<unsigned, Flags64>() && !alike<int, float>());

template <class Function>
constexpr Function* none = nullptr;

// The header adds a template of this name.
constexpr hipError_t (&hipMallocFromPoolAsync)(void**, size_t, hipMemPool_t,
                                               hipStream_t) = ::hipMallocFromPoolAsync;

// clang-format off
#define COMPARE(name, ...) static_assert(agree(none<CUresult(__VA_ARGS__)>, hip##name));
GPUKIT_HIP_FUNCTIONS(COMPARE)
COMPARE(GetLastError, ) COMPARE(RuntimeGetVersion, int*)
static_assert(agree(CUstreamCallback{}, hipStreamCallback_t{}));

#define FIELD(ours, theirs) static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours{}.ours) == sizeof(Theirs{}.theirs));
#define STRUCT(ours, theirs, fields) namespace of_##theirs { using Ours = ours; using Theirs = theirs; static_assert(sizeof(Ours) == sizeof(Theirs)); fields }
STRUCT(DeviceProperties, hipDeviceProp_tR0600, FIELD(target, gcnArchName))
STRUCT(PointerAttributes, hipPointerAttribute_t, FIELD(type, type) FIELD(device, device) FIELD(on_host, hostPointer) FIELD(is_managed, isManaged))
STRUCT(BoxCopy, hipMemcpy3DParms, FIELD(from.origin, srcPos) FIELD(from.start, srcPtr.ptr) FIELD(from.pitch, srcPtr.pitch) FIELD(from.height, srcPtr.ysize)
       FIELD(to.origin, dstPos) FIELD(to.start, dstPtr.ptr) FIELD(extent, extent) FIELD(kind, kind))
STRUCT(KernelNode, hipKernelNodeParams, FIELD(block, blockDim) FIELD(extra, extra) FIELD(function, func) FIELD(grid, gridDim)
       FIELD(values, kernelParams) FIELD(shared_bytes, sharedMemBytes))
STRUCT(FillNode, hipMemsetParams, FIELD(start, dst) FIELD(element_size, elementSize) FIELD(height, height) FIELD(pitch, pitch) FIELD(value, value) FIELD(width, width))
STRUCT(CUmemLocation, hipMemLocation, FIELD(type, type) FIELD(id, id))
STRUCT(CUmemAccessDesc, hipMemAccessDesc, FIELD(location, location) FIELD(flags, flags))
STRUCT(CUmemPoolProps, hipMemPoolProps, FIELD(allocType, allocType) FIELD(handleTypes, handleTypes) FIELD(location, location))
STRUCT(CUmemAllocationProp, hipMemAllocationProp, FIELD(type, type) FIELD(requestedHandleTypes, requestedHandleType) FIELD(location, location))

#define SAME(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs));
SAME(attribute_cooperative_launch, hipDeviceAttributeCooperativeLaunch)
SAME(attribute_compute_major, hipDeviceAttributeComputeCapabilityMajor)
SAME(attribute_compute_minor, hipDeviceAttributeComputeCapabilityMinor)
SAME(attribute_max_block_x, hipDeviceAttributeMaxBlockDimX)
SAME(attribute_max_block_x + 2, hipDeviceAttributeMaxBlockDimZ)
SAME(attribute_max_grid_x, hipDeviceAttributeMaxGridDimX)
SAME(attribute_max_grid_x + 2, hipDeviceAttributeMaxGridDimZ)
SAME(attribute_max_threads_per_block, hipDeviceAttributeMaxThreadsPerBlock)
SAME(attribute_multiprocessors, hipDeviceAttributeMultiprocessorCount)
SAME(attribute_pageable_access, hipDeviceAttributePageableMemoryAccess)
SAME(attribute_pci_bus, hipDeviceAttributePciBusId)
SAME(attribute_pci_device, hipDeviceAttributePciDeviceId)
SAME(attribute_pci_domain, hipDeviceAttributePciDomainID)
SAME(attribute_max_shared_bytes, hipDeviceAttributeMaxSharedMemoryPerBlock)
SAME(attribute_warp_size, hipDeviceAttributeWarpSize)
SAME(attribute_memory_pools, hipDeviceAttributeMemoryPoolsSupported)
SAME(attribute_virtual_memory, hipDeviceAttributeVirtualMemoryManagementSupported)
SAME(copy_by_address, hipMemcpyDefault)
SAME(managed_memory, hipMemoryTypeManaged)
SAME(CU_DEVICE_CPU, hipCpuDeviceId)
SAME(CU_EVENT_BLOCKING_SYNC, hipEventBlockingSync)
SAME(CU_EVENT_DEFAULT, hipEventDefault)
SAME(CU_EVENT_DISABLE_TIMING, hipEventDisableTiming)
SAME(CU_EVENT_INTERPROCESS, hipEventInterprocess)
SAME(CU_GRAPH_USER_OBJECT_MOVE, hipGraphUserObjectMove)
SAME(CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, hipUserObjectNoDestructorSync)
SAME(CU_LIMIT_MALLOC_HEAP_SIZE, hipLimitMallocHeapSize)
SAME(CU_LIMIT_STACK_SIZE, hipLimitStackSize)
SAME(CU_MEMHOSTALLOC_DEVICEMAP, hipHostMallocMapped)
SAME(CU_MEMHOSTALLOC_PORTABLE, hipHostMallocPortable)
SAME(CU_MEMHOSTREGISTER_DEVICEMAP, hipHostRegisterMapped)
SAME(CU_MEMHOSTREGISTER_PORTABLE, hipHostRegisterPortable)
SAME(CU_MEMHOSTREGISTER_READ_ONLY, hipHostRegisterReadOnly)
SAME(CU_MEMORYTYPE_DEVICE, hipMemoryTypeDevice)
SAME(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, hipMemPoolAttrReleaseThreshold)
SAME(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, hipMemPoolAttrReservedMemCurrent)
SAME(CU_MEMPOOL_ATTR_USED_MEM_CURRENT, hipMemPoolAttrUsedMemCurrent)
SAME(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, hipMemAccessFlagsProtReadWrite)
SAME(CU_MEM_ALLOCATION_TYPE_PINNED, hipMemAllocationTypePinned)
SAME(CU_MEM_ALLOC_GRANULARITY_MINIMUM, hipMemAllocationGranularityMinimum)
SAME(CU_MEM_ATTACH_GLOBAL, hipMemAttachGlobal)
SAME(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, hipMemHandleTypePosixFileDescriptor)
SAME(CU_MEM_LOCATION_TYPE_DEVICE, hipMemLocationTypeDevice)
SAME(CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed)
SAME(CU_STREAM_CAPTURE_STATUS_ACTIVE, hipStreamCaptureStatusActive)
SAME(CU_STREAM_CAPTURE_STATUS_INVALIDATED, hipStreamCaptureStatusInvalidated)
SAME(CU_STREAM_CAPTURE_STATUS_NONE, hipStreamCaptureStatusNone)
SAME(CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)
SAME(CU_STREAM_SET_CAPTURE_DEPENDENCIES, hipStreamSetCaptureDependencies)
SAME(CU_STREAM_ADD_CAPTURE_DEPENDENCIES, hipStreamAddCaptureDependencies)
SAME(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
SAME(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
SAME(CU_FUNC_ATTRIBUTE_NUM_REGS, HIP_FUNC_ATTRIBUTE_NUM_REGS)
SAME(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
SAME(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
SAME(CU_GRAPH_NODE_TYPE_EVENT_RECORD, hipGraphNodeTypeEventRecord)
SAME(CU_GRAPH_NODE_TYPE_GRAPH, hipGraphNodeTypeGraph)
SAME(CU_GRAPH_NODE_TYPE_HOST, hipGraphNodeTypeHost)
SAME(CU_GRAPH_NODE_TYPE_KERNEL, hipGraphNodeTypeKernel)
SAME(CU_GRAPH_NODE_TYPE_MEMCPY, hipGraphNodeTypeMemcpy)
SAME(CU_GRAPH_NODE_TYPE_MEMSET, hipGraphNodeTypeMemset)
SAME(CU_GRAPH_NODE_TYPE_MEM_ALLOC, hipGraphNodeTypeMemAlloc)
SAME(CU_GRAPH_NODE_TYPE_MEM_FREE, hipGraphNodeTypeMemFree)
SAME(CU_GRAPH_NODE_TYPE_WAIT_EVENT, hipGraphNodeTypeWaitEvent)
SAME(CUDA_ERROR_ASSERT, hipErrorAssert)
SAME(CUDA_ERROR_CAPTURED_EVENT, hipErrorCapturedEvent)
SAME(CUDA_ERROR_CONTEXT_IS_DESTROYED, hipErrorContextIsDestroyed)
SAME(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, hipErrorCooperativeLaunchTooLarge)
SAME(CUDA_ERROR_DEINITIALIZED, hipErrorDeinitialized)
SAME(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, hipErrorGraphExecUpdateFailure)
SAME(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, hipErrorHostMemoryAlreadyRegistered)
SAME(CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress)
SAME(CUDA_ERROR_ILLEGAL_STATE, hipErrorIllegalState)
SAME(CUDA_ERROR_INVALID_CONTEXT, hipErrorInvalidContext)
SAME(CUDA_ERROR_INVALID_DEVICE, hipErrorInvalidDevice)
SAME(CUDA_ERROR_INVALID_HANDLE, hipErrorInvalidHandle)
SAME(CUDA_ERROR_INVALID_IMAGE, hipErrorInvalidImage)
SAME(CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue)
SAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, hipErrorLaunchOutOfResources)
SAME(CUDA_ERROR_NOT_FOUND, hipErrorNotFound)
SAME(CUDA_ERROR_NOT_READY, hipErrorNotReady)
SAME(CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported)
SAME(CUDA_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu)
SAME(CUDA_ERROR_NO_DEVICE, hipErrorNoDevice)
SAME(CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)
SAME(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, hipErrorPeerAccessAlreadyEnabled)
SAME(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, hipErrorPeerAccessUnsupported)
SAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, hipErrorStreamCaptureImplicit)
SAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, hipErrorStreamCaptureInvalidated)
SAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, hipErrorStreamCaptureIsolation)
SAME(CUDA_ERROR_STREAM_CAPTURE_MERGE, hipErrorStreamCaptureMerge)
SAME(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, hipErrorStreamCaptureUnjoined)
SAME(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, hipErrorStreamCaptureUnmatched)
SAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported)
SAME(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, hipErrorStreamCaptureWrongThread)
SAME(CUDA_ERROR_UNSUPPORTED_LIMIT, hipErrorUnsupportedLimit)
SAME(CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure)
// clang-format on

// These are translated or refused before they reach HIP, or never come from it:
// CU_DEVICE_ATTRIBUTE_MAX_PITCH, CU_EVENT_RECORD_EXTERNAL, CU_GRAPH_NODE_TYPE_CONDITIONAL,
// CU_LIMIT_PRINTF_FIFO_SIZE, CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_UNIFIED,
// CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_HOST_POINTER,
// CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_STREAM_LEGACY,
// CU_STREAM_PER_THREAD.

}  // namespace gpukit::backend::hip
