#include "backend/hip/faults.hpp"

#include <atomic>
#include <cstring>
#include <deque>
#include <mutex>

#include "backend/hip/compiler/runtime/gpukit_hip/fault_record.h"
#include "backend/hip/driver/driver.hpp"
#include "support/utf8.hpp"

namespace gpukit::backend::hip {
namespace {

using gpukit_hip::FaultRecord;

struct DeviceFaults {
  std::mutex mutex;
  std::atomic<FaultRecord*> record{nullptr};  // until a module needs it; never freed
  std::string text;                           // set once
};

struct AllFaults : std::deque<DeviceFaults> {};

constinit thread_local const char* fault_text_of_thread = nullptr;

DeviceFaults& faults_on(int ordinal) {
  return support::immortal<AllFaults>().at(static_cast<std::size_t>(ordinal));
}

std::string describe_record(const FaultRecord& record) {
  const auto text = [](const auto& field) {
    return std::string_view{field, strnlen(field, sizeof field)};
  };
  const std::string place =
      record.line != 0 ? support::format(" at {}:{}", text(record.file), record.line) : "";
  return support::valid_utf8(support::format("{}{}, in thread ({}, {}, {}) of block ({}, {}, {})",
                                             text(record.what), place, record.thread[0],
                                             record.thread[1], record.thread[2], record.block[0],
                                             record.block[1], record.block[2]));
}

}  // namespace

void watch_for_faults(int device_count) {
  support::immortal<AllFaults>().resize(static_cast<std::size_t>(device_count));
}

std::uint64_t fault_record_of(int ordinal) {
  DeviceFaults& faults = faults_on(ordinal);
  const std::scoped_lock lock{faults.mutex};
  if (faults.record == nullptr) {
    void* memory = nullptr;
    driver().MemHostAlloc(&memory, sizeof(FaultRecord), unsigned{CU_MEMHOSTALLOC_DEVICEMAP});
    faults.record = new (memory) FaultRecord{};
  }
  return reinterpret_cast<std::uintptr_t>(faults.record.load());
}

bool has_faulted(int ordinal) {
  FaultRecord* record = faults_on(ordinal).record;
  return record != nullptr && std::atomic_ref{record->written}.load() != 0;
}

CUresult or_fault(CUresult result, int ordinal) {
  if (result != CUDA_SUCCESS || !has_faulted(ordinal)) return result;
  DeviceFaults& faults = faults_on(ordinal);
  const std::scoped_lock lock{faults.mutex};
  if (faults.text.empty()) faults.text = describe_record(*faults.record);
  fault_text_of_thread = faults.text.c_str();
  return CUDA_ERROR_ASSERT;
}

CUresult or_fault(CUresult result) {
  return or_fault(result, current_ordinal());
}

const char* last_fault_text() {
  return fault_text_of_thread;
}

}  // namespace gpukit::backend::hip
