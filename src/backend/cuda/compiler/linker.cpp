#include "backend/cuda/compiler/linker.hpp"

#include <nvJitLink.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "backend/cuda/compiler/target.hpp"
#include "backend/cuda/compiler/toolkit.hpp"
#include "backend/cuda/image/fatbin.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/cuda/image/notes.hpp"
#include "compile/cache/cache.hpp"
#include "compile/source/diagnostics.hpp"
#include "image/names.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace gpukit::backend::cuda {
namespace {

constexpr ToolkitPart linker_part{"nvJitLink", "libnvJitLink", "nvjitlink"};

constexpr auto not_found = std::string::npos;
constexpr const char* cause_is_printed =
    "\nThis version prints the cause, such as an undefined reference, to standard error.";

// It lies beside the linker, except in the wheels of CUDA 12, which have a folder each.
std::string device_runtime_for(const std::string& linker) {
  constexpr std::string_view wheel = "/nvjitlink/lib";
  std::string folder = linker.substr(0, linker.rfind('/'));
  if (folder.ends_with(wheel)) {
    folder.replace(folder.size() - wheel.size(), wheel.size(), "/cuda_runtime/lib");
  }
  return folder + "/libcudadevrt.a";
}

// nvJitLink 12.4 logs only "ERROR 9: finish", or another number.
bool names_no_cause(std::string_view log) {
  return log.starts_with("ERROR ") && log.ends_with(": finish") && log.find('\n') == not_found;
}

struct Location {
  std::string path = find_toolkit_library(linker_part);
  std::string device_runtime = device_runtime_for(path);
  std::string identity =
      path + ' ' + compile::file_identity(path) + ' ' + compile::file_identity(device_runtime);
};

struct LinkApi {
  LinkApi() {
    unsigned major = 0;
    unsigned minor = 0;
    if (Version(&major, &minor) == NVJITLINK_SUCCESS) {
      version = support::format("{}.{}", major, minor);
      takes_no_cache = major * 100 + minor >= 1206;
    }
  }

  support::SharedLibrary library =
      open_toolkit_library(linker_part, support::immortal<Location>().path);
  std::string version;
  bool takes_no_cache = false;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define GPUKIT_FUNCTION(name)       \
  decltype(&nvJitLink##name) name = \
      required_function<decltype(nvJitLink##name)>(library, "nvJitLink" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  GPUKIT_FUNCTION(AddData);
  GPUKIT_FUNCTION(Complete);
  GPUKIT_FUNCTION(Create);
  GPUKIT_FUNCTION(Destroy);
  GPUKIT_FUNCTION(GetErrorLog);
  GPUKIT_FUNCTION(GetErrorLogSize);
  GPUKIT_FUNCTION(GetInfoLog);
  GPUKIT_FUNCTION(GetInfoLogSize);
  GPUKIT_FUNCTION(GetLinkedCubin);
  GPUKIT_FUNCTION(GetLinkedCubinSize);
  GPUKIT_FUNCTION(GetLinkedPtx);
  GPUKIT_FUNCTION(GetLinkedPtxSize);
  GPUKIT_FUNCTION(Version);
#undef GPUKIT_FUNCTION
};

nvJitLinkInputType input_type(const compile::Image& image) {
  switch (image.format) {
    case GPUKIT_FORMAT_PTX: return NVJITLINK_INPUT_PTX;
    case GPUKIT_FORMAT_CUBIN: return NVJITLINK_INPUT_CUBIN;
    case GPUKIT_FORMAT_LTOIR: return NVJITLINK_INPUT_LTOIR;
    case GPUKIT_FORMAT_OBJECT: return NVJITLINK_INPUT_OBJECT;
    case GPUKIT_FORMAT_ARCHIVE: return NVJITLINK_INPUT_LIBRARY;
    case GPUKIT_FORMAT_FATBIN:
      if (compile::split_fatbin(image.bytes).has_cuda) return NVJITLINK_INPUT_FATBIN;
      [[fallthrough]];
    default:
      support::fail(GPUKIT_ERROR_UNSUPPORTED, "an image for \"{}\" cannot be linked with CUDA code",
                    image.target);
  }
}

// The option that nvJitLink needs for LTO IR is an error when none of it fits the target.
bool has_ltoir_for(const compile::Image& input, const Target& target) {
  const auto fits = [&](const std::string& each) {
    const auto built =
        each.starts_with("lto_") ? parse_target("sm" + each.substr(3)) : std::nullopt;
    return built && built->number <= target.number;
  };
  return input.format == GPUKIT_FORMAT_LTOIR ||
         std::ranges::any_of(compile::split_targets(input.target), fits);
}

std::vector<std::string> options_of(const compile::LinkJob& job) {
  std::vector<std::string> options{"-arch=" + job.target};
  const Target target = parse_target(job.target).value();
  const auto is_ltoir = [&](const auto& input) { return has_ltoir_for(*input, target); };
  if (std::ranges::any_of(job.inputs, is_ltoir)) options.emplace_back("-lto");
  if (target.is_virtual) options.emplace_back("-ptx");
  if ((job.flags & GPUKIT_COMPILE_DEBUG) != 0) {
    options.emplace_back("-g");
  } else if ((job.flags & GPUKIT_COMPILE_LINE_INFO) != 0) {
    options.emplace_back("-lineinfo");
  }
  options.insert(options.end(), job.raw_options.begin(), job.raw_options.end());
  return options;
}

class Link : support::Immovable {
 public:
  Link() = default;
  ~Link() {
    if (handle_ != nullptr) api_.Destroy(&handle_);
  }

  compile::Image run(const compile::LinkJob& job) {
    const auto options = options_of(job);
    auto words = c_strings(options);
    // Its own cache starts the driver, and gpukit's has already missed.
    if (api_.takes_no_cache) words.push_back("-no-cache");
    check(api_.Create(&handle_, static_cast<std::uint32_t>(words.size()), words.data()),
          "take the options " + support::join(options));
    std::set<std::string_view> archives;
    for (std::size_t i = 0; i < job.inputs.size(); ++i) {
      const compile::Image& input = *job.inputs[i];
      // Link lines often name an archive twice, and nvJitLink would take all of it each time.
      if (input.format == GPUKIT_FORMAT_ARCHIVE && !archives.insert(input.bytes).second) continue;
      add(input, names_.emplace_back(support::format("input {}", i + 1)), job.target);
    }
    check(api_.Complete(handle_), "link for " + job.target);

    const bool is_ptx = parse_target(job.target).value().is_virtual;
    compile::Image image = compile::inspect(is_ptx ? linked_ptx() : linked_cubin());
    if (!is_ptx) image.target = job.target;
    image.log = log();
    return image;
  }

 private:
  [[nodiscard]] std::string linked_cubin() const {
    std::size_t size = 0;
    check(api_.GetLinkedCubinSize(handle_, &size), "make a cubin");
    std::string bytes(size, '\0');
    check(api_.GetLinkedCubin(handle_, bytes.data()), "make a cubin");
    return bytes;
  }

  [[nodiscard]] std::string linked_ptx() const {
    std::size_t size = 0;
    check(api_.GetLinkedPtxSize(handle_, &size), "make PTX");
    std::string text(size, '\0');
    check(api_.GetLinkedPtx(handle_, text.data()), "make PTX");
    return text;
  }

  void add(const compile::Image& input, const std::string& name, const std::string& target) {
    std::size_t size = input.bytes.size();
    if (input.format == GPUKIT_FORMAT_PTX) ++size;
    if (input.format == GPUKIT_FORMAT_FATBIN) size = compile::split_fatbin(input.bytes).gpu.size();
    check(api_.AddData(handle_, input_type(input), input.bytes.c_str(), size, name.c_str()),
          support::format("read {} for {}; it is {}{}{}", name, target,
                          compile::format_name(input.format), input.target.empty() ? "" : " for ",
                          input.target));
  }

  void check(nvJitLinkResult result, const std::string& action) const {
    if (result == NVJITLINK_SUCCESS) return;
    std::string reason = log();
    if (names_no_cause(reason)) reason += cause_is_printed;
    if (reason.starts_with("ERROR 3: bad input"))  // from 12.4; later ones pass over it
      reason += "\nA cubin or fatbin must be compiled as relocatable.";
    throw support::Error(
        GPUKIT_ERROR_COMPILE,
        support::format("nvJitLink {} cannot {} (nvJitLinkResult {}){}{}", api_.version, action,
                        static_cast<int>(result), reason.empty() ? "" : ":\n", reason),
        result);
  }

  [[nodiscard]] std::string log() const {
    if (handle_ == nullptr) return "";
    std::string text =
        fetch(api_.GetErrorLogSize, api_.GetErrorLog) + fetch(api_.GetInfoLogSize, api_.GetInfoLog);
    std::erase(text, '\0');
    text.resize(text.find_last_not_of(" \n") + 1);
    return text;
  }

  [[nodiscard]] std::string fetch(decltype(LinkApi::GetErrorLogSize) get_size,
                                  decltype(LinkApi::GetErrorLog) get_text) const {
    std::size_t size = 0;
    if (get_size(handle_, &size) != NVJITLINK_SUCCESS || size == 0) return "";
    std::string text(size + 1, '\0');
    return get_text(handle_, text.data()) == NVJITLINK_SUCCESS ? text : "";
  }

  const LinkApi& api_ = support::immortal<LinkApi>();
  nvJitLinkHandle handle_ = nullptr;
  std::deque<std::string> names_;  // of the inputs, which nvJitLink does not copy
};

bool is_device_runtime(const compile::Image& input) {
  return input.format == GPUKIT_FORMAT_ARCHIVE &&
         input.bytes.find("cuda_device_runtime") != not_found;
}

// nvJitLink 12.4 does not name what is missing.
bool may_lack_device_runtime(std::string_view message) {
  return std::ranges::any_of(std::array{"reference to 'cuda", "reference to '__cuda",
                                        "function 'cuda", "function '__cuda", cause_is_printed},
                             [&](const char* sign) { return message.find(sign) != not_found; });
}

// The runtime would add 200 KiB of kernels to every image, and only a link can tell whether
// compressed code or LTO IR calls it. So it is left out of the first try.
compile::Image link_with_runtime_if_needed(compile::LinkJob job) {
  try {
    return Link{}.run(job);
  } catch (const support::Error& error) {
    const auto has_it = [](const auto& input) { return is_device_runtime(*input); };
    if (!may_lack_device_runtime(error.what()) || std::ranges::any_of(job.inputs, has_it)) throw;
    const std::string& path = support::immortal<Location>().device_runtime;
    if (!compile::stamp_of(path)) {
      throw support::Error(
          error.status(),
          support::format("{}\nA kernel that launches a kernel or calls the CUDA runtime needs {}, "
                          "which is not there; install it, or give a copy as an input.",
                          error.what(), path),
          error.native_code());
    }
    job.inputs.push_back(std::make_shared<compile::Image>(
        compile::inspect(support::read_file(path, compile::max_image_bytes))));
  }
  return Link{}.run(job);
}

// nvJitLink leaves undefined references in PTX, which would then fail on a later GPU only.
compile::Image link_to_ptx(const compile::LinkJob& job) {
  compile::Image ptx = Link{}.run(job);
  try {
    Link{}.run({ptx.target, 0, {std::make_shared<compile::Image>(ptx)}, {}});
  } catch (const support::Error& error) {
    if (!may_lack_device_runtime(error.what())) throw;
    throw support::Error(error.status(),
                         support::format("{}\nPTX cannot hold the device runtime, so code that "
                                         "launches a kernel links only for sm_ targets, not {}.",
                                         error.what(), job.target),
                         error.native_code());
  }
  return ptx;
}

// What the sources said of names and types is not in the linked bytes.
void inherit(compile::Image& image, const compile::Image& input) {
  compile::apply_hints(image, input.kernels);
  compile::apply_hints(image, input.hints);
  std::vector<compile::Kernel> globals;
  globals.reserve(input.globals.size());
  for (const auto& global : input.globals) globals.push_back({global, {}});
  compile::apply_hints(image, globals);
  compile::add_origins(image, input);
}

// nvJitLink passes over a cubin that is not relocatable, and says nothing.
void warn_of_lost_kernels(compile::Image& image, const compile::LinkJob& job) {
  const auto selects = [](const auto& option) { return option.find("kernels-used") != not_found; };
  if (std::ranges::any_of(job.raw_options, selects)) return;
  std::set<std::string_view> linked;
  for (const auto& kernel : image.kernels) linked.insert(kernel.symbol);
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const compile::Image& input = *job.inputs[i];
    if (input.format != GPUKIT_FORMAT_CUBIN && input.format != GPUKIT_FORMAT_FATBIN) continue;
    std::vector<std::string> lost;
    for (const auto& kernel : input.kernels) {
      if (!linked.contains(kernel.symbol)) lost.push_back(kernel.name);
    }
    // A fatbin also lists the kernels that only its other targets have.
    const bool has_others = compile::split_targets(input.target).size() > 1;
    if (lost.empty() || (has_others && lost.size() < input.kernels.size())) continue;
    compile::append_line(image.log,
                         support::format("gpukit: warning: the link leaves out {} of input {}; "
                                         "compile that input as relocatable",
                                         support::join(lost, 3), i + 1));
  }
}

}  // namespace

compile::Image link_images(const compile::LinkJob& job) {
  const Target target = parse_target(job.target).value();
  for (std::size_t i = 0; target.is_virtual && i < job.inputs.size(); ++i) {
    if (has_ltoir_for(*job.inputs[i], target)) continue;
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "only LTO IR links into PTX for {}, and input {} is {}; compile it to LTO IR, or "
                  "link a cubin for sm_{}{}",
                  job.target, i + 1, compile::format_name(job.inputs[i]->format), target.number,
                  target.suffix);
  }
  compile::Key key;
  key.add(support::immortal<Location>().identity).add(options_of(job));
  for (const auto& input : job.inputs) key.add(input_type(*input)).add(input->bytes);

  const auto make = [&] {
    return compile::Result{target.is_virtual ? link_to_ptx(job) : link_with_runtime_if_needed(job),
                           {}};
  };
  const bool cached = (job.flags & GPUKIT_COMPILE_NO_CACHE) == 0;
  compile::Image image = cached ? compile::through_cache(key, make) : make().image;
  for (const auto& input : job.inputs) inherit(image, *input);
  warn_of_lost_kernels(image, job);
  compile::write_notes(image);
  return image;
}

compile::Image assemble_ptx(const compile::Job& job) {
  compile::Image ptx = compile::inspect(job.text);
  const Target target = parse_target(job.target).value();
  if (const auto own = parse_target(ptx.target); own && own->number > target.number) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED, "{} is PTX for {}, which is too new for {}", job.name,
                  ptx.target, job.target);
  }
  const bool relocatable = (job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0;
  const bool assembles = !target.is_virtual && !relocatable;
  if (job.format == GPUKIT_FORMAT_PTX || (job.format == GPUKIT_FORMAT_DEFAULT && !assembles)) {
    return ptx;
  }
  if (!assembles || (job.format != GPUKIT_FORMAT_DEFAULT && job.format != GPUKIT_FORMAT_CUBIN)) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "{} is PTX, which cannot become {}{} for {}; link or load it as it is", job.name,
                  compile::format_name(job.format), relocatable ? " that is relocatable" : "",
                  job.target);
  }
  // The caller caches the result.
  return link_images({job.target,
                      job.flags | GPUKIT_COMPILE_NO_CACHE,
                      {std::make_shared<compile::Image>(std::move(ptx))},
                      job.raw_options});
}

Dependency::Found open_linker() {
  const LinkApi& api = support::immortal<LinkApi>();
  return {api.version, api.library.path()};
}

}  // namespace gpukit::backend::cuda
