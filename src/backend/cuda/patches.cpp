#include "backend/cuda/patches.hpp"

#include <algorithm>
#include <cstring>

namespace gpukit::backend::cuda {
namespace {

// The driver supplies both functions. A warp applies one Entry: it fetches the arguments together,
// since the driver's function reads them byte by byte, and then its first thread calls that.
constexpr auto apply_ptx = R"(.version 8.1
.target sm_70
.address_size 64
.extern .func (.param .b32 error) cudaGraphKernelNodeSetGridDim(
    .param .b64 node, .param .align 4 .b8 grid[12]);
.extern .func (.param .b32 error) cudaGraphKernelNodeSetParam(
    .param .b64 node, .param .b64 offset, .param .b64 value, .param .b64 size);
.shared .align 16 .b8 fetched[512];
.func apply(.reg .b32 %count, .reg .b64 %bytes)
{
  .reg .pred %is;
  .reg .b32 %index, %x, %y, %z, %error;
  .reg .b64 %entry, %node, %start, %size, %at, %from, %to, %word, %shared;
  mov.u32 %index, %ctaid.x;
  setp.ge.u32 %is, %index, %count;
  @%is ret;
  mad.wide.u32 %entry, %index, 24, %bytes;
  ld.u64 %node, [%entry];
  ld.u32 %x, [%entry + 8];
  ld.u16 %y, [%entry + 12];
  ld.u16 %z, [%entry + 14];
  ld.u32 %start, [%entry + 16];
  ld.u32 %size, [%entry + 20];
  mad.wide.u32 %entry, %count, 24, %bytes;
  add.u64 %start, %start, %entry;
  cvta.shared.u64 %shared, fetched;
  mov.u32 %index, %tid.x;
  mul.wide.u32 %at, %index, 8;
fetch:
  setp.ge.u64 %is, %at, %size;
  @%is bra ready;
  add.u64 %from, %start, %at;
  add.u64 %to, %shared, %at;
  ld.u64 %word, [%from];
  st.u64 [%to], %word;
  add.u64 %at, %at, 256;
  bra fetch;
ready:
  bar.warp.sync -1;
  setp.ne.u32 %is, %index, 0;
  @%is ret;
  setp.eq.u32 %is, %x, 0;
  @%is bra arguments;
  {
    .param .b64 node;
    .param .align 4 .b8 grid[12];
    .param .b32 error;
    st.param.b64 [node], %node;
    st.param.b32 [grid], %x;
    st.param.b32 [grid + 4], %y;
    st.param.b32 [grid + 8], %z;
    call (error), cudaGraphKernelNodeSetGridDim, (node, grid);
    ld.param.b32 %error, [error];
  }
  setp.ne.u32 %is, %error, 0;
  @%is trap;
arguments:
  setp.eq.u64 %is, %size, 0;
  @%is ret;
  {
    .param .b64 node;
    .param .b64 offset;
    .param .b64 value;
    .param .b64 size;
    .param .b32 error;
    st.param.b64 [node], %node;
    st.param.b64 [offset], 0;
    st.param.b64 [value], %shared;
    st.param.b64 [size], %size;
    call (error), cudaGraphKernelNodeSetParam, (node, offset, value, size);
    ld.param.b32 %error, [error];
  }
  setp.ne.u32 %is, %error, 0;
  @%is trap;
  ret;
}
)";
static_assert(sizeof(Patches::Entry) == 24 && Patches::most_argument_bytes == 512);

const std::string& patch_ptx() {
  static const auto* const ptx = [] {
    auto* text = new std::string{apply_ptx};
    for (const std::size_t capacity : Patches::capacities) {
      *text += support::format(
          R"(.visible .entry gpukit_patch_{0}(.param .u32 count, .param .align 8 .b8 bytes[{0}])
{{
  .reg .b32 %count;
  .reg .b64 %bytes;
  ld.param.u32 %count, [count];
  mov.b64 %bytes, bytes;
  cvta.param.u64 %bytes, %bytes;
  call apply, (%count, %bytes);
  ret;
}}
)",
          capacity);
    }
    return text;
  }();
  return *ptx;
}

}  // namespace

Patches::Kernels Patches::load(CudaContext& context) {
  Kernels kernels{};
  std::ranges::transform(capacities, kernels.begin(), [&](std::size_t capacity) {
    return context.own_kernel(patch_ptx().c_str(),
                              support::format("gpukit_patch_{}", capacity).c_str());
  });
  return kernels;
}

[[gnu::hot]] void Patches::add(CUstream stream, CUgraphDeviceNode node,
                               std::span<const std::byte> arguments, const Extent* grid) {
  const std::size_t bytes = (arguments.size() + 7) / 8 * 8;
  if (size() + sizeof(Entry) + bytes > capacities.back()) send(stream);
  const Extent extent = grid != nullptr ? *grid : Extent{};
  entries_.push_back({node, extent[0], static_cast<std::uint16_t>(extent[1]),
                      static_cast<std::uint16_t>(extent[2]), static_cast<std::uint32_t>(used_),
                      static_cast<std::uint32_t>(arguments.size())});
  std::memcpy(&bytes_[std::exchange(used_, used_ + bytes)], arguments.data(), arguments.size());
}

CUDA_KERNEL_NODE_PARAMS Patches::finish(CUstream stream) {
  if (size() > capacities[in_graph]) send(stream);
  pack();
  CUDA_KERNEL_NODE_PARAMS launch{};
  launch.func = kernels_[in_graph];
  launch.gridDimX = std::max(count_, 1U);
  launch.blockDimX = 32;
  launch.gridDimY = launch.gridDimZ = launch.blockDimY = launch.blockDimZ = 1;
  launch.kernelParams = values_.data();
  return launch;
}

void Patches::pack() {
  count_ = static_cast<unsigned>(entries_.size());
  values_ = {&count_, bytes_.data()};
  const auto table = std::as_bytes(std::span{entries_});
  std::memmove(bytes_.data() + table.size(), bytes_.data(), used_);
  std::ranges::copy(table, bytes_.begin());
  entries_.clear();
  used_ = 0;
}

void Patches::send(CUstream stream) {
  const auto fitting = std::ranges::lower_bound(capacities, size()) - capacities.begin();
  pack();
  cu().LaunchKernel(kernels_.at(static_cast<std::size_t>(fitting)), count_, 1U, 1U, 32U, 1U, 1U, 0U,
                    stream, values_.data(), nullptr);
}

}  // namespace gpukit::backend::cuda
