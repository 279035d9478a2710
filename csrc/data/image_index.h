#pragma once

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace imgnet {

// Finds images by the ids that tables give them: a name with or without its extension, or a path, perhaps
// another machine's. Letter case, the form of accents and a number's leading zeros only break ties.
class ImageIndex {
 public:
  // `files` must outlive the index.
  explicit ImageIndex(const std::vector<std::string>& files);

  // The places in `files` of those that share the most of the id's ending. It takes the same time for any
  // number.
  std::span<const size_t> candidates(const std::string& id) const;
  // Of those, the ones that fit best. Namesakes are first looked for from the folder `beside`.
  std::vector<size_t> find(const std::string& id, const std::string& beside = "") const;

 private:
  std::vector<std::string> parts_meant_by(const std::string& id) const;

  const std::vector<std::string>& files_;
  std::unordered_map<uint64_t, std::vector<size_t>>
      by_ending_;  // the stem, and each number of folders above it
  std::set<std::string> folders_;
};

}  // namespace imgnet
