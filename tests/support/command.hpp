// Runs the real `snmf`, which lies beside the test program.
#pragma once

#include <sys/wait.h>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/io/arrays/npy.hpp"
#include "snmf/errors.hpp"
#include "snmf/jobs.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/scratch.hpp"

namespace snmf::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

class WithCommand : public InScratch {
 protected:
  /// Runs a shell script in the scratch folder, with `snmf` on the path.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    const std::string programs = fs::read_symlink("/proc/self/exe").parent_path();
    const int status = std::system(
        ("cd '" + folder.string() + "' && PATH='" + programs + "':$PATH && { " + script + "\n} >.out 2>.err")
            .c_str());
    return {WEXITSTATUS(status), read_file(folder / ".out"), read_file(folder / ".err")};
  }

  /// Passes if the script ends with `status` and says `text` on standard error.
  [[nodiscard]] testing::AssertionResult ends(int status, const std::string& script,
                                              const std::string& text = "") const {
    const Outcome outcome = shell(script);
    if (outcome.status == status && outcome.err.find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << script << "\nended with " << outcome.status << ":\n" << outcome.err;
  }

  /// Shell code that waits for a condition, or for the end of the job in the background.
  static std::string until(const std::string& condition) {
    return "sleep 0.05; until " + condition + " || ! kill -0 $!; do sleep 0.05; done; ";
  }

  /// Where a fit of `input` stands when it first reports progress. It is stopped there.
  [[nodiscard]] Index first_iteration(Json config, const std::string& input, const std::string& out) const {
    Index first = 0;
    config["input"] = (folder / input).string();
    const Monitor stop{[&](const Progress& progress) { return first = progress.iteration, false; }, {}};
    EXPECT_THROW(run_job(config.dump(), {.out = folder / out}, stop), Interrupted);
    return first;
  }

  [[nodiscard]] std::string text(const std::string& name) const { return read_file(folder / name); }
  [[nodiscard]] Json json(const std::string& name) const { return Json::parse(text(name)); }
  [[nodiscard]] Matrix array(const std::string& name) const {
    return Matrix(open_npy(folder / name).load().view());
  }
};

}  // namespace snmf::test
