// The source folders form layers.
#include <filesystem>
#include <sstream>

#include "test.hpp"

namespace {

// A folder includes only from itself and from those before it. A subfolder that is not listed
// counts as part of its parent.
const std::vector<std::string> layers{
    "include/",           "src/support/",     "src/image/",
    "src/compile/",       "src/backend/",     "src/core/device/",
    "src/core/lifetime/", "src/core/memory/", "src/core/objects/",
    "src/core/work/",     "src/core/graph/",  "src/core/collectives/",
    "src/core/tools/",    "src/core/",        "capi/",
    "src/cli/",
};

// The place in `order` of the innermost folder that holds the file; past the last if none does.
std::size_t layer_of(const std::vector<std::string>& order, const std::string& file) {
  std::size_t found = order.size();
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (file.starts_with(order[i]) &&
        (found == order.size() || order[i].starts_with(order[found]))) {
      found = i;
    }
  }
  return found;
}

// The project's files that `file` includes. All paths are relative to `top`.
std::vector<std::string> includes_of(const std::filesystem::path& top,
                                     const std::filesystem::path& file) {
  std::vector<std::string> found;
  std::istringstream lines{test::read_file(top / file)};
  for (std::string line; std::getline(lines, line);) {
    std::erase(line, ' ');
    if (!line.starts_with("#include\"") && !line.starts_with("#include<")) continue;
    const std::string name = line.substr(9, line.find_first_of("\">", 9) - 9);
    for (const std::filesystem::path& folder : {file.parent_path(), {"include"}, {""}, {"src"}}) {
      if (!is_regular_file(top / folder / name)) continue;
      found.push_back((folder / name).lexically_normal());
      break;
    }
  }
  return found;
}

std::string breaches(const std::filesystem::path& top, const std::vector<std::string>& order) {
  std::string all;
  for (const char* folder : {"include", "src", "capi"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator{top / folder}) {
      const std::string file = entry.path().lexically_relative(top);
      if (!entry.is_regular_file() || file.ends_with("meson.build")) continue;
      const std::size_t own = layer_of(order, file);
      if (own == order.size()) all += file + " is in no listed folder\n";
      for (const std::string& used : includes_of(top, file)) {
        if (layer_of(order, used) > own) ((all += file) += " includes ") += used + '\n';
      }
    }
  }
  return all;
}

}  // namespace

TEST_CASE("each source folder uses only those before it") {
  const std::filesystem::path top = test::variable("GPUKIT_TEST_ROOT", ".");
  for (const std::string& folder : layers) CHECK(is_directory(top / folder));
  CHECK(breaches(top, layers) == "");
}

TEST_CASE("a breach of the layers is found, however the include is spelt") {
  const std::vector<std::string> order{"include/", "src/a/low/", "src/a/high/", "src/a/", "capi/"};
  const test::TempFolder top;
  top.write("include/api.h", "#include <vector>");
  top.write("capi/api.cpp", "#include <api.h>\n#include \"a/high/x.hpp\"");
  top.write("src/a/high/x.hpp", "#include \"a/low/y.cpp\"");
  top.write("src/a/low/y.cpp", "// #include \"a/high/x.hpp\"");
  CHECK(breaches(top.path(), order) == "");
  top.write("src/a/low/y.cpp", GENERATE("#include \"a/high/x.hpp\"", "#  include <a/high/x.hpp>",
                                        "#include \"../high/x.hpp\"  // why"));
  CHECK(breaches(top.path(), order) == "src/a/low/y.cpp includes src/a/high/x.hpp\n");
  top.write("src/b/z.cpp", "");
  CHECK_THAT(breaches(top.path(), order), test::Contains("src/b/z.cpp is in no listed folder"));
}
