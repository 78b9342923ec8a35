// The layout that DLPack 1.x fixes. Distributions still ship headers that lack it.
#pragma once

#include <cstdint>

namespace gpukit::dlpack {

enum class DeviceType : std::int32_t {
  cpu = 1,
  cuda = 2,
  cuda_host = 3,
  opencl = 4,
  rocm = 10,
  rocm_host = 11,
  cuda_managed = 13,
};

enum class TypeCode : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  brain_floating = 4,
  complex = 5,
  boolean = 6,
  float8_e4m3fn = 10,
  float8_e5m2 = 12,
  float8_e8m0fnu = 14,
  float4_e2m1fn = 17,
};

constexpr std::uint64_t read_only = 1;

struct Device {
  DeviceType type;
  std::int32_t id;
};

struct Tensor {
  void* data;
  Device device;
  std::int32_t axis_count;
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;  // in elements; null means dense
  std::uint64_t byte_offset;
};

// DLManagedTensorVersioned.
struct Managed {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(Managed*);
  std::uint64_t flags;
  Tensor tensor;
};

static_assert(sizeof(Managed) == 80);

}  // namespace gpukit::dlpack
