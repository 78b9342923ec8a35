#include "image/image.hpp"

#include <algorithm>
#include <set>

namespace gpukit::compile {
namespace {

void merge_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  std::set<std::string> all{names.begin(), names.end()};
  all.insert(more.begin(), more.end());
  names.assign(all.begin(), all.end());
}

}  // namespace

const char* format_name(gpukit_format format) {
  switch (format) {
    case GPUKIT_FORMAT_PTX: return "PTX";
    case GPUKIT_FORMAT_CUBIN: return "a cubin";
    case GPUKIT_FORMAT_FATBIN: return "a fatbin";
    case GPUKIT_FORMAT_LTOIR: return "LTO IR";
    case GPUKIT_FORMAT_CPU: return "an image for the CPU device";
    case GPUKIT_FORMAT_OPENCL: return "an OpenCL binary";
    case GPUKIT_FORMAT_OBJECT: return "an object file";
    case GPUKIT_FORMAT_ARCHIVE: return "an archive";
    case GPUKIT_FORMAT_HIP: return "an AMD code object";
    default: return "an image";
  }
}

std::vector<std::string> split_targets(std::string_view list) {
  std::vector<std::string> targets;
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    std::string item{list.substr(start, end - start)};
    item.erase(0, item.find_first_not_of(' '));
    item.erase(item.find_last_not_of(' ') + 1);
    if (std::ranges::count(targets, item) == 0) targets.push_back(std::move(item));
  }
  return targets;
}

void add_origins(Image& whole, const Image& part) {
  merge_names(whole.unnamed_templates, part.unnamed_templates);
  merge_names(whole.headers, part.headers);
  whole.headers_complete = whole.headers_complete && part.headers_complete;
}

}  // namespace gpukit::compile
