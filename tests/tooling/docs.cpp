// The manual's code builds and runs, and its links lead somewhere.
#include <regex>
#include <set>

#include "manual.hpp"

namespace {

namespace fs = std::filesystem;
using test::checkout;

std::string output_of_program(const test::Block& block) {
  const bool is_c = block.language == "c";
  const test::TempFolder folder;
  const std::string library = test::variable("GPUKIT_TEST_LIBRARY_FOLDER");
  const auto built = test::run({is_c ? "cc" : "c++", is_c ? "-std=c99" : "-std=c++17", "-Wall",
                                "-Werror", "-I", checkout() / "include", "-o", folder / "program",
                                folder.write(is_c ? "main.c" : "main.cpp", block.text), "-L",
                                library, "-lgpukit", "-Wl,-rpath," + library});
  REQUIRE(built.out + built.err == "");
  const auto ran = test::run({"env", "-C", folder.path(), "./program"}, {{"GPUKIT_DEVICE", "cpu"}});
  INFO(ran.out << ran.err);
  CHECK(ran.exit_code == 0);
  return ran.out;
}

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

// Without the blocks of code.
std::vector<std::string> prose_of(const fs::path& page) {
  std::vector<std::string> prose;
  std::istringstream lines{test::read_file(page)};
  bool in_block = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      in_block = !in_block;
    } else if (!in_block) {
      prose.push_back(line);
    }
  }
  return prose;
}

std::set<std::string> anchors_of(const fs::path& page) {
  static const std::regex marks{"^#+ |[^A-Za-z0-9_ -]"};
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor = std::regex_replace(line, marks, "");
    for (char& c : anchor) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
    anchors.insert(anchor);
  }
  return anchors;
}

}  // namespace

// The install suite runs the shell's blocks, pytest those in Python, and Cargo those in Rust. A
// block that says what it needs, such as an AMD GPU, is not run.
TEST_CASE("each block of the manual is a program that runs, its output, or part of a file") {
  for (const fs::path& page : test::manual_pages()) {
    std::string printed;
    for (const test::Block& block : test::blocks_of(page)) {
      INFO(page << ":\n" << block.text);
      if (block.note.starts_with("from ")) {
        CHECK_THAT(test::read_file(checkout() / block.note.substr(5)), test::Contains(block.text));
      } else if (block.note.starts_with("run by ")) {
        CHECK(fs::exists(checkout() / block.note.substr(7)));
      } else if (block.note == "printed by the program above") {
        CHECK(on_one_line(printed) == on_one_line(block.text));
      } else if (block.language == "c" || block.language == "cpp") {
        printed = output_of_program(block);
      } else if (!block.note.starts_with("needs ")) {
        const std::set<std::string> known{"sh", "python", "text"};
        const bool is_doctest = block.language == "rust" && page.filename() == "rust.md";
        CHECK((is_doctest || known.contains(block.language)));
      }
    }
  }
}

TEST_CASE("each link of the manual leads to a file, and to its heading") {
  static const std::regex link{R"(\]\(([^)#]*)#?([^)]*)\))"};
  for (const fs::path& page : test::manual_pages()) {
    for (const std::string& line : prose_of(page)) {
      for (std::sregex_iterator at{line.begin(), line.end(), link}; at != decltype(at){}; ++at) {
        if (at->str(1).starts_with("https:")) continue;
        INFO(page << ": " << at->str());
        const fs::path file = at->length(1) == 0 ? page : page.parent_path() / at->str(1);
        CHECK(fs::exists(file));
        if (at->length(2) != 0 && fs::exists(file)) CHECK(anchors_of(file).contains(at->str(2)));
      }
    }
  }
}

TEST_CASE("the README lists every page of the manual") {
  const std::string readme = test::read_file(checkout() / "README.md");
  for (const fs::path& page : test::manual_pages()) {
    const std::string name = page.lexically_relative(checkout());
    if (name != "README.md") CHECK_THAT(readme, test::Contains('(' + name + ')'));
  }
}
