#include "host/io/text/words.hpp"

#include <unicode/normalizer2.h>
#include <unicode/ubrk.h>

#include <stdexcept>

namespace snmf {
namespace {

void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw std::runtime_error(std::string("ICU failed: ") + u_errorName(status));
}

}  // namespace

WordSplitter::WordSplitter() {
  UErrorCode status = U_ZERO_ERROR;
  breaks_.reset(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  check(status);
}

void WordSplitter::for_each_word(std::string_view text,
                                 const std::function<void(const std::string&, int)>& f) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* const folding = icu::Normalizer2::getNFKCCasefoldInstance(status);
  check(status);
  icu::UnicodeString folded = folding->normalize(icu::UnicodeString::fromUTF8(text), status);
  check(status);
  for (std::int32_t i = 0; i < folded.length(); ++i) {
    if (folded[i] == u'_') folded.setCharAt(i, u' ');
    if (folded[i] == u'’') folded.setCharAt(i, u'\'');
  }
  breaks_->setText(folded);
  std::string word;
  for (std::int32_t start = breaks_->first(), end = breaks_->next(); end != icu::BreakIterator::DONE;
       start = end, end = breaks_->next()) {
    if (breaks_->getRuleStatus() < UBRK_WORD_LETTER) continue;
    const bool is_possessive = end - start > 2 && folded[end - 2] == u'\'' && folded[end - 1] == u's';
    const icu::UnicodeString letters = folded.tempSubStringBetween(start, is_possessive ? end - 2 : end);
    word.clear();
    // An ideograph counts as two letters, since one alone can be a word.
    f(letters.toUTF8String(word),
      letters.countChar32() * (breaks_->getRuleStatus() >= UBRK_WORD_IDEO ? 2 : 1));
  }
}

// By part of speech: articles and determiners, pronouns, prepositions, conjunctions, auxiliaries, adverbs,
// the small numbers, and abbreviations.
const char* const kEnglishStopWords =
    "a an the this that these those each every either neither some any no all both few fewer many much more "
    "most less "
    "least several such other others another own same enough "
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she "
    "her hers "
    "herself it its itself they them their theirs themselves who whom whose which what whoever whatever "
    "whichever "
    "someone somebody something anyone anybody anything everyone everybody everything nobody nothing none "
    "about above across after against along amid among amongst around as at before behind below beneath "
    "beside besides "
    "between beyond by despite down during except for from in inside into near of off on onto out outside "
    "over per "
    "since than through throughout till to toward towards under unlike until up upon via with within without "
    "and or nor but yet so if unless because although though while whilst whereas whether when whenever "
    "where wherever "
    "why how whence whereby wherein "
    "am is are was were be been being have has had having do does did doing done can cannot could may might "
    "must shall "
    "should will would ought become becomes became "
    "i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he'd he'll she'd she'll it'll "
    "they're they've "
    "they'd they'll isn't aren't wasn't weren't haven't hasn't hadn't don't doesn't didn't can't couldn't "
    "won't "
    "wouldn't shouldn't mustn't "
    "not also again already always ever never often sometimes usually still just only even very too quite "
    "rather "
    "almost nearly perhaps indeed however therefore thus hence then there here now once else otherwise "
    "moreover "
    "nevertheless meanwhile afterwards thereafter thereby thence together well "
    "one two three four five six seven eight nine ten "
    "etc e.g i.e viz cf vs et al";

}  // namespace snmf
