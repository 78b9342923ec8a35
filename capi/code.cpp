#include "capi/code.hpp"

#include "backend/cuda/image/fatbin.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "capi/structs.hpp"
#include "compile/compiler.hpp"
#include "core/device/device.hpp"
#include "core/lifetime/reclaimer.hpp"
#include "core/tools/trace.hpp"
#include "image/types.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"

namespace gpukit::capi {
namespace {

std::string copy_bytes(const void* bytes, std::uint64_t size, std::uint64_t limit,
                       gpukit_status status, const char* what) {
  if (size > limit) {
    support::fail(status, "{} of {} is larger than the limit of {}", what,
                  support::format_bytes(size), support::format_bytes(limit));
  }
  const auto given = array_of(static_cast<const char*>(bytes), size, what);
  return {given.begin(), given.end()};
}

std::string copy_text(const char* text, std::uint64_t size, const char* what) {
  return copy_bytes(text, size, compile::max_source_bytes, GPUKIT_ERROR_INVALID_ARGUMENT, what);
}

std::string name_or(const gpukit_compile_options* options, const char* otherwise) {
  const char* name = read_struct(options).name;
  return name != nullptr && *name != '\0' ? name : otherwise;
}

compile::Image build_for(const std::string& target, gpukit_format format, compile::Job job) {
  compile::Compiler& compiler = core::compiler_for(target);
  const bool for_cuda = target.starts_with("sm_") || target.starts_with("compute_");
  if (!for_cuda && !compile::ptx_version(job.text).empty()) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "{} is PTX, which is code for an NVIDIA GPU; for \"{}\", compile its source",
                  job.name, target);
  }
  if (target != "cpu") {
    job.flags &= ~std::uint32_t{GPUKIT_COMPILE_CHECK};
  } else if (support::environment_flag("GPUKIT_CHECK")) {
    job.flags |= GPUKIT_COMPILE_CHECK;
  }
  job.target = target;
  job.format = format;
  return core::Reclaimer::retry(nullptr, [&] { return compile::build(compiler, job); });
}

// Each target has a cache entry of its own, so that adding one compiles no other again.
compile::Image build_fatbin(std::span<const std::string> targets, const compile::Job& job) {
  if (job.format != GPUKIT_FORMAT_DEFAULT && job.format != GPUKIT_FORMAT_FATBIN) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED, "several targets ({}) make a fatbin, not {}",
                  support::join(targets), compile::format_name(job.format));
  }
  // A misspelt target is refused before the others have taken their time.
  for (const std::string& target : targets) core::compiler_for(target);
  std::vector<compile::Image> parts;
  for (const std::string& target : targets) {
    // By default, an architecture that NVRTC does not know would become PTX unnoticed.
    const bool is_real = target.starts_with("sm_");
    parts.push_back(build_for(target, is_real ? GPUKIT_FORMAT_CUBIN : GPUKIT_FORMAT_DEFAULT, job));
  }
  return compile::bundle(parts);
}

}  // namespace

std::vector<std::string> copy_strings(const char* const* strings, std::uint64_t count,
                                      const char* what) {
  std::vector<std::string> copies;
  for (const char* string : array_of(strings, count, what)) {
    if (string == nullptr) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}[{}] is a null pointer", what, copies.size());
    }
    copies.emplace_back(string);
  }
  return copies;
}

Source source_from_text(const char* text, std::uint64_t size,
                        const gpukit_compile_options* options) {
  return {name_or(options, "source.cu"), "", copy_text(text, size, "the source")};
}

Source source_from_file(const char* path, const gpukit_compile_options* options) {
  const std::string file = required(path, "the path");
  const auto slash = file.rfind('/');
  return {name_or(options, path),
          slash == std::string::npos ? "." : file.substr(0, std::max<std::size_t>(slash, 1)),
          core::Reclaimer::retry(
              nullptr, [&] { return support::read_file(file, compile::max_source_bytes); })};
}

SharedImage compile_source(const std::string& target, gpukit_format format, Source source,
                           const gpukit_compile_options* options) {
  const auto chosen = read_struct(options);
  check_flags(chosen.flags, link_flags | GPUKIT_COMPILE_RELOCATABLE | GPUKIT_COMPILE_CHECK,
              "the compile's flags");
  if (format > GPUKIT_FORMAT_HIP) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is not a gpukit_format", format);
  }
  compile::Job job;
  job.name = std::move(source.name);
  job.folder = std::move(source.folder);
  job.text = std::move(source.text);
  job.format = format;
  job.flags = chosen.flags | source.flags;
  job.include_paths =
      copy_strings(chosen.include_paths, chosen.include_path_count, "include_paths");
  job.defines = copy_strings(chosen.defines, chosen.define_count, "defines");
  job.kernel_names = copy_strings(chosen.kernel_names, chosen.kernel_name_count, "kernel_names");
  job.raw_options = copy_strings(chosen.raw_options, chosen.raw_option_count, "raw_options");
  for (const gpukit_header& header : array_of(chosen.headers, chosen.header_count, "headers")) {
    job.headers.push_back({required(header.name, "a header's name"),
                           copy_text(header.text, header.size, "a header's text")});
  }
  const std::string name = job.name;
  const core::trace::Blocking traced{"compile", name};
  const auto targets = compile::split_targets(target);
  if ((job.flags & GPUKIT_COMPILE_CHECK) != 0 && std::ranges::count(targets, "cpu") == 0) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "checking needs the CPU device, but {} is compiled for \"{}\"; name the target "
                  "\"cpu\"",
                  name, target);
  }
  return std::make_shared<compile::Image>(targets.size() > 1 || format == GPUKIT_FORMAT_FATBIN
                                              ? build_fatbin(targets, job)
                                              : build_for(targets.front(), format, std::move(job)));
}

std::string copy_image_bytes(const void* bytes, std::uint64_t size) {
  return copy_bytes(bytes, size, compile::max_image_bytes, GPUKIT_ERROR_INVALID_IMAGE, "the image");
}

gpukit_parameter_info field_info(std::span<const compile::Parameter> parameters,
                                 const std::uint32_t* path, std::uint64_t length) {
  if (length == 0)
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "the path is empty; it begins with a parameter's index");
  check_index(*required(path, "the path"), parameters.size(), "parameter");
  const compile::Parameter* field = &parameters[*path];
  std::uint32_t offset = 0;
  for (const std::uint32_t index : std::span{path + 1, length - 1}) {
    check_index(index, field->field_count(), "field");
    const bool is_element = field->length != 0;
    field = &field->fields[is_element ? 0 : index];
    offset = is_element ? index * field->size : field->offset;
  }
  const compile::Elements elements = compile::elements_of(*field);
  return {.struct_size = 0,
          .kind = field->kind,
          .type = elements.lanes == 1 && elements.pointer_depth <= 1 ? elements.type : field->type,
          .size = field->size,
          .type_name = field->type_name.c_str(),
          .element = elements.type,
          .pointer_depth = elements.pointer_depth,
          .to_const = elements.to_const,
          .offset = offset,
          .field_count = static_cast<std::uint32_t>(field->field_count()),
          .is_array = field->length != 0};
}

}  // namespace gpukit::capi
