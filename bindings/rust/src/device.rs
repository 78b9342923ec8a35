use std::ptr::{null, null_mut};

use crate::{ffi, sys, Result};

/// What drives a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver.
    Cuda,
    /// The host, running CUDA C++.
    Cpu,
    /// An OpenCL driver, whose kernels are in OpenCL C.
    OpenCl,
    /// AMD's ROCm.
    Hip,
    /// One that is newer than this crate.
    Other,
}

/// A GPU, or the CPU standing in for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// What [`Device::find`] takes, such as "cuda:0".
    pub id: String,
    /// What drives it.
    pub backend: Backend,
    /// Such as "NVIDIA H100 80GB HBM3".
    pub name: String,
    /// Empty if it has none.
    pub uuid: String,
    /// As "0000:3b:00.0"; empty if it has none.
    pub pci_address: String,
    /// What source is compiled for, such as "sm_90a".
    pub target: String,
    /// All of its memory.
    pub memory_bytes: u64,
    /// Or compute units, or CPU threads.
    pub multiprocessors: u32,
    /// Threads in a warp.
    pub warp_size: u32,
    /// A kernel's own limit can be lower.
    pub max_threads_per_block: u32,
    /// Static plus dynamic shared memory of a block.
    pub max_shared_bytes: u32,
    handle: usize,
}

impl Device {
    /// Finds "cuda", "cuda:1", "hip", "cpu", "opencl:0", a UUID or a PCI address. "auto" is the
    /// first CUDA or HIP GPU, or else the CPU device, unless `GPUKIT_DEVICE` names another.
    pub fn find(query: &str) -> Result<Self> {
        let query = ffi::c_string(query)?;
        Self::described(call!(gpukit_device_find(query.as_ptr()) => null_mut())?)
    }

    /// Those of every backend.
    pub fn all() -> Result<Vec<Self>> {
        let all = sys::GPUKIT_BACKEND_ALL;
        (0..call!(gpukit_device_count(all) => 0)?)
            .map(|index| Self::described(call!(gpukit_device_get(all, index) => null_mut())?))
            .collect()
    }

    /// Takes a `GPUKIT_FEATURE_` constant of [`sys`].
    pub fn supports(&self, feature: sys::gpukit_feature) -> bool {
        let handle = self.as_raw();
        matches!(call!(gpukit_device_supports(handle, feature) => 0), Ok(1))
    }

    /// The handle for [`sys`].
    pub fn as_raw(&self) -> sys::gpukit_device {
        self.handle as _
    }

    fn described(handle: sys::gpukit_device) -> Result<Self> {
        let info = call!(gpukit_device_get_info(handle) => sys::gpukit_device_info::default())?;
        // SAFETY: A device's text lives as long as the process.
        let text = |pointer| unsafe { ffi::text(pointer) };
        Ok(Self {
            id: text(info.id),
            backend: match info.backend {
                sys::GPUKIT_BACKEND_CUDA => Backend::Cuda,
                sys::GPUKIT_BACKEND_CPU => Backend::Cpu,
                sys::GPUKIT_BACKEND_OPENCL => Backend::OpenCl,
                sys::GPUKIT_BACKEND_HIP => Backend::Hip,
                _ => Backend::Other,
            },
            name: text(info.name),
            uuid: text(info.uuid),
            pci_address: text(info.pci_address),
            target: text(info.target),
            memory_bytes: info.memory_bytes,
            multiprocessors: info.multiprocessors,
            warp_size: info.warp_size,
            max_threads_per_block: info.max_threads_per_block,
            max_shared_bytes: info.max_shared_bytes,
            handle: handle as usize,
        })
    }
}

handle! {
    /// Where buffers, modules and streams live. They keep it alive.
    pub Context(gpukit_context), gpukit_context_destroy
}

impl Context {
    /// Opens the device's primary context, which other CUDA libraries share.
    pub fn new(device: &Device) -> Result<Self> {
        let device = device.as_raw();
        call!(gpukit_context_create(device, null()) => null_mut()).map(Self)
    }

    /// A context of its own on the CPU device, whose waits fail with
    /// [`ErrorKind::Check`](crate::ErrorKind::Check) after a race or a memory error in a kernel.
    pub fn checking(device: &Device) -> Result<Self> {
        let device = device.as_raw();
        let flags = sys::GPUKIT_CONTEXT_CHECK;
        let options = sys::gpukit_context_options { flags, ..Default::default() };
        call!(gpukit_context_create(device, &options) => null_mut()).map(Self)
    }

    /// The device that it is on.
    pub fn device(&self) -> Result<Device> {
        Device::described(call!(gpukit_context_get_device(self.0) => null_mut())?)
    }

    /// Waits for all its work.
    pub fn synchronize(&self) -> Result<()> {
        call!(gpukit_context_synchronize(self.0))
    }

    /// Gives cached memory back to the driver.
    pub fn trim(&self) -> Result<()> {
        call!(gpukit_context_trim(self.0))
    }
}
