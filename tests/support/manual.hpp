// The pages of the manual, and their blocks of code.
#pragma once

#include <filesystem>
#include <sstream>

#include "test.hpp"

namespace test {

inline std::filesystem::path checkout() {
  return variable("GPUKIT_TEST_ROOT", ".");
}

inline std::vector<std::filesystem::path> manual_pages() {
  std::vector all{checkout() / "README.md", checkout() / "examples/README.md"};
  for (const auto& entry : std::filesystem::directory_iterator{checkout() / "docs"}) {
    if (entry.path().extension() == ".md") all.push_back(entry);
  }
  return all;
}

struct Block {
  std::string language;
  std::string text;
  std::string note;  // of a comment on the line before it: "from examples/first.cpp"
};

inline std::vector<Block> blocks_of(const std::filesystem::path& page) {
  std::vector<Block> blocks;
  std::istringstream lines{read_file(page)};
  for (std::string line, before; std::getline(lines, line); before = line) {
    if (!line.starts_with("```")) continue;
    Block& block = blocks.emplace_back(Block{line.substr(3), "", ""});
    if (before.starts_with("<!-- ")) block.note = before.substr(5, before.size() - 9);
    while (std::getline(lines, line) && line != "```") block.text += line + '\n';
  }
  return blocks;
}

}  // namespace test
