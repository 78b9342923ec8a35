#include "backend/cuda/textures.hpp"

#include <bit>

#include "backend/cuda/context.hpp"
#include "backend/gpu/memory.hpp"

namespace gpukit::backend::cuda {
namespace {

CUarray_format array_format(gpukit_type type) {
  switch (type) {
    case GPUKIT_TYPE_I8: return CU_AD_FORMAT_SIGNED_INT8;
    case GPUKIT_TYPE_U8: return CU_AD_FORMAT_UNSIGNED_INT8;
    case GPUKIT_TYPE_I16: return CU_AD_FORMAT_SIGNED_INT16;
    case GPUKIT_TYPE_U16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case GPUKIT_TYPE_I32: return CU_AD_FORMAT_SIGNED_INT32;
    case GPUKIT_TYPE_U32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case GPUKIT_TYPE_F16: return CU_AD_FORMAT_HALF;
    default: return CU_AD_FORMAT_FLOAT;
  }
}

class Array final : public gpu::GpuMemory {
 public:
  Array(SharedContext shared, const Texels& texels)
      : GpuMemory(std::move(shared), 0, texels.size()) {
    is_array = release_blocks = true;
    CUDA_ARRAY3D_DESCRIPTOR description{texels.width,
                                        texels.height,
                                        texels.depth + texels.layers,
                                        array_format(texels.type),
                                        texels.channels,
                                        0};
    if (texels.layers != 0) description.Flags |= CUDA_ARRAY3D_LAYERED;
    if (texels.is_surface) description.Flags |= CUDA_ARRAY3D_SURFACE_LDST;
    const gpu::Relaxed scope{context()};
    cu().Array3DCreate(&array, &description);
  }
  ~Array() override { gpu::release(context(), cu().ArrayDestroy, array); }
};

class CudaTexture final : public Texture {
 public:
  explicit CudaTexture(SharedContext context) : context_(std::move(context)) {
    release_blocks = true;
  }

  ~CudaTexture() override {
    if (surface != 0) release(context_->handle(), cu().SurfObjectDestroy, surface);
    if (handle != 0) release(context_->handle(), cu().TexObjectDestroy, handle);
  }

  void create(const CUDA_RESOURCE_DESC& resource, const CUDA_TEXTURE_DESC& sampling,
              bool is_surface) {
    const Relaxed scope{context_->handle()};
    unsigned long long object = 0;
    cu().TexObjectCreate(&object, &resource, &sampling, nullptr);
    handle = object;
    if (!is_surface) return;
    cu().SurfObjectCreate(&object, &resource);
    surface = object;
  }

 private:
  SharedContext context_;
};

CUDA_RESOURCE_DESC describe_resource(const Texels& texels, const Memory& memory,
                                     std::uint64_t offset) {
  CUDA_RESOURCE_DESC resource{};
  const CUdeviceptr start = memory.address + offset;
  const CUarray_format channel = array_format(texels.type);
  if (!texels.in_buffer) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array = {static_cast<const Array&>(memory).array};
  } else if (texels.height == 0) {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {start, channel, texels.channels, texels.size()};
  } else {
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {start,        channel,       texels.channels,
                            texels.width, texels.height, texels.row_pitch};
  }
  return resource;
}

CUDA_TEXTURE_DESC describe_sampling(const gpukit_sampling& sampling, const Texels& texels) {
  constexpr std::array modes{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER,
                             CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR};
  CUDA_TEXTURE_DESC texture{};
  // A GPU also filters across an axis that the texture lacks, where a border would halve the value.
  const std::size_t axes = texels.depth != 0 ? 3 : texels.height != 0 ? 2 : 1;
  for (std::size_t axis = 0; axis < 3; ++axis)
    texture.addressMode[axis] = modes.at(axis < axes ? sampling.address[axis] : 0);
  if ((sampling.flags & GPUKIT_SAMPLING_LINEAR) != 0) texture.filterMode = CU_TR_FILTER_MODE_LINEAR;
  if ((sampling.flags & GPUKIT_SAMPLING_NORMALIZED_COORDINATES) != 0)
    texture.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if ((sampling.flags & GPUKIT_SAMPLING_NORMALIZED_READS) == 0)
    texture.flags |= CU_TRSF_READ_AS_INTEGER;
  return texture;
}

class CudaTextures final : public Textures {
 public:
  [[nodiscard]] std::array<std::uint64_t, 3> limits(const Device& device,
                                                    const Texels& kind) const override {
    const auto of = [&](CUdevice_attribute attribute) {
      return static_cast<std::uint64_t>(device.attribute(attribute));
    };
// NOLINTNEXTLINE(*-macro-usage): the names are too long to read
#define GPUKIT_MOST(name)                                        \
  of(kind.is_surface ? CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE##name \
                     : CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name)
    if (kind.in_buffer && kind.height == 0)
      return {of(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH), 1, 1};
    if (kind.in_buffer) {
      return {of(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH),
              of(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT), 1};
    }
    if (kind.depth != 0)
      return {GPUKIT_MOST(3D_WIDTH), GPUKIT_MOST(3D_HEIGHT), GPUKIT_MOST(3D_DEPTH)};
    if (kind.layers != 0 && kind.height != 0)
      return {GPUKIT_MOST(2D_LAYERED_WIDTH), GPUKIT_MOST(2D_LAYERED_HEIGHT),
              GPUKIT_MOST(2D_LAYERED_LAYERS)};
    if (kind.layers != 0) return {GPUKIT_MOST(1D_LAYERED_WIDTH), 1, GPUKIT_MOST(1D_LAYERED_LAYERS)};
    if (kind.height != 0) return {GPUKIT_MOST(2D_WIDTH), GPUKIT_MOST(2D_HEIGHT), 1};
    return {GPUKIT_MOST(1D_WIDTH), 1, 1};
#undef GPUKIT_MOST
  }

  std::unique_ptr<Memory> allocate_array(Context& context, const Texels& texels) override {
    return std::make_unique<Array>(share(context), texels);
  }

  std::unique_ptr<Texture> create(Context& context, const Texels& texels, const Memory& memory,
                                  std::uint64_t offset, const gpukit_sampling& sampling) override {
    auto texture = std::make_unique<CudaTexture>(share(context));
    texture->create(describe_resource(texels, memory, offset), describe_sampling(sampling, texels),
                    texels.is_surface);
    return texture;
  }
};

CUtensorMapDataType tensor_type(const gpukit_tensor_map_options& options) {
  const bool flushes = (options.flags & GPUKIT_TENSOR_MAP_FTZ) != 0;
  if ((options.flags & GPUKIT_TENSOR_MAP_TF32) != 0)
    return flushes ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ : CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  switch (options.type) {
    case GPUKIT_TYPE_I16:
    case GPUKIT_TYPE_U16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case GPUKIT_TYPE_I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case GPUKIT_TYPE_U32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case GPUKIT_TYPE_I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case GPUKIT_TYPE_U64:
    case GPUKIT_TYPE_C64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case GPUKIT_TYPE_F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case GPUKIT_TYPE_BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case GPUKIT_TYPE_F32:
      return flushes ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case GPUKIT_TYPE_F64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

class CudaTensorMaps final : public TensorMaps {
 public:
  Bytes encode(Context& context, std::uint64_t address,
               const gpukit_tensor_map_options& options) override {
    // The driver numbers each of these from 0 for none, and then by doublings.
    const auto number = [](std::uint32_t bytes, std::uint32_t least) {
      return std::bit_width(bytes / least);
    };
    const Current scope{share(context)->handle()};
    CUtensorMap map{};
    cu().TensorMapEncodeTiled(
        &map, tensor_type(options), options.rank,
        reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
        options.shape, options.strides, options.box, options.steps,
        static_cast<CUtensorMapInterleave>(number(options.interleave_bytes, 16)),
        static_cast<CUtensorMapSwizzle>(number(options.swizzle_bytes, 32)),
        static_cast<CUtensorMapL2promotion>(number(options.l2_promotion_bytes, 64)),
        (options.flags & GPUKIT_TENSOR_MAP_FILL_NAN) != 0
            ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
            : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return std::bit_cast<Bytes>(map);
  }
};

}  // namespace

Textures& cuda_textures() {
  return support::immortal<CudaTextures>();
}

TensorMaps& cuda_tensor_maps() {
  return support::immortal<CudaTensorMaps>();
}

}  // namespace gpukit::backend::cuda
