#include "base/pattern.h"

#include <unicode/regex.h>

#include "base/errors.h"

namespace imgnet {

struct Pattern::Matcher {
  Matcher(const std::string& expression, UErrorCode& status)
      : regex(icu::UnicodeString::fromUTF8(expression), 0, status) {}

  icu::RegexMatcher regex;
};

Pattern::Pattern(const std::string& option, const std::string& expression)
    : title_(fmt::format("{} \"{}\"", option, expression)),
      sees_folders_(expression.find('/') != std::string::npos) {
  // In ICU's units, of about a tenth of a millisecond. A sound pattern needs less than one for a name.
  constexpr int32_t time_limit = 20;
  UErrorCode status = U_ZERO_ERROR;
  matcher_ = std::make_unique<Matcher>(expression, status);
  matcher_->regex.setTimeLimit(time_limit, status);
  if (U_FAILURE(status) != 0)
    throw UsageError("{} is not a regular expression ({}).", title_, u_errorName(status));
}

Pattern::~Pattern() = default;

std::optional<std::string> Pattern::find_in(const std::string& path) {
  const std::string name = sees_folders_ ? path : path.substr(path.rfind('/') + 1);
  const icu::UnicodeString text = icu::UnicodeString::fromUTF8(name);
  UErrorCode status = U_ZERO_ERROR;
  const bool found = matcher_->regex.reset(text).find(status) != 0;
  if (U_FAILURE(status) != 0) {
    throw UsageError(
        "{} takes too long on the name {}.\nDo not repeat what already repeats: write \\w+, not (\\w+_?)+.",
        title_, name);
  }
  if (!found) return {};
  int32_t bracket = 0;
  for (int32_t i = matcher_->regex.groupCount(); i > 0; --i)
    bracket = matcher_->regex.start(i, status) >= 0 ? i : bracket;
  std::string match;
  return matcher_->regex.group(bracket, status).toUTF8String(match);
}

}  // namespace imgnet
