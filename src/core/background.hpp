// The core's three threads. They are separate so that neither a blocked driver nor a slow callback
// delays the reuse of memory.
#pragma once

#include <functional>

namespace gpukit::core::background {

// Calls `step` every few milliseconds, until it returns false. It must not block.
void repeat(std::function<bool()> step);

// For releases that may block in the driver.
void release(std::function<void()> task);

// For the user's callbacks, which run in order.
void call_back(std::function<void()> task);

}  // namespace gpukit::core::background
