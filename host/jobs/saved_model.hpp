// Loads a result folder's W, and reads new samples the same way as the data that it was fitted to.
#pragma once

#include "host/core/json.hpp"
#include "host/io/dataset.hpp"
#include "host/jobs/context.hpp"
#include "snmf/devices.hpp"

namespace snmf {

class SavedModel {
 public:
  struct Samples {
    /// With the model's features, in its order.
    Dataset dataset;
    /// Lines for the user.
    std::string description;
  };

  SavedModel(std::filesystem::path folder, const Resources& resources);

  [[nodiscard]] const Matrix& w() const { return w_; }
  [[nodiscard]] const Json& config() const { return config_; }

  /// `job` is a transform's settled config.
  [[nodiscard]] Samples samples(const Json& job, const JobContext& context) const;

 private:
  [[nodiscard]] Samples documents(const Json& job) const;
  [[nodiscard]] ReadOptions read_options_for(const Json& job) const;
  [[nodiscard]] Input open_samples(const Json& job, const JobContext& context) const;
  void match_features(Samples& samples, const JobContext& context) const;

  std::filesystem::path folder_;
  Json config_;
  Json summary_;
  Matrix w_;
};

}  // namespace snmf
