// Which of the driver's copies fits.
#include <cstdint>

#include "backend/gpu/memory.hpp"
#include "backend/gpu/queue.hpp"

namespace gpukit::backend::gpu {
namespace {

// CU_DEVICE_ATTRIBUTE_MAX_PITCH, on every GPU.
constexpr std::uint64_t largest_pitch = INT32_MAX;

CUdeviceptr start_of(const Place& place) {
  return (place.memory != nullptr ? place.memory->address : address_of(place.host)) + place.offset;
}

CUcontext context_of(const Place& place) {
  return static_cast<const GpuMemory*>(place.memory)->context().handle;
}

// Unified addressing does not reach another device's pool memory, so these name both contexts.
bool between_contexts(const Copy& copy) {
  const auto on_device = [](const Place& place) {
    return place.memory != nullptr && place.memory->host == nullptr;
  };
  return on_device(copy.to) && on_device(copy.from) && context_of(copy.to) != context_of(copy.from);
}

void copy_linear(const Driver& driver, CUstream stream, const Copy& copy) {
  if (between_contexts(copy)) {
    driver.MemcpyPeerAsync(start_of(copy.to), context_of(copy.to), start_of(copy.from),
                           context_of(copy.from), copy.width, stream);
  } else {
    driver.MemcpyAsync(start_of(copy.to), start_of(copy.from), copy.width, stream);
  }
}

template <class Description>
Description describe_box(const Copy& copy, CUmemorytype type) {
  Description box{};
  box.srcMemoryType = box.dstMemoryType = type;
  box.srcDevice = start_of(copy.from);
  box.srcPitch = copy.from.row_pitch;
  box.srcHeight = copy.depth > 1 ? copy.from.slice_pitch / copy.from.row_pitch : copy.height;
  box.dstDevice = start_of(copy.to);
  box.dstPitch = copy.to.row_pitch;
  box.dstHeight = copy.depth > 1 ? copy.to.slice_pitch / copy.to.row_pitch : copy.height;
  box.WidthInBytes = copy.width;
  box.Height = copy.height;
  box.Depth = copy.depth;
  return box;
}

// Makes those sides of `box` arrays that are arrays in `copy`.
void describe_arrays(const Copy& copy, CUDA_MEMCPY3D& box) {
  const auto locate = [](const Place& place, std::size_t& x, std::size_t& y, std::size_t& z) {
    x = place.offset % place.row_pitch;
    y = place.offset % place.slice_pitch / place.row_pitch;
    z = place.offset / place.slice_pitch;
    return static_cast<const GpuMemory*>(place.memory)->array;
  };
  if (copy.from.is_array()) {
    box.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    box.srcArray = locate(copy.from, box.srcXInBytes, box.srcY, box.srcZ);
  }
  if (copy.to.is_array()) {
    box.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    box.dstArray = locate(copy.to, box.dstXInBytes, box.dstY, box.dstZ);
  }
}

void copy_box(const Driver& driver, CUstream stream, const Copy& copy) {
  if (between_contexts(copy)) {
    auto box = describe_box<CUDA_MEMCPY3D_PEER>(copy, CU_MEMORYTYPE_DEVICE);
    box.srcContext = context_of(copy.from);
    box.dstContext = context_of(copy.to);
    driver.Memcpy3DPeerAsync(&box, stream);
  } else {
    auto box = describe_box<CUDA_MEMCPY3D>(copy, CU_MEMORYTYPE_UNIFIED);
    describe_arrays(copy, box);
    driver.Memcpy3DAsync(&box, stream);
  }
}

// The driver counts a slice in whole rows and limits the pitch, so other shapes go piece by piece.
void copy_any(const Driver& driver, CUstream stream, const Copy& copy) {
  if (copy.linear()) {
    copy_linear(driver, stream, copy);
    return;
  }
  const auto fits = [&](const Place& place) {
    return place.row_pitch <= largest_pitch &&
           (copy.depth == 1 || place.slice_pitch % place.row_pitch == 0);
  };
  if (fits(copy.to) && fits(copy.from)) {
    copy_box(driver, stream, copy);
    return;
  }
  const bool by_slice = copy.depth > 1;
  Copy piece = copy;
  if (!by_slice) {
    // One row needs no pitch.
    for (Place* place : {&piece.to, &piece.from})
      place->row_pitch = fits(*place) ? place->row_pitch : copy.width;
  }
  (by_slice ? piece.depth : piece.height) = 1;
  for (std::uint64_t i = 0; i < (by_slice ? copy.depth : copy.height); ++i) {
    copy_any(driver, stream, piece);
    piece.to.offset += by_slice ? copy.to.slice_pitch : copy.to.row_pitch;
    piece.from.offset += by_slice ? copy.from.slice_pitch : copy.from.row_pitch;
  }
}

void copy_with_host(GpuContext& context, CUstream stream, const Copy& copy) {
  const Driver& driver = context.driver();
  const bool upload = copy.from.memory == nullptr;
  const Place& host = upload ? copy.from : copy.to;
  const Place& other = upload ? copy.to : copy.from;
  // A download that is too small to be staged goes the same way whatever the memory is.
  const bool matters = upload || copy.width >= Stager::smallest_copy;
  const bool pageable =
      matters && !look_up(driver, start_of(host)).known() && !context.device().shares_page_tables();
  if (pageable && copy.linear() && other.memory->host == nullptr &&
      context.stager().copy(
          {stream, start_of(other), host.host + host.offset, copy.width, upload})) {
    return;
  }
  const Relaxed scope{context.ref()};
  copy_any(driver, stream, copy);
  // The driver has taken a copy of pageable memory by now, but uses any other memory in place.
  if (!upload || !pageable) driver.StreamSynchronize(stream);
}

}  // namespace

void enqueue_copy(GpuContext& context, CUstream stream, const Copy& copy) {
  if (copy.to.memory != nullptr && copy.from.memory != nullptr) {
    copy_any(context.driver(), stream, copy);
  } else {
    copy_with_host(context, stream, copy);
  }
}

}  // namespace gpukit::backend::gpu
