// Tests that expect no misuse mean something only if the test driver notices it.
#include <cudaTypedefs.h>

#include <future>

#include "control.hpp"
#include "test.hpp"

using test::driver::control;

#define CU(name, version) control().cu<PFN_cu##name##_v##version>("cu" #name)

namespace {

CUstream start() {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  REQUIRE(CU(Init, 2000)(0) == CUDA_SUCCESS);
  REQUIRE(CU(CtxCreate, 3020)(&context, 0, 0) == CUDA_SUCCESS);
  REQUIRE(CU(StreamCreateWithPriority, 5050)(&stream, CU_STREAM_NON_BLOCKING, 0) == CUDA_SUCCESS);
  return stream;
}

std::string only_misuse() {
  const auto all = control().misuses();
  return all.size() == 1 ? all[0] : std::to_string(all.size()) + " misuses";
}

}  // namespace

TEST_CASE("the test driver notices a dead handle and a missing context") {
  test::in_child({}, [] {
    CUstream stream = start();
    CHECK(control().live() == std::map<std::string, int>{{"context", 1}, {"stream", 1}});
    CHECK(CU(StreamDestroy, 4000)(stream) == CUDA_SUCCESS);
    CHECK(CU(StreamQuery, 2000)(stream) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(only_misuse() == "cuStreamQuery: a dead stream");
    CHECK(CU(CtxSetCurrent, 4000)(nullptr) == CUDA_SUCCESS);
    CHECK(CU(CtxSynchronize, 2000)() == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(only_misuse() == "cuCtxSynchronize: no context is current");
  });
}

TEST_CASE("the test driver holds work, and notices memory freed under it") {
  test::in_child({}, [] {
    CUstream stream = start();
    CUdeviceptr early = 0;
    CUdeviceptr late = 0;
    REQUIRE(CU(MemAlloc, 3020)(&early, 16) == CUDA_SUCCESS);
    REQUIRE(CU(MemAlloc, 3020)(&late, 16) == CUDA_SUCCESS);
    control().hold(stream);
    CHECK(CU(MemsetD8Async, 3020)(early, 1, 16, stream) == CUDA_SUCCESS);
    CHECK(CU(StreamQuery, 2000)(stream) == CUDA_ERROR_NOT_READY);
    CHECK(CU(MemFreeAsync, 11020)(early, nullptr) == CUDA_SUCCESS);

    auto releasing = std::async(std::launch::async, [] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      control().release();
    });
    CHECK(CU(MemFree, 3020)(late) == CUDA_SUCCESS);  // waits for unrelated work
    CHECK(CU(StreamQuery, 2000)(stream) == CUDA_SUCCESS);
    releasing.get();
    CHECK(only_misuse() == "queued work found its memory released");
  });
}

TEST_CASE("the test driver spoils a capture as the real one does") {
  test::in_child({}, [] {
    CUstream stream = start();
    CUgraph graph = nullptr;
    CUdeviceptr memory = 0;
    CHECK(CU(StreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) ==
          CUDA_SUCCESS);
    CHECK(CU(MemAlloc, 3020)(&memory, 16) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK(CU(StreamEndCapture, 10000)(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_THAT(only_misuse(), test::Contains("cuMemAlloc", "capture"));

    CHECK(CU(StreamBeginCapture, 10010)(stream, CU_STREAM_CAPTURE_MODE_RELAXED) == CUDA_SUCCESS);
    CHECK(CU(MemAlloc, 3020)(&memory, 16) == CUDA_SUCCESS);
    CHECK(CU(CtxSynchronize, 2000)() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK(CU(StreamEndCapture, 10000)(stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_THAT(only_misuse(), test::Contains("cuCtxSynchronize", "captured"));
  });
}

TEST_CASE("the test driver fails the call that it is told to, once") {
  test::in_child({}, [] {
    CUstream stream = start();
    control().fail("", CUDA_ERROR_UNKNOWN, 2);
    CHECK(CU(StreamQuery, 2000)(stream) == CUDA_SUCCESS);
    CHECK(control().failed().empty());
    CHECK(CU(CtxSynchronize, 2000)() == CUDA_ERROR_UNKNOWN);
    CHECK(control().failed() == "cuCtxSynchronize");
    CHECK(CU(CtxSynchronize, 2000)() == CUDA_SUCCESS);
  });
}
