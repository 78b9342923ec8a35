// The manual's code builds and runs, and its links lead somewhere.
#include <filesystem>

#include "test.hpp"

namespace {

namespace fs = std::filesystem;

fs::path checkout() {
  return test::variable("GPUKIT_TEST_ROOT", ".");
}

std::vector<fs::path> pages() {
  std::vector<fs::path> all{checkout() / "README.md"};
  for (const auto& entry : fs::directory_iterator{checkout() / "docs"}) {
    if (entry.path().extension() == ".md") all.push_back(entry);
  }
  return all;
}

struct Found {
  std::string line_before;
  std::string text;
};

std::vector<Found> between(const std::string& page, const std::string& open, const char* close) {
  std::vector<Found> found;
  for (std::size_t at = 0; (at = page.find(open, at)) != std::string::npos; at += open.size()) {
    const std::size_t start = at + open.size();
    const std::size_t line = page.rfind('\n', at - 1) + 1;
    found.push_back(
        {page.substr(line, at - line), page.substr(start, page.find(close, start) - start)});
  }
  return found;
}

void check_runs(const std::string& code, bool is_c) {
  const test::TempFolder folder;
  const std::string library = test::variable("GPUKIT_TEST_LIBRARY_FOLDER");
  const auto built = test::run({is_c ? "cc" : "c++", is_c ? "-std=c99" : "-std=c++17", "-Wall",
                                "-Werror", "-I", checkout() / "include", "-o", folder / "program",
                                folder.write(is_c ? "main.c" : "main.cpp", code), "-L", library,
                                "-lgpukit", "-Wl,-rpath," + library});
  REQUIRE(built.out + built.err == "");
  const auto ran = test::run({"env", "-C", folder.path(), "./program"}, {{"GPUKIT_DEVICE", "cpu"}});
  INFO(ran.out << ran.err);
  CHECK(ran.exit_code == 0);
}

void check_block(const Found& block, bool is_c) {
  INFO(block.text);
  const auto excerpt_of = between(block.line_before, "<!-- from ", " -->");
  if (excerpt_of.empty()) return check_runs(block.text, is_c);
  CHECK_THAT(test::read_file(checkout() / excerpt_of.front().text), test::Contains(block.text));
}

}  // namespace

TEST_CASE("each C and C++ block of the manual is a program that runs, or part of an example") {
  for (const fs::path& page : pages()) {
    INFO(page);
    const std::string text = test::read_file(page);
    for (const Found& block : between(text, "\n```cpp\n", "```")) check_block(block, false);
    for (const Found& block : between(text, "\n```c\n", "```")) check_block(block, true);
  }
}

TEST_CASE("each link of the manual leads to a file") {
  for (const fs::path& page : pages()) {
    for (const Found& link : between(test::read_file(page), "](", ")")) {
      // A lambda in a code block looks like a link too.
      if (link.line_before.ends_with('[') || link.line_before.ends_with("[&")) continue;
      INFO(page << ": " << link.text);
      const std::string file = link.text.substr(0, link.text.find('#'));
      CHECK((file.starts_with("https:") || fs::exists(page.parent_path() / file)));
    }
  }
}
