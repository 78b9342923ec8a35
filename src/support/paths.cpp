#include "support/paths.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "support/basics.hpp"
#include "support/environment.hpp"

namespace gpukit::support {

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real{realpath(path.c_str(), nullptr),
                                                         &std::free};
  return real ? real.get() : "";
}

std::vector<std::string> folders_in(const char* variable) {
  const std::string list = environment(variable).value_or("");
  std::vector<std::string> folders;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(':', start), list.size());
    if (end > start) folders.push_back(list.substr(start, end - start));
  }
  return folders;
}

std::vector<std::string> matching(std::string_view folder, std::string_view pattern) {
  std::string escaped;
  for (const char c : folder) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  escaped += pattern;
  glob_t found{};
  const Finally release{[&] { globfree(&found); }};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only with GLOB_TILDE
  if (glob(escaped.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return {};
  const std::span names{found.gl_pathv, found.gl_pathc};
  std::vector<std::string> paths(names.begin(), names.end());
  std::ranges::sort(paths, [](auto& a, auto& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  return paths;
}

}  // namespace gpukit::support
