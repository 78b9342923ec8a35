// The real CUPTI's lists of metrics, which need no GPU.
#include <gpukit/gpukit.hpp>

#include <algorithm>

#include "test.hpp"

using namespace gpukit;

namespace {

void require_cupti() {
  const auto cupti = dependency("cupti");
  if (cupti.available == 0) SKIP(cupti.problem);
}

}  // namespace

TEST_CASE("a chip's metrics are listed and described with no GPU") {
  require_cupti();
  const auto all = metrics("GH100");
  REQUIRE(all.size() > 1000);
  CHECK(std::string{all[0].name} == "inst_executed");
  CHECK(std::string{all[0].full_name} == "smsp__inst_executed.sum");
  CHECK_THAT(all[0].description, test::Contains("instructions executed"));
  CHECK_THAT(all[0].suffixes, test::Contains(".avg", ".sum.per_second"));
  for (const char* name : {"warps_launched", "duration", "dram_bytes", "dram_bytes_read",
                           "dram_bytes_written", "occupancy", "sm_throughput", "l2_hit_rate"}) {
    CHECK(std::string{metric("gh100", name).description}.size() > 5);
  }
  const auto misnamed = std::ranges::count_if(all, [](const gpukit_metric_info& one) {
    gpukit_metric_info again = one;
    return gpukit_metric_find("GH100", one.full_name, &again) != GPUKIT_OK;
  });
  INFO(gpukit_last_error_message());
  CHECK(misnamed == 0);
  CHECK_THAT(metric("GH100", "dram_bytes").unit, test::Contains("byte"));
  CHECK(std::string{metric("GH100", "occupancy").unit} == "percent");
}

TEST_CASE("every short name means something on each GPU of the last generations") {
  require_cupti();
  for (const char* name : {"GA100", "GA102", "AD102", "GH100", "GB100", "GB202"}) {
    // An older CUPTI does not know the later chips.
    if (test::Contains("knows no chip").match(test::outcome_of([&] {
                                                return metric(name, "duration");
                                              }).message)) {
      continue;
    }
    for (const char* one :
         {"inst_executed", "warps_launched", "duration", "dram_bytes", "dram_bytes_read",
          "dram_bytes_written", "occupancy", "sm_throughput", "l2_hit_rate"}) {
      CAPTURE(name, one);
      CHECK_NOTHROW(metric(name, one));
    }
  }
}

TEST_CASE("an unknown metric or chip gets suggestions") {
  require_cupti();
  constexpr auto not_found = GPUKIT_ERROR_NOT_FOUND;
  CHECK_FAILS(metric("GH100", "inst_exectued"), not_found, "are: inst_executed",
              "sm__inst_executed");
  CHECK_FAILS(metric("GH100", "dram__byte.sum"), not_found, "dram__bytes");
  CHECK_FAILS(metric("GH100", "dram__bytes.summ"), not_found, "suffix", "are: .sum");
  CHECK_FAILS(metric("GH100", ""), not_found, "no metric");
  CHECK_FAILS(metrics("H100"), not_found, "\"H100\"", "GH100");
}
