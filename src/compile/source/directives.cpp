#include "compile/source/directives.hpp"

#include <algorithm>

#include "image/lexer.hpp"
#include "support/format.hpp"

namespace gpukit::compile {
namespace {

// From the start of one view to the end of another, in the same text.
std::string_view spanning(std::string_view first, std::string_view last) {
  return {first.begin(), last.end()};
}

bool has_word(std::string_view text, std::string_view word) {
  if (text.find(word) == std::string_view::npos) return false;
  Lexer lexer{text};
  while (const Token token = lexer.next()) {
    if (token == word) return true;
  }
  return false;
}

class Scanner {
 public:
  Scanner(std::string_view text, Macros& macros) : text_(text), lexer_(text), macros_(macros) {}

  Directives scan() {
    while (const Token token = lexer_.next()) {
      if (!token.starts_line) continue;
      if (token == "#" || (token == "%" && next_on_line() == ":")) read_directive();
    }
    return std::move(found_);
  }

 private:
  Token next_on_line() {
    Lexer ahead = lexer_;
    const Token token = ahead.next();
    if (token.starts_line) return {};
    lexer_ = ahead;
    return token;
  }

  std::string_view rest_of_line() {
    const Token first = next_on_line();
    Token last = first;
    while (const Token token = next_on_line()) last = token;
    return first ? spanning(first.text, last.text) : std::string_view{};
  }

  [[nodiscard]] bool is_followed_by(const Token& token, std::string_view text) const {
    return std::string_view{token.text.end(), text_.end()}.starts_with(text);
  }

  void read_directive() {
    const Token name = next_on_line();
    if (name == "include" || name == "import") {
      read_include(name, Directive::Kind::include);
    } else if (name == "include_next") {
      read_include(name, Directive::Kind::include_next);
    } else if (name == "define") {
      read_definition();
    } else if (name == "if" || name == "elif") {
      read_calls(rest_of_line(), "");
    } else if (name == "embed" || (name && is_followed_by(name, "\\\n"))) {
      found_.understood = false;
    }
  }

  void read_include(const Token& name, Directive::Kind kind) {
    std::string_view operand = lexer_.header_name();
    if (operand.empty()) {
      operand = rest_of_line();
      if (operand.empty()) return;
      if (operand.starts_with('<') || operand.starts_with('"')) {
        found_.understood = false;  // a name that goes on over the end of the line
        return;
      }
    }
    found_.list.push_back({kind, {}, operand, spanning(name.text, operand)});
  }

  void read_definition() {
    const Token name = next_on_line();
    if (name.kind != Token::Kind::word) return;
    Macros::Definition definition;
    if (is_followed_by(name, "(")) {
      const Token open = next_on_line();
      Token close = next_on_line();
      while (close && close != ")") close = next_on_line();
      if (!close) return;
      definition.parameters = std::string_view{open.text.end(), close.text.begin()};
    }
    definition.body = rest_of_line();
    read_calls(definition.body, definition.parameters.value_or(""));
    macros_.define(name.text, definition);
    found_.defined.push_back(name.text);
  }

  // A call that only passes on a macro's parameter is seen where that macro is called.
  void read_calls(std::string_view line, std::string_view parameters) {
    if (line.find('(') == std::string_view::npos) return;
    Lexer lexer{line};
    Token callee;
    for (Token token; (token = lexer.next()); callee = token) {
      if (token != "(" || callee.kind != Token::Kind::word || callee == "defined") continue;
      const std::string_view operand = operand_of_call(lexer);
      if (operand.empty() || operand == "__VA_ARGS__" || has_word(parameters, operand)) continue;
      found_.list.push_back({Directive::Kind::call, callee.text, operand, {}});
    }
  }

  static std::string_view operand_of_call(Lexer lexer) {
    constexpr int most_tokens = 32;  // bounds the work for deeply nested calls
    if (const auto name = lexer.header_name(); !name.empty()) return name;
    const Token first = lexer.next();
    if (first.kind != Token::Kind::word) return {};
    Token last = first;
    for (int count = 0, depth = 1; count < most_tokens; ++count) {
      const Token token = lexer.next();
      if (token == "(") ++depth;
      if (!token || (token == ")" && --depth == 0)) break;
      last = token;
    }
    return spanning(first.text, last.text);
  }

  std::string_view text_;
  Lexer lexer_;
  Macros& macros_;
  Directives found_;
};

}  // namespace

// Every text that some choice among the definitions gives. The results have no blanks.
class Macros::Expansion {
 public:
  using Texts = std::set<std::string>;

  explicit Expansion(const Macros& macros) : definitions_(macros.definitions_) {}

  [[nodiscard]] bool failed() const { return failed_; }

  // NOLINTBEGIN(misc-no-recursion): step() bounds it
  Texts expand(std::string_view text) {
    Texts results{""};
    Lexer lexer{text};
    for (Token token; step() && (token = lexer.next());) {
      if (token == "#") failed_ = true;  // pasting in a macro with no parameters
      results = product(results, alternatives(token, lexer));
    }
    return results;
  }

 private:
  Texts alternatives(const Token& token, Lexer& lexer) {
    Texts all{std::string{token.text}};  // it may be undefined at that point
    const auto found = definitions_.find(token.text);
    if (found == definitions_.end() || active_.contains(token.text)) return all;
    Texts bodies;
    if (lexer.peek() == "(") {
      all.clear();
      std::vector<Texts> arguments;
      for (const auto argument : take_arguments(lexer)) arguments.push_back(expand(argument));
      for (const auto& definition : found->second) bodies.merge(substitute(definition, arguments));
    } else {
      for (const auto& definition : found->second) {
        if (!definition.parameters) bodies.emplace(definition.body);
      }
    }
    active_.insert(found->first);
    for (const auto& body : bodies) all.merge(expand(body));
    active_.erase(found->first);
    return all;
  }
  // NOLINTEND(misc-no-recursion)

  // The body with its parameters replaced, and with # and ## carried out.
  Texts substitute(const Definition& definition, const std::vector<Texts>& arguments) {
    std::vector<std::string_view> parameters;
    Lexer list{definition.parameters.value_or(".")};
    while (const Token token = list.next()) {
      if (token.kind == Token::Kind::word) parameters.push_back(token.text);
      if (token == ".") failed_ = true;  // variadic, or not a function at all
    }
    Texts results{""};
    Lexer body{definition.body};
    int hashes = 0;
    for (Token token; step() && (token = body.next());) {
      if (token == "#") {
        ++hashes;
        continue;
      }
      const auto index =
          static_cast<std::size_t>(std::ranges::find(parameters, token.text) - parameters.begin());
      const bool replaced = index < std::min(parameters.size(), arguments.size());
      Texts pieces;
      for (const auto& text : replaced ? arguments[index] : Texts{std::string{token.text}}) {
        pieces.insert(hashes == 1 ? '"' + text + '"' : hashes == 2 ? text : ' ' + text);
      }
      results = product(results, pieces);
      hashes = 0;
    }
    return results;
  }

  std::vector<std::string_view> take_arguments(Lexer& lexer) {
    std::vector<std::string_view> arguments;
    Token before = lexer.next();
    int depth = 1;
    while (const Token token = lexer.next()) {
      if (token == "(") ++depth;
      if (token == ")") --depth;
      if (depth == 0 || (depth == 1 && token == ",")) {
        arguments.emplace_back(before.text.end(), token.text.begin());
        before = token;
      }
      if (depth == 0) return arguments;
    }
    failed_ = true;
    return arguments;
  }

  Texts product(const Texts& heads, const Texts& tails) {
    constexpr std::size_t most_texts = 256;
    constexpr std::size_t longest_text = 4096;
    failed_ = failed_ || heads.size() * tails.size() > most_texts;
    Texts all;
    for (const auto& head : heads) {
      for (const auto& tail : tails) {
        failed_ = failed_ || head.size() + tail.size() > longest_text;
        if (!failed_) all.insert(head + tail);
      }
    }
    return all;
  }

  bool step() {
    failed_ = failed_ || --steps_left_ < 0;
    return !failed_;
  }

  const decltype(Macros::definitions_)& definitions_;
  std::set<std::string_view> active_;
  int steps_left_ = 500;
  bool failed_ = false;
};

void Macros::define(std::string_view name, Definition definition) {
  definitions_[name].push_back(definition);
}

std::set<std::string_view> Macros::leading_to(std::string_view word) const {
  std::set<std::string_view> found{word};
  for (std::vector<std::string_view> pending{word}; !pending.empty();) {
    const std::string_view target = pending.back();
    pending.pop_back();
    for (const auto& [name, definitions] : definitions_) {
      const bool leads = std::ranges::any_of(
          definitions, [&](const Definition& each) { return has_word(each.body, target); });
      if (leads && found.insert(name).second) pending.push_back(name);
    }
  }
  return found;
}

// An expansion that is no header name would be an error, so it is in a branch that is not taken.
std::optional<std::set<std::string>> Macros::header_names(std::string_view operand) const {
  Expansion expansion{*this};
  auto names = expansion.expand(operand);
  if (expansion.failed()) return std::nullopt;
  std::erase_if(names, [](const std::string& name) {
    const bool angled = name.starts_with('<') && name.ends_with('>');
    return name.size() < 3 || !(angled || (name.starts_with('"') && name.ends_with('"')));
  });
  return names;
}

Directives scan_directives(std::string_view text, Macros& macros) {
  return Scanner{text, macros}.scan();
}

// The empty line ends a value that ends in a backslash.
std::string define_lines(std::span<const std::string> defines) {
  std::string lines;
  for (std::string define : defines) {
    if (define.find('=') == std::string::npos) define += "=1";
    define[define.find('=')] = ' ';
    lines += "#define " + define + "\n\n";
  }
  return lines;
}

std::set<std::string> words_to_shield(std::string_view header,
                                      const std::set<std::string>& macros) {
  std::set<std::string> used;
  std::set<std::string> meant;
  Lexer lexer{header};
  bool in_condition = false;
  for (Token token, previous; !macros.empty() && (token = lexer.next()); previous = token) {
    if (token.starts_line) in_condition = false;
    if (previous == "#" && (token.text.starts_with("if") || token == "elif")) in_condition = true;
    std::string word{token.text};
    if (word.starts_with('_') || !macros.contains(word)) continue;
    (in_condition || previous == "define" ? meant : used).insert(std::move(word));
  }
  std::erase_if(used, [&](const std::string& word) { return meant.contains(word); });
  return used;
}

std::string shielded(std::string header, const std::set<std::string>& words) {
  if (words.empty()) return header;
  header.insert(0, "#line 1\n");
  for (const auto& word : words) {
    header.insert(0, support::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word));
    header += "\n#pragma pop_macro(\"" + word + "\")\n";
  }
  return header;
}

std::string without_clashes(std::string_view header, const std::set<std::string>& macros) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto words = words_to_shield(header, macros);
  std::string text;
  const char* done = header.data();
  Lexer lexer{header};
  for (Token token, previous; !words.empty() && (token = lexer.next()); previous = token) {
    const std::string_view word = token.text;
    const bool is_parameter = word.size() == 1 || (!is_lower(word[0]) && is_lower(word[1]));
    if (!is_parameter || previous == "." || !words.contains(std::string{word})) continue;
    // The suffix of a number, as in "value##U".
    if (previous == "#" && (word == "U" || word == "L")) continue;
    text.append(done, std::to_address(word.begin())).append("__gpukit_");
    done = word.data();
  }
  return text.append(done, header.data() + header.size());
}

}  // namespace gpukit::compile
