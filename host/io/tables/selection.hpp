// The rows and columns that a user asks to keep or drop, and the record of what was left out.
#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// Columns or rows as a user lists them, between commas: a name, a number from 1, or a range of numbers such
/// as 2:5 or 2:. A name in double quotes is never a number.
class Selection {
 public:
  /// `key` names the list in messages. `names` are listed too, but need not occur.
  Selection(std::string key, const std::string& list, const std::vector<std::string>& names = {});

  [[nodiscard]] bool is_given() const { return !ranges_.empty() || !items_.empty(); }

  /// Whether it lists the column or line with this number and these names.
  bool has(Index number, const std::vector<std::string_view>& names);

  /// Call after `has` has seen the whole table. Throws InputError for an item that matched nothing, or is
  /// ambiguous.
  void check(const std::filesystem::path& path) const;

  /// How a list would name exactly this row or column, for a message.
  static std::string item_for(Index number, const std::string& name);

 private:
  struct Item {
    bool may_be_number = true;
    bool must_occur = true;
    /// The row or column that the item matched as a name, and as a number; 0 for none.
    Index by_name = 0;
    Index by_number = 0;
  };

  std::string key_;
  std::vector<std::pair<Index, Index>> ranges_;
  std::unordered_map<std::string, Item> items_;
};

/// The lines of a file that were left out. Neighbours with one reason are kept as a range.
class LeftOutLines {
 public:
  /// An empty reason means that the user asked for it. `start` is how the first line starts.
  void add(Index first, Index last, std::string_view reason, std::string_view start);

  /// Such as `line 1 "Results": above the table`, in order.
  [[nodiscard]] std::vector<std::string> phrases() const;

 private:
  struct Range {
    Index first;
    Index last;
    std::string reason;
    std::string start;
  };
  std::vector<Range> ranges_;
};

}  // namespace snmf
