#include "base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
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

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::string as_utf8(const std::string& bytes) {
  if (Json::parse(to_text(bytes)) == bytes) return bytes;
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
