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

std::string listing(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t shown = 12;
  if (std::ssize(items) <= shown) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{} and {} more", fmt::join(items.begin(), items.begin() + shown, ", "),
                     std::ssize(items) - shown);
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  return std::ranges::min(candidates, {},
                          [&](const std::string& candidate) { return edit_distance(word, candidate); });
}

}  // namespace imgnet
