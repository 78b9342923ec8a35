// PoCL generates a kernel's code on a thread of its own, when it is first launched in a shape. An
// exit meanwhile destroys that compiler's statics under it. They are made on first use, so no exit
// handler can be sure to run before that; but the main thread's thread_local destructors do.
#pragma once

#include "backend/opencl/api.hpp"

namespace gpukit::backend::opencl {

// An exit waits a while for this launch to end, without calling the driver.
void hold_exit_for(const EventRef& launch);

// On the main thread, moves that wait before every exit handler. Elsewhere it does nothing.
void hold_exit_early();

}  // namespace gpukit::backend::opencl
