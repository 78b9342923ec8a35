#include "backend/hip/image/amd_image.hpp"

#include <elf.h>

#include <cstddef>

#include "backend/cuda/image/formats.hpp"
#include "backend/cuda/image/notes.hpp"
#include "backend/hip/image/code_object.hpp"
#include "image/bytes.hpp"
#include "image/names.hpp"
#include "image/types.hpp"

namespace gpukit::compile {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_bundle_magic = "CCOB";

struct BundleEntry {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t name_size;
};

bool is_users_variable(const CodeObject::Symbol& symbol) {
  return symbol.is_variable && symbol.is_exported && !symbol.name.ends_with(".kd") &&
         !symbol.name.starts_with("__hip_cuid_") && !is_generated_symbol(symbol.name) &&
         symbol.name.find("__amdgcn_name_expr_") == std::string_view::npos;
}

}  // namespace

Image read_code_object(std::string_view bytes) {
  const CodeObject object{bytes};
  Image image;
  image.format = GPUKIT_FORMAT_HIP;
  image.target = object.target.name();
  for (const auto& kernel : object.kernels) {
    std::vector<Parameter> parameters;
    for (const auto& argument : kernel.arguments) {
      parameters.emplace_back().size = argument.size;
      if (argument.is_pointer) parameters.back().kind = GPUKIT_PARAMETER_POINTER;
    }
    image.kernels.push_back(describe_kernel(kernel.symbol, std::move(parameters)));
    image.kernels.back().required_block = kernel.required_block;
  }
  for (const auto& symbol : object.symbols) {
    if (is_users_variable(symbol)) image.globals.push_back(describe_global(symbol.name));
  }
  read_notes(image, bytes.substr(object.elf.size()));
  correct_wrapped_pointers(image);
  return image;
}

bool is_amd_image(std::string_view bytes) {
  if (bytes.starts_with(bundle_magic) || bytes.starts_with(compressed_bundle_magic)) return true;
  constexpr std::size_t machine_at = offsetof(Elf64_Ehdr, e_machine);
  return bytes.starts_with(ELFMAG) && bytes.size() >= machine_at + sizeof(Elf64_Half) &&
         Bytes{bytes, "image"}.get<Elf64_Half>(machine_at, "its machine") == EM_AMDGPU;
}

std::vector<std::string_view> code_objects_in(std::string_view bytes) {
  if (bytes.starts_with(compressed_bundle_magic)) {
    support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                  "the bundle of code objects is compressed; give hipcc --no-offload-compress");
  }
  if (!bytes.starts_with(bundle_magic)) return {bytes};
  const Bytes file{bytes, "bundle of code objects"};
  std::vector<std::string_view> objects;
  std::uint64_t at = bundle_magic.size();
  const auto count = file.get<std::uint64_t>(at, "the count of its entries");
  at += sizeof count;
  std::uint64_t total = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto entry = file.get<BundleEntry>(at, "an entry");
    const Bytes name = file.part(at + sizeof entry, entry.name_size, "an entry's name");
    at += sizeof entry + name.size();
    if (!name.view().starts_with("hip")) continue;
    objects.push_back(file.part(entry.offset, entry.size, "a code object").view());
    total += entry.size;
    if (total > file.size()) file.damaged("its entries overlap");
  }
  if (objects.empty()) file.damaged("it holds no code for HIP");
  return objects;
}

Image read_amd_image(std::string_view bytes) {
  Contents contents;
  for (const std::string_view object : code_objects_in(bytes)) {
    Image part = read_code_object(object);
    contents.add_target(part.target);
    contents.add(std::move(part));
  }
  return contents.take(GPUKIT_FORMAT_HIP);
}

void correct_wrapped_pointers(Image& image) {
  for (Kernel& kernel : image.kernels) {
    for (Parameter& parameter : kernel.parameters) {
      if (parameter.kind == GPUKIT_PARAMETER_POINTER && !parameter.type_name.empty())
        parameter.kind = classify(parameter.type_name).kind;
    }
  }
}

}  // namespace gpukit::compile
