// How tests steer the test CUPTI: a libcupti.so.13 that checks the order of calls, and counts
// nothing. Range r of the context enabled n-th has the value 1000 n + 10 r + m for metric m.
#pragma once

#include <string>
#include <vector>

namespace test {

struct CuptiState {
  std::vector<std::string> log;  // the functions called
  std::string failing;           // this function, once it has been called `failing_after` times
  int failing_after = 0;
  int failure = 0;  // a CUptiResult
  int misuses = 0;
  int attached = 0;
  int hosts = 0;
  int enabled_so_far = 0;
  unsigned dropped_ranges = 0;
};

}  // namespace test
