#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "backend/graphs.hpp"
#include "backend/module.hpp"

namespace gpukit::core {

// Recorded commands, in two parts: the steps, which must be equal for a graph to be reused, and
// their values, which can be patched. Both are plain bytes, so they compare quickly.
class CommandList final : public backend::Commands {
 public:
  void launch(backend::Function& function, const backend::Launch& launch) override;
  void copy(const backend::Copy& copy) override;
  void fill(const backend::Fill& fill) override;

  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  [[nodiscard]] std::size_t value_bytes() const { return end_ * sizeof(Word); }
  [[nodiscard]] std::uint64_t hash_of_steps() const { return hash_; }
  [[nodiscard]] bool has_steps_of(const CommandList& other) const;

  // These need a list with the same steps.
  [[nodiscard]] bool has_values_of(const CommandList& other) const;
  // Lists the commands that differ. Returns whether they are launches whose blocks and shared
  // memory stay.
  bool find_changes(const CommandList& other, std::vector<std::uint32_t>& changed) const;

  // They need the code and memory that the command names.
  void give(std::size_t index, backend::Commands& to) const;
  // Gives the launch at the sequence's place to Sequence::patch().
  void patch(backend::Sequence& sequence) const;
  [[nodiscard]] std::string_view name(std::size_t index) const;

  // This is empty, or has the same steps.
  void assign(const CommandList& other);
  void clear();

 private:
  using Word = std::uint64_t;
  enum class Kind : std::uint8_t { launch, copy, fill };

  struct Step {
    std::uint64_t key;  // the kind, and above it the function's id or the kinds of memory
    backend::Function* function;
    std::uint64_t end;  // of its values
    backend::Extent cluster;
    std::uint32_t flags;
  };

  void* add(Kind kind, std::uint64_t detail, Step step, std::size_t bytes);
  [[nodiscard]] Kind kind(std::size_t index) const;
  [[nodiscard]] std::span<const Word> values(std::size_t index) const;

  std::vector<Step> steps_;
  std::vector<Word> values_;  // in use up to `end_`, and zero beyond, for the padding
  std::size_t end_ = 0;
  std::uint64_t hash_ = 0;
};

}  // namespace gpukit::core
