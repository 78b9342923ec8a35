#include <cerrno>
#include <filesystem>
#include <fstream>
#include <gpukit/gpukit.hpp>
#include <iostream>
#include <map>
#include <optional>

#include "commands.hpp"

namespace cli {
namespace {

struct Request {
  std::string file;
  std::string target;
  std::string output;
  gpukit_format format = GPUKIT_FORMAT_DEFAULT;
  gpukit::CompileOptions options;
};

// The value of "--name value", "--name=value", "-N value" or "-Nvalue".
std::optional<std::string> take_value(Words& rest, const std::string& name) {
  const std::string& word = rest.front();
  const std::string joined = name.size() == 2 ? name : name + '=';
  std::string value;
  if (word == name) {
    if (rest.size() > 1) value = (rest = rest.subspan(1)).front();
  } else if (word.starts_with(joined)) {
    value = word.substr(joined.size());
  } else {
    return std::nullopt;
  }
  if (value.empty()) throw UsageError(name + " needs a value");
  return value;
}

gpukit_format format_named(std::string_view name) {
  if (name == "ptx") return GPUKIT_FORMAT_PTX;
  if (name == "cubin") return GPUKIT_FORMAT_CUBIN;
  return name == "ltoir" ? GPUKIT_FORMAT_LTOIR : GPUKIT_FORMAT_DEFAULT;
}

void take_option(Words& rest, Request& request) {
  const std::map<std::string, std::uint32_t> flags{{"--debug", GPUKIT_COMPILE_DEBUG},
                                                   {"--line-info", GPUKIT_COMPILE_LINE_INFO},
                                                   {"--relocatable", GPUKIT_COMPILE_RELOCATABLE},
                                                   {"--no-cache", GPUKIT_COMPILE_NO_CACHE}};
  auto& options = request.options;
  if (const auto flag = flags.find(rest.front()); flag != flags.end()) {
    options.flags |= flag->second;
  } else if (const auto target = take_value(rest, "--arch")) {
    request.target = *target;
  } else if (const auto output = take_value(rest, "-o")) {
    request.output = *output;
  } else if (const auto folder = take_value(rest, "-I")) {
    options.include_paths.push_back(*folder);
  } else if (const auto define = take_value(rest, "-D")) {
    options.defines.push_back(*define);
  } else if (const auto raw = take_value(rest, "-X")) {
    options.raw_options.push_back(*raw);
  } else if (const auto name = take_value(rest, "--kernel")) {
    options.kernel_names.push_back(*name);
  } else if (const auto format = take_value(rest, "--emit")) {
    request.format = format_named(*format);
    if (request.format == GPUKIT_FORMAT_DEFAULT) {
      throw UsageError("--emit takes ptx, cubin or ltoir, not \"" + *format + '"');
    }
  } else {
    throw UsageError("compile has no option \"" + rest.front() + '"');
  }
}

Request parse(Words rest) {
  Request request;
  for (; !rest.empty(); rest = rest.subspan(1)) {
    if (rest.front().starts_with('-')) {
      take_option(rest, request);
    } else if (request.file.empty()) {
      request.file = rest.front();
    } else {
      throw UsageError("compile takes one file, and \"" + rest.front() + "\" is a second");
    }
  }
  if (request.file.empty()) throw UsageError("compile needs a file");
  if (request.target.empty()) throw UsageError("compile needs an architecture, as in --arch sm_90");
  if (std::error_code none; std::filesystem::equivalent(request.file, request.output, none)) {
    throw UsageError("-o would overwrite the source, \"" + request.file + '"');
  }
  if (const auto dot = request.output.rfind('.');
      request.format == GPUKIT_FORMAT_DEFAULT && dot != std::string::npos) {
    request.format = format_named(request.output.substr(dot + 1));
  }
  return request;
}

void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream file{path, std::ios::binary};
  file << bytes;
  file.close();
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot write \"" + path + '"');
}

std::string describe(const gpukit::Parameter& parameter) {
  if (!parameter.type_name.empty()) return parameter.type_name;
  if (parameter.kind == GPUKIT_PARAMETER_INTEGER_OR_POINTER) return "pointer or 8-byte integer";
  if (parameter.kind == GPUKIT_PARAMETER_POINTER) return "pointer";
  const std::string size = std::to_string(parameter.size) + "-byte ";
  if (parameter.kind == GPUKIT_PARAMETER_INTEGER) return size + "integer";
  return size + (parameter.kind == GPUKIT_PARAMETER_FLOAT ? "float" : "value");
}

void print_kernels(const gpukit::Image& image) {
  const auto kernels = image.kernels();
  if (kernels.empty()) std::cerr << "gpukit: there are no kernels; a template needs --kernel\n";
  for (const auto& kernel : kernels) {
    std::string list;
    for (const auto& each : kernel.parameters) list += (list.empty() ? "" : ", ") + describe(each);
    // An overload's name already holds its parameters.
    std::cout << kernel.name << (kernel.name.ends_with(')') ? "" : '(' + list + ')') << '\n';
  }
}

}  // namespace

void compile(Words words) {
  Request request = parse(words);
  const auto make = [&](gpukit_format format) {
    return gpukit::Image::compile_file(request.target, format, request.file, request.options);
  };
  gpukit::Image image = make(request.format);
  if (!image.log().empty()) std::cerr << image.log() << '\n';
  if (request.format == GPUKIT_FORMAT_DEFAULT && image.format() == GPUKIT_FORMAT_PTX) {
    std::cerr << "gpukit: the image is PTX for " << image.target() << '\n';
  }
  if (!request.output.empty()) write_file(request.output, image.bytes());

  // LTO IR does not show its kernels, but the same source as PTX does.
  if (image.format() == GPUKIT_FORMAT_LTOIR) {
    request.options.flags |= GPUKIT_COMPILE_RELOCATABLE;
    image = make(GPUKIT_FORMAT_PTX);
  }
  print_kernels(image);
}

}  // namespace cli
