// The metrics of NVIDIA's chips, from the part of CUPTI that needs no GPU.
#pragma once

#include <map>
#include <mutex>

#include "backend/counters.hpp"
#include "backend/cuda/counters/cupti.hpp"

namespace gpukit::backend::cuda {

// CUPTI's object for one chip. It gathers the metrics that are added to it.
class MetricHost : support::Immovable {
 public:
  // `availability` is what a device says it can count, or null for all that the chip has.
  MetricHost(const std::string& chip, const std::uint8_t* availability);
  ~MetricHost();

  [[nodiscard]] CUpti_Profiler_Host_Object* get() const { return object_; }

 private:
  CUpti_Profiler_Host_Object* object_;
};

class CudaChip final : public Chip {
 public:
  // In upper or lower case. Throws "not found".
  static CudaChip& named(const std::string& name);

  explicit CudaChip(const std::string& name);

  [[nodiscard]] const std::vector<std::string>& metric_names() const override { return names_; }
  Metric describe(const std::string& metric) override;

 private:
  std::vector<std::string> suffixes_of(const std::string& metric, CUpti_MetricType type);

  std::string name_;
  std::mutex mutex_;
  MetricHost host_;
  std::map<std::string, CUpti_MetricType> bases_;
  std::vector<std::string> names_;
};

}  // namespace gpukit::backend::cuda
