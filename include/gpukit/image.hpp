/**
 * @file
 * Compiling and linking, with or without a device, and the disk cache.
 */
#ifndef GPUKIT_IMAGE_HPP
#define GPUKIT_IMAGE_HPP

#include <gpukit/image.h>
#include <gpukit/kernel.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace gpukit {

/** A header held in memory. */
struct Header {
  std::string name;  ///< As written in `#include`.
  std::string text;  ///< Its contents.
};

/** As gpukit_compile_options. */
struct CompileOptions {
  std::uint32_t flags = 0;                   ///< `GPUKIT_COMPILE_` bits.
  std::string name{};                        ///< The source's file name in diagnostics.
  std::vector<std::string> include_paths{};  ///< Folders to search, in order.
  std::vector<Header> headers{};             ///< Found before any file.
  std::vector<std::string> defines{};        ///< Each "NAME" or "NAME=VALUE".
  std::vector<std::string> kernel_names{};   ///< Templates to instantiate: template_name().
  std::vector<std::string> raw_options{};    ///< For the compiler, one word each.
};

/** As gpukit_link_options. */
struct LinkOptions {
  std::uint32_t flags = 0;                 ///< `GPUKIT_COMPILE_` bits, but not relocatable.
  std::vector<std::string> raw_options{};  ///< For nvJitLink, one word each.
};

/** One kernel of an image. */
struct [[gnu::abi_tag("fields")]] ImageKernel {
  std::string name;                   ///< As in the source.
  std::string symbol;                 ///< As in the image.
  std::vector<Parameter> parameters;  ///< What a launch takes, in order.
};

/** The header files that an image was compiled from. @since 0.2 */
struct ImageHeaders {
  std::vector<std::string> paths;  ///< Absolute.
  bool complete = true;  ///< False if the compile may have depended on something else too.
};

namespace detail {

inline std::vector<gpukit_image> image_handles(const std::vector<Ref<gpukit_image>>& images) {
  std::vector<gpukit_image> handles;
  handles.reserve(images.size());
  for (const auto& image : images) handles.push_back(image.handle());
  return handles;
}

inline std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

// Calls `use` with the C form of the options, which lives only that long.
template <class Use>
void with_c_options(const CompileOptions& options, const Use& use) {
  const auto paths = c_strings(options.include_paths);
  const auto defines = c_strings(options.defines);
  const auto names = c_strings(options.kernel_names);
  const auto raw = c_strings(options.raw_options);
  std::vector<gpukit_header> headers;
  headers.reserve(options.headers.size());
  for (const Header& header : options.headers) {
    headers.push_back({header.name.c_str(), header.text.data(), header.text.size()});
  }
  auto result = sized<gpukit_compile_options>();
  result.flags = options.flags;
  result.name = null_if_empty(options.name);
  result.include_paths = paths.data();
  result.include_path_count = paths.size();
  result.headers = headers.data();
  result.header_count = headers.size();
  result.defines = defines.data();
  result.define_count = defines.size();
  result.kernel_names = names.data();
  result.kernel_name_count = names.size();
  result.raw_options = raw.data();
  result.raw_option_count = raw.size();
  use(&result);
}

}  // namespace detail

/** Compiled code, not tied to a device. */
class Image : public Handle<Image, gpukit_image, gpukit_image_destroy> {
 public:
  /** An empty object. */
  Image() = default;

  /** Checks and copies compiled code of any kind that gpukit_image_create() takes. */
  explicit Image(Bytes contents, Where where = {}) {
    GPUKIT_TRY(gpukit_image_create, contents.data(), contents.size(), output());
  }

  /**
   * Compiles for an architecture such as "sm_90", which needs no GPU, or a Device::target(). A list
   * such as "sm_80,sm_90,compute_90" gives a fatbin.
   */
  static Image compile(const std::string& target, gpukit_format format, std::string_view source,
                       const CompileOptions& options = {}, Where where = {}) {
    Image image;
    detail::with_c_options(options, [&](const gpukit_compile_options* c_options) {
      GPUKIT_TRY(gpukit_image_compile, target.c_str(), format, source.data(), source.size(),
                 c_options, image.output());
    });
    return image;
  }

  /** As compile(), from a file, whose folder is searched for its includes. */
  static Image compile_file(const std::string& target, gpukit_format format,
                            const std::string& path, const CompileOptions& options = {},
                            Where where = {}) {
    Image image;
    detail::with_c_options(options, [&](const gpukit_compile_options* c_options) {
      GPUKIT_TRY(gpukit_image_compile_file, target.c_str(), format, path.c_str(), c_options,
                 image.output());
    });
    return image;
  }

  /** Links images into one: `Image::link("sm_90", {first, second})`. */
  static Image link(const std::string& target, const std::vector<Ref<gpukit_image>>& inputs,
                    const LinkOptions& options = {}, Where where = {}) {
    const auto handles = detail::image_handles(inputs);
    const auto raw = detail::c_strings(options.raw_options);
    const gpukit_link_options c_options{sizeof c_options, options.flags, raw.data(), raw.size()};
    Image image;
    GPUKIT_TRY(gpukit_image_link, target.c_str(), handles.data(), handles.size(), &c_options,
               image.output());
    return image;
  }

  /** Puts builds of one program for different targets into a fatbin. @since 0.2 */
  static Image bundle(const std::vector<Ref<gpukit_image>>& inputs, Where where = {}) {
    const auto handles = detail::image_handles(inputs);
    Image image;
    GPUKIT_TRY(gpukit_image_bundle, handles.data(), handles.size(), image.output());
    return image;
  }

  /** What it holds. The bytes and text live as long as this object. */
  [[nodiscard]] gpukit_image_info info(Where where = {}) const {
    auto result = detail::sized<gpukit_image_info>();
    GPUKIT_TRY(gpukit_image_get_info, handle(), &result);
    return result;
  }
  /** What kind of code it is. */
  [[nodiscard]] gpukit_format format(Where where = {}) const { return info(where).format; }
  /** Such as "sm_90"; empty if unknown. */
  [[nodiscard]] std::string target(Where where = {}) const { return info(where).target; }
  /** The compiler's warnings. */
  [[nodiscard]] std::string log(Where where = {}) const { return info(where).log; }
  /** Whether it came from the disk cache. */
  [[nodiscard]] bool from_cache(Where where = {}) const { return info(where).from_cache != 0; }

  /** A copy of what to store, and later give to Module::load(). */
  [[nodiscard]] std::string bytes(Where where = {}) const {
    const gpukit_image_info facts = info(where);
    return {static_cast<const char*>(facts.bytes), facts.size};
  }

  /** The kernels that can be listed without a device. */
  [[nodiscard]] std::vector<ImageKernel> kernels(Where where = {}) const {
    std::vector<ImageKernel> all;
    for (std::uint32_t i = 0, count = info(where).kernel_count; i < count; ++i) {
      auto kernel = detail::sized<gpukit_image_kernel_info>();
      GPUKIT_TRY(gpukit_image_get_kernel_info, handle(), i, &kernel);
      const auto describe = [&](const auto& path, auto* parameter) {
        GPUKIT_TRY(gpukit_image_get_field_info, handle(), i, path.data(), path.size(), parameter);
      };
      all.push_back(
          {kernel.name, kernel.symbol, detail::list_parameters(kernel.parameter_count, describe)});
    }
    return all;
  }

  /** The header files that it was compiled from. @since 0.2 */
  [[nodiscard]] ImageHeaders headers(Where where = {}) const {
    std::uint32_t count = 0;
    gpukit_bool complete = 0;
    GPUKIT_TRY(gpukit_image_get_header_count, handle(), &count, &complete);
    ImageHeaders all{{}, complete != 0};
    for (std::uint32_t i = 0; i < count; ++i) {
      const char* path = nullptr;
      GPUKIT_TRY(gpukit_image_get_header_path, handle(), i, &path);
      all.paths.emplace_back(path);
    }
    return all;
  }
};

/** The state of the disk cache. */
inline gpukit_cache_info cache_info(Where where = {}) {
  auto info = detail::sized<gpukit_cache_info>();
  GPUKIT_TRY(gpukit_cache_get_info, &info);
  return info;
}

/** Removes the disk cache's entries. */
inline void clear_cache(Where where = {}) {
  check(gpukit_cache_clear(), "gpukit_cache_clear", where);
}

}  // namespace gpukit

#endif
