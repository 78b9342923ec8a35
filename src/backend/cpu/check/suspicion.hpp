// A mistake as it is first seen, and its wording as a finding.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "backend/checker.hpp"
#include "backend/cpu/check/code.hpp"
#include "backend/cpu/check/streams.hpp"

namespace gpukit::backend::cpu::check {

struct Party {
  RunPointer run;
  Record record;
  Location location = {};  // for one that has no site
};

struct Suspicion {
  gpukit_finding_kind kind = 0;
  Party party;
  std::optional<Party> other = {};
  std::string memory = {};  // "" if `offset` is an address, or nothing
  std::int64_t offset = 0;
  std::uint64_t size = 0;  // 0 if it is not known, or does not matter
  std::string why = {};    // ends the message; empty if the two parties say it all
  bool has_address = false;
  bool lacks_lock_fence = false;
};

// Those of one run, each once.
class Suspicions {
 public:
  // Calls `describe` for the Suspicion, unless that pair of sites is known already.
  template <class Describe>
  void add(gpukit_finding_kind kind, std::uint32_t site, std::uint32_t other_site,
           const Describe& describe) {
    const Key key{kind, site, other_site};
    if (key == last_ || all_.size() >= most) return;
    last_ = key;
    if (!all_.contains(key)) all_.emplace(key, describe());
  }
  // Each of these is a reason that a race could go unseen.
  void note_no_room(std::string_view memory);
  void note_surprise(std::string_view kernel);
  void merge(Suspicions& other);

  // It may run a program to find their lines. The reasons go to the log.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  using Key = std::tuple<gpukit_finding_kind, std::uint32_t, std::uint32_t>;
  static constexpr std::size_t most = 1000;

  std::map<Key, Suspicion> all_;
  Key last_;
  std::set<std::string, std::less<>> full_;
  std::string surprising_;
};

}  // namespace gpukit::backend::cpu::check
