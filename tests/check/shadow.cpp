// A cell remembers exactly who has used it, in little memory, or else says that it cannot.
#include "backend/cpu/check/shadow.hpp"

#include <functional>
#include <random>
#include <set>

#include "backend/cpu/check/streams.hpp"
#include "test.hpp"

namespace {

namespace check = gpukit::backend::cpu::check;
using check::Action;
using check::Record;
using check::Relation;

constexpr unsigned columns = 12;
constexpr unsigned rows = 9;
constexpr unsigned threads = 96;

struct Launch {
  std::shared_ptr<const check::Ticket> ticket = check::Order{nullptr}.add("");
  check::Past past{*ticket, {"kernel", nullptr, {columns, rows, 1}}};
};

// One word, in a kernel with fences. Threads are numbered through the grid.
struct Word final : Launch, check::Viewpoint {
  Word() : Viewpoint(past, check::has_fences) {}

  [[nodiscard]] unsigned thread_of(const Record& record) const {
    return static_cast<unsigned>(record.block() - first_block) * threads + record.thread();
  }
  Relation relate(const Record& earlier) override {
    return fenced(thread_of(earlier)) ? Relation::ordered : Relation::same_work;
  }
  check::Lead lead_of(const Record& /*earlier*/) override { return check::Lead::none; }

  check::Races use(unsigned thread, Action action, unsigned first = 0) {
    const Record access{first_block + thread / threads, thread % threads, action, 1, site};
    check::Races races;
    shadow.for_pages(first, 4 - first, [&](check::Page& page, auto, unsigned from, unsigned end) {
      page.for_cells(from, end, [&](unsigned cell, unsigned, unsigned) {
        page.add(cell, access, *this, shadow.room, std::bind_front(&Word::relate, this),
                 [&](const Record& earlier, Relation how) { races.emplace_back(earlier, how); });
      });
    });
    return races;
  }

  // Two blocks at a time take turns, as on two processors.
  std::set<unsigned> read_by(const std::function<bool(unsigned block, unsigned thread)>& reads) {
    std::set<unsigned> readers;
    for (unsigned turn = 0; turn < columns * rows * threads; ++turn) {
      const unsigned block = turn / (2 * threads) * 2 + turn / 4 % 2;
      const unsigned thread = turn % (2 * threads) / 8 * 4 + turn % 4;
      if (!reads(block, thread)) continue;
      readers.insert(block * threads + thread);
      use(block * threads + thread, Action::read);
    }
    return readers;
  }

  check::Shadow shadow{4};
  std::uint32_t site = 1;
  std::function<bool(unsigned)> fenced = [](unsigned) { return false; };
};

std::int64_t bytes_to_remember(const std::function<bool(unsigned, unsigned)>& reads) {
  Word word;
  const std::int64_t room = word.shadow.room.bytes;
  const std::set<unsigned> readers = word.read_by(reads);
  const std::int64_t used = room - word.shadow.room.bytes;
  std::set<unsigned> asked;
  word.fenced = [&](unsigned thread) { return asked.insert(thread), true; };
  // A write of one byte cuts the cell, whose parts must know all that it did.
  CHECK(word.use(0, Action::write, 3).empty());
  CHECK(asked == readers);
  return used;
}

}  // namespace

TEST_CASE("a write meets each reader and no other thread, and regular readers take little room") {
  constexpr std::int64_t little = 512;
  CHECK(bytes_to_remember([](unsigned, unsigned) { return true; }) < little);
  CHECK(bytes_to_remember([](unsigned b, unsigned t) { return b % columns == 5 && t % 16 == 3; }) <
        little);
  CHECK(bytes_to_remember([](unsigned b, unsigned t) { return b / columns == 4 && t == 70; }) <
        little);
  for (const unsigned odds : {2U, 30U, 300U}) {
    std::mt19937 random{odds};
    bytes_to_remember([&](unsigned, unsigned) { return random() % odds == 0; });
    bytes_to_remember([&](unsigned, unsigned) { return random() % odds != 0; });
    bytes_to_remember([&](unsigned, unsigned t) { return t == 7 && random() % 2 == 0; });
  }
}

TEST_CASE("the readers of a stencil need no crowd") {
  Word word;
  const std::int64_t room = word.shadow.room.bytes;
  for (word.site = 1; word.site <= 3; ++word.site) word.use(word.site, Action::read);
  CHECK(word.shadow.room.bytes == room);
  CHECK(word.use(0, Action::write).size() == 3);
}

TEST_CASE("a cell that has run out of room does not pass a write in silence") {
  Word word;
  word.shadow.room.bytes = 300;
  word.read_by([](unsigned block, unsigned thread) { return thread == block * block % threads; });
  CHECK(word.use(0, Action::read).empty());
  word.fenced = [](unsigned) { return true; };
  const check::Races races = word.use(0, Action::write);
  REQUIRE(races.size() == 1);
  CHECK(races[0].second == Relation::unknown);
}
