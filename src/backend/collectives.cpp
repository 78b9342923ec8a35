#include "backend/collectives.hpp"

#include <array>
#include <bit>

#include "support/format.hpp"

namespace gpukit::backend {

std::string_view Collective::name() const {
  constexpr std::array names{"all_reduce", "reduce", "reduce_scatter", "broadcast",
                             "all_gather", "send",   "receive"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string Collective::describe() const {
  constexpr std::array reductions{"sum", "product", "max", "min", "average"};
  std::string text{name()};
  if (reduces()) text += support::format(" ({})", reductions.at(reduction));
  text += type == GPUKIT_TYPE_UNKNOWN
              ? " of " + support::count_of(bytes, "byte")
              : support::format(" of {} x {}", bytes / element_size, type_name);
  switch (kind) {
    case Kind::reduce:
    case Kind::send: return support::format("{} to rank {}", text, peer);
    case Kind::broadcast:
    case Kind::receive: return support::format("{} from rank {}", text, peer);
    case Kind::all_gather:
    case Kind::reduce_scatter: return text + " for each rank";
    default: return text;
  }
}

bool Collective::matches(const Collective& other) const {
  if (type != other.type || bytes != other.bytes) return false;
  if (is_pairwise()) return other.is_pairwise() && other.kind != kind;
  return kind == other.kind && reduction == other.reduction && peer == other.peer;
}

std::string describe_disagreement(std::uint32_t rank, std::string call, std::uint32_t other_rank,
                                  std::string other_call) {
  if (other_rank < rank) {
    std::swap(rank, other_rank);
    std::swap(call, other_call);
  }
  return support::format("the ranks disagree: rank {} calls {}, but rank {} calls {}", rank, call,
                         other_rank, other_call);
}

[[gnu::hot]] Arithmetic::Arithmetic(const Collective& operation)
    : type(operation.type),
      reduction(operation.reduction),
      count(operation.bytes >> std::countr_zero(operation.element_size)) {
  if (type == GPUKIT_TYPE_BOOL) {
    type = GPUKIT_TYPE_U8;
    const bool any = reduction == GPUKIT_REDUCE_SUM || reduction == GPUKIT_REDUCE_MAX;
    reduction = any ? GPUKIT_REDUCE_MAX : GPUKIT_REDUCE_MIN;
  } else if (type == GPUKIT_TYPE_C64 || type == GPUKIT_TYPE_C128) {
    type = type == GPUKIT_TYPE_C64 ? GPUKIT_TYPE_F32 : GPUKIT_TYPE_F64;
    count *= 2;
  }
}

void* Communicator::native() const {
  unsupported("native handles");
}

std::shared_ptr<Communicator> Collectives::borrow(Context& /*context*/, void* /*native*/,
                                                  bool /*to_take_over*/) {
  unsupported("native handles");
}

}  // namespace gpukit::backend
