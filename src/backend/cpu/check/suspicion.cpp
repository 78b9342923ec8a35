#include "backend/cpu/check/suspicion.hpp"

#include "support/format.hpp"
#include "support/log.hpp"

namespace gpukit::backend::cpu::check {
namespace {

Extent coordinates(std::uint64_t index, const Extent& extent) {
  return {static_cast<std::uint32_t>(index % extent[0]),
          static_cast<std::uint32_t>(index / extent[0] % extent[1]),
          static_cast<std::uint32_t>(index / extent[0] / extent[1])};
}

gpukit_access access_of(Action action) {
  if (action == Action::none) return GPUKIT_ACCESS_NONE;
  if (is_read(action)) return GPUKIT_ACCESS_READ;
  return action >= Action::atomic ? GPUKIT_ACCESS_ATOMIC : GPUKIT_ACCESS_WRITE;
}

// One party, with the words for it.
struct Subject {
  explicit Subject(const Party& party) : run(*party.run), record(party.record) {
    const Location location =
        run.code && record.site() != 0 ? run.code->locate(record.site()) : party.location;
    side = {access_of(record.action()),
            run.name,
            location.file,
            location.line,
            coordinates(record.block() - run.first, run.blocks),
            coordinates(record.thread(), run.threads)};
  }

  [[nodiscard]] std::string thread() const {
    return support::format("thread ({}, {}, {})", side.thread[0], side.thread[1], side.thread[2]);
  }
  [[nodiscard]] std::string thread_and_block() const {
    return support::format("{} of block ({}, {}, {})", thread(), side.block[0], side.block[1],
                           side.block[2]);
  }
  [[nodiscard]] std::string on_stream() const {
    return run.label.empty() ? " from the host" : " on " + run.label;
  }
  [[nodiscard]] std::string place() const {
    if (!side.file.empty()) return support::format(" at {}:{}", side.file, side.line);
    return record.site() != 0 ? support::format(" at code offset {:#x}", record.site()) : "";
  }
  [[nodiscard]] const char* verb(bool past) const {
    if (side.access == GPUKIT_ACCESS_READ) return past ? "read" : "reads";
    if (side.access == GPUKIT_ACCESS_WRITE) return past ? "wrote" : "writes";
    if (side.access == GPUKIT_ACCESS_NONE) return "uses";
    return past ? "atomically updated" : "atomically updates";
  }

  const Run& run;
  const Record& record;
  Finding::Side side;
};

std::string missing_order(const Suspicion& race, const Subject& one, const Subject& other) {
  const auto either = [&](Action action) {
    return one.record.action() == action || other.record.action() == action;
  };
  if (&one.run != &other.run) {
    return one.run.number == other.run.number ? "with no edge between those branches of the graph"
                                              : "with no event between them";
  }
  if (race.lacks_lock_fence) return "with no fence after taking the lock that reaches both";
  if (one.record.block() != other.record.block()) {
    const bool scope =
        either(Action::block_atomic) && !either(Action::read) && !either(Action::write);
    return scope ? "and an atomic of block scope does not reach another block"
                 : "with no fence and atomic between the blocks";
  }
  return one.record.thread() / 32 == other.record.thread() / 32
             ? "with no barrier between them (the lanes of a warp do not run in lockstep)"
             : "with no barrier between them";
}

std::string describe_race(const Suspicion& race, const Subject& one, const Subject& other) {
  const bool streams = &one.run != &other.run;
  std::string earlier = other.run.code ? other.thread_and_block() : "a " + other.run.name;
  if (streams) {
    earlier += (other.run.code ? " of " + other.run.name : "") + other.on_stream();
  } else if (one.record.block() == other.record.block()) {
    earlier = other.thread();
  }
  return support::format(
      "{}{} {} offset {} of {}{}, which {} {}{} {}{}",
      one.run.code ? one.thread_and_block() : "a " + one.run.name, streams ? one.on_stream() : "",
      one.verb(false), race.offset, race.memory, one.place(), earlier, other.verb(true),
      other.place(), missing_order(race, one, other),
      race.kind == GPUKIT_FINDING_SAME_VALUE ? "; both wrote the same value" : "");
}

std::string describe_mistake(const Suspicion& mistake, const Subject& one) {
  if (mistake.kind == GPUKIT_FINDING_BARRIER) return one.thread_and_block() + ": " + mistake.why;
  if (!mistake.has_address) {
    return support::format("{} {}{}", one.thread_and_block(), mistake.why, one.place());
  }
  return support::format(
      "{} {} {}{}{}, {}", one.thread_and_block(), one.verb(false),
      mistake.size != 0 ? support::count_of(mistake.size, "byte") + " at " : "",
      mistake.memory.empty()
          ? support::format("address {:#x}", static_cast<std::uint64_t>(mistake.offset))
          : support::format("offset {} of {}", mistake.offset, mistake.memory),
      one.place(), mistake.why);
}

bool is_guess(const Party& read, const Party& atomic) {
  return is_read_and_atomic(read.record, atomic.record) && read.run->code &&
         read.run->code->is_guess(read.record.site());
}

Finding to_finding(const Suspicion& suspicion) {
  const Subject one{suspicion.party};
  Finding finding{suspicion.kind, "", suspicion.memory, suspicion.offset, {one.side}};
  if (suspicion.other) finding.sides.push_back(Subject{*suspicion.other}.side);
  finding.message = one.run.name + ": ";
  if (!suspicion.why.empty()) {
    finding.message += describe_mistake(suspicion, one);
  } else if (const Subject other{*suspicion.other}; suspicion.kind == GPUKIT_FINDING_BARRIER) {
    finding.message +=
        support::format("{} goes round the barrier{}, where {} waits, to the code{}",
                        one.thread_and_block(), other.place(), other.thread(), one.place());
  } else {
    finding.message += describe_race(suspicion, one, other);
  }
  return finding;
}

}  // namespace

void Suspicions::note_no_room(std::string_view memory) {
  if (!full_.contains(memory)) full_.emplace(memory);
}

void Suspicions::note_surprise(std::string_view kernel) {
  surprising_ = kernel;
}

void Suspicions::merge(Suspicions& other) {
  all_.merge(other.all_);
  full_.merge(other.full_);
  if (surprising_.empty()) surprising_ = other.surprising_;
}

std::vector<Finding> Suspicions::findings() const {
  for (const std::string& memory : full_) {
    support::warn(
        "a race in {} could be missed, since the list of its unordered accesses outgrew 1 GiB and "
        "16 times its size; check a smaller input",
        memory);
  }
  if (!surprising_.empty()) {
    support::warn(
        "a race in {} could be missed, since it reaches a fence, a __syncwarp or an atomicCAS only "
        "through a pointer from another kernel; keep that function's address in a __device__ "
        "variable's "
        "initial value too",
        surprising_);
  }

  std::map<const Code*, std::set<std::uint32_t>> sites;
  std::set<std::uint32_t> racing;
  std::vector<Suspicion> real;
  for (const auto& [key, suspicion] : all_) {
    const auto& other = suspicion.other;
    if (other && (is_guess(suspicion.party, *other) || is_guess(*other, suspicion.party))) continue;
    real.push_back(suspicion);
    for (const Party* party : {&suspicion.party, suspicion.other ? &*suspicion.other : nullptr}) {
      if (party == nullptr || !party->run->code) continue;
      sites[party->run->code.get()].insert(party->record.site());
      if (suspicion.kind == GPUKIT_FINDING_RACE) racing.insert(party->record.site());
    }
  }
  for (const auto& [code, its_sites] : sites) code->prepare(its_sites);

  std::vector<Finding> found;
  for (const Suspicion& suspicion : real) {
    // A read that won a race finds nothing written, which is the same mistake.
    const bool told = suspicion.kind == GPUKIT_FINDING_UNWRITTEN &&
                      racing.contains(suspicion.party.record.site());
    if (!told) found.push_back(to_finding(suspicion));
  }
  return found;
}

}  // namespace gpukit::backend::cpu::check
