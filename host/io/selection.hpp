// The rows and columns that a user asks to keep or drop, in any format.
#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// What is asked of the rows, or of the columns. A list has, between commas, names, numbers from 1, and
/// ranges of numbers such as 2:5 or 2:. A name in double quotes is never a number. An empty list is not
/// given.
struct SideChoice {
  std::string keep = {};
  std::string drop = {};
  /// Labels that were dropped from an earlier input like this one. They are dropped here too if present.
  std::vector<std::string> unwanted = {};
  /// `drop` was written for that earlier input, so its items need not occur in this one.
  bool is_drop_inherited = false;

  [[nodiscard]] bool is_given() const { return !keep.empty() || !drop.empty() || !unwanted.empty(); }
};

struct Choices {
  SideChoice rows = {};
  SideChoice columns = {};
};

enum class Fate { kTaken, kDropped, kNotKept };

/// Applies a SideChoice to rows or columns, one at a time.
class Selection {
 public:
  /// `side` is "row" or "column".
  Selection(const std::string& side, const SideChoice& choice);

  Fate fate_of(Index number, const std::vector<std::string_view>& names);

  /// Call after `fate_of` has seen them all, up to the number `last`. Throws InputError for an item that
  /// matched nothing, or is ambiguous.
  void check(const std::filesystem::path& path, Index last) const;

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
  struct Range {
    Index first;
    Index last;
    bool must_occur;
    std::string text;
  };
  struct List {
    /// Names the list in messages.
    std::string key;
    std::vector<Range> ranges = {};
    std::unordered_map<std::string, Item> items = {};

    void add(const std::string& text, bool must_occur);
    bool has(Index number, const std::vector<std::string_view>& names);
    void check(const std::filesystem::path& path, Index last) const;
  };

  List kept_;
  List dropped_;
};

}  // namespace snmf
