#pragma once

#include <functional>
#include <memory>
#include <string>

#include <unicode/brkiter.h>

namespace snmf {

/// Finds words by Unicode's rules, with dictionaries for scripts that use no spaces.
class WordSplitter {
 public:
  WordSplitter();

  /// Gives each word case-folded and normalised (NFKC), with its length in characters. Numbers are left out,
  /// an underscore is a space, and a final 's is dropped. The text must be UTF-8.
  void for_each_word(std::string_view text, const std::function<void(const std::string&, int)>& f);

 private:
  std::unique_ptr<icu::BreakIterator> breaks_;
};

/// Words too common to tell topics apart, separated by spaces.
extern const char* const kEnglishStopWords;

}  // namespace snmf
