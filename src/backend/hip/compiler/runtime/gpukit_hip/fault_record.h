// What a failing kernel writes to the host's memory. Stored images hold code that writes this, so
// it never changes.
#pragma once

namespace gpukit_hip {

struct FaultRecord {
  unsigned written;  // set last
  unsigned line;
  unsigned block[3];
  unsigned thread[3];
  char what[496];
  char file[496];
};

}  // namespace gpukit_hip
