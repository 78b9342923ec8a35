// How tests steer the test driver: a libcuda.so.1 that is as strict as the real one and moves real
// bytes, but runs no kernels unless a test defines them. A suite gets it with `'driver': true`.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace test::driver {

// Change these before gpukit first uses CUDA, and so in a child process.
struct Settings {
  // Device 1 has the name and bus number of device 0, in another PCI domain, and is its peer.
  int devices = 3;
  int compute_major = 9;
  int compute_minor = 0;
  std::uint64_t memory_bytes = 8ULL << 30;
  int version = 13090;  // also hides newer functions, and refuses newer PTX
  bool pools = true;
  bool concurrent_managed = true;    // false on Windows and Jetson
  bool stub = false;                 // every call answers CUDA_ERROR_STUB_LIBRARY
  std::vector<std::string> missing;  // functions, as "cuMemPoolCreate"
};

// What a kernel that a test defines is given.
struct KernelCall {
  std::vector<std::string> arguments;
  std::map<std::string, void*> globals;  // of its module

  template <class T>
  [[nodiscard]] T get(std::size_t index) const {
    T value{};
    std::memcpy(static_cast<void*>(&value), arguments.at(index).data(), sizeof value);
    return value;
  }
};

// Does the whole grid's work. If it returns false it is still running, and is called again.
using KernelBody = std::function<bool(const KernelCall&)>;

class Control {
 public:
  virtual Settings& settings() = 0;

  // Starts a new log of the calls on all threads. With no log and no failure to come, launches
  // take a path that costs a few nanoseconds and does not look at their arguments.
  virtual void start_log() = 0;
  virtual std::vector<std::string> log() = 0;
  virtual std::size_t count(const std::string& function) = 0;

  // Makes the `nth` call from now (1 is the next) of `function`, or of any if that is "", return
  // `error`. One that releases something still does so.
  virtual void fail(const std::string& function, CUresult error, std::uint64_t nth = 1) = 0;
  // The function that fail() last hit; "" if it has not yet.
  virtual std::string failed() = 0;

  // Runs `step` once, on the thread that next calls `function`, before that call does anything.
  virtual void before(const std::string& function, std::function<void()> step) = 0;
  // How many threads are blocked in a call.
  virtual int waiting() = 0;

  // For the kernels of that symbol in every module.
  virtual void define_kernel(const std::string& symbol, KernelBody body) = 0;

  // Ends the log, and cancels a failure that is still to come.
  virtual void stop() = 0;

  // Work queued on the stream from now on stays pending until release().
  virtual void hold(void* stream) = 0;
  // So does every kernel launched from now on, and what is queued behind it.
  virtual void hold_kernels() = 0;
  // Lets one stream go on, or with null all of them, which also ends hold_kernels().
  virtual void release(void* stream = nullptr) = 0;

  // Faults a context, or with null all. As on a GPU, its device then starts no new context.
  virtual void fault(void* context = nullptr, CUresult error = CUDA_ERROR_ILLEGAL_ADDRESS) = 0;

  // The live objects by kind, with no zeros: "context", "stream", "event", "module", "memory",
  // "pool", "graph", "executable", "user object", "addresses", "physical memory", "array",
  // "texture" and "green context".
  virtual std::map<std::string, int> live() = 0;

  // Takes the list of what a correct program never does: a dead handle, no current context, memory
  // freed under pending work, a spoilt capture.
  virtual std::vector<std::string> misuses() = 0;

  // The driver's own functions, for playing another library: cu<PFN_cuInit_v2000>("cuInit").
  template <class Pointer>
  Pointer cu(const std::string& function) {
    return reinterpret_cast<Pointer>(address_of(function));
  }

 protected:
  ~Control() = default;
  virtual void* address_of(const std::string& function) = 0;
};

inline Control& control() {
  static Control* const found = [] {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, "test_driver_control") : nullptr;
    if (entry == nullptr)
      throw std::runtime_error("LD_LIBRARY_PATH lacks the test driver's folder");
    return reinterpret_cast<Control* (*)()>(entry)();
  }();
  return *found;
}

}  // namespace test::driver
