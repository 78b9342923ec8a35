// The commands that make an image: compile and link.
#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <gpukit/gpukit.hpp>
#include <iostream>
#include <sstream>

#include "commands.hpp"
#include "outputs.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

struct Request {
  std::vector<std::string> files;
  std::vector<std::string> targets;  // each once
  std::string output;
  std::string depfile;
  std::string array;  // if given, the output is a header that defines it
  gpukit_format format = GPUKIT_FORMAT_DEFAULT;
  bool quiet = false;
  gpukit::CompileOptions options;
  std::vector<std::string> link_options;

  [[nodiscard]] std::string target_list() const {
    std::string list;
    for (const auto& target : targets) list += (list.empty() ? "" : ",") + target;
    return list;
  }
};

gpukit_format format_named(std::string_view name) {
  if (name == "ptx") return GPUKIT_FORMAT_PTX;
  if (name == "cubin") return GPUKIT_FORMAT_CUBIN;
  if (name == "fatbin") return GPUKIT_FORMAT_FATBIN;
  return name == "ltoir" ? GPUKIT_FORMAT_LTOIR : GPUKIT_FORMAT_DEFAULT;
}

std::vector<Option> options_for(const std::string& command, Request& request) {
  const auto set = [](std::string& text) { return [&text](auto& value) { text = value; }; };
  const auto add = [](auto& list) { return [&list](auto& value) { list.push_back(value); }; };
  const auto flag = [&request](std::uint32_t bit) {
    return [&request, bit](auto&) { request.options.flags |= bit; };
  };
  const auto emit = [&request](const std::string& name) {
    request.format = format_named(name);
    if (request.format == GPUKIT_FORMAT_DEFAULT) {
      throw UsageError("--emit takes ptx, cubin, fatbin or ltoir, not \"" + name + '"');
    }
  };
  const auto arch = [&request](const std::string& list) {
    std::istringstream items{list};
    for (std::string target; std::getline(items >> std::ws, target, ',');) {
      std::erase(request.targets, target);
      request.targets.push_back(target);
    }
  };
  return {{"--arch", true, arch},
          {"-o", true, set(request.output)},
          {"--depfile", true, set(request.depfile)},
          {"--embed", true, set(request.array)},
          {"--emit", true, emit},
          {"-I", true, add(request.options.include_paths)},
          {"-D", true, add(request.options.defines)},
          {"-X", true, add(request.options.raw_options)},
          {"--kernel", true, add(request.options.kernel_names)},
          {"--debug", false, flag(GPUKIT_COMPILE_DEBUG)},
          {"--check", false, flag(GPUKIT_COMPILE_CHECK)},
          {"--line-info", false, flag(GPUKIT_COMPILE_LINE_INFO)},
          {"--no-cache", false, flag(GPUKIT_COMPILE_NO_CACHE)},
          {"--quiet", false, [&request](auto&) { request.quiet = true; }},
          command == "link" ? Option{"--link-option", true, add(request.link_options)}
                            : Option{"--relocatable", false, flag(GPUKIT_COMPILE_RELOCATABLE)}};
}

bool is_identifier(const std::string& name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::all_of(name, fits) && name.find_first_of("0123456789") != 0;
}

void check_not_overwritten(const Request& request, Words inputs, const std::string& what) {
  const auto check = [&](const std::string& option, const std::string& path) {
    std::error_code none;
    const auto same = std::ranges::find_if(
        inputs, [&](const auto& input) { return fs::equivalent(input, path, none); });
    if (same == inputs.end()) return;
    throw UsageError(option + " would overwrite " + what + ", \"" + *same + '"');
  };
  check("-o", request.output);
  check("--depfile", request.depfile);
}

void check_outputs(const Request& request) {
  if (request.output.empty() && !request.depfile.empty()) throw UsageError("--depfile needs -o");
  if (request.output.empty() && !request.array.empty()) throw UsageError("--embed needs -o");
  if (!request.depfile.empty() && fs::absolute(request.depfile).lexically_normal() ==
                                      fs::absolute(request.output).lexically_normal()) {
    throw UsageError("-o and --depfile name the same file, \"" + request.output + '"');
  }
  if (!is_identifier(request.array)) {
    throw UsageError("--embed takes a C identifier, not \"" + request.array + '"');
  }
  if (!request.array.empty() && request.format == GPUKIT_FORMAT_LTOIR) {
    throw UsageError("--embed is for an image that can be loaded, which LTO IR cannot");
  }
  check_not_overwritten(request, request.files, "the source");
}

gpukit_format implied_format(const Request& request) {
  const auto dot = request.output.rfind('.');
  const gpukit_format named =
      format_named(dot == std::string::npos ? "" : request.output.substr(dot + 1));
  if (named != GPUKIT_FORMAT_FATBIN && named != GPUKIT_FORMAT_DEFAULT) return named;
  // A fatbin needs code for a GPU.
  const auto is_gpu = [](const std::string& target) {
    return target.starts_with("sm_") || target.starts_with("compute_") || target.starts_with("gfx");
  };
  if (std::ranges::none_of(request.targets, is_gpu)) return GPUKIT_FORMAT_DEFAULT;
  return request.array.empty() ? named : gpukit_format{GPUKIT_FORMAT_FATBIN};
}

Request parse(const std::string& command, Words words) {
  Request request;
  request.files = parse_options(command, words, options_for(command, request));
  std::erase(request.files, "");  // as from a script's "$UNSET"
  if (request.files.empty()) throw UsageError(command + " needs a file");
  if (request.targets.empty()) {
    throw UsageError(command + " needs an architecture, as in --arch sm_90");
  }
  if (request.format == GPUKIT_FORMAT_DEFAULT) request.format = implied_format(request);
  check_outputs(request);

  // Scripts rely on a later --arch overriding an earlier one, where only one can be meant.
  const bool holds_one =
      request.format != GPUKIT_FORMAT_DEFAULT && request.format != GPUKIT_FORMAT_FATBIN;
  if (holds_one && request.targets.size() > 1) {
    std::cerr << "gpukit: warning: of " << request.target_list() << ", only "
              << request.targets.back()
              << " is built, since only a fatbin holds several; use -o NAME.fatbin\n";
    request.targets = {request.targets.back()};
  }
  return request;
}

void write_outputs(const Request& request, const gpukit::Image& image) {
  if (request.output.empty()) return;
  const auto [headers, complete] = image.headers();
  check_not_overwritten(request, headers, "a header of the source");
  // The depfile comes first: a new output beside an old list could stay stale for good.
  if (!request.depfile.empty()) {
    write_file(request.depfile, depfile_text(request.output, request.files, headers, complete));
    if (!complete) {
      std::cerr << "gpukit: warning: not all that " << request.output
                << " depends on is known, so its depfile has it made again in every build\n";
    }
  }
  write_file(request.output, request.array.empty()
                                 ? image.bytes()
                                 : embedding_header(request.array, image.bytes()));
}

// The library's messages number a link's inputs.
std::string with_input_names(const std::string& message, Words files) {
  std::string names;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string input = "input " + std::to_string(i + 1);
    if (message.find(input) != std::string::npos) names += '\n' + input + " is " + files[i];
  }
  return message + names;
}

void print_log(const gpukit::Image& image) {
  if (!image.log().empty()) std::cerr << image.log() << '\n';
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

bool is_source(const fs::path& file) {
  const auto ending = file.extension();
  return ending == ".cu" || ending == ".cpp" || ending == ".cc" || ending == ".cxx";
}

gpukit::Image read_image(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read \"" + path + '"');
  if (fs::is_directory(path)) throw std::runtime_error('"' + path + "\" is a folder, not a file");
  std::ostringstream bytes;
  bytes << file.rdbuf();
  try {
    return gpukit::Image{bytes.view()};
  } catch (const gpukit::Error&) {
    const bool is_text = bytes.view().find('\0') == std::string_view::npos;
    throw std::runtime_error(
        path + ": " + gpukit_last_error_message() +
        (is_text ? "\nlink compiles a file whose name ends in .cu, .cpp, .cc or .cxx" : ""));
  }
}

gpukit::Image link_for(const std::string& target, const Request& request) {
  gpukit::CompileOptions options = request.options;
  options.flags |= GPUKIT_COMPILE_RELOCATABLE;
  const gpukit_format format =
      target.starts_with("compute_") ? GPUKIT_FORMAT_LTOIR : GPUKIT_FORMAT_DEFAULT;
  std::vector<gpukit::Image> inputs;
  for (const std::string& file : request.files) {
    if (!is_source(file)) {
      inputs.push_back(read_image(file));
      continue;
    }
    print_log(inputs.emplace_back(gpukit::Image::compile_file(target, format, file, options)));
    // A template can be named only in a source that has it.
    options.kernel_names.clear();
  }
  try {
    return gpukit::Image::link(target, {inputs.begin(), inputs.end()},
                               {request.options.flags, request.link_options});
  } catch (const gpukit::Error&) {
    throw std::runtime_error(with_input_names(gpukit_last_error_message(), request.files));
  }
}

}  // namespace

void compile(Words words) {
  Request request = parse("compile", words);
  if (request.files.size() > 1) {
    throw UsageError("compile takes one file, and \"" + request.files[1] +
                     "\" is a second; link takes several");
  }
  const auto make = [&](gpukit_format format) {
    return gpukit::Image::compile_file(request.target_list(), format, request.files.front(),
                                       request.options);
  };
  gpukit::Image image = make(request.format);
  print_log(image);
  if (request.format == GPUKIT_FORMAT_DEFAULT && image.format() == GPUKIT_FORMAT_PTX) {
    std::cerr << "gpukit: the image is PTX for " << image.target() << '\n';
  }
  write_outputs(request, image);
  if (request.quiet) return;

  // LTO IR does not show its kernels, but the same source as PTX does.
  if (image.format() == GPUKIT_FORMAT_LTOIR) {
    request.options.flags |= GPUKIT_COMPILE_RELOCATABLE;
    image = make(GPUKIT_FORMAT_PTX);
  }
  print_kernels(image);
}

void link(Words words) {
  const Request request = parse("link", words);
  const bool is_virtual = request.targets.back().starts_with("compute_");
  if (request.format == GPUKIT_FORMAT_LTOIR ||
      request.format == (is_virtual ? GPUKIT_FORMAT_CUBIN : GPUKIT_FORMAT_PTX)) {
    throw UsageError("link makes a cubin for sm_XX, PTX for compute_XX, or a fatbin of those");
  }
  std::vector<gpukit::Image> parts;
  parts.reserve(request.targets.size());
  for (const std::string& target : request.targets) parts.push_back(link_for(target, request));
  const gpukit::Image image = parts.size() > 1 || request.format == GPUKIT_FORMAT_FATBIN
                                  ? gpukit::Image::bundle({parts.begin(), parts.end()})
                                  : std::move(parts.front());
  if (!image.log().empty()) {
    std::cerr << with_input_names(std::string{image.log()}, request.files) << '\n';
  }
  write_outputs(request, image);
  if (!request.quiet) print_kernels(image);
}

}  // namespace cli
