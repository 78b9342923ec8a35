#include "backend/hip/compiler/lanes.hpp"

#include <cstdlib>
#include <set>
#include <vector>

namespace gpukit::backend::hip {
namespace {

using compile::Lexeme;

class LaneReader {
 public:
  explicit LaneReader(std::span<const Lexeme> tokens) : tokens_(tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) note(i);
  }

  [[nodiscard]] std::optional<LaneDoubt> doubt() const {
    if (!first_use_) return std::nullopt;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (const char* reason = sign_at(i)) return LaneDoubt{i, reason};
    }
    if (names_width_) return std::nullopt;
    return LaneDoubt{*first_use_,
                     "this works across a wavefront, but nothing names warpSize or 64"};
  }

 private:
  [[nodiscard]] Lexeme at(std::size_t i) const {
    return i < tokens_.size() ? tokens_[i] : Lexeme{};
  }

  // -1 for anything but a literal.
  [[nodiscard]] long long value_at(std::size_t i) const {
    if (at(i).kind != compile::Token::Kind::number) return -1;
    return std::strtoll(std::string{at(i).text}.c_str(), nullptr, 0);
  }

  // Where the arguments begin, of the call whose name is at `i`.
  [[nodiscard]] std::vector<std::size_t> arguments_at(std::size_t i) const {
    constexpr std::size_t longest_call = 1000;
    std::vector<std::size_t> starts;
    int depth = 0;
    for (const std::size_t end = ++i + longest_call; i < end && at(i); ++i) {
      if (at(i).is_any({"(", "[", "{"})) ++depth;
      if (at(i).is_any({")", "]", "}"})) --depth;
      if (depth <= 0) break;
      if (depth == 1 && at(i).is_any({"(", ","})) starts.push_back(i + 1);
    }
    return starts;
  }

  [[nodiscard]] bool is_ballot(std::size_t i) const {
    return at(i).is_any({"__ballot", "__ballot64", "__ballot_sync", "__activemask",
                         "__match_any_sync", "__match_any"});
  }

  [[nodiscard]] bool is_shuffle_without_width(std::size_t i) const {
    return at(i).text.starts_with("__shfl") &&
           arguments_at(i).size() <= (at(i).text.ends_with("_sync") ? 3 : 2);
  }

  [[nodiscard]] bool is_narrow_type(std::size_t i) const {
    return at(i).is_any({"int", "unsigned", "uint", "uint32_t", "int32_t"}) &&
           at(i - 1) != "long" && at(i + 1) != "long";
  }

  void note(std::size_t i) {
    const Lexeme& word = tokens_[i];
    if (word.is_word() && is_narrow_type(i - 1)) narrow_names_.insert(word.text);
    const bool is_width = word.is_any({"warpSize", "__builtin_amdgcn_wavefrontsize"}) ||
                          word.text.starts_with("__AMDGCN_WAVEFRONT_SIZE");
    if (is_width || value_at(i) == 64 || value_at(i) == 63) names_width_ = true;
    has_ballots_ = has_ballots_ || is_ballot(i);
    const bool is_wide = is_width || is_shuffle_without_width(i) || is_ballot(i) ||
                         word.text.starts_with("__reduce_") ||
                         word.is_any({"__any", "__all", "__any_sync", "__all_sync",
                                      "__match_all_sync", "__lane_id"});
    if (is_wide && !first_use_) first_use_ = i;
  }

  [[nodiscard]] const char* sign_at(std::size_t i) const {
    const Lexeme& word = tokens_[i];
    const long long value = value_at(i);
    const bool is_bound = at(i - 1) == "[" && at(i + 1) == "]";
    if (!is_bound && (value == 32 || value == 31 || value == 16 || value == 0xffffffff))
      return "this number may stand for a warp of 32";
    if (word == ">" && at(i - 1) == ">" && value_at(i + 1) == 5)
      return "this divides into groups of 32";
    if (is_ballot(i) && ((at(i - 1) == "=" && narrow_names_.contains(at(i - 2).text)) ||
                         (at(i - 1).is_any({")", "("}) && is_narrow_type(i - 2)))) {
      return "this keeps 32 bits of a ballot";
    }
    if (has_ballots_ && word.is_any({"__popc", "__ffs", "__clz", "__brev"}))
      return "this takes 32 bits, and a ballot has 64";
    return nullptr;
  }

  std::span<const Lexeme> tokens_;
  std::set<std::string_view> narrow_names_;  // declared somewhere with 32 bits
  std::optional<std::size_t> first_use_;     // of what works across a wavefront
  bool names_width_ = false;
  bool has_ballots_ = false;
};

}  // namespace

std::optional<LaneDoubt> find_lane_doubt(std::span<const compile::Lexeme> tokens) {
  return LaneReader{tokens}.doubt();
}

}  // namespace gpukit::backend::hip
