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

/// Writes the next `count` steps of the slowest dimension, as the file has them.
using SlabReader = std::function<void(Entries out, Index count)>;

/// `open` is called for each load. Throws InputError unless the array is a vector, a matrix or a stack of
/// images.
Input array_input(const std::filesystem::path& name, ArrayLayout layout, Entries type,
                  std::function<SlabReader()> open);

/// The type in which entries are held, for one of NumPy's codes such as "i4". Absent if that is no real
/// number.
std::optional<Entries> held_type(const std::string& code);

/// Fills the buffer, or throws.
using ByteReader = std::function<void(char*, std::size_t)>;

/// An array whose entries follow each other, in the type of a code that `held_type` knows.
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

/// A file has several variables, and none was named.
class SeveralVariables : public InputError {
 public:
  SeveralVariables(const std::string& message, std::vector<Variable> found)
      : InputError(message), variables(std::move(found)) {}
  std::vector<Variable> variables;
};

inline constexpr std::size_t kMostVariables = 100'000;

/// The wanted one, or the only one that may hold numbers. Throws InputError, with the list, otherwise.
std::string choose_variable(const std::filesystem::path& path, const std::vector<Variable>& variables,
                            const std::optional<std::string>& wanted);

/// Says in its notes which variable it is.
Input named(Input input, const std::string& variable);

}  // namespace snmf
