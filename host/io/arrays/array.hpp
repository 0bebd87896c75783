// What the binary formats share: dimensions, entry types, and variables to choose from.
#pragma once

#include "host/io/input.hpp"
#include "snmf/errors.hpp"

namespace snmf {

/// A stack of images is (count, height, width), but MATLAB's is (height, width, count), in Fortran's order.
/// In colour, three channels come after the width.
enum class Order { kC, kFortran, kMatlab };

struct ArrayLayout {
  std::vector<Index> dimensions;
  Order order;
};

/// Reads the next `count` slabs (indices of the slowest-varying dimension) into `out`, in the file's order.
using SlabReader = std::function<void(EntryPointer out, Index count)>;

/// `open` is called for each load. Throws InputError unless the array is a vector, a matrix or a stack of
/// images.
Input array_input(const std::filesystem::path& name, ArrayLayout layout, EntryPointer type,
                  std::function<SlabReader()> open);

/// The type in memory for a NumPy type code such as "i4". Absent unless the code is for real numbers.
std::optional<EntryPointer> held_type(const std::string& code);

/// Fills the buffer, or throws.
using ByteReader = std::function<void(char*, std::size_t)>;

/// An array stored as contiguous entries. `code` must be one that `held_type` knows.
Input streamed_array(const std::filesystem::path& name, const ArrayLayout& layout, const std::string& code,
                     bool is_big_endian, std::function<ByteReader()> open);

double stored_bytes(const ArrayLayout& layout, const std::string& code);

/// Such as "3 x 4".
std::string describe_dimensions(const std::vector<Index>& dimensions);

struct Variable {
  /// kUnopened may hold the data, but snmf cannot read it.
  enum Kind { kNumeric, kOther, kUnopened };

  std::string name;
  /// Its dimensions, or why it cannot be read.
  std::string description;
  Kind kind = kNumeric;
};

/// No variable was named, and the file leaves a doubt about which holds the data.
class VariableNeeded : public InputError {
 public:
  using InputError::InputError;
};

/// It has several that snmf can read.
class SeveralVariables : public VariableNeeded {
 public:
  SeveralVariables(const std::string& message, std::vector<Variable> found)
      : VariableNeeded(message), variables(std::move(found)) {}
  std::vector<Variable> variables;
};

inline constexpr std::size_t kMostVariables = 100'000;

/// The `wanted` variable, or else the only one that may hold numbers. Failing that, throws InputError listing
/// them.
std::string choose_variable(const std::filesystem::path& path, const std::vector<Variable>& variables,
                            const std::optional<std::string>& wanted);

/// Adds the variable's name to the input's notes.
Input named(Input input, const std::string& variable);

}  // namespace snmf
