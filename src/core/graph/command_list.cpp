#include "core/graph/command_list.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/scratch.hpp"

namespace gpukit::core {
namespace {

// The arguments follow it, each starting a word.
struct LaunchValues {
  backend::Extent grid;
  backend::Extent block;
  std::uint64_t shared_bytes;

  [[nodiscard]] auto block_and_shared() const { return std::pair{block, shared_bytes}; }
};

// A driver looks an address up when it is given. So other memory at the same address is a change.
struct PlaceValues {
  explicit PlaceValues(const backend::Memory* given = nullptr, std::uint64_t at = 0)
      : memory(given), id(given != nullptr ? given->id : 0), offset(at) {}

  const backend::Memory* memory;
  std::uint64_t id;
  std::uint64_t offset;
};

struct CopyValues {
  PlaceValues to{};
  PlaceValues from{};
  std::uint64_t size = 0;
};

struct FillValues {
  PlaceValues to{};
  std::uint64_t count = 0;
  std::uint32_t element_size = 0;
  std::uint32_t value = 0;
};

constexpr std::size_t words_for(std::size_t bytes) {
  return (bytes + 7) / 8;
}

template <class Values>
Values read_values(std::span<const std::uint64_t> words) {
  static_assert(std::has_unique_object_representations_v<Values>);
  Values values{};
  std::memcpy(static_cast<void*>(&values), words.data(), sizeof values);
  return values;
}

std::uint64_t on_host(const backend::Memory* memory) {
  return memory->host != nullptr ? 1 : 0;
}

}  // namespace

// Returns where the next value goes. There is then room for `spare` more words.
inline CommandList::Word* CommandList::put(Word* at, const void* bytes, std::size_t size,
                                           std::size_t spare) {
  const auto start = static_cast<std::size_t>(at - values_.data());
  const std::size_t next = start + words_for(size);
  if (next + spare >= values_.size()) [[unlikely]]
    values_.resize(2 * (next + spare) + 1);
  values_[start + size / sizeof(Word)] = 0;
  std::memcpy(&values_[start], bytes, size);
  return &values_[next];
}

inline void CommandList::add(Kind kind, std::uint64_t detail, const Word* end, Step step) {
  step.end = static_cast<std::size_t>(end - values_.data());
  step.key = detail << 8 | static_cast<std::uint8_t>(kind);
  steps_.push_back(step);
  end_ = step.end;
  const std::uint64_t extras =
      step.flags | step.cluster[0] << 8 | step.cluster[1] << 16 | step.cluster[2] << 24;
  hash_ = (std::rotl(hash_, 29) ^ step.key ^ extras << 32) * 0x9e3779b97f4a7c15;
}

[[gnu::hot]] void CommandList::launch(backend::Function& function, const backend::Launch& launch) {
  const LaunchValues shape{launch.grid, launch.block, launch.shared_bytes};
  const std::span parameters{function.info().parameters};
  Word* end = put(values_.data() + end_, &shape, sizeof shape, parameters.size());
  void* const* value = launch.values;
  for (const compile::Parameter& parameter : parameters) {
    // A constant size makes it one instruction.
    if (parameter.size == 8) {
      std::memcpy(end++, *value, 8);
    } else if (parameter.size == 4) {
      std::memcpy(&(*end++ = 0), *value, 4);
    } else {
      end = put(end, *value, parameter.size, parameters.size());
    }
    ++value;
  }
  add(Kind::launch, function.id, end, {0, &function, 0, launch.cluster, launch.flags});
}

void CommandList::copy(const backend::Copy& copy) {
  const CopyValues values{PlaceValues{copy.to.memory, copy.to.offset},
                          PlaceValues{copy.from.memory, copy.from.offset}, copy.width};
  add(Kind::copy, 2 * on_host(copy.to.memory) + on_host(copy.from.memory),
      put(values_.data() + end_, &values, sizeof values, 0), {});
}

void CommandList::fill(const backend::Fill& fill) {
  const FillValues values{PlaceValues{fill.memory, fill.offset}, fill.count, fill.element_size,
                          fill.value};
  add(Kind::fill, std::uint64_t{2} * fill.element_size + on_host(fill.memory),
      put(values_.data() + end_, &values, sizeof values, 0), {});
}

CommandList::Kind CommandList::kind(std::size_t index) const {
  return static_cast<Kind>(steps_[index].key & 0xff);
}

std::span<const CommandList::Word> CommandList::values(std::size_t index) const {
  const std::size_t start = index != 0 ? steps_[index - 1].end : 0;
  return {&values_[start], steps_[index].end - start};
}

bool CommandList::has_steps_of(const CommandList& other) const {
  static_assert(std::has_unique_object_representations_v<Step>);
  return size() == other.size() &&
         std::memcmp(steps_.data(), other.steps_.data(), size() * sizeof(Step)) == 0;
}

bool CommandList::has_values_of(const CommandList& other) const {
  return std::equal(values_.data(), values_.data() + end_, other.values_.data());
}

bool CommandList::find_changes(const CommandList& other,
                               std::vector<std::uint32_t>& changed) const {
  bool only_arguments = true;
  for (std::uint32_t i = 0; i < size(); ++i) {
    const auto own = values(i);
    if (std::ranges::equal(own, other.values(i))) continue;
    changed.push_back(i);
    only_arguments = only_arguments && kind(i) == Kind::launch &&
                     read_values<LaunchValues>(own).block_and_shared() ==
                         read_values<LaunchValues>(other.values(i)).block_and_shared();
  }
  return only_arguments;
}

void CommandList::give(std::size_t index, backend::Commands& to) const {
  const auto words = values(index);
  if (kind(index) == Kind::copy) {
    const auto copy = read_values<CopyValues>(words);
    return to.copy({.to = {.memory = copy.to.memory, .offset = copy.to.offset},
                    .from = {.memory = copy.from.memory, .offset = copy.from.offset},
                    .width = copy.size});
  }
  if (kind(index) == Kind::fill) {
    const auto fill = read_values<FillValues>(words);
    return to.fill({fill.to.memory, fill.to.offset, fill.count, fill.element_size, fill.value});
  }
  const Step& step = steps_[index];
  const auto shape = read_values<LaunchValues>(words);
  const auto& parameters = step.function->info().parameters;
  const support::Scratch<void*> arguments{parameters.size()};
  const Word* next = words.data() + words_for(sizeof shape);
  for (std::size_t i = 0; i < parameters.size(); next += words_for(parameters[i++].size)) {
    arguments[i] = const_cast<Word*>(next);  // NOLINT(*-const-cast): drivers only read it
  }
  to.launch(*step.function,
            {shape.grid, shape.block, step.cluster, static_cast<std::uint32_t>(shape.shared_bytes),
             step.flags, arguments.data()});
}

std::string_view CommandList::name(std::size_t index) const {
  if (kind(index) == Kind::launch) return steps_[index].function->name;
  return kind(index) == Kind::copy ? "copy" : "fill";
}

void CommandList::assign(const CommandList& other) {
  if (steps_.empty()) steps_ = other.steps_;
  values_.assign(other.values_.data(), other.values_.data() + other.end_);
  end_ = other.end_;
  hash_ = other.hash_;
}

void CommandList::clear() {
  steps_.clear();
  end_ = 0;
  hash_ = 0;
}

}  // namespace gpukit::core
