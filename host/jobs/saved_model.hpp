// Loads the W of a result folder or a table, and reads new samples the same way as the data that it was
// fitted to.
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

  SavedModel(std::filesystem::path path, const Resources& resources, const JobContext& context);

  [[nodiscard]] const Matrix& w() const { return w_; }
  [[nodiscard]] const Json& config() const { return config_; }
  /// The components' names, if a table gave them.
  [[nodiscard]] const std::vector<std::string>& names() const { return labels_.columns; }

  // `job` is a transform's settled config.
  /// That config, with the model's loss and penalties where it has none of its own.
  [[nodiscard]] Json objective(Json job) const;
  [[nodiscard]] Samples samples(const Json& job, const JobContext& context) const;

 private:
  [[nodiscard]] Samples documents(const Json& job) const;
  [[nodiscard]] ReadOptions read_options_for(const Json& job, const std::string& format) const;
  [[nodiscard]] Input open_samples(const Json& job, const JobContext& context) const;
  void match_features(Samples& samples, const JobContext& context) const;

  std::filesystem::path folder_;
  Json config_;
  Json summary_;
  Matrix w_;
  /// Only a table has these.
  Labels labels_;
};

}  // namespace snmf
