#include "base/text.h"

#include <fmt/ranges.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/json.h"

namespace imgnet {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::string normal_name(const std::string& name) {
  std::string text = name;
  if (!is_ascii(name)) {
    UErrorCode status = U_ZERO_ERROR;
    icu::UnicodeString letters = icu::Normalizer2::getNFCInstance(status)->normalize(
        icu::UnicodeString::fromUTF8(as_utf8(name)), status);
    for (int32_t i = 0; i < letters.length(); ++i) {
      if (u_isUWhiteSpace(letters[i]) != 0) letters.setCharAt(i, u' ');
      if (letters[i] >= u'！' && letters[i] <= u'～')
        letters.setCharAt(i, static_cast<char16_t>(letters[i] - u'！' + u'!'));
    }
    text.clear();
    letters.toUTF8String(text);
  }
  return text.find(' ') == std::string::npos ? text : fmt::format("{}", fmt::join(words_of(text, " "), " "));
}

std::string folded_name(const std::string& name) {
  if (is_ascii(name)) return lowercase(normal_name(name));
  const icu::UnicodeString letters = icu::UnicodeString::fromUTF8(normal_name(name));
  icu::UnicodeString folded;
  // Letter by letter, so that ß and ss stay apart.
  for (int32_t i = 0; i < letters.length(); i = letters.moveIndex32(i, 1))
    folded.append(u_foldCase(letters.char32At(i), U_FOLD_CASE_DEFAULT));
  std::string text;
  return folded.toUTF8String(text);
}

std::vector<std::string> words_of(const std::string& text, const char* separators) {
  std::vector<std::string> words;
  for (size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != std::string::npos;) {
    end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

bool is_whole_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string without_zero_fraction(const std::string& text) {
  const size_t point = text.find_first_of(".,");
  const bool zeros = point < text.size() - 1 && text.find_first_not_of('0', point + 1) == std::string::npos;
  // "1,000" is a thousand as often as it is one.
  return zeros && text.size() - point != 4 && is_whole_number(text.substr(0, point)) ? text.substr(0, point)
                                                                                     : text;
}

std::string shell_quoted(const std::string& text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("_-./,", letter) != nullptr;
  };
  if (std::ranges::all_of(text, plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string as_utf8(const std::string& bytes) {
  if (is_ascii(bytes) || Json::parse(to_text(bytes)) == bytes) return bytes;
  std::string text;
  for (const unsigned char byte : bytes)
    text += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  return text;
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // Terminals also obey U+0080 to U+009F.
    if (byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
    } else if ((byte >= 0x20 && byte != 0x7f) || kept.find(text[i]) != std::string_view::npos) {
      result += text[i];
    } else {
      result += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

std::string listing(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t shown = 12;
  const std::ptrdiff_t more = std::max<std::ptrdiff_t>(0, std::ssize(items) - shown);
  return printable(fmt::format("{}", fmt::join(items.begin(), items.end() - more, ", "))) +
         (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  return std::ranges::min(candidates, {},
                          [&](const std::string& candidate) { return edit_distance(word, candidate); });
}

}  // namespace imgnet
