// Launches, copies and fills under the checker.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "backend/cpu/block.hpp"
#include "backend/cpu/check/suspicion.hpp"
#include "backend/cpu/check/traits.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::cpu::check {

// One of a kernel's pointer parameters.
struct Pointer {
  unsigned index = 0;
  std::uint64_t address = 0;
  Span buffer;              // the buffer or view that was given; empty for a raw address
  bool to_numbers = false;  // and so to no struct with padding
};

std::vector<Pointer> pointers_of(std::span<const compile::Parameter> parameters,
                                 const Launch& launch);

// Does what run_grid() does, and adds the findings to the ticket's.
void run_checked(const Ticket& ticket, Grid grid, std::shared_ptr<const Code> code, Traits traits,
                 std::span<const Pointer> pointers,
                 const std::function<void(std::exception_ptr)>& on_failure);

// Checks the rows of one copy or fill against the work of other streams.
class Transfer : support::Immovable {
 public:
  // The addresses are of the first rows. `from` is 0 for a fill.
  Transfer(const Ticket& ticket, std::uint64_t to, std::uint64_t from, std::string name = {});

  void add_row(std::uint64_t to, std::uint64_t from, std::uint64_t size);
  // For work that writes something else than it reads.
  void add_sides(Span to, Span from);
  void finish() const;

 private:
  std::vector<Span> record(Region& region, Span span, Action action);

  const Ticket& ticket_;
  Past past_;
  RegionPointer to_;
  RegionPointer from_;
  Suspicions suspicions_;
};

}  // namespace gpukit::backend::cpu::check
