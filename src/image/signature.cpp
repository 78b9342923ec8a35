// What a mangled name says of a kernel and its parameters.
#include <algorithm>
#include <charconv>

#include "image/demangle/demangle.hpp"
#include "image/names.hpp"
#include "image/types.hpp"

namespace gpukit::compile {
namespace {

// Where the parenthesis that ends `text` opens.
std::size_t start_of_last_group(std::string_view text) {
  if (!text.ends_with(')')) return std::string_view::npos;
  std::size_t depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == ')') ++depth;
    if (text[i] == '(' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

std::vector<Parameter> parse_parameters(std::string_view list) {
  std::vector<Parameter> parameters;
  for (const std::string_view type : split_list(list)) parameters.push_back(classify(type));
  return parameters;
}

// A template's name follows its return type, which may be a long way to spell void.
std::string_view without_return_type(std::string_view head) {
  if (head.starts_with("void ")) return head.substr(5);
  int depth = 0;
  for (std::size_t i = head.size(); i-- > 0;) {
    if (head[i] == '>' || head[i] == ')') ++depth;
    if (head[i] == '<' || head[i] == '(') --depth;
    if (head[i] == ' ' && depth == 0) return head.substr(i + 1);
  }
  return head;
}

// In relocatable code, what is static is named "__nv_static_<length>_<its file's id>_<symbol>".
std::string_view without_static_prefix(std::string_view symbol) {
  constexpr std::string_view prefix = "__nv_static_";
  if (!symbol.starts_with(prefix)) return symbol;
  std::size_t length = 0;
  const char* const end = std::from_chars(symbol.begin() + prefix.size(), symbol.end(), length).ptr;
  const std::string_view rest{end, symbol.end()};
  const bool fits =
      length != 0 && rest.size() > 2 && length < rest.size() - 2 && rest[length + 1] == '_';
  return fits ? rest.substr(length + 2) : symbol;
}

bool sizes_agree(const Parameter& a, const Parameter& b) {
  return a.size == 0 || b.size == 0 || a.size == b.size;
}

}  // namespace

std::string without(std::string_view name, std::string_view part) {
  std::string rest;
  for (std::size_t start = 0, end = 0; start < name.size(); start = end + part.size()) {
    end = std::min(name.find(part, start), name.size());
    rest += name.substr(start, end - start);
  }
  return rest;
}

std::string source_name(std::string_view symbol) {
  const std::string_view inner = without_static_prefix(symbol);
  std::string name = with_plain_vectors(demangle(inner));
  if (name.empty() && inner != symbol) return std::string{inner};
  // What has internal linkage may lie in a namespace that is named after its file.
  for (std::size_t at = 0; (at = name.find("_INTERNAL_", at)) != std::string::npos;) {
    const std::size_t end = name.find("::", at);
    const bool begins_name =
        at == 0 || std::string_view{" <(&"}.find(name[at - 1]) != std::string::npos;
    if (begins_name && end != std::string::npos && name.find_first_of(" <(,", at) > end) {
      name.erase(at, end + 2 - at);
    } else {
      ++at;
    }
  }
  return without(name, anonymous_namespace);
}

Kernel describe_kernel(std::string_view symbol) {
  Kernel kernel;
  kernel.symbol = symbol;
  kernel.name = symbol;
  const std::string text = source_name(symbol);
  const std::string_view whole = text;
  const std::size_t open = start_of_last_group(whole);
  if (open == std::string_view::npos) return kernel;
  kernel.name = without_return_type(whole.substr(0, open));
  kernel.parameters = parse_parameters(whole.substr(open + 1, whole.size() - open - 2));
  return kernel;
}

Kernel describe_kernel(std::string_view symbol, std::vector<Parameter> parameters) {
  Kernel kernel = describe_kernel(symbol);
  refine(parameters, kernel.parameters);
  kernel.parameters = std::move(parameters);
  return kernel;
}

void refine(std::vector<Parameter>& known, std::span<const Parameter> more) {
  if (!std::ranges::equal(known, more, sizes_agree)) return;
  for (std::size_t i = 0; i < known.size(); ++i) {
    Parameter& parameter = known[i];
    const bool vague = parameter.kind == GPUKIT_PARAMETER_UNKNOWN ||
                       parameter.kind == GPUKIT_PARAMETER_INTEGER_OR_POINTER;
    if (vague && more[i].kind != GPUKIT_PARAMETER_UNKNOWN) parameter.kind = more[i].kind;
    if (parameter.type == GPUKIT_TYPE_UNKNOWN && parameter.kind == more[i].kind) {
      parameter.type = more[i].type;
    }
    if (parameter.size == 0) parameter.size = more[i].size;
    if (parameter.type_name.empty()) parameter.type_name = more[i].type_name;
    parameter.to_const = parameter.to_const || more[i].to_const;
    if (parameter.layout.empty()) set_layout(parameter, more[i].layout);
  }
}

std::optional<std::vector<Parameter>> probed_parameters(std::string_view symbol) {
  constexpr std::string_view opening = "<void (*)(";
  const std::string text = source_name(symbol);
  const std::size_t found = text.find(opening);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string_view rest = std::string_view{text}.substr(found + opening.size());
  std::size_t depth = 1;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '(') ++depth;
    if (rest[i] == ')' && --depth == 0) return parse_parameters(rest.substr(0, i));
  }
  return std::nullopt;
}

Symbol describe_global(std::string_view symbol) {
  const std::string name = source_name(symbol);
  return {name.empty() ? std::string{symbol} : name, std::string{symbol}, {}};
}

bool is_generated_symbol(std::string_view symbol) {
  return symbol.empty() || symbol.starts_with('$') || symbol.starts_with('.') ||
         symbol.starts_with("__unnamed_") || symbol.find("__gpukit_") != std::string_view::npos ||
         is_device_runtime_symbol(symbol);
}

bool is_device_runtime_symbol(std::string_view symbol) {
  return symbol.starts_with("__nv_static_") &&
         symbol.find("_cuda_device_runtime_") != std::string_view::npos;
}

}  // namespace gpukit::compile
