// The other functions that libamdhip64 links to. This file does not see their declarations.
#include <cstdio>
#include <cstdlib>

#define FUNCTION(name)                                               \
  [[gnu::visibility("default")]] int any_##name() asm("hsa_" #name); \
  int any_##name()

// With the host's memory and no hardware, these have nothing to do.
#define SUCCEEDS(name) \
  FUNCTION(name) {     \
    return 0;          \
  }

#define IS_MISSING(name)                                              \
  FUNCTION(name) {                                                    \
    std::fputs("the stand-in for HSA lacks hsa_" #name "\n", stderr); \
    std::abort();                                                     \
  }

// clang-format off
SUCCEEDS(amd_agents_allow_access) SUCCEEDS(amd_memory_unlock) SUCCEEDS(amd_profiling_async_copy_enable)
SUCCEEDS(amd_profiling_set_profiler_enabled) SUCCEEDS(amd_queue_set_priority) SUCCEEDS(executable_freeze)

IS_MISSING(agent_extension_supported) IS_MISSING(amd_coherency_set_type) IS_MISSING(amd_image_create)
IS_MISSING(amd_interop_map_buffer) IS_MISSING(amd_interop_unmap_buffer) IS_MISSING(amd_ipc_memory_attach)
IS_MISSING(amd_ipc_memory_create) IS_MISSING(amd_ipc_memory_detach) IS_MISSING(amd_queue_cu_set_mask)
IS_MISSING(amd_signal_value_pointer) IS_MISSING(amd_svm_attributes_get) IS_MISSING(amd_svm_attributes_set)
IS_MISSING(amd_svm_prefetch_async) IS_MISSING(amd_vmem_get_access) IS_MISSING(executable_agent_global_variable_define)
IS_MISSING(ext_image_create) IS_MISSING(ext_image_create_with_layout) IS_MISSING(ext_image_data_get_info)
IS_MISSING(ext_image_destroy) IS_MISSING(ext_image_export) IS_MISSING(ext_image_import)
IS_MISSING(ext_sampler_create) IS_MISSING(ext_sampler_destroy) IS_MISSING(memory_deregister)
IS_MISSING(memory_register) IS_MISSING(system_extension_supported)

// ROCm 7 links to these too.
SUCCEEDS(amd_enable_logging) SUCCEEDS(amd_register_system_event_handler)
IS_MISSING(amd_agent_set_async_scratch_limit) IS_MISSING(amd_ais_file_read) IS_MISSING(amd_ais_file_write)
IS_MISSING(amd_portable_export_dmabuf) IS_MISSING(amd_vmem_retain_alloc_handle) IS_MISSING(ext_sampler_create_v2)
    // clang-format on
