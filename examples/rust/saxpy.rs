//! Compiles a kernel, launches it, checks the result, and shows an error, with only `std`.
//!
//!     rustc --edition 2021 saxpy.rs $(pkg-config --libs-only-L gpukit)

use std::ffi::{c_void, CStr};
use std::mem::{size_of, size_of_val};
use std::os::raw::c_char;
use std::ptr::null;

type Raw = *const c_void;

#[repr(C)]
struct Arg {
    kind: u32,
    element: u32,
    pointer: Raw,
    value: u64,
    reserved: u64,
}

#[repr(C)]
#[derive(Default)]
struct LaunchConfig {
    struct_size: u32,
    flags: u32,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    shared_bytes: u32,
    threads: u64,
    native_attributes: usize,
    native_attribute_count: u64,
}

const SCALAR: u32 = 1;
const BUFFER: u32 = 2;
const I32: u32 = 6;
const F32: u32 = 12;
const F64: u32 = 13;

#[link(name = "gpukit")]
extern "C" {
    fn gpukit_last_error_message() -> *const c_char;
    fn gpukit_device_find(query: *const u8, device: *mut Raw) -> i32;
    fn gpukit_context_create(device: Raw, options: Raw, context: *mut Raw) -> i32;
    fn gpukit_context_destroy(context: Raw) -> i32;
    fn gpukit_stream_create(context: Raw, options: Raw, stream: *mut Raw) -> i32;
    fn gpukit_stream_destroy(stream: Raw) -> i32;
    fn gpukit_module_compile(
        context: Raw,
        text: *const u8,
        size: u64,
        options: Raw,
        module: *mut Raw,
    ) -> i32;
    fn gpukit_module_destroy(module: Raw) -> i32;
    fn gpukit_module_get_kernel(module: Raw, name: *const u8, kernel: *mut Raw) -> i32;
    fn gpukit_kernel_destroy(kernel: Raw) -> i32;
    fn gpukit_buffer_create(context: Raw, size: u64, options: Raw, buffer: *mut Raw) -> i32;
    fn gpukit_buffer_destroy(buffer: Raw) -> i32;
    fn gpukit_buffer_write(buffer: Raw, offset: u64, data: Raw, size: u64) -> i32;
    fn gpukit_buffer_read(buffer: Raw, offset: u64, data: *mut c_void, size: u64) -> i32;
    fn gpukit_launch(
        stream: Raw,
        kernel: Raw,
        config: *const LaunchConfig,
        args: *const Arg,
        count: u64,
    ) -> i32;
}

fn check(status: i32) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    Err(unsafe { CStr::from_ptr(gpukit_last_error_message()) }
        .to_string_lossy()
        .into_owned())
}

/// Owns a handle. They can be dropped in any order.
struct Handle(Raw, unsafe extern "C" fn(Raw) -> i32);

impl Handle {
    fn new(
        destroy: unsafe extern "C" fn(Raw) -> i32,
        create: impl FnOnce(*mut Raw) -> i32,
    ) -> Result<Self, String> {
        let mut raw = null();
        check(create(&mut raw))?;
        Ok(Handle(raw, destroy))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { self.1(self.0) };
    }
}

fn upload(context: &Handle, values: &[f32]) -> Result<Handle, String> {
    let size = size_of_val(values) as u64;
    let buffer = Handle::new(gpukit_buffer_destroy, |out| unsafe {
        gpukit_buffer_create(context.0, size, null(), out)
    })?;
    check(unsafe { gpukit_buffer_write(buffer.0, 0, values.as_ptr().cast(), size) })?;
    Ok(buffer)
}

fn scalar(element: u32, bits: u64) -> Arg {
    Arg {
        kind: SCALAR,
        element,
        pointer: null(),
        value: bits,
        reserved: 0,
    }
}

fn floats(buffer: &Handle) -> Arg {
    Arg {
        kind: BUFFER,
        element: F32,
        pointer: buffer.0,
        value: 0,
        reserved: 0,
    }
}

const SOURCE: &str = "
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}";

fn main() -> Result<(), String> {
    const N: usize = 1 << 20;
    let mut device = null();
    check(unsafe { gpukit_device_find("auto\0".as_ptr(), &mut device) })?;
    let context = Handle::new(gpukit_context_destroy, |out| unsafe {
        gpukit_context_create(device, null(), out)
    })?;
    let stream = Handle::new(gpukit_stream_destroy, |out| unsafe {
        gpukit_stream_create(context.0, null(), out)
    })?;
    let module = Handle::new(gpukit_module_destroy, |out| unsafe {
        gpukit_module_compile(context.0, SOURCE.as_ptr(), SOURCE.len() as u64, null(), out)
    })?;
    let saxpy = Handle::new(gpukit_kernel_destroy, |out| unsafe {
        gpukit_module_get_kernel(module.0, "saxpy\0".as_ptr(), out)
    })?;

    let mut host: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let x = upload(&context, &host)?;
    let y = upload(&context, &host)?;
    let config = LaunchConfig {
        struct_size: size_of::<LaunchConfig>() as u32,
        threads: N as u64,
        ..Default::default()
    };
    let launch = |a: Arg| {
        let args = [a, floats(&x), floats(&y), scalar(I32, N as u64)];
        check(unsafe {
            gpukit_launch(stream.0, saxpy.0, &config, args.as_ptr(), args.len() as u64)
        })
    };

    launch(scalar(F32, 2f32.to_bits().into()))?;
    check(unsafe {
        gpukit_buffer_read(
            y.0,
            0,
            host.as_mut_ptr().cast(),
            size_of_val(&host[..]) as u64,
        )
    })?;
    let wrong = (0..N).filter(|&i| host[i] != 3.0 * i as f32).count();
    println!("{wrong} of {N} values are wrong");

    if let Err(message) = launch(scalar(F64, 2f64.to_bits())) {
        println!("a mistake on purpose: {message}");
    }
    if wrong == 0 {
        Ok(())
    } else {
        Err("wrong result".into())
    }
}
