// The system and its agents.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "backend/hip/image/target.hpp"
#include "hsa.hpp"
#include "support/environment.hpp"

using gpukit::support::format;
using hsa::give;
using hsa::ok;

std::string hsa::target() {
  return gpukit::support::environment("GPUKIT_TEST_HSA_TARGET").value_or("gfx90a:sramecc+:xnack-");
}

void hsa::abort_with(const std::string& message) {
  std::fprintf(stderr, "the stand-in for HSA: %s\n", message.c_str());
  std::abort();
}

namespace {

constexpr std::uint64_t ticks_per_second = 1'000'000'000;

// Attributes that only ROCm 7's headers name.
constexpr int scratch_limit_max = 0xa116;
constexpr int scratch_limit_current = 0xa117;

hsa_status_t give_text(void* to, const std::string& text) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return ok;
}

// Few compute units, since a cooperative grid that fills them runs on the host's threads.
std::optional<std::uint32_t> number_of(hsa_agent_t agent, int attribute) {
  const auto index = static_cast<std::uint32_t>(agent.handle);
  switch (attribute) {
    case HSA_AGENT_INFO_DEVICE:
      return index == hsa::host_agent ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
    case HSA_AGENT_INFO_PROFILE: return HSA_PROFILE_BASE;
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
      return gpukit::compile::parse_amd_target(hsa::target()).value().wavefront_lanes();
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: return 1024;
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: return 16384;
    case HSA_AMD_AGENT_INFO_CHIP_ID: return 0x740f;
    case HSA_AMD_AGENT_INFO_BDFID: return (0xc0 + index) << 8;
    case HSA_AMD_AGENT_INFO_DOMAIN: return 0;
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: return index;
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: return 4;
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: return 32;
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: return 64;
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH: return 1024;
    case HSA_AMD_AGENT_INFO_NUM_XCC:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION: return 1;
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG: return 2;
    default: return std::nullopt;
  }
}

}  // namespace

hsa_status_t hsa_init() {
  return ok;
}

hsa_status_t hsa_shut_down() {
  return ok;
}

hsa_status_t hsa_status_string(hsa_status_t /*status*/, const char** status_string) {
  *status_string = "an error of the stand-in for HSA";
  return ok;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void* value) {
  switch (attribute) {
    case HSA_SYSTEM_INFO_TIMESTAMP: return give(value, hsa::nanoseconds());
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: return give(value, ticks_per_second);
    case HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED: return give(value, true);
    case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT: return give(value, false);
    default: hsa::abort_with(format("it has no system attribute {:#x}", +attribute));
  }
}

hsa_status_t hsa_system_get_major_extension_table(std::uint16_t /*extension*/,
                                                  std::uint16_t /*version_major*/,
                                                  std::size_t table_length, void* table) {
  std::memset(table, 0, table_length);
  return ok;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void*), void* data) {
  hsa_status_t status = ok;
  for (std::uint64_t i = 0; status == ok && i <= hsa::gpu_count; ++i)
    status = callback({hsa::host_agent + i}, data);
  return status;
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t /*agent*/,
                                    hsa_status_t (*callback)(hsa_isa_t, void*), void* data) {
  return callback({1}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t /*isa*/, hsa_isa_info_t attribute, void* value) {
  const std::string name = std::string{gpukit::compile::amd_triple} + hsa::target();
  if (attribute != HSA_ISA_INFO_NAME) return give(value, static_cast<std::uint32_t>(name.size()));
  name.copy(static_cast<char*>(value), name.size());
  return ok;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void* value) {
  if (const auto number = number_of(agent, attribute)) return give(value, *number);
  switch (static_cast<int>(attribute)) {
    case HSA_AGENT_INFO_NAME:
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME: return give_text(value, "Stand-in GPU");
    case HSA_AMD_AGENT_INFO_UUID:
      return give_text(value, format("GPU-{:016x}", 0xabcdef00 + agent.handle));
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR: return give(value, std::uint16_t{1});
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
      return give(value, std::array<std::uint16_t, 3>{1024, 1024, 1024});
    case HSA_AGENT_INFO_CACHE_SIZE:
      return give(value, std::array<std::uint32_t, 4>{16U << 10, 8U << 20});
    case HSA_AGENT_INFO_EXTENSIONS: return give(value, std::array<char, 128>{});
    case HSA_AMD_AGENT_INFO_HDP_FLUSH: return give(value, hsa_amd_hdp_flush_t{});
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES: return give(value, true);
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: return give(value, false);
    case scratch_limit_max:
    case scratch_limit_current:
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES: return give(value, std::uint64_t{0});
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: return give(value, ticks_per_second);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
      return give(value, hsa::gpu_bytes - hsa::bytes_in_use(agent));
    default: hsa::abort_with(format("it has no agent attribute {:#x}", +attribute));
  }
}
