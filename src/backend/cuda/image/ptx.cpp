// PTX is text, which the driver parses safely. This reads only its declarations.
#include <charconv>

#include "backend/cuda/image/formats.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/cuda/image/notes.hpp"
#include "image/lexer.hpp"
#include "image/names.hpp"
#include "support/error.hpp"

namespace gpukit::compile {
namespace {

// 0 unless it is a decimal number that fits.
std::uint32_t to_number(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && !text.starts_with('0') ? value : 0;
}

bool is_name(const Token& token) {
  return token.kind == Token::Kind::word && !token.text.starts_with('.');
}

// Compilers write .u for signed integers too, and .b for anything at all.
void apply_type(std::string_view word, Parameter& parameter) {
  const std::uint32_t bits = word.size() > 2 && word[0] == '.' ? to_number(word.substr(2)) : 0;
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64 && bits != 128) return;
  const char letter = word[1];
  if (letter != 'b' && letter != 'u' && letter != 's' && letter != 'f') return;
  parameter.size = bits / 8;
  if (letter == 'u' || letter == 's') {
    parameter.kind = bits == 64 ? GPUKIT_PARAMETER_INTEGER_OR_POINTER : GPUKIT_PARAMETER_INTEGER;
  } else if (letter == 'f') {
    parameter.kind = GPUKIT_PARAMETER_FLOAT;
    if (bits == 32) parameter.type = GPUKIT_TYPE_F32;
    if (bits == 64) parameter.type = GPUKIT_TYPE_F64;
  }
}

// A small array may be a __half, or a struct around one pointer or number, which callers rightly
// pass as such.
Parameter array_of(const Parameter& element, std::uint64_t count) {
  Parameter array;
  const std::uint64_t size = element.size * count;
  if (size <= UINT32_MAX) array.size = static_cast<std::uint32_t>(size);
  if (array.size > sizeof(std::uint64_t)) array.kind = GPUKIT_PARAMETER_STRUCT;
  return array;
}

class Ptx {
 public:
  explicit Ptx(std::string_view text) : lexer_(text, Lexer::Language::ptx) {}

  Image read() {
    image_.format = GPUKIT_FORMAT_PTX;
    Token previous;
    while (const Token token = lexer_.next()) {
      if (token == "{") {
        skip_block();
      } else if (token == ".target") {
        if (const Token name = lexer_.next(); name.text.starts_with("sm_")) {
          image_.target = name.text;
        }
      } else if (token == ".entry") {
        read_entry();
      } else if ((token == ".global" || token == ".const") && previous != ".extern" &&
                 previous != ".ptr") {
        read_variable();
      }
      previous = token;
    }
    return std::move(image_);
  }

 private:
  Token next_within(const char* what) {
    const Token token = lexer_.next();
    if (!token) {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE, "the PTX is truncated: it ends within {}", what);
    }
    return token;
  }

  void skip_block() {
    for (std::size_t depth = 1; depth > 0;) {
      const Token token = next_within("braces");
      if (token == "{") ++depth;
      if (token == "}") --depth;
    }
  }

  void read_entry() {
    const Token name = next_within("a kernel");
    std::vector<Parameter> parameters;
    Token token = next_within("a kernel");
    if (token == "(") parameters = read_parameters();
    std::array<std::uint32_t, 3> block{};
    GridUnit unit = GridUnit::blocks;
    while (token != "{" && token != ";") {
      if (token == ".reqntid") block = read_block();
      if (token == ".blocksareclusters") unit = GridUnit::clusters;
      token = next_within("a kernel");
      if (token == ".pragma") {
        while (next_within("a kernel") != ";") continue;
      }
    }
    if (token == ";") return;  // only a declaration
    skip_block();
    image_.kernels.push_back(describe_kernel(name.text, std::move(parameters)));
    image_.kernels.back().required_block = block;
    image_.kernels.back().grid_unit = unit;
  }

  // "128" or "16, 8".
  std::array<std::uint32_t, 3> read_block() {
    std::array<std::uint32_t, 3> block{1, 1, 1};
    for (std::uint32_t& axis : block) {
      axis = to_number(next_within("a kernel").text);
      if (axis == 0) return {};
      if (lexer_.peek() != ",") break;
      lexer_.next();
    }
    return block;
  }

  std::vector<Parameter> read_parameters() {
    std::vector<Parameter> parameters;
    for (Token token; (token = next_within("a parameter list")) != ")";) {
      if (token == ".param") parameters.emplace_back();
      if (parameters.empty()) continue;
      Parameter& parameter = parameters.back();
      if (token == ".ptr") {
        parameter.kind = GPUKIT_PARAMETER_POINTER;
      } else if (token == "[") {
        parameter = array_of(parameter, to_number(lexer_.peek().text));
      } else {
        apply_type(token.text, parameter);
      }
    }
    return parameters;
  }

  void read_variable() {
    Token token;
    while (!is_name(token = next_within("a variable"))) continue;
    if (!is_generated_symbol(token.text)) image_.globals.push_back(describe_global(token.text));
  }

  Lexer lexer_;
  Image image_;
};

}  // namespace

Image read_ptx(std::string_view text) {
  Image image = Ptx{text}.read();
  read_notes(image, text);
  return image;
}

std::string ptx_version(std::string_view ptx) {
  if (ptx.starts_with("\xef\xbb\xbf")) ptx.remove_prefix(3);
  Lexer lexer{ptx, Lexer::Language::ptx};
  if (lexer.next() != ".version") return "";
  const Token version = lexer.next();
  return version.kind == Token::Kind::number ? std::string{version.text} : "";
}

}  // namespace gpukit::compile
