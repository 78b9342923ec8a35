#include "compile/source/diagnostics.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "compile/source/program/lexeme.hpp"
#include "compile/source/text.hpp"
#include "image/lexer.hpp"
#include "support/format.hpp"

namespace gpukit::compile {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Lines that begin with a blank quote the source.
bool reports_error(std::string_view line) {
  constexpr std::array marks{": error",     ": fatal error", ": catastrophic error", "; error  ",
                             "ptxas error", "ptxas fatal",   ": undefined reference"};
  const auto marked = [&](const char* mark) { return mentions(line, mark); };
  return line.starts_with("error") ||
         (!line.starts_with(' ') && std::ranges::any_of(marks, marked));
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

// `blanks` is what lies between two tokens. Returns the backslash, or null.
const char* swallowing_backslash(std::string_view blanks) {
  if (!mentions(blanks, "\\\n")) return nullptr;
  while (true) {
    blanks.remove_prefix(std::min(blanks.find('/'), blanks.size()));
    if (blanks.empty()) return nullptr;
    if (blanks.starts_with("/*")) {
      blanks.remove_prefix(std::min(blanks.find("*/", 2), blanks.size() - 2) + 2);
      continue;
    }
    const std::string_view comment = take_line(blanks);
    if (!comment.ends_with('\\')) continue;
    std::string_view rest = blanks;
    if (Lexer{take_line(rest)}.next()) return &comment.back();
  }
}

}  // namespace

void append_line(std::string& log, std::string_view lines) {
  if (!log.empty() && !lines.empty() && !log.ends_with('\n')) log += '\n';
  log += lines;
}

std::vector<std::string_view> errors_in(std::string_view log) {
  std::vector<std::string_view> errors;
  while (!log.empty()) {
    if (const auto line = take_line(log); reports_error(line)) errors.push_back(line);
  }
  return errors;
}

std::string_view first_error(std::string_view log) {
  const auto errors = errors_in(log);
  return errors.empty() ? "" : errors.front();
}

std::string lead_with_first_error(std::string_view message) {
  std::string_view log = message;
  const std::string_view heading = take_line(log);
  const std::string_view error = first_error(log);
  if (error.empty() || !heading.ends_with(':')) return std::string{message};
  if (log.starts_with(error)) return support::format("{} {}", heading, log);
  return support::format("{} {}\n{}", heading, error, log);
}

// NVRTC writes "file(line):", and the others "file:line:".
std::optional<Place> place_of(std::string_view error) {
  const char* end = error.data() + error.size();
  for (std::size_t at = 0; (at = error.find_first_of("(:", at + 1)) != std::string_view::npos;) {
    Place place{error.substr(0, at)};
    const auto [next, problem] = std::from_chars(&error[at] + 1, end, place.line);
    const std::string_view closing = error[at] == '(' ? "):" : ":";
    if (problem == std::errc{} && std::string_view{next, end}.starts_with(closing)) return place;
  }
  return std::nullopt;
}

bool is_same_file(std::string_view one, std::string_view other) {
  if (one.substr(one.rfind('/') + 1) != other.substr(other.rfind('/') + 1)) return false;
  using std::filesystem::path;
  return !one.starts_with('/') || !other.starts_with('/') ||
         path{one}.lexically_normal() == path{other}.lexically_normal();
}

bool says_assertion_failed(std::string_view error) {
  return mentions(error, "static assertion failed") || mentions(error, "static_assert failed");
}

bool says_not_defined(std::string_view error) {
  return mentions(error, "but not defined") || mentions(error, "never defined") ||
         mentions(error, "undefined reference") || mentions(error, "undefined hidden symbol");
}

bool says_expected_expression(std::string_view error) {
  return mentions(error, "error: expected an expression");
}

bool names_symbol(std::string_view error, std::string_view name) {
  if (name.empty()) return false;
  if (mentions(error, "_Z") && mentions(error, support::format("{}{}", name.size(), name))) {
    return true;
  }
  std::string words{error.substr(std::min(error.find(": "), error.size()))};
  std::ranges::replace_if(words, [](char c) { return c == '"' || c == '\''; }, ' ');
  Lexer lexer{words};
  while (const Token token = lexer.next()) {
    if (token == name) return true;
  }
  return false;
}

std::string as_remark(std::string_view error) {
  constexpr std::string_view mark = ": error";
  std::string remark{error};
  if (const auto at = remark.find(mark); at != std::string::npos) remark.erase(at, mark.size());
  return remark;
}

// GCC doubles a backslash.
bool says_not_found(std::string_view error, std::string_view header) {
  header.remove_prefix(header.find_last_of('\\') + 1);
  return mentions(error, header) &&
         (mentions(error, "open source file") || mentions(error, "No such file") ||
          mentions(error, "file not found"));
}

std::string swallowed_lines(std::string_view name, std::string_view text) {
  std::string warnings;
  if (!mentions(text, "\\\n")) return warnings;
  constexpr int most_warnings = 10;
  Lexer lexer{text};
  const char* blanks = text.data();
  for (int count = 0; count < most_warnings;) {
    const Token token = lexer.next();
    const char* end = token ? token.text.data() : text.data() + text.size();
    if (const char* backslash = swallowing_backslash({blanks, end})) {
      ++count;
      const bool in_letter = static_cast<unsigned char>(backslash[-1]) >= 0x80;
      append_line(warnings, support::format(
                                "{}({}): warning: this comment ends in a backslash, so it swallows "
                                "the next line{}",
                                name, line_of(text, backslash),
                                in_letter ? "; if that is half of a letter, as in Shift-JIS or "
                                            "Big5, save the file as UTF-8"
                                          : ""));
    }
    if (!token) break;
    blanks = token.text.data() + token.text.size();
  }
  return warnings;
}

std::string kernels_for_nvcc(std::string_view name, std::string_view text) {
  if (!mentions(text, "__NVCC__") || mentions(text, "__CUDACC_RTC__")) return "";
  std::vector<bool> needs_nvcc;  // for each open branch
  for (LexemeReader reader{text}; !reader.at_end();) {
    const bool directive = reader.at_directive();
    const Lexemes line = reader.line();
    const auto has = [&](std::string_view word) {
      return std::ranges::count(line, word, &Lexeme::text) != 0;
    };
    if (!directive && has("__global__") && std::ranges::count(needs_nvcc, true) != 0) {
      return support::format(
          "{}({}): warning: this kernel is under a test of __NVCC__, which is not defined for a "
          "source that compiles as it is; add __NVCC__ to the defines",
          name, line_of(text, line[0].text.begin()));
    }
    if (!directive || line.size() < 2) continue;
    const std::string_view kind = line[1].text;
    if ((kind.starts_with("el") || kind == "endif") && !needs_nvcc.empty()) needs_nvcc.pop_back();
    if (kind.starts_with("if") || kind.starts_with("el")) {
      needs_nvcc.push_back(has("__NVCC__") && !has("__CUDACC__") && !has("!") && !has("ifndef"));
    }
  }
  return "";
}

}  // namespace gpukit::compile
