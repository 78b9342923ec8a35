#include <filesystem>

#include "targets.hpp"
#include "test.hpp"

TEST_CASE("each parser accepts its seeds, but for those named bad, and survives their prefixes") {
  for (const auto& [name, target] : fuzz::targets()) {
    int seeds = 0;
    for (const auto& file : std::filesystem::directory_iterator{GPUKIT_FUZZ_SEEDS "/" + name}) {
      CAPTURE(file.path().string());
      const std::string input = test::read_file(file.path());
      CHECK(target(input) != file.path().filename().string().starts_with("bad"));
      for (std::size_t size = 0; size < input.size(); size += 1 + input.size() / 50) {
        CHECK_NOTHROW(target(input.substr(0, size)));
      }
      ++seeds;
    }
    CHECK(seeds > 0);
  }
}
