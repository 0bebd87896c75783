// A small study's config, and its tables.
#pragma once

#include <iomanip>
#include <sstream>

#include "tests/support/command.hpp"
#include "tests/support/npy_file.hpp"

namespace snmf::test {

using Table = std::vector<std::map<std::string, std::string>>;

class WithStudy : public WithCommand {
 protected:
  void SetUp() override {
    WithCommand::SetUp();
    write("s.json",
          R"({"job": "study", "device": "cpu", "instances": 6, "restarts": 10, "max_iter": 1000, "polish": 4,
                        "grid": {"rows": 6, "columns": 20, "rank": [2, 3], "planted_sparseness_h": [0.1, 0.6], "noise": [0, 0.02]}})");
  }

  /// A cell in quotes may hold commas.
  [[nodiscard]] Table table(const std::string& name) const {
    std::istringstream lines(text(name));
    std::string header;
    std::getline(lines, header);
    Table rows;
    for (std::string line; std::getline(lines, line);) {
      std::istringstream keys(header);
      std::istringstream cells(line);
      auto& row = rows.emplace_back();
      for (std::string key; std::getline(keys, key, ',');) {
        if (cells.peek() == '"')
          (cells >> std::quoted(row[key], '"', '\0')).ignore();
        else
          std::getline(cells, row[key], ',');
      }
    }
    return rows;
  }

  /// 20 instances of rank 3, of which the even ones are separable.
  void write_stacks() {
    std::vector<double> ws;
    std::vector<double> hs;
    for (unsigned instance = 0; instance < 20; ++instance) {
      Matrix w = random_matrix(6, 3, instance);
      Matrix h = random_matrix(3, 9, 100 + instance);
      for (Index i = 0; i < 9 && instance % 2 == 0; ++i)
        w(i / 3, i % 3) = h(i / 3, i % 3) = i % 4 == 0 ? 1 : 0;
      for (Index i = 0; i < 18; ++i) ws.push_back(w(i / 3, i % 3));
      for (Index i = 0; i < 27; ++i) hs.push_back(h(i / 9, i % 9));
    }
    write("ws.npy", npy_file("'<f8'", "(20, 6, 3)", bytes_of(ws)));
    write("hs.npy", npy_file("'<f8'", "(20, 3, 9)", bytes_of(hs)));
    write("stacks.json",
          R"({"job": "study", "planted_w": "ws.npy", "planted_h": "hs.npy", "grid": {}, "restarts": 4})");
  }

  void expect_same(const std::string& a, const std::string& b) const {
    for (const std::string name : {"/cells.csv", "/instances.csv", "/phase_map.svg"})
      EXPECT_EQ(text(a + name), text(b + name)) << name;
  }

  const std::string study = "snmf run s.json ";
  const std::string longer = study + "--set instances=100 ";
  /// The same job, too long to end, and how to wait until it has saved something.
  const std::string endless =
      study + "--set instances=1e7 --out r 2>log & " + until("[ $(grep -c '^[1-9][0-9]*/' log) -ge 2 ]");
};

}  // namespace snmf::test
