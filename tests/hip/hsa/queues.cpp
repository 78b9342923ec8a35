// Queues of packets. Each has a thread, which runs one packet after another.
#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "hsa.hpp"

using hsa::ok;

namespace {

union alignas(64) Packet {
  std::uint16_t header = HSA_PACKET_TYPE_INVALID;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
  hsa_amd_barrier_value_packet_t value_barrier;
};
static_assert(sizeof(Packet) == 64);

class Queue : public hsa_queue_t {
 public:
  Queue(std::uint32_t packet_count, hsa_queue_type32_t kind)
      : hsa_queue_t{}, packets_(packet_count) {
    type = kind;
    size = packet_count;
    base_address = packets_.data();
    hsa_signal_create(0, 0, nullptr, &doorbell_signal);
    thread_ = std::jthread{[this] {
      while (wait_for_packet()) run_packet();
    }};
  }

  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    ending_ = true;
    hsa::notify();
  }

  static Queue& of(const hsa_queue_t* queue) {
    return *const_cast<Queue*>(static_cast<const Queue*>(queue));
  }

  std::array<char, 256> more_of_amds_queue{};  // which libamdhip64 reads
  std::atomic<std::uint64_t> written{0};
  std::atomic<std::uint64_t> read{0};

 private:
  Packet& next() { return packets_[read % size]; }
  int next_type() { return std::atomic_ref{next().header} & 0xff; }

  bool wait_for_packet() {
    hsa::wait_until(
        [this] { return ending_ || (read < written && next_type() != HSA_PACKET_TYPE_INVALID); });
    return !ending_;
  }

  void run_packet() {
    const Packet packet = next();
    const int kind = next_type();
    if (kind == HSA_PACKET_TYPE_BARRIER_AND) {
      hsa::wait_for_zero(packet.barrier.dep_signal);
    } else if (const auto& wanted = packet.value_barrier; kind == HSA_PACKET_TYPE_VENDOR_SPECIFIC) {
      hsa::wait_until([&] {
        return wanted.signal.handle == 0 ||
               hsa::holds(static_cast<hsa_signal_condition_t>(wanted.cond),
                          hsa_signal_load_relaxed(wanted.signal) & wanted.mask, wanted.value);
      });
    } else if (kind != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      hsa::abort_with(gpukit::support::format("it runs no packet of type {}", kind));
    }
    const std::uint64_t start = hsa::nanoseconds();
    if (kind == HSA_PACKET_TYPE_KERNEL_DISPATCH)
      hsa::run(packet.dispatch, type == HSA_QUEUE_TYPE_COOPERATIVE);
    std::atomic_ref{next().header} = HSA_PACKET_TYPE_INVALID;
    ++read;
    hsa::complete(packet.barrier.completion_signal, start);
  }

  std::vector<Packet> packets_;
  std::atomic<bool> ending_{false};
  std::jthread thread_;
};

}  // namespace

hsa_status_t hsa_queue_create(hsa_agent_t /*agent*/, std::uint32_t size, hsa_queue_type32_t type,
                              void (* /*callback*/)(hsa_status_t, hsa_queue_t*, void*),
                              void* /*data*/, std::uint32_t /*private_segment_size*/,
                              std::uint32_t /*group_segment_size*/, hsa_queue_t** queue) {
  *queue = new Queue{size, type};
  return ok;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  delete &Queue::of(queue);
  return ok;
}

std::uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* queue, std::uint64_t value) {
  return Queue::of(queue).written.fetch_add(value);
}

std::uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue) {
  return Queue::of(queue).written;
}

std::uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue) {
  return Queue::of(queue).read;
}

std::uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) {
  return Queue::of(queue).read;
}
