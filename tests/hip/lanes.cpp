// Code for 32 lanes, on a GPU with 64, is right or is refused.
#include "hip.hpp"

namespace {

using test::hip::compile;

constexpr auto as_hip = "#include <hip/hip_runtime.h>\n";

std::string kernel_of(const std::string& body) {
  return "__global__ void k(int* x) {\nint v = x[threadIdx.x];\n" + body +
         "\nx[threadIdx.x] = v;\n}";
}

// Each of the lines gets an error of its own.
void check_refused(const std::string& start, const std::string& define,
                   const std::vector<std::string>& lines, const std::string& way_out) {
  test::hip::require_hiprtc();
  std::string body = "#line 1\n";
  for (const std::string& line : lines) body += line + '\n';
  const auto refusal = test::outcome_of([&] {
    compile("gfx90a", start + kernel_of(body),
            {.name = "a.hip", .defines = {define}, .raw_options = {"-ferror-limit=0"}});
  });
  CHECK_THAT(refusal, test::FailsWith(GPUKIT_ERROR_COMPILE, "64 lanes", way_out));
  for (std::size_t i = 0; i < lines.size(); ++i) {
    CAPTURE(lines[i]);
    const std::size_t at = refusal.message.find("a.hip:" + std::to_string(i + 1) + ':');
    REQUIRE(at != std::string::npos);
    CHECK_THAT(refusal.message.substr(at, refusal.message.find('\n', at) - at),
               test::Contains("width of a warp") || test::Contains("poisoned"));
  }
}

gpukit::Context on_cpu() {
  return gpukit::Context{gpukit::Device::find("cpu")};
}

}  // namespace

TEST_CASE("each half of a wavefront does what a warp does, and the whole what one of 64 would") {
  test::hip::run_checks(on_cpu(), "wavefront.cu",
                        {"__GPUKIT_WAVEFRONT__=64", "__GPUKIT_LANES_STATED__=1",
                         GENERATE("__GPUKIT_WARP__=32", "__GPUKIT_WARP__=64")});
}

TEST_CASE("the arithmetic that AMD's GPUs get rounds as CUDA's does") {
  test::hip::run_checks(on_cpu(), "rounding.cu");
}

TEST_CASE("the CPU device takes HIP source, with 32 lanes") {
  test::hip::run_checks(on_cpu(), "dialect.hip", {"GPUKIT_WARP_SIZE=any"});
  CHECK_FAILS(compile("cpu", as_hip + kernel_of(""), {.defines = {"GPUKIT_WARP_SIZE=64"}}),
              GPUKIT_ERROR_UNSUPPORTED, "64 lanes");
}

TEST_CASE("a warp has 32 lanes in CUDA source, and in any source as many as are stated") {
  test::hip::require_hiprtc();
  const auto [target, start, define, lanes] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"gfx90a", "#if 0\n#include <hip/hip_runtime.h>\n#endif\n", "A", "32"},
          {"gfx90a", as_hip, "GPUKIT_WARP_SIZE=32", "32 && __AMDGCN_WAVEFRONT_SIZE == 32"},
          {"gfx90a", "", "GPUKIT_WARP_SIZE=64", "64 && __AMDGCN_WAVEFRONT_SIZE == 64"},
          {"gfx90a", as_hip, "GPUKIT_WARP_SIZE=any", "64"},
          {"gfx1100", as_hip, "A", "32"},
      }));
  CAPTURE(target, start, define);
  const std::string shuffle = define == "A" && start != as_hip ? "" : "v = __shfl(v, __any(v));";
  CHECK_NOTHROW(compile(target,
                        start + kernel_of("static_assert(warpSize == " + lanes + ");" + shuffle),
                        {.defines = {define}}));
}

TEST_CASE("a width that the GPU lacks, or that comes too late, is refused") {
  test::hip::require_hiprtc();
  CHECK_FAILS(compile("gfx1100", kernel_of(""), {.defines = {"GPUKIT_WARP_SIZE=64"}}),
              GPUKIT_ERROR_INVALID_ARGUMENT, "gfx1100 has warps of 32");
  CHECK_FAILS(compile("gfx90a", "#define GPUKIT_WARP_SIZE 32\n" + kernel_of("")),
              GPUKIT_ERROR_INVALID_ARGUMENT, "too late");
}

TEST_CASE("HIP source must state its width before it can depend on one of 64") {
  const std::string start = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n";
  check_refused(
      start, "A",
      {"for (int by = 1 << 4; by > 0; by /= 2) v += __shfl_down(v, by) + x[64];",
       "{ auto votes = __ballot(v); unsigned cut = votes; v = cut; }", "v %= warpSize;",
       "v = __shfl(v, 0);", "v = __shfl_up(v, 1);", "v = __shfl_xor(v, 1);",
       "v = __shfl_sync(~0ULL, v, 0);", "v = __any(v);", "v = __match_any(v);", "v = __all(v);",
       "v = __ballot64(v);", "v = __lane_id();", "v = __activemask();",
       "v = __ballot_sync(~0ULL, v);", "v = __all_sync(~0ULL, v);",
       "v = __match_any_sync(~0ULL, v);", "v = __match_all_sync(~0ULL, v, x);",
       "v = __reduce_add_sync(~0ULL, v);", "v = cooperative_groups::coalesced_threads().size();"},
      "GPUKIT_WARP_SIZE=32");
  check_refused(start, "A",
                {"v %= __AMDGCN_WAVEFRONT_SIZE;", "v = __lanemask_lt();",
                 "v = __builtin_amdgcn_readfirstlane(v);"},
                "GPUKIT_WARP_SIZE=any");
}

TEST_CASE("it need not for what is the same at every width") {
  test::hip::require_hiprtc();
  CHECK_NOTHROW(compile("gfx90a", as_hip + kernel_of(R"(
    namespace cg = cooperative_groups;
    const int warpSize = 32;
    v += __shfl_xor(v, 16, warpSize) + __shfl_down_sync(0xffffffff, v, 1, 8) + v % 32;
    __syncwarp();
    v += cg::tiled_partition<32>(cg::this_thread_block()).shfl_down(v, 1);)")));
}

TEST_CASE("what would span both warps of a wavefront is refused") {
  const std::vector<std::string> spanning{
      "v = __lanemask_lt();", "v = __builtin_amdgcn_readfirstlane(v);", "v = __ockl_lane_u32();",
      "v = __hip_ds_bpermute(0, v);", "v = __builtin_amdgcn_read_exec();"};
  check_refused(as_hip, "GPUKIT_WARP_SIZE=32", spanning, "GPUKIT_WARP_SIZE=64");
  check_refused("", "A", spanning, "GPUKIT_WARP_SIZE=64");
  check_refused("", "A", {"v = __shfl_down(v, 1);", "v = __shfl(v, 0, 64);", "v = __ballot(v);"},
                "GPUKIT_WARP_SIZE=32");
  check_refused("", "A",
                {"v = __shfl_xor_sync(~0U, v, x[0], 64);", "v = __shfl_sync(~0U, v, 40, 64);",
                 "v = __shfl_up_sync(~0U, v, 1, 64);", "v = __shfl_down_sync(~0U, v, 32, 64);"},
                "GPUKIT_WARP_SIZE=64");
}

TEST_CASE("a mask of the other width is refused") {
  test::hip::require_hiprtc();
  CHECK_FAILS(compile("gfx90a", as_hip + kernel_of("v = __shfl_sync(~0U, v, 0);"),
                      {.defines = {"GPUKIT_WARP_SIZE=any"}}),
              GPUKIT_ERROR_COMPILE, "this mask has 32 bits");
  CHECK_FAILS(compile("gfx90a", kernel_of("v = __shfl_down_sync(~0ULL, v, 32);")),
              GPUKIT_ERROR_COMPILE, "this mask has 64 bits");
}
