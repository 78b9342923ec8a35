#include "backend/cuda/image/inspect.hpp"

#include <elf.h>

#include <algorithm>
#include <functional>

#include "backend/cuda/image/formats.hpp"
#include "backend/hip/image/amd_image.hpp"
#include "compile/source/text.hpp"
#include "image/names.hpp"
#include "support/error.hpp"

namespace gpukit::compile {
namespace {

// PTX is text, and so may have been through an editor. NVIDIA's assembler refuses any character
// outside ASCII, even in a comment or a file's name, which is all that one can be part of.
bool decode_ptx(std::string& bytes) {
  try {
    bytes = decode_text(std::move(bytes), "PTX");
  } catch (const support::Error&) {
    return false;
  }
  std::ranges::replace_if(bytes, [](unsigned char c) { return c >= 0x80; }, '?');
  return !ptx_version(bytes).empty();
}

Image read_any(std::string& bytes) {
  switch (guess_format(bytes)) {
    case GPUKIT_FORMAT_CUBIN: return read_cubin(bytes);
    case GPUKIT_FORMAT_FATBIN: return read_fatbin(bytes);
    case GPUKIT_FORMAT_LTOIR: return read_ltoir(bytes);
    case GPUKIT_FORMAT_OBJECT: return read_object(bytes);
    case GPUKIT_FORMAT_ARCHIVE: return read_archive(bytes);
    case GPUKIT_FORMAT_HIP: return read_amd_image(bytes);
    default: break;
  }
  const std::size_t size = bytes.size();
  if (decode_ptx(bytes)) return read_ptx(bytes);
  support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                "the image of {} is not PTX, a cubin, a fatbin or LTO IR, nor an object file or "
                "archive, nor an AMD code object; source must be compiled, not loaded",
                support::format_bytes(size));
}

// Source can give an extern "C" kernel other parameters on each architecture.
bool contradicts(const Parameter& a, const Parameter& b) {
  return a.size != b.size ||
         (a.type_name != b.type_name && !a.type_name.empty() && !b.type_name.empty());
}

}  // namespace

void Contents::add_target(const std::string& target) {
  if (seen_targets_.insert(target).second) targets_.push_back(target);
}

void Contents::add(Image part) {
  for (auto& kernel : part.kernels) {
    const auto [place, fresh] = kernels_.emplace(kernel.symbol, image_.kernels.size());
    if (fresh) {
      image_.kernels.push_back(std::move(kernel));
      continue;
    }
    auto& known = image_.kernels[place->second].parameters;
    if (!std::ranges::equal(known, kernel.parameters, std::not_fn(contradicts))) {
      disputed_.insert(kernel.symbol);
    }
    refine(known, kernel.parameters);
    auto& block = image_.kernels[place->second].required_block;
    if (block != kernel.required_block) block = {};
    auto& unit = image_.kernels[place->second].grid_unit;
    if (unit != kernel.grid_unit) unit = GridUnit::unknown;
  }
  for (auto& global : part.globals) {
    if (globals_.insert(global.symbol).second) image_.globals.push_back(std::move(global));
  }
}

Image Contents::take(gpukit_format format) {
  for (const std::string& symbol : disputed_) {
    auto& parameters = image_.kernels[kernels_[symbol]].parameters;
    std::ranges::fill(parameters, Parameter{});
  }
  image_.format = format;
  image_.target = support::join(targets_);
  return std::move(image_);
}

gpukit_format guess_format(std::string_view bytes) {
  if (is_amd_image(bytes)) return GPUKIT_FORMAT_HIP;
  if (is_host_object(bytes)) return GPUKIT_FORMAT_OBJECT;
  if (bytes.starts_with(ELFMAG)) return GPUKIT_FORMAT_CUBIN;
  if (bytes.starts_with(fatbin_magic)) return GPUKIT_FORMAT_FATBIN;
  if (bytes.starts_with(ltoir_magic)) return GPUKIT_FORMAT_LTOIR;
  if (bytes.starts_with(archive_magic) || bytes.starts_with(thin_archive_magic)) {
    return GPUKIT_FORMAT_ARCHIVE;
  }
  return ptx_version(bytes).empty() ? GPUKIT_FORMAT_DEFAULT : GPUKIT_FORMAT_PTX;
}

Image inspect(std::string bytes) {
  if (bytes.empty()) support::fail(GPUKIT_ERROR_INVALID_IMAGE, "the image is empty");
  if (bytes.size() > max_image_bytes) {
    support::fail(GPUKIT_ERROR_INVALID_IMAGE, "the image of {} is larger than the limit of {}",
                  support::format_bytes(bytes.size()), support::format_bytes(max_image_bytes));
  }
  Image image = read_any(bytes);
  distinguish_overloads(image.kernels);
  image.bytes = std::move(bytes);
  return image;
}

Needs needs_of(const Image& image) {
  Needs needs;
  if (image.format == GPUKIT_FORMAT_CUBIN) add_needs_of_cubin(needs, image.bytes);
  if (image.format == GPUKIT_FORMAT_FATBIN) add_needs_of_fatbin(needs, image.bytes);
  return needs;
}

}  // namespace gpukit::compile
