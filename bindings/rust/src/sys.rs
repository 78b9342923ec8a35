//! The C API, whose headers describe it. generate.py writes this file.
#![allow(missing_docs, non_camel_case_types)]

use std::ffi::{c_char, c_void};

pub enum gpukit_device_s {}
pub type gpukit_device = *mut gpukit_device_s;
pub enum gpukit_context_s {}
pub type gpukit_context = *mut gpukit_context_s;
pub enum gpukit_stream_s {}
pub type gpukit_stream = *mut gpukit_stream_s;
pub enum gpukit_event_s {}
pub type gpukit_event = *mut gpukit_event_s;
pub enum gpukit_buffer_s {}
pub type gpukit_buffer = *mut gpukit_buffer_s;
pub enum gpukit_image_s {}
pub type gpukit_image = *mut gpukit_image_s;
pub enum gpukit_module_s {}
pub type gpukit_module = *mut gpukit_module_s;
pub enum gpukit_kernel_s {}
pub type gpukit_kernel = *mut gpukit_kernel_s;
pub enum gpukit_graph_s {}
pub type gpukit_graph = *mut gpukit_graph_s;
pub enum gpukit_node_s {}
pub type gpukit_node = *mut gpukit_node_s;
pub enum gpukit_counters_s {}
pub type gpukit_counters = *mut gpukit_counters_s;
pub enum gpukit_texture_s {}
pub type gpukit_texture = *mut gpukit_texture_s;
pub enum gpukit_tensor_map_s {}
pub type gpukit_tensor_map = *mut gpukit_tensor_map_s;
pub enum gpukit_communicator_s {}
pub type gpukit_communicator = *mut gpukit_communicator_s;
pub type gpukit_arg_kind = u32;
pub type gpukit_memory_kind = u32;
pub type gpukit_finding_kind = u32;
pub type gpukit_access = u32;
pub type gpukit_reduction = u32;
pub type gpukit_limit = u32;
pub type gpukit_prefetch_target = u32;
pub type gpukit_backend = u32;
pub type gpukit_feature = u32;
pub type gpukit_format = u32;
pub type gpukit_parameter_kind = u32;
pub type gpukit_log_level = u32;
pub type gpukit_status = i32;
pub type gpukit_address_mode = u32;
pub type gpukit_bool = u32;
pub type gpukit_type = u32;
pub type gpukit_release_callback = Option<unsafe extern "C" fn(user_data: *mut c_void)>;
pub type gpukit_log_callback = Option<unsafe extern "C" fn(level: gpukit_log_level, message: *const c_char, user_data: *mut c_void)>;
pub type gpukit_callback = Option<unsafe extern "C" fn(status: gpukit_status, user_data: *mut c_void)>;
pub type gpukit_work_callback = Option<unsafe extern "C" fn(user_data: *mut c_void) -> gpukit_status>;
pub const GPUKIT_ARG_SCALAR: gpukit_arg_kind = 1;
pub const GPUKIT_ARG_BUFFER: gpukit_arg_kind = 2;
pub const GPUKIT_ARG_ADDRESS: gpukit_arg_kind = 3;
pub const GPUKIT_ARG_BYTES: gpukit_arg_kind = 4;
pub const GPUKIT_ARG_SHARED: gpukit_arg_kind = 5;
pub const GPUKIT_ARG_STRUCT: gpukit_arg_kind = 6;
pub const GPUKIT_ARG_FIELDS: gpukit_arg_kind = 7;
pub const GPUKIT_ARG_TEXTURE: gpukit_arg_kind = 8;
pub const GPUKIT_ARG_SURFACE: gpukit_arg_kind = 9;
pub const GPUKIT_ARG_STRICT_BUFFER: gpukit_arg_kind = 10;
pub const GPUKIT_ARG_TENSOR_MAP: gpukit_arg_kind = 11;
pub const GPUKIT_MEMORY_DEVICE: gpukit_memory_kind = 0;
pub const GPUKIT_MEMORY_UNPOOLED: gpukit_memory_kind = 1;
pub const GPUKIT_MEMORY_PINNED: gpukit_memory_kind = 2;
pub const GPUKIT_MEMORY_MANAGED: gpukit_memory_kind = 3;
pub const GPUKIT_MEMORY_REGISTERED: gpukit_memory_kind = 4;
pub const GPUKIT_MEMORY_BORROWED: gpukit_memory_kind = 5;
pub const GPUKIT_MEMORY_GLOBAL: gpukit_memory_kind = 6;
pub const GPUKIT_MEMORY_SHAREABLE: gpukit_memory_kind = 7;
pub const GPUKIT_MEMORY_IMPORTED: gpukit_memory_kind = 8;
pub const GPUKIT_MEMORY_GROWABLE: gpukit_memory_kind = 9;
pub const GPUKIT_MEMORY_TABLE: gpukit_memory_kind = 10;
pub const GPUKIT_BORROW_READ_ONLY: u32 = 1;
pub const GPUKIT_FINDING_RACE: gpukit_finding_kind = 1;
pub const GPUKIT_FINDING_SAME_VALUE: gpukit_finding_kind = 2;
pub const GPUKIT_FINDING_STREAM_RACE: gpukit_finding_kind = 3;
pub const GPUKIT_FINDING_UNWRITTEN: gpukit_finding_kind = 4;
pub const GPUKIT_FINDING_OUT_OF_BOUNDS: gpukit_finding_kind = 5;
pub const GPUKIT_FINDING_DESTROYED: gpukit_finding_kind = 6;
pub const GPUKIT_FINDING_ADDRESS: gpukit_finding_kind = 7;
pub const GPUKIT_FINDING_NULL: gpukit_finding_kind = 8;
pub const GPUKIT_FINDING_MISALIGNED: gpukit_finding_kind = 9;
pub const GPUKIT_FINDING_BARRIER: gpukit_finding_kind = 10;
pub const GPUKIT_FINDING_DIVISION: gpukit_finding_kind = 11;
pub const GPUKIT_FINDING_STACK_OVERFLOW: gpukit_finding_kind = 12;
pub const GPUKIT_FINDING_CRASH: gpukit_finding_kind = 13;
pub const GPUKIT_ACCESS_NONE: gpukit_access = 0;
pub const GPUKIT_ACCESS_READ: gpukit_access = 1;
pub const GPUKIT_ACCESS_WRITE: gpukit_access = 2;
pub const GPUKIT_ACCESS_ATOMIC: gpukit_access = 3;
pub const GPUKIT_REDUCE_SUM: gpukit_reduction = 0;
pub const GPUKIT_REDUCE_PRODUCT: gpukit_reduction = 1;
pub const GPUKIT_REDUCE_MAX: gpukit_reduction = 2;
pub const GPUKIT_REDUCE_MIN: gpukit_reduction = 3;
pub const GPUKIT_REDUCE_AVERAGE: gpukit_reduction = 4;
pub const GPUKIT_COMMUNICATOR_TAKE_OVER: u32 = 1;
pub const GPUKIT_CONTEXT_PRIVATE: u32 = 1;
pub const GPUKIT_CONTEXT_DEBUG: u32 = 2;
pub const GPUKIT_CONTEXT_CHECK: u32 = 4;
pub const GPUKIT_CONTEXT_CHECK_SAME_VALUE: u32 = 8;
pub const GPUKIT_LIMIT_STACK_BYTES: gpukit_limit = 1;
pub const GPUKIT_LIMIT_HEAP_BYTES: gpukit_limit = 2;
pub const GPUKIT_LIMIT_PRINTF_BYTES: gpukit_limit = 3;
pub const GPUKIT_LIMIT_MEMORY_CAP_BYTES: gpukit_limit = 4;
pub const GPUKIT_LIMIT_IDLE_MEMORY_BYTES: gpukit_limit = 5;
pub const GPUKIT_LIMIT_COPY_THREADS: gpukit_limit = 6;
pub const GPUKIT_LIMIT_BACKLOG_BYTES: gpukit_limit = 7;
pub const GPUKIT_LIMIT_BACKLOG_COUNT: gpukit_limit = 8;
pub const GPUKIT_PREFETCH_TO_DEVICE: gpukit_prefetch_target = 0;
pub const GPUKIT_PREFETCH_TO_HOST: gpukit_prefetch_target = 1;
pub const GPUKIT_BACKEND_ALL: gpukit_backend = 0;
pub const GPUKIT_BACKEND_CUDA: gpukit_backend = 1;
pub const GPUKIT_BACKEND_CPU: gpukit_backend = 2;
pub const GPUKIT_BACKEND_OPENCL: gpukit_backend = 3;
pub const GPUKIT_BACKEND_HIP: gpukit_backend = 4;
pub const GPUKIT_FEATURE_CUDA_SOURCE: gpukit_feature = 1;
pub const GPUKIT_FEATURE_CUDA_IMAGES: gpukit_feature = 2;
pub const GPUKIT_FEATURE_OPENCL_SOURCE: gpukit_feature = 3;
pub const GPUKIT_FEATURE_ADDRESSES: gpukit_feature = 4;
pub const GPUKIT_FEATURE_PINNED_MEMORY: gpukit_feature = 5;
pub const GPUKIT_FEATURE_MANAGED_MEMORY: gpukit_feature = 6;
pub const GPUKIT_FEATURE_REGISTERED_MEMORY: gpukit_feature = 7;
pub const GPUKIT_FEATURE_GLOBALS: gpukit_feature = 8;
pub const GPUKIT_FEATURE_STREAM_PRIORITIES: gpukit_feature = 9;
pub const GPUKIT_FEATURE_COOPERATIVE_LAUNCH: gpukit_feature = 10;
pub const GPUKIT_FEATURE_CLUSTER_LAUNCH: gpukit_feature = 11;
pub const GPUKIT_FEATURE_DEPENDENT_LAUNCH: gpukit_feature = 12;
pub const GPUKIT_FEATURE_UNCHECKED_LAUNCH: gpukit_feature = 13;
pub const GPUKIT_FEATURE_OCCUPANCY: gpukit_feature = 14;
pub const GPUKIT_FEATURE_GRAPHS: gpukit_feature = 15;
pub const GPUKIT_FEATURE_COUNTERS: gpukit_feature = 16;
pub const GPUKIT_FEATURE_CURRENT_CONTEXT: gpukit_feature = 17;
pub const GPUKIT_FEATURE_KERNEL_LIMITS: gpukit_feature = 18;
pub const GPUKIT_FEATURE_NATIVE_HANDLES: gpukit_feature = 19;
pub const GPUKIT_FEATURE_NATIVE_ATTRIBUTES: gpukit_feature = 20;
pub const GPUKIT_FEATURE_PINNED_ARGUMENTS: gpukit_feature = 21;
pub const GPUKIT_FEATURE_CHECKING: gpukit_feature = 22;
pub const GPUKIT_FEATURE_GROWABLE_MEMORY: gpukit_feature = 23;
pub const GPUKIT_FEATURE_SHARING: gpukit_feature = 24;
pub const GPUKIT_FEATURE_TEXTURES: gpukit_feature = 25;
pub const GPUKIT_FEATURE_TENSOR_MAPS: gpukit_feature = 26;
pub const GPUKIT_FEATURE_CONFINED_STREAMS: gpukit_feature = 27;
pub const GPUKIT_FEATURE_DRIVER_FUNCTIONS: gpukit_feature = 28;
pub const GPUKIT_FEATURE_COLLECTIVES: gpukit_feature = 29;
pub const GPUKIT_EVENT_SLEEP: u32 = 1;
pub const GPUKIT_EVENT_NO_TIMING: u32 = 2;
pub const GPUKIT_EVENT_IN_GRAPH: u32 = 4;
pub const GPUKIT_EVENT_SHAREABLE: u32 = 8;
pub const GPUKIT_CAPTURE_HOLD_ONLY_USED: u32 = 1;
pub const GPUKIT_CAPTURE_NO_REUSE: u32 = 2;
pub const GPUKIT_FORMAT_DEFAULT: gpukit_format = 0;
pub const GPUKIT_FORMAT_PTX: gpukit_format = 1;
pub const GPUKIT_FORMAT_CUBIN: gpukit_format = 2;
pub const GPUKIT_FORMAT_FATBIN: gpukit_format = 3;
pub const GPUKIT_FORMAT_LTOIR: gpukit_format = 4;
pub const GPUKIT_FORMAT_CPU: gpukit_format = 5;
pub const GPUKIT_FORMAT_OPENCL: gpukit_format = 6;
pub const GPUKIT_FORMAT_OBJECT: gpukit_format = 7;
pub const GPUKIT_FORMAT_ARCHIVE: gpukit_format = 8;
pub const GPUKIT_FORMAT_HIP: gpukit_format = 9;
pub const GPUKIT_COMPILE_NO_CACHE: u32 = 1;
pub const GPUKIT_COMPILE_DEBUG: u32 = 2;
pub const GPUKIT_COMPILE_LINE_INFO: u32 = 4;
pub const GPUKIT_COMPILE_RELOCATABLE: u32 = 8;
pub const GPUKIT_COMPILE_CHECK: u32 = 16;
pub const GPUKIT_PARAMETER_UNKNOWN: gpukit_parameter_kind = 0;
pub const GPUKIT_PARAMETER_INTEGER: gpukit_parameter_kind = 1;
pub const GPUKIT_PARAMETER_FLOAT: gpukit_parameter_kind = 2;
pub const GPUKIT_PARAMETER_POINTER: gpukit_parameter_kind = 3;
pub const GPUKIT_PARAMETER_INTEGER_OR_POINTER: gpukit_parameter_kind = 4;
pub const GPUKIT_PARAMETER_STRUCT: gpukit_parameter_kind = 5;
pub const GPUKIT_PARAMETER_SHARED: gpukit_parameter_kind = 6;
pub const GPUKIT_LAUNCH_COOPERATIVE: u32 = 1;
pub const GPUKIT_LAUNCH_DEPENDENT: u32 = 2;
pub const GPUKIT_LOG_WARNING: gpukit_log_level = 1;
pub const GPUKIT_LOG_INFO: gpukit_log_level = 2;
pub const GPUKIT_OK: gpukit_status = 0;
pub const GPUKIT_ERROR_INVALID_ARGUMENT: gpukit_status = 1;
pub const GPUKIT_ERROR_INVALID_HANDLE: gpukit_status = 2;
pub const GPUKIT_ERROR_INVALID_STATE: gpukit_status = 3;
pub const GPUKIT_ERROR_NOT_FOUND: gpukit_status = 4;
pub const GPUKIT_ERROR_UNSUPPORTED: gpukit_status = 5;
pub const GPUKIT_ERROR_UNAVAILABLE: gpukit_status = 6;
pub const GPUKIT_ERROR_OUT_OF_MEMORY: gpukit_status = 7;
pub const GPUKIT_ERROR_COMPILE: gpukit_status = 8;
pub const GPUKIT_ERROR_INVALID_IMAGE: gpukit_status = 9;
pub const GPUKIT_ERROR_DEVICE_FAULT: gpukit_status = 10;
pub const GPUKIT_ERROR_PERMISSION: gpukit_status = 11;
pub const GPUKIT_ERROR_BUSY: gpukit_status = 12;
pub const GPUKIT_ERROR_TIMEOUT: gpukit_status = 13;
pub const GPUKIT_ERROR_DRIVER: gpukit_status = 14;
pub const GPUKIT_ERROR_OVERRUN: gpukit_status = 15;
pub const GPUKIT_ERROR_CHECK: gpukit_status = 16;
pub const GPUKIT_ERROR_COMMUNICATOR: gpukit_status = 17;
pub const GPUKIT_TENSOR_MAP_FILL_NAN: u32 = 1;
pub const GPUKIT_TENSOR_MAP_TF32: u32 = 2;
pub const GPUKIT_TENSOR_MAP_FTZ: u32 = 4;
pub const GPUKIT_TENSOR_MAP_EXACT_STRIDES: u32 = 8;
pub const GPUKIT_TEXTURE_SURFACE: u32 = 1;
pub const GPUKIT_ADDRESS_CLAMP: gpukit_address_mode = 0;
pub const GPUKIT_ADDRESS_BORDER: gpukit_address_mode = 1;
pub const GPUKIT_ADDRESS_WRAP: gpukit_address_mode = 2;
pub const GPUKIT_ADDRESS_MIRROR: gpukit_address_mode = 3;
pub const GPUKIT_SAMPLING_LINEAR: u32 = 1;
pub const GPUKIT_SAMPLING_NORMALIZED_COORDINATES: u32 = 2;
pub const GPUKIT_SAMPLING_NORMALIZED_READS: u32 = 4;
pub const GPUKIT_TIMING_NO_WARMUP: u32 = 1;
pub const GPUKIT_TYPE_UNKNOWN: gpukit_type = 0;
pub const GPUKIT_TYPE_BOOL: gpukit_type = 1;
pub const GPUKIT_TYPE_I8: gpukit_type = 2;
pub const GPUKIT_TYPE_U8: gpukit_type = 3;
pub const GPUKIT_TYPE_I16: gpukit_type = 4;
pub const GPUKIT_TYPE_U16: gpukit_type = 5;
pub const GPUKIT_TYPE_I32: gpukit_type = 6;
pub const GPUKIT_TYPE_U32: gpukit_type = 7;
pub const GPUKIT_TYPE_I64: gpukit_type = 8;
pub const GPUKIT_TYPE_U64: gpukit_type = 9;
pub const GPUKIT_TYPE_F16: gpukit_type = 10;
pub const GPUKIT_TYPE_BF16: gpukit_type = 11;
pub const GPUKIT_TYPE_F32: gpukit_type = 12;
pub const GPUKIT_TYPE_F64: gpukit_type = 13;
pub const GPUKIT_TYPE_F8_E4M3: gpukit_type = 14;
pub const GPUKIT_TYPE_F8_E5M2: gpukit_type = 15;
pub const GPUKIT_TYPE_F8_E8M0: gpukit_type = 16;
pub const GPUKIT_TYPE_F4_E2M1: gpukit_type = 17;
pub const GPUKIT_TYPE_C64: gpukit_type = 18;
pub const GPUKIT_TYPE_C128: gpukit_type = 19;
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_arg {
    pub kind: gpukit_arg_kind,
    pub r#type: gpukit_type,
    pub pointer: *const c_void,
    pub value: u64,
    pub reserved: u64,
}
zeroed!(gpukit_arg);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_batch_info {
    pub struct_size: u32,
    pub graphs: u32,
    pub replayed: u64,
    pub patched: u64,
    pub built: u64,
    pub plain: u64,
}
zeroed!(gpukit_batch_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_buffer_options {
    pub struct_size: u32,
    pub memory: gpukit_memory_kind,
    pub stream: gpukit_stream,
    pub name: *const c_char,
}
zeroed!(gpukit_buffer_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_borrow_options {
    pub struct_size: u32,
    pub flags: u32,
    pub release: gpukit_release_callback,
    pub user_data: *mut c_void,
}
zeroed!(gpukit_borrow_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_buffer_info {
    pub struct_size: u32,
    pub memory: gpukit_memory_kind,
    pub size: u64,
    pub host_pointer: *mut c_void,
}
zeroed!(gpukit_buffer_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_finding_info {
    pub struct_size: u32,
    pub kind: gpukit_finding_kind,
    pub message: *const c_char,
    pub memory: *const c_char,
    pub offset: i64,
    pub count: u64,
    pub side_count: u32,
    pub reserved: u32,
}
zeroed!(gpukit_finding_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_finding_side {
    pub struct_size: u32,
    pub access: gpukit_access,
    pub work: *const c_char,
    pub file: *const c_char,
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    pub reserved: u32,
}
zeroed!(gpukit_finding_side, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_communicator_id {
    pub bytes: [c_char; 128],
}
zeroed!(gpukit_communicator_id);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_communicator_options {
    pub struct_size: u32,
    pub flags: u32,
    pub timeout_ns: u64,
    pub name: *const c_char,
}
zeroed!(gpukit_communicator_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_communicator_info {
    pub struct_size: u32,
    pub rank: u32,
    pub size: u32,
    pub reserved: u32,
    pub timeout_ns: u64,
}
zeroed!(gpukit_communicator_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_context_options {
    pub struct_size: u32,
    pub flags: u32,
}
zeroed!(gpukit_context_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_memory_info {
    pub struct_size: u32,
    pub unused: u32,
    pub free_bytes: u64,
    pub total_bytes: u64,
    pub used_bytes: u64,
    pub reserved_bytes: u64,
    pub pinned_used_bytes: u64,
    pub pinned_reserved_bytes: u64,
}
zeroed!(gpukit_memory_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_pitched {
    pub struct_size: u32,
    pub reserved: u32,
    pub buffer: gpukit_buffer,
    pub host: *mut c_void,
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}
zeroed!(gpukit_pitched, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_metric_info {
    pub struct_size: u32,
    pub reserved: u32,
    pub name: *const c_char,
    pub full_name: *const c_char,
    pub description: *const c_char,
    pub unit: *const c_char,
    pub suffixes: *const c_char,
}
zeroed!(gpukit_metric_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_counters_options {
    pub struct_size: u32,
    pub max_ranges: u32,
}
zeroed!(gpukit_counters_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_counters_info {
    pub struct_size: u32,
    pub pass_count: u32,
    pub passes_done: u32,
    pub range_count: u32,
}
zeroed!(gpukit_counters_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_device_info {
    pub struct_size: u32,
    pub backend: gpukit_backend,
    pub id: *const c_char,
    pub name: *const c_char,
    pub vendor: *const c_char,
    pub uuid: *const c_char,
    pub pci_address: *const c_char,
    pub driver_version: *const c_char,
    pub target: *const c_char,
    pub memory_bytes: u64,
    pub index: u32,
    pub multiprocessors: u32,
    pub compute_major: u32,
    pub compute_minor: u32,
    pub warp_size: u32,
    pub max_threads_per_block: u32,
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    pub max_shared_bytes: u32,
    pub reserved: u32,
}
zeroed!(gpukit_device_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_tensor_options {
    pub struct_size: u32,
    pub r#type: gpukit_type,
    pub shape: *const i64,
    pub axis_count: u64,
}
zeroed!(gpukit_tensor_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_event_options {
    pub struct_size: u32,
    pub flags: u32,
}
zeroed!(gpukit_event_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_capture_options {
    pub struct_size: u32,
    pub flags: u32,
    pub name: *const c_char,
    pub share_memory_with: gpukit_graph,
}
zeroed!(gpukit_capture_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_header {
    pub name: *const c_char,
    pub text: *const c_char,
    pub size: u64,
}
zeroed!(gpukit_header);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_compile_options {
    pub struct_size: u32,
    pub flags: u32,
    pub name: *const c_char,
    pub include_paths: *const *const c_char,
    pub include_path_count: u64,
    pub headers: *const gpukit_header,
    pub header_count: u64,
    pub defines: *const *const c_char,
    pub define_count: u64,
    pub kernel_names: *const *const c_char,
    pub kernel_name_count: u64,
    pub raw_options: *const *const c_char,
    pub raw_option_count: u64,
}
zeroed!(gpukit_compile_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_link_options {
    pub struct_size: u32,
    pub flags: u32,
    pub raw_options: *const *const c_char,
    pub raw_option_count: u64,
}
zeroed!(gpukit_link_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_image_info {
    pub struct_size: u32,
    pub format: gpukit_format,
    pub bytes: *const c_void,
    pub size: u64,
    pub target: *const c_char,
    pub log: *const c_char,
    pub from_cache: gpukit_bool,
    pub kernel_count: u32,
}
zeroed!(gpukit_image_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_image_kernel_info {
    pub struct_size: u32,
    pub parameter_count: u32,
    pub name: *const c_char,
    pub symbol: *const c_char,
}
zeroed!(gpukit_image_kernel_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_cache_info {
    pub struct_size: u32,
    pub usable: gpukit_bool,
    pub folder: *const c_char,
    pub problem: *const c_char,
    pub entry_count: u64,
    pub bytes: u64,
    pub max_bytes: u64,
}
zeroed!(gpukit_cache_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_parameter_info {
    pub struct_size: u32,
    pub kind: gpukit_parameter_kind,
    pub r#type: gpukit_type,
    pub size: u32,
    pub type_name: *const c_char,
    pub element: gpukit_type,
    pub pointer_depth: u32,
    pub to_const: gpukit_bool,
    pub offset: u32,
    pub field_count: u32,
    pub is_array: gpukit_bool,
}
zeroed!(gpukit_parameter_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_kernel_info {
    pub struct_size: u32,
    pub parameter_count: u32,
    pub name: *const c_char,
    pub symbol: *const c_char,
    pub max_threads_per_block: u32,
    pub static_shared_bytes: u32,
    pub max_dynamic_shared_bytes: u32,
    pub registers: u32,
}
zeroed!(gpukit_kernel_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_launch_config {
    pub struct_size: u32,
    pub flags: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub shared_bytes: u32,
    pub threads: u64,
    pub native_attributes: *const c_void,
    pub native_attribute_count: u64,
}
zeroed!(gpukit_launch_config, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_dependency_info {
    pub struct_size: u32,
    pub available: gpukit_bool,
    pub name: *const c_char,
    pub version: *const c_char,
    pub path: *const c_char,
    pub problem: *const c_char,
}
zeroed!(gpukit_dependency_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_module_options {
    pub struct_size: u32,
    pub reserved: u32,
    pub name: *const c_char,
}
zeroed!(gpukit_module_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_module_info {
    pub struct_size: u32,
    pub kernel_count: u32,
    pub name: *const c_char,
    pub log: *const c_char,
    pub from_cache: gpukit_bool,
    pub reserved: u32,
}
zeroed!(gpukit_module_info, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_stream_options {
    pub struct_size: u32,
    pub priority: i32,
    pub name: *const c_char,
}
zeroed!(gpukit_stream_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_tensor_map_options {
    pub struct_size: u32,
    pub r#type: gpukit_type,
    pub rank: u32,
    pub flags: u32,
    pub shape: [u64; 5],
    pub strides: [u64; 4],
    pub r#box: [u32; 5],
    pub steps: [u32; 5],
    pub swizzle_bytes: u32,
    pub interleave_bytes: u32,
    pub l2_promotion_bytes: u32,
    pub reserved: u32,
}
zeroed!(gpukit_tensor_map_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_texture_options {
    pub struct_size: u32,
    pub r#type: gpukit_type,
    pub channels: u32,
    pub flags: u32,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub layers: u64,
    pub buffer: gpukit_buffer,
    pub row_pitch: u64,
    pub name: *const c_char,
}
zeroed!(gpukit_texture_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_sampling {
    pub struct_size: u32,
    pub flags: u32,
    pub address: [gpukit_address_mode; 3],
    pub reserved: u32,
}
zeroed!(gpukit_sampling, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_texel_box {
    pub struct_size: u32,
    pub reserved: u32,
    pub origin: [u64; 3],
    pub extent: [u64; 3],
}
zeroed!(gpukit_texel_box, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_trace_options {
    pub struct_size: u32,
    pub reserved: u32,
}
zeroed!(gpukit_trace_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_timing_options {
    pub struct_size: u32,
    pub flags: u32,
    pub warmups: u32,
    pub repeats: u32,
}
zeroed!(gpukit_timing_options, struct_size);
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gpukit_timing {
    pub struct_size: u32,
    pub repeats: u32,
    pub median_ms: f64,
    pub spread_ms: f64,
    pub min_ms: f64,
    pub max_ms: f64,
}
zeroed!(gpukit_timing, struct_size);
unsafe extern "C" {
    pub fn gpukit_stream_begin_batch(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_end_batch(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_flush(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_get_batch_info(stream: gpukit_stream, info: *mut gpukit_batch_info) -> gpukit_status;
    pub fn gpukit_buffer_create(context: gpukit_context, size: u64, options: *const gpukit_buffer_options, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_register(context: gpukit_context, host: *mut c_void, size: u64, options: *const gpukit_borrow_options, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_borrow(context: gpukit_context, native: u64, size: u64, options: *const gpukit_borrow_options, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_reserve(context: gpukit_context, max_size: u64, options: *const gpukit_buffer_options, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_grow(buffer: gpukit_buffer, size: u64) -> gpukit_status;
    pub fn gpukit_buffer_create_view(buffer: gpukit_buffer, offset: u64, size: u64, view: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_destroy(buffer: gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_get_info(buffer: gpukit_buffer, info: *mut gpukit_buffer_info) -> gpukit_status;
    pub fn gpukit_buffer_get_context(buffer: gpukit_buffer, context: *mut gpukit_context) -> gpukit_status;
    pub fn gpukit_buffer_get_address(buffer: gpukit_buffer, address: *mut u64) -> gpukit_status;
    pub fn gpukit_buffer_get_untracked_address(buffer: gpukit_buffer, address: *mut u64) -> gpukit_status;
    pub fn gpukit_buffer_mark_used(buffer: gpukit_buffer, stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_buffer_synchronize_for(buffer: gpukit_buffer, timeout_ns: u64) -> gpukit_status;
    pub fn gpukit_stream_wait_buffer(stream: gpukit_stream, buffer: gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_get_native(buffer: gpukit_buffer, native: *mut u64, offset: *mut u64) -> gpukit_status;
    pub fn gpukit_context_get_finding_count(context: gpukit_context, count: *mut u32) -> gpukit_status;
    pub fn gpukit_context_get_finding(context: gpukit_context, index: u32, info: *mut gpukit_finding_info) -> gpukit_status;
    pub fn gpukit_context_get_finding_side(context: gpukit_context, index: u32, side: u32, info: *mut gpukit_finding_side) -> gpukit_status;
    pub fn gpukit_context_clear_findings(context: gpukit_context) -> gpukit_status;
    pub fn gpukit_communicator_create_id(device: gpukit_device, id: *mut gpukit_communicator_id) -> gpukit_status;
    pub fn gpukit_communicator_create(context: gpukit_context, id: *const gpukit_communicator_id, rank: u32, size: u32, options: *const gpukit_communicator_options, communicator: *mut gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_split(parent: gpukit_communicator, color: i32, key: i32, options: *const gpukit_communicator_options, part: *mut gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_borrow(context: gpukit_context, native: *mut c_void, options: *const gpukit_communicator_options, communicator: *mut gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_destroy(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_get_info(communicator: gpukit_communicator, info: *mut gpukit_communicator_info) -> gpukit_status;
    pub fn gpukit_communicator_get_context(communicator: gpukit_communicator, context: *mut gpukit_context) -> gpukit_status;
    pub fn gpukit_communicator_get_native(communicator: gpukit_communicator, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_communicator_set_timeout(communicator: gpukit_communicator, timeout_ns: u64) -> gpukit_status;
    pub fn gpukit_communicator_check(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_abort(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_all_reduce(communicator: gpukit_communicator, stream: gpukit_stream, input: gpukit_buffer, output: gpukit_buffer, r#type: gpukit_type, reduction: gpukit_reduction) -> gpukit_status;
    pub fn gpukit_communicator_reduce(communicator: gpukit_communicator, stream: gpukit_stream, input: gpukit_buffer, output: gpukit_buffer, r#type: gpukit_type, reduction: gpukit_reduction, root: u32) -> gpukit_status;
    pub fn gpukit_communicator_broadcast(communicator: gpukit_communicator, stream: gpukit_stream, buffer: gpukit_buffer, r#type: gpukit_type, root: u32) -> gpukit_status;
    pub fn gpukit_communicator_all_gather(communicator: gpukit_communicator, stream: gpukit_stream, input: gpukit_buffer, output: gpukit_buffer, r#type: gpukit_type) -> gpukit_status;
    pub fn gpukit_communicator_reduce_scatter(communicator: gpukit_communicator, stream: gpukit_stream, input: gpukit_buffer, output: gpukit_buffer, r#type: gpukit_type, reduction: gpukit_reduction) -> gpukit_status;
    pub fn gpukit_communicator_send(communicator: gpukit_communicator, stream: gpukit_stream, buffer: gpukit_buffer, r#type: gpukit_type, peer: u32) -> gpukit_status;
    pub fn gpukit_communicator_receive(communicator: gpukit_communicator, stream: gpukit_stream, buffer: gpukit_buffer, r#type: gpukit_type, peer: u32) -> gpukit_status;
    pub fn gpukit_communicator_begin_group(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_end_groups(communicators: *const gpukit_communicator, count: u64) -> gpukit_status;
    pub fn gpukit_communicator_end_group(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_communicator_cancel_group(communicator: gpukit_communicator) -> gpukit_status;
    pub fn gpukit_context_create(device: gpukit_device, options: *const gpukit_context_options, context: *mut gpukit_context) -> gpukit_status;
    pub fn gpukit_context_borrow(device: gpukit_device, native: *mut c_void, options: *const gpukit_context_options, context: *mut gpukit_context) -> gpukit_status;
    pub fn gpukit_context_destroy(context: gpukit_context) -> gpukit_status;
    pub fn gpukit_context_get_device(context: gpukit_context, device: *mut gpukit_device) -> gpukit_status;
    pub fn gpukit_context_synchronize(context: gpukit_context) -> gpukit_status;
    pub fn gpukit_context_get_memory_info(context: gpukit_context, info: *mut gpukit_memory_info) -> gpukit_status;
    pub fn gpukit_context_trim(context: gpukit_context) -> gpukit_status;
    pub fn gpukit_context_get_limit(context: gpukit_context, limit: gpukit_limit, value: *mut u64) -> gpukit_status;
    pub fn gpukit_context_set_limit(context: gpukit_context, limit: gpukit_limit, value: u64) -> gpukit_status;
    pub fn gpukit_context_enable_peer_access(context: gpukit_context, peer: gpukit_context) -> gpukit_status;
    pub fn gpukit_context_push(context: gpukit_context) -> gpukit_status;
    pub fn gpukit_context_pop() -> gpukit_status;
    pub fn gpukit_context_get_native(context: gpukit_context, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_buffer_write(buffer: gpukit_buffer, offset: u64, data: *const c_void, size: u64) -> gpukit_status;
    pub fn gpukit_buffer_read(buffer: gpukit_buffer, offset: u64, data: *mut c_void, size: u64) -> gpukit_status;
    pub fn gpukit_buffer_copy(destination: gpukit_buffer, destination_offset: u64, source: gpukit_buffer, source_offset: u64, size: u64) -> gpukit_status;
    pub fn gpukit_buffer_copy_pitched(destination: *const gpukit_pitched, source: *const gpukit_pitched, width: u64, height: u64, depth: u64) -> gpukit_status;
    pub fn gpukit_buffer_fill(buffer: gpukit_buffer, offset: u64, size: u64, pattern: *const c_void, pattern_size: u64) -> gpukit_status;
    pub fn gpukit_stream_write(stream: gpukit_stream, buffer: gpukit_buffer, offset: u64, data: *const c_void, size: u64) -> gpukit_status;
    pub fn gpukit_stream_read(stream: gpukit_stream, buffer: gpukit_buffer, offset: u64, data: *mut c_void, size: u64) -> gpukit_status;
    pub fn gpukit_stream_copy(stream: gpukit_stream, destination: gpukit_buffer, destination_offset: u64, source: gpukit_buffer, source_offset: u64, size: u64) -> gpukit_status;
    pub fn gpukit_stream_copy_pitched(stream: gpukit_stream, destination: *const gpukit_pitched, source: *const gpukit_pitched, width: u64, height: u64, depth: u64) -> gpukit_status;
    pub fn gpukit_stream_fill(stream: gpukit_stream, buffer: gpukit_buffer, offset: u64, size: u64, pattern: *const c_void, pattern_size: u64) -> gpukit_status;
    pub fn gpukit_stream_prefetch(stream: gpukit_stream, buffer: gpukit_buffer, r#where: gpukit_prefetch_target) -> gpukit_status;
    pub fn gpukit_device_get_chip(device: gpukit_device, chip: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_metric_count(chip: *const c_char, count: *mut u32) -> gpukit_status;
    pub fn gpukit_metric_get_info(chip: *const c_char, index: u32, info: *mut gpukit_metric_info) -> gpukit_status;
    pub fn gpukit_metric_find(chip: *const c_char, name: *const c_char, info: *mut gpukit_metric_info) -> gpukit_status;
    pub fn gpukit_counters_create(context: gpukit_context, metrics: *const *const c_char, metric_count: u64, options: *const gpukit_counters_options, counters: *mut gpukit_counters) -> gpukit_status;
    pub fn gpukit_counters_get_info(counters: gpukit_counters, info: *mut gpukit_counters_info) -> gpukit_status;
    pub fn gpukit_counters_begin_pass(counters: gpukit_counters) -> gpukit_status;
    pub fn gpukit_counters_begin_range(counters: gpukit_counters, name: *const c_char) -> gpukit_status;
    pub fn gpukit_counters_end_range(counters: gpukit_counters) -> gpukit_status;
    pub fn gpukit_counters_end_pass(counters: gpukit_counters) -> gpukit_status;
    pub fn gpukit_counters_collect(counters: gpukit_counters, range: *const c_char, work: gpukit_work_callback, user_data: *mut c_void) -> gpukit_status;
    pub fn gpukit_counters_get_range_name(counters: gpukit_counters, index: u32, name: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_counters_read(counters: gpukit_counters, range: *const c_char, metric: *const c_char, value: *mut f64) -> gpukit_status;
    pub fn gpukit_counters_destroy(counters: gpukit_counters) -> gpukit_status;
    pub fn gpukit_device_count(backend: gpukit_backend, count: *mut u32) -> gpukit_status;
    pub fn gpukit_device_get(backend: gpukit_backend, index: u32, device: *mut gpukit_device) -> gpukit_status;
    pub fn gpukit_device_find(query: *const c_char, device: *mut gpukit_device) -> gpukit_status;
    pub fn gpukit_device_explain(query: *const c_char, reason: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_device_get_info(device: gpukit_device, info: *mut gpukit_device_info) -> gpukit_status;
    pub fn gpukit_device_supports(device: gpukit_device, feature: gpukit_feature, supported: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_device_get_preferred(device: gpukit_device, preferred: *mut gpukit_device) -> gpukit_status;
    pub fn gpukit_device_get_attribute(device: gpukit_device, attribute: i32, value: *mut i64) -> gpukit_status;
    pub fn gpukit_device_can_access_peer(device: gpukit_device, peer: gpukit_device, possible: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_device_get_current(device: *mut gpukit_device) -> gpukit_status;
    pub fn gpukit_device_set_current(device: gpukit_device) -> gpukit_status;
    pub fn gpukit_device_get_native(device: gpukit_device, native: *mut u64) -> gpukit_status;
    pub fn gpukit_device_get_function(device: gpukit_device, name: *const c_char, version: u32, function: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_buffer_import_dlpack(context: gpukit_context, tensor: *mut c_void, stream: gpukit_stream, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_buffer_export_dlpack(buffer: gpukit_buffer, options: *const gpukit_tensor_options, stream: gpukit_stream, tensor: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_event_create(context: gpukit_context, options: *const gpukit_event_options, event: *mut gpukit_event) -> gpukit_status;
    pub fn gpukit_event_borrow(context: gpukit_context, native: *mut c_void, options: *const gpukit_event_options, event: *mut gpukit_event) -> gpukit_status;
    pub fn gpukit_event_destroy(event: gpukit_event) -> gpukit_status;
    pub fn gpukit_event_record(event: gpukit_event, stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_event_query(event: gpukit_event, done: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_event_synchronize(event: gpukit_event) -> gpukit_status;
    pub fn gpukit_event_synchronize_for(event: gpukit_event, timeout_ns: u64) -> gpukit_status;
    pub fn gpukit_event_get_elapsed_ms(start: gpukit_event, end: gpukit_event, milliseconds: *mut f64) -> gpukit_status;
    pub fn gpukit_event_add_callback(event: gpukit_event, callback: gpukit_callback, user_data: *mut c_void) -> gpukit_status;
    pub fn gpukit_event_open_fd(event: gpukit_event, fd: *mut i32) -> gpukit_status;
    pub fn gpukit_event_get_native(event: gpukit_event, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_stream_begin_capture(stream: gpukit_stream, options: *const gpukit_capture_options) -> gpukit_status;
    pub fn gpukit_stream_begin_capture_v2(stream: gpukit_stream, options: *const gpukit_capture_options) -> gpukit_status;
    pub fn gpukit_stream_end_capture(stream: gpukit_stream, graph: *mut gpukit_graph) -> gpukit_status;
    pub fn gpukit_stream_begin_recapture(stream: gpukit_stream, graph: gpukit_graph) -> gpukit_status;
    pub fn gpukit_stream_end_recapture(stream: gpukit_stream, updated: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_stream_begin_if(stream: gpukit_stream, condition: gpukit_buffer, offset: u64) -> gpukit_status;
    pub fn gpukit_stream_begin_while(stream: gpukit_stream, condition: gpukit_buffer, offset: u64) -> gpukit_status;
    pub fn gpukit_stream_end_conditional(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_is_capturing(stream: gpukit_stream, capturing: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_graph_launch(graph: gpukit_graph, stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_graph_get_dot(graph: gpukit_graph, dot: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_graph_get_native(graph: gpukit_graph, native: *mut *mut c_void, native_executable: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_graph_destroy(graph: gpukit_graph) -> gpukit_status;
    pub fn gpukit_launch_node(stream: gpukit_stream, kernel: gpukit_kernel, config: *const gpukit_launch_config, args: *const gpukit_arg, arg_count: u64, node: *mut gpukit_node) -> gpukit_status;
    pub fn gpukit_node_update(node: gpukit_node, config: *const gpukit_launch_config, args: *const gpukit_arg, arg_count: u64) -> gpukit_status;
    pub fn gpukit_node_set_arg(node: gpukit_node, index: u32, arg: *const gpukit_arg) -> gpukit_status;
    pub fn gpukit_node_get_native(node: gpukit_node, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_node_destroy(node: gpukit_node) -> gpukit_status;
    pub fn gpukit_image_compile(target: *const c_char, format: gpukit_format, source: *const c_char, size: u64, options: *const gpukit_compile_options, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_image_compile_file(target: *const c_char, format: gpukit_format, path: *const c_char, options: *const gpukit_compile_options, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_image_create(bytes: *const c_void, size: u64, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_image_link(target: *const c_char, inputs: *const gpukit_image, input_count: u64, options: *const gpukit_link_options, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_image_bundle(inputs: *const gpukit_image, input_count: u64, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_image_destroy(image: gpukit_image) -> gpukit_status;
    pub fn gpukit_image_get_info(image: gpukit_image, info: *mut gpukit_image_info) -> gpukit_status;
    pub fn gpukit_image_get_kernel_info(image: gpukit_image, index: u32, info: *mut gpukit_image_kernel_info) -> gpukit_status;
    pub fn gpukit_image_get_parameter_info(image: gpukit_image, kernel_index: u32, index: u32, info: *mut gpukit_parameter_info) -> gpukit_status;
    pub fn gpukit_image_get_field_info(image: gpukit_image, kernel_index: u32, path: *const u32, length: u64, info: *mut gpukit_parameter_info) -> gpukit_status;
    pub fn gpukit_image_get_header_count(image: gpukit_image, count: *mut u32, complete: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_image_get_header_path(image: gpukit_image, index: u32, path: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_cache_get_info(info: *mut gpukit_cache_info) -> gpukit_status;
    pub fn gpukit_cache_clear() -> gpukit_status;
    pub fn gpukit_kernel_borrow(context: gpukit_context, native: *mut c_void, options: *const gpukit_borrow_options, kernel: *mut gpukit_kernel) -> gpukit_status;
    pub fn gpukit_kernel_destroy(kernel: gpukit_kernel) -> gpukit_status;
    pub fn gpukit_kernel_get_info(kernel: gpukit_kernel, info: *mut gpukit_kernel_info) -> gpukit_status;
    pub fn gpukit_kernel_get_parameter_info(kernel: gpukit_kernel, index: u32, info: *mut gpukit_parameter_info) -> gpukit_status;
    pub fn gpukit_kernel_get_field_info(kernel: gpukit_kernel, path: *const u32, length: u64, info: *mut gpukit_parameter_info) -> gpukit_status;
    pub fn gpukit_kernel_get_attribute(kernel: gpukit_kernel, attribute: i32, value: *mut i64) -> gpukit_status;
    pub fn gpukit_kernel_set_attribute(kernel: gpukit_kernel, attribute: i32, value: i64) -> gpukit_status;
    pub fn gpukit_kernel_get_occupancy(kernel: gpukit_kernel, block_threads: u32, shared_bytes: u32, blocks_per_multiprocessor: *mut u32) -> gpukit_status;
    pub fn gpukit_kernel_suggest_shape(kernel: gpukit_kernel, shared_bytes: u32, grid_blocks: *mut u32, block_threads: *mut u32) -> gpukit_status;
    pub fn gpukit_kernel_get_native(kernel: gpukit_kernel, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_launch(stream: gpukit_stream, kernel: gpukit_kernel, config: *const gpukit_launch_config, args: *const gpukit_arg, arg_count: u64) -> gpukit_status;
    pub fn gpukit_launch_unchecked(stream: gpukit_stream, kernel: gpukit_kernel, config: *const gpukit_launch_config, values: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_version() -> u32;
    pub fn gpukit_version_string() -> *const c_char;
    pub fn gpukit_dependency_count(count: *mut u32) -> gpukit_status;
    pub fn gpukit_dependency_get_info(index: u32, info: *mut gpukit_dependency_info) -> gpukit_status;
    pub fn gpukit_dependency_find(name: *const c_char, index: *mut u32) -> gpukit_status;
    pub fn gpukit_log_set_callback(callback: gpukit_log_callback, user_data: *mut c_void) -> gpukit_status;
    pub fn gpukit_log_write(level: gpukit_log_level, message: *const c_char) -> gpukit_status;
    pub fn gpukit_shutdown();
    pub fn gpukit_module_compile(context: gpukit_context, source: *const c_char, size: u64, options: *const gpukit_compile_options, module: *mut gpukit_module) -> gpukit_status;
    pub fn gpukit_module_compile_file(context: gpukit_context, path: *const c_char, options: *const gpukit_compile_options, module: *mut gpukit_module) -> gpukit_status;
    pub fn gpukit_module_load(context: gpukit_context, bytes: *const c_void, size: u64, options: *const gpukit_module_options, module: *mut gpukit_module) -> gpukit_status;
    pub fn gpukit_module_load_file(context: gpukit_context, path: *const c_char, options: *const gpukit_module_options, module: *mut gpukit_module) -> gpukit_status;
    pub fn gpukit_module_load_image(context: gpukit_context, image: gpukit_image, options: *const gpukit_module_options, module: *mut gpukit_module) -> gpukit_status;
    pub fn gpukit_module_destroy(module: gpukit_module) -> gpukit_status;
    pub fn gpukit_module_get_info(module: gpukit_module, info: *mut gpukit_module_info) -> gpukit_status;
    pub fn gpukit_module_get_image(module: gpukit_module, image: *mut gpukit_image) -> gpukit_status;
    pub fn gpukit_module_get_kernel_name(module: gpukit_module, index: u32, name: *mut *const c_char) -> gpukit_status;
    pub fn gpukit_module_get_kernel(module: gpukit_module, name: *const c_char, kernel: *mut gpukit_kernel) -> gpukit_status;
    pub fn gpukit_module_get_global(module: gpukit_module, name: *const c_char, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_module_get_native(module: gpukit_module, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_buffer_export_fd(buffer: gpukit_buffer, fd: *mut i32) -> gpukit_status;
    pub fn gpukit_buffer_import_fd(context: gpukit_context, fd: i32, size: u64, buffer: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_event_export_fd(event: gpukit_event, fd: *mut i32) -> gpukit_status;
    pub fn gpukit_event_import_fd(context: gpukit_context, fd: i32, event: *mut gpukit_event) -> gpukit_status;
    pub fn gpukit_status_name(status: gpukit_status) -> *const c_char;
    pub fn gpukit_last_error_status() -> gpukit_status;
    pub fn gpukit_last_error_message() -> *const c_char;
    pub fn gpukit_last_error_native_code() -> i64;
    pub fn gpukit_stream_create(context: gpukit_context, options: *const gpukit_stream_options, stream: *mut gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_create_confined(context: gpukit_context, first: u32, count: u32, options: *const gpukit_stream_options, stream: *mut gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_get_multiprocessors(stream: gpukit_stream, count: *mut u32) -> gpukit_status;
    pub fn gpukit_stream_borrow(context: gpukit_context, native: *mut c_void, options: *const gpukit_stream_options, stream: *mut gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_destroy(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_get_context(stream: gpukit_stream, context: *mut gpukit_context) -> gpukit_status;
    pub fn gpukit_stream_get_priority(stream: gpukit_stream, priority: *mut i32) -> gpukit_status;
    pub fn gpukit_stream_query(stream: gpukit_stream, done: *mut gpukit_bool) -> gpukit_status;
    pub fn gpukit_stream_synchronize(stream: gpukit_stream) -> gpukit_status;
    pub fn gpukit_stream_synchronize_for(stream: gpukit_stream, timeout_ns: u64) -> gpukit_status;
    pub fn gpukit_stream_wait_event(stream: gpukit_stream, event: gpukit_event) -> gpukit_status;
    pub fn gpukit_stream_add_callback(stream: gpukit_stream, callback: gpukit_callback, user_data: *mut c_void) -> gpukit_status;
    pub fn gpukit_stream_open_fd(stream: gpukit_stream, fd: *mut i32) -> gpukit_status;
    pub fn gpukit_stream_get_native(stream: gpukit_stream, native: *mut *mut c_void) -> gpukit_status;
    pub fn gpukit_table_create(context: gpukit_context, entries: *const gpukit_arg, count: u64, options: *const gpukit_buffer_options, table: *mut gpukit_buffer) -> gpukit_status;
    pub fn gpukit_table_set(table: gpukit_buffer, first: u64, entries: *const gpukit_arg, count: u64) -> gpukit_status;
    pub fn gpukit_tensor_map_create(buffer: gpukit_buffer, options: *const gpukit_tensor_map_options, map: *mut gpukit_tensor_map) -> gpukit_status;
    pub fn gpukit_tensor_map_destroy(map: gpukit_tensor_map) -> gpukit_status;
    pub fn gpukit_tensor_map_get_native(map: gpukit_tensor_map, native: *mut *const c_void) -> gpukit_status;
    pub fn gpukit_texture_create(context: gpukit_context, options: *const gpukit_texture_options, sampling: *const gpukit_sampling, texture: *mut gpukit_texture) -> gpukit_status;
    pub fn gpukit_texture_create_view(texture: gpukit_texture, sampling: *const gpukit_sampling, view: *mut gpukit_texture) -> gpukit_status;
    pub fn gpukit_texture_destroy(texture: gpukit_texture) -> gpukit_status;
    pub fn gpukit_texture_get_options(texture: gpukit_texture, options: *mut gpukit_texture_options) -> gpukit_status;
    pub fn gpukit_texture_write(texture: gpukit_texture, r#box: *const gpukit_texel_box, source: *const gpukit_pitched) -> gpukit_status;
    pub fn gpukit_texture_read(texture: gpukit_texture, r#box: *const gpukit_texel_box, destination: *const gpukit_pitched) -> gpukit_status;
    pub fn gpukit_stream_write_texture(stream: gpukit_stream, texture: gpukit_texture, r#box: *const gpukit_texel_box, source: *const gpukit_pitched) -> gpukit_status;
    pub fn gpukit_stream_read_texture(stream: gpukit_stream, texture: gpukit_texture, r#box: *const gpukit_texel_box, destination: *const gpukit_pitched) -> gpukit_status;
    pub fn gpukit_texture_get_native(texture: gpukit_texture, native: *mut u64, surface: *mut u64) -> gpukit_status;
    pub fn gpukit_trace_start(path: *const c_char, options: *const gpukit_trace_options) -> gpukit_status;
    pub fn gpukit_trace_stop() -> gpukit_status;
    pub fn gpukit_range_push(name: *const c_char) -> gpukit_status;
    pub fn gpukit_range_pop() -> gpukit_status;
    pub fn gpukit_stream_time(stream: gpukit_stream, work: gpukit_work_callback, user_data: *mut c_void, options: *const gpukit_timing_options, timing: *mut gpukit_timing) -> gpukit_status;
}
