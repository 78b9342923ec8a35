// Compiled code, and what is known of its kernels.
#pragma once

#include <gpukit/image.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpukit::compile {

constexpr std::uint64_t max_source_bytes = 256ULL << 20;
constexpr std::uint64_t max_image_bytes = 2ULL << 30;

// Launches are checked against this, so what is not certain must stay unknown.
struct Parameter {
  gpukit_parameter_kind kind = GPUKIT_PARAMETER_UNKNOWN;
  gpukit_type type = GPUKIT_TYPE_UNKNOWN;  // of the scalar, or of what the pointer points to
  std::uint32_t size = 0;                  // 0 if unknown
  std::string type_name;                   // such as "float const*"
  bool to_const = false;                   // where the name does not show it
  // Of a struct whose fields are known. set_layout() sets both.
  std::string layout{};
  std::vector<Parameter> fields{};  // an array has one, for all its elements
  std::uint32_t offset = 0;         // of a field
  std::uint32_t length = 0;         // of an array

  [[nodiscard]] std::size_t field_count() const { return length != 0 ? length : fields.size(); }

  bool operator==(const Parameter&) const = default;
};

// A kernel or a global variable.
struct Symbol {
  std::string name;                  // as in the source: "ns::scale<float, 4>"
  std::string symbol;                // as in the image
  std::vector<std::string> aliases;  // other spellings: the user's, from the compile options
};

// What a launch's grid counts. It is clusters for a kernel with __block_size__.
enum class GridUnit : std::uint8_t { unknown, blocks, clusters };

struct Kernel : Symbol {
  std::vector<Parameter> parameters;
  std::array<std::uint32_t, 3> required_block{};  // all zero if any will do, or it is not known
  GridUnit grid_unit = GridUnit::unknown;
};

struct Image {
  gpukit_format format = GPUKIT_FORMAT_DEFAULT;
  std::string bytes;  // all that a later load needs
  std::string target;
  std::string log;
  std::vector<Kernel> kernels;  // may be empty where only a driver can list them
  std::vector<Symbol> globals;
  std::vector<std::string> unnamed_templates;  // kernel templates that yielded no kernel
  std::vector<Kernel> hints;  // of LTO IR: what its source says of kernels that a link will list
  bool from_cache = false;
  std::vector<std::string> headers;  // the files that its compile may have read, in sorted order
  bool headers_complete = true;      // false if it may have read others too
};

// For messages: "a cubin".
const char* format_name(gpukit_format format);

// The items of a list such as "sm_80, sm_90", each once and in their order.
std::vector<std::string> split_targets(std::string_view list);

// Adds the headers and unnamed templates of a part that went into `whole`.
void add_origins(Image& whole, const Image& part);

}  // namespace gpukit::compile
