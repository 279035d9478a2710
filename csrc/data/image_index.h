#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace imgnet {

// Finds images by the ids that tables give them: a name with or without its extension, or a path, perhaps
// another machine's. Letter case and a number's leading zeros only break ties.
class ImageIndex {
 public:
  // `files` must outlive the index.
  explicit ImageIndex(const std::vector<std::string>& files);

  // The places in `files` of those that fit best.
  std::vector<size_t> find(std::string id) const;

 private:
  const std::vector<std::string>& files_;
  std::unordered_multimap<uint64_t, size_t> by_key_;
  std::set<std::string> folders_;
};

// Whether it is all digits.
bool is_whole_number(std::string_view text);

// "3" for the "3.0" that a spreadsheet makes of it; other text stays.
std::string without_zero_fraction(const std::string& text);

}  // namespace imgnet
