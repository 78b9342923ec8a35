// Failed assertions and traps, which kernels write to a record for each device. See
// compiler/runtime/gpukit_hip/faults.h for their side.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string_view>

namespace gpukit::backend::hip {

// The variable that tells a module's code where the record is.
constexpr std::string_view fault_record_symbol = "_ZL21__gpukit_fault_record";

// Once, before all else here.
void watch_for_faults(int device_count);

// The address for that variable. The device is current.
std::uint64_t fault_record_of(int ordinal);

bool has_faulted(int ordinal);

// For a call that found work done: its result, or an error if a kernel on the device has failed.
CUresult or_fault(CUresult result, int ordinal);
// On the current device.
CUresult or_fault(CUresult result);

// Of the error that or_fault() last gave on this thread; null if it gave none.
const char* last_fault_text();

}  // namespace gpukit::backend::hip
