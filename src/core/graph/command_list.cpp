#include "core/graph/command_list.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/scratch.hpp"

namespace gpukit::core {
namespace {

// The arguments follow it, in the function's slots.
struct LaunchValues {
  backend::Extent block;
  std::uint32_t shared_bytes;
  backend::Extent grid;
  std::uint32_t unused = 0;
};

constexpr std::size_t launch_words = sizeof(LaunchValues) / 8;
constexpr std::size_t block_and_shared_words = offsetof(LaunchValues, grid) / 8;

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

// Returns their end.
template <class Values>
std::byte* write_values(void* place, const Values& values) {
  return static_cast<std::byte*>(std::memcpy(place, &values, sizeof values)) + sizeof values;
}

std::uint64_t on_host(const backend::Memory* memory) {
  return memory->host != nullptr ? 1 : 0;
}

}  // namespace

// Returns the place of its values.
[[gnu::always_inline]] inline void* CommandList::add(Kind kind, std::uint64_t detail, Step step,
                                                     std::size_t bytes) {
  const std::size_t start = end_;
  step.end = start + words_for(bytes);
  step.key = detail << 8 | static_cast<std::uint8_t>(kind);
  if (step.end >= values_.size()) [[unlikely]]
    values_.resize(2 * step.end);
  steps_.push_back(step);
  end_ = step.end;
  const std::uint64_t extras =
      step.flags | step.cluster[0] << 8 | step.cluster[1] << 16 | step.cluster[2] << 24;
  hash_ = (std::rotl(hash_, 29) ^ step.key ^ extras << 32) * 0x9e3779b97f4a7c15;
  return &values_[start];
}

[[gnu::hot]] void CommandList::launch(backend::Function& function, const backend::Launch& launch) {
  void* const place =
      add(Kind::launch, function.id, {0, &function, 0, launch.cluster, launch.flags},
          sizeof(LaunchValues) + function.argument_bytes);
  std::byte* const arguments =
      write_values(place, LaunchValues{launch.block, launch.shared_bytes, launch.grid});
  void* const* value = launch.values;
  for (const auto [offset, size] : function.slots) {
    // A constant size makes it one instruction.
    if (size == 8) {
      std::memcpy(arguments + offset, *value++, 8);
    } else if (size == 4) {
      std::memcpy(arguments + offset, *value++, 4);
    } else {
      std::memcpy(arguments + offset, *value++, size);
    }
  }
}

void CommandList::copy(const backend::Copy& copy) {
  const std::uint64_t memories = 2 * on_host(copy.to.memory) + on_host(copy.from.memory);
  write_values(add(Kind::copy, memories, {}, sizeof(CopyValues)),
               CopyValues{PlaceValues{copy.to.memory, copy.to.offset},
                          PlaceValues{copy.from.memory, copy.from.offset}, copy.width});
}

void CommandList::fill(const backend::Fill& fill) {
  const std::uint64_t detail = std::uint64_t{2} * fill.element_size + on_host(fill.memory);
  write_values(
      add(Kind::fill, detail, {}, sizeof(FillValues)),
      FillValues{PlaceValues{fill.memory, fill.offset}, fill.count, fill.element_size, fill.value});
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
  const Word* const own = values_.data();
  const Word* const others = other.values_.data();
  for (std::size_t i = 0, start = 0, count = size(); i < count; start = steps_[i++].end) {
    const auto differs = static_cast<std::size_t>(
        std::mismatch(own + start, own + steps_[i].end, others + start).first - own);
    if (differs == steps_[i].end) continue;
    changed.push_back(static_cast<std::uint32_t>(i));
    if (kind(i) != Kind::launch || differs - start < block_and_shared_words) only_arguments = false;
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
  const auto& slots = step.function->slots;
  const support::Scratch<void*> arguments{slots.size()};
  // NOLINTNEXTLINE(*-const-cast): drivers only read it
  auto* const block = reinterpret_cast<std::byte*>(const_cast<Word*>(words.data() + launch_words));
  for (std::size_t i = 0; i < slots.size(); ++i) arguments[i] = block + slots[i].offset;
  to.launch(*step.function, {shape.grid, shape.block, step.cluster, shape.shared_bytes, step.flags,
                             arguments.data()});
}

void CommandList::patch(backend::Sequence& sequence) const {
  const auto words = values(sequence.place);
  const std::size_t bytes = steps_[sequence.place].function->argument_bytes;
  sequence.patch(read_values<LaunchValues>(words).grid,
                 std::as_bytes(words).subspan(sizeof(LaunchValues), bytes));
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
  std::fill_n(values_.begin(), end_, 0);
  end_ = 0;
  hash_ = 0;
}

}  // namespace gpukit::core
