// Start-up, devices and contexts.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace test::driver {
namespace {

struct ErrorText {
  const char* name;
  const char* text;
};

ErrorText describe(CUresult error) {
#define ERROR_TEXT(name, text)    \
  case name: return { #name, text \
    }
  switch (error) {
    ERROR_TEXT(CUDA_ERROR_INVALID_VALUE, "invalid argument");
    ERROR_TEXT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
    ERROR_TEXT(CUDA_ERROR_DEVICE_UNAVAILABLE, "the device is busy or unavailable");
    ERROR_TEXT(CUDA_ERROR_INVALID_IMAGE, "the image is invalid");
    ERROR_TEXT(CUDA_ERROR_NO_BINARY_FOR_GPU, "no image for this device");
    ERROR_TEXT(CUDA_ERROR_INVALID_PTX, "the PTX does not compile");
    ERROR_TEXT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is of an unsupported toolchain");
    ERROR_TEXT(CUDA_ERROR_INVALID_HANDLE, "invalid handle");
    ERROR_TEXT(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access");
    ERROR_TEXT(CUDA_ERROR_ASSERT, "a device-side assert");
    ERROR_TEXT(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the range is already mapped");
    ERROR_TEXT(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the kernel module is of another version");
    ERROR_TEXT(CUDA_ERROR_UNKNOWN, "unknown error");
    default: refuse(CUDA_ERROR_INVALID_VALUE);
  }
#undef ERROR_TEXT
}

bool is_texture_limit(CUdevice_attribute attribute) {
  const auto within = [&](CUdevice_attribute first, CUdevice_attribute last) {
    return attribute >= first && attribute <= last;
  };
  return within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS) ||
         within(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS) ||
         within(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH);
}

int attribute_of(CUdevice_attribute attribute, CUdevice device) {
  const Settings& settings = state().settings;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: return device == 1 ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return device < 2 ? 0x3b : 0x80 + device;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return settings.compute_major;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return settings.compute_minor;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 132;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return most_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return settings.pools ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: return settings.concurrent_managed ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return settings.compute_major >= 9 ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return 1;
    default:
      refuse_unless(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
      return is_texture_limit(attribute) ? 16384 : 0;
  }
}

bool are_peers(CUdevice a, CUdevice b) {
  return a + b == 1;
}

Context& start_context(CUdevice device) {
  refuse_unless(device_at(device).fault == CUDA_SUCCESS, device_at(device).fault);
  auto& context = create<Context>("context", nullptr);
  context.device = device;
  context.legacy = &create<Stream>("", &context);
  return context;
}

// Its children end with it. Pools and their memory are not its children.
void end_context(Context& context) {
  wait_until_idle(context);
  context.alive = false;
  for (const auto& [handle, object] : state().objects) {
    if (object->context != &context || !object->alive) continue;
    if (auto* memory = dynamic_cast<Memory*>(object)) release(*memory);
    object->alive = false;
  }
}

void push(Context& context) {
  if (this_thread.depth == this_thread.stack.size()) misuse(CUDA_ERROR_UNKNOWN, "never popped");
  this_thread.stack[this_thread.depth++] = &context;
}

DRIVER_FUNCTION(Init, 2000, unsigned flags) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  refuse_unless(flags == 0);
  refuse_unless(state().settings.devices > 0 && (visible == nullptr || *visible != '\0'),
                CUDA_ERROR_NO_DEVICE);
  state().devices.resize(static_cast<std::size_t>(state().settings.devices));
  state().started = true;
  update_watching();
}

DRIVER_FUNCTION(DriverGetVersion, 2020, int* version) {
  *version = state().settings.version;
}

DRIVER_FUNCTION(GetErrorName, 6000, CUresult error, const char** name) {
  *name = nullptr;
  *name = describe(error).name;
}

DRIVER_FUNCTION(GetErrorString, 6000, CUresult error, const char** text) {
  *text = nullptr;
  *text = describe(error).text;
}

DRIVER_FUNCTION(DeviceGetCount, 2000, int* count) {
  *count = static_cast<int>(state().devices.size());
}

DRIVER_FUNCTION(DeviceGet, 2000, CUdevice* device, int ordinal) {
  device_at(ordinal);
  *device = ordinal;
}

DRIVER_FUNCTION(DeviceGetName, 2000, char* name, int size, CUdevice device) {
  device_at(device);
  std::snprintf(name, static_cast<std::size_t>(size), "Test GPU %s", device < 2 ? "Twin" : "Solo");
}

// a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae00, with the ordinal at the end.
DRIVER_FUNCTION(DeviceGetUuid, 11040, CUuuid* uuid, CUdevice device) {
  device_at(device);
  for (int i = 0; i < 16; ++i) uuid->bytes[i] = static_cast<char>(i < 15 ? 0xa0 + i : device);
}

DRIVER_FUNCTION(DeviceTotalMem, 3020, std::size_t* bytes, CUdevice device) {
  device_at(device);
  *bytes = state().settings.memory_bytes;
}

DRIVER_FUNCTION(DeviceGetAttribute, 2000, int* value, CUdevice_attribute attribute,
                CUdevice device) {
  device_at(device);
  *value = attribute_of(attribute, device);
}

DRIVER_FUNCTION(DeviceCanAccessPeer, 4000, int* possible, CUdevice device, CUdevice peer) {
  device_at(device);
  device_at(peer);
  *possible = are_peers(device, peer) ? 1 : 0;
}

DRIVER_FUNCTION(DevicePrimaryCtxRetain, 7000, CUcontext* handle, CUdevice device) {
  Context*& primary = device_at(device).primary;
  if (primary == nullptr) primary = &start_context(device);
  ++primary->retains;
  output(handle, *primary);
}

DRIVER_FUNCTION(DevicePrimaryCtxRelease, 11000, CUdevice device) {
  Context* primary = device_at(device).primary;
  if (primary == nullptr) misuse(CUDA_ERROR_INVALID_CONTEXT, "it was not retained");
  if (--primary->retains != 0) return;
  device_at(device).primary = nullptr;
  end_context(*primary);
}

DRIVER_FUNCTION(DevicePrimaryCtxGetState, 7000, CUdevice device, unsigned* flags, int* active) {
  *flags = 0;
  *active = device_at(device).primary != nullptr ? 1 : 0;
}

DRIVER_FUNCTION(CtxCreate, 3020, CUcontext* handle, unsigned /*flags*/, CUdevice device) {
  push(start_context(device));
  output(handle, *top());
}

DRIVER_FUNCTION(CtxDestroy, 4000, CUcontext handle) {
  auto& context = get<Context>(handle);
  if (context.retains != 0) misuse(CUDA_ERROR_INVALID_CONTEXT, "it is a primary context");
  if (top() == &context) --this_thread.depth;
  end_context(context);
}

DRIVER_FUNCTION(CtxGetCurrent, 4000, CUcontext* handle) {
  *handle = reinterpret_cast<CUcontext>(top());
}

DRIVER_FUNCTION(CtxSetCurrent, 4000, CUcontext handle) {
  Context* context = handle != nullptr ? &get<Context>(handle) : nullptr;
  if (top() != nullptr) --this_thread.depth;
  if (context != nullptr) push(*context);
}

DRIVER_FUNCTION(CtxPushCurrent, 4000, CUcontext handle) {
  push(get<Context>(handle));
}

DRIVER_FUNCTION(CtxPopCurrent, 4000, CUcontext* handle) {
  if (top() == nullptr) misuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  if (handle != nullptr) output(handle, *top());
  --this_thread.depth;
}

DRIVER_FUNCTION(CtxGetDevice, 2000, CUdevice* device) {
  *device = current_even_if_faulted().device;
}

DRIVER_FUNCTION(CtxSynchronize, 2000) {
  const Context& context = current();
  for (const auto& capture : state().captures) {
    if (capture->origin->context != &context) continue;
    spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "one of its streams is being captured");
  }
  wait_until_idle(context);
  check_fault(context);
}

DRIVER_FUNCTION(CtxGetLimit, 3010, std::size_t* value, CUlimit limit) {
  refuse_unless(current().limits.contains(limit), CUDA_ERROR_UNSUPPORTED_LIMIT);
  *value = current().limits[limit];
}

DRIVER_FUNCTION(CtxSetLimit, 3010, CUlimit limit, std::size_t value) {
  refuse_unless(current().limits.contains(limit), CUDA_ERROR_UNSUPPORTED_LIMIT);
  refuse_unless(value <=
                (limit == CU_LIMIT_STACK_SIZE ? 512 << 10 : state().settings.memory_bytes));
  current().limits[limit] = value;
}

DRIVER_FUNCTION(CtxEnablePeerAccess, 4000, CUcontext handle, unsigned flags) {
  auto& peer = get<Context>(handle);
  refuse_unless(flags == 0);
  refuse_unless(are_peers(current().device, peer.device), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  refuse_unless(current().peers.insert(&peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

// 132 multiprocessors split into 15 groups of 8, and the rest.
DRIVER_FUNCTION(DeviceGetDevResource, 12040, CUdevice device, CUdevResource* whole,
                CUdevResourceType type) {
  device_at(device);
  whole->type = type;
  whole->sm.smCount = 132;
}

DRIVER_FUNCTION(DevSmResourceSplitByCount, 12040, CUdevResource* groups, unsigned* count,
                const CUdevResource* whole, CUdevResource* rest, unsigned flags, unsigned least) {
  refuse_unless(flags == 0 && least <= 8 && *count >= 15);
  CUdevResource group = *whole;
  group.sm.smCount = 8;
  std::fill_n(groups, *count = 15, group);
  *rest = group;
  rest->sm.smCount = 12;
}

DRIVER_FUNCTION(DevResourceGenerateDesc, 12040, CUdevResourceDesc* handle, CUdevResource* groups,
                unsigned count) {
  refuse_unless(count != 0 && groups[count - 1].type == CU_DEV_RESOURCE_TYPE_SM);
  output(handle, create<Object>("", nullptr));
}

DRIVER_FUNCTION(GreenCtxCreate, 12040, CUgreenCtx* handle, CUdevResourceDesc description,
                CUdevice device, unsigned flags) {
  get<Object>(description);
  refuse_unless(flags == CU_GREEN_CTX_DEFAULT_STREAM && device_at(device).primary != nullptr);
  auto& green = create<Context>("green context", nullptr);
  green.parent = device_at(device).primary;
  output(handle, green);
}

DRIVER_FUNCTION(GreenCtxDestroy, 12040, CUgreenCtx handle) {
  get<Context>(handle).alive = false;
}

DRIVER_FUNCTION(CtxFromGreenCtx, 12040, CUcontext* context, CUgreenCtx handle) {
  output(context, get<Context>(handle));
}

}  // namespace

Device& device_at(CUdevice ordinal) {
  const auto index = static_cast<std::size_t>(ordinal);
  if (index >= state().devices.size()) misuse(CUDA_ERROR_INVALID_DEVICE, "no such device");
  return state().devices[index];
}

Context& current_even_if_faulted() {
  if (top() == nullptr) misuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  if (!top()->alive) misuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context is dead");
  return *top();
}

Context& current() {
  Context& context = current_even_if_faulted();
  check_fault(context);
  return context;
}

void check_fault(const Context& context) {
  refuse_unless(context.fault == CUDA_SUCCESS, context.fault);
}

}  // namespace test::driver
