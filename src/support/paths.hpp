// Looking for files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpukit::support {

bool exists(const std::string& path);

// "" if there is no such file.
std::string real_path(const std::string& path);

// The folders of a variable that lists them with colons.
std::vector<std::string> folders_in(const char* variable);

// The highest version first. Only `pattern` may hold wildcards.
std::vector<std::string> matching(std::string_view folder, std::string_view pattern);

}  // namespace gpukit::support
