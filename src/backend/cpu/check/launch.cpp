#include "backend/cpu/check/launch.hpp"

#include <cstring>

#include "backend/cpu/check/findings.hpp"
#include "backend/cpu/check/watcher.hpp"
#include "backend/cpu/pool.hpp"
#include "support/format.hpp"

namespace gpukit::backend::cpu::check {
namespace {

// A kernel that is given only views of a buffer, and cannot know its address, may use only those.
std::vector<Window> windows_of(std::span<const Pointer> pointers) {
  std::vector<Window> windows;
  for (const Pointer& pointer : pointers) {
    const bool raw = pointer.buffer.begin == 0;
    RegionPointer region = find_region(raw ? pointer.address : pointer.buffer.begin);
    if (!region) continue;
    const bool whole = raw || region->address_known;
    windows.push_back(
        {whole ? region->bounds : pointer.buffer, region, pointer.index + 1, pointer.to_numbers});
  }
  return windows;
}

class TransferView final : public Viewpoint {
 public:
  explicit TransferView(Past& past) : Viewpoint(past, 0), past_(past) {}

  Relation relate(const Record& earlier) override {
    return lead_of(earlier) == Lead::on_run ? Relation::ordered : Relation::other_work;
  }

  Lead lead_of(const Record& earlier) override {
    const std::uint64_t block = earlier.block();
    const bool ordered = block < settled_blocks || block == first_block || !past_.unordered(block);
    return ordered ? Lead::on_run : Lead::none;
  }

 private:
  Past& past_;
};

}  // namespace

std::vector<Pointer> pointers_of(std::span<const compile::Parameter> parameters,
                                 const Launch& launch) {
  std::vector<Pointer> pointers;
  for (unsigned i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind != GPUKIT_PARAMETER_POINTER) continue;
    // Bytes are often the storage of something else.
    const gpukit_type type = parameters[i].type;
    Pointer pointer{i, 0, {}, type > GPUKIT_TYPE_U8};
    std::memcpy(&pointer.address, launch.values[i], sizeof pointer.address);
    if (i < launch.arguments.size() && launch.arguments[i].kind == Argument::Kind::memory) {
      pointer.buffer = {launch.arguments[i].buffer_address, launch.arguments[i].buffer_size};
    }
    pointers.push_back(pointer);
  }
  return pointers;
}

void run_checked(const Ticket& ticket, Grid grid, std::shared_ptr<const Code> code, Traits traits,
                 std::span<const Pointer> pointers,
                 const std::function<void(std::exception_ptr)>& on_failure) {
  const bool instrumented = code->hooks() != nullptr;
  Watched launch{{ticket, {std::string{grid.kernel}, std::move(code), grid.blocks, grid.threads}},
                 windows_of(pointers),
                 grid.shared_bytes,
                 ticket.findings->same_value(),
                 traits,
                 std::vector<Watched::Store>(most_threads_for(grid))};
  if (instrumented) {
    grid.halted = &launch.halted;
    grid.watch = [&](BlockRunner& runner) { return std::make_unique<Watcher>(launch, runner); };
  }
  run_grid(grid, on_failure);
  // Later reads are not to blame for what this launch wrote unseen, or never came to write.
  if (!instrumented || launch.halted) {
    for (const Window& window : launch.windows) window.region->all_written = true;
  }
  ticket.findings->add(launch.suspicions.findings());
}

Transfer::Transfer(const Ticket& ticket, std::uint64_t to, std::uint64_t from, std::string name)
    : ticket_(ticket),
      past_(ticket, {!name.empty() ? std::move(name)
                     : from != 0   ? "copy"
                                   : "fill",
                     nullptr}),
      to_(find_region(to)),
      from_(find_region(from)) {}

// Returns the parts that nothing had written.
std::vector<Span> Transfer::record(Region& region, Span span, Action action) {
  // Debug mode's guard bytes lie outside.
  if (!region.bounds.holds(span.begin, span.size) || region.destroyed_at == 0) return {};
  const Record access{past_.run()->first, 0, action, 0, 0};
  TransferView view{past_};
  const auto relate = [&](const Record& earlier) { return view.relate(earlier); };
  std::vector<Span> unwritten;
  const auto visit_cell = [&](Page& page, unsigned cell, Span part) {
    const auto race = [&](const Record& earlier, Relation relation) {
      if (relation == Relation::unknown) return suspicions_.note_no_room(region.label);
      suspicions_.add(GPUKIT_FINDING_STREAM_RACE, 0, earlier.site(), [&] {
        return Suspicion{GPUKIT_FINDING_STREAM_RACE,
                         {past_.run(), access},
                         Party{past_.unordered(earlier.block()), earlier},
                         region.label,
                         static_cast<std::int64_t>(part.begin - region.bounds.begin)};
      });
    };
    const bool written = page.add(cell, access, view, region.shadow.room, relate, race);
    if (written || action != Action::read || region.all_written) return;
    if (unwritten.empty() || unwritten.back().end() != part.begin)
      unwritten.push_back({part.begin, 0});
    unwritten.back().size += part.size;
  };
  region.shadow.for_pages(span.begin - region.bounds.begin, span.size,
                          [&](Page& page, std::uint64_t start, unsigned first, unsigned end) {
                            const std::scoped_lock lock{page};
                            page.for_cells(
                                first, end, [&](unsigned cell, unsigned at, unsigned size) {
                                  visit_cell(page, cell, {region.bounds.begin + start + at, size});
                                });
                          });
  return unwritten;
}

void Transfer::add_row(std::uint64_t to, std::uint64_t from, std::uint64_t size) {
  const auto unwritten = from_ ? record(*from_, {from, size}, Action::read) : std::vector<Span>{};
  if (!to_) return;
  record(*to_, {to, size}, Action::write);
  for (const Span& part : unwritten)
    record(*to_, {to + (part.begin - from), part.size}, Action::blank);
}

void Transfer::add_sides(Span to, Span from) {
  if (from_) record(*from_, from, Action::read);
  if (to_) record(*to_, to, Action::write);
}

void Transfer::finish() const {
  ticket_.findings->add(suspicions_.findings());
}

}  // namespace gpukit::backend::cpu::check
