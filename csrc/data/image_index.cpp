#include "data/image_index.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "image/reader.h"

namespace imgnet {
namespace {

// Its parts from the name outwards.
std::vector<std::string> parts_of(const std::string& path) {
  std::vector<std::string> parts;
  for (const fs::path& part : fs::path(path)) {
    if (part != "." && part != ".." && part != "/" && !part.empty()) parts.push_back(part);
  }
  std::ranges::reverse(parts);
  return parts;
}

std::vector<std::string> parts_of_id(std::string id) {
  std::ranges::replace(id, '\\', '/');
  return parts_of(without_zero_fraction(id));
}

std::string stem_of(const std::string& name) { return name.substr(0, name.rfind('.')); }

uint64_t key_of(const std::string& name) {
  std::string stem = named_like_image(name) ? stem_of(name) : name;
  if (is_whole_number(stem)) stem.erase(0, stem.find_first_not_of('0'));
  return hash_text(folded_name(stem));
}

uint64_t within(const std::string& folder, uint64_t key) { return mix(key, hash_text(folded_name(folder))); }

// The greater, the better.
std::pair<int64_t, int> closeness(const std::vector<std::string>& id, const std::vector<std::string>& file) {
  const auto alike = [](const std::string& a, const std::string& b) {
    return folded_name(a) == folded_name(b);
  };
  const int64_t folders =
      std::mismatch(id.begin() + 1, id.end(), file.begin() + 1, file.end(), alike).first - id.begin();
  const int64_t same_folders =
      std::mismatch(id.begin() + 1, id.end(), file.begin() + 1, file.end()).first - id.begin();
  const std::array<bool, 5> matches{id[0] == file[0], id[0] == stem_of(file[0]), alike(id[0], file[0]),
                                    alike(id[0], stem_of(file[0])), stem_of(id[0]) == stem_of(file[0])};
  return {folders + same_folders, static_cast<int>(matches.end() - std::ranges::find(matches, true))};
}

}  // namespace

ImageIndex::ImageIndex(const std::vector<std::string>& files) : files_(files) {
  for (size_t i = 0; i < files.size(); ++i) {
    const std::vector<std::string> parts = parts_of(files[i]);
    uint64_t key = key_of(parts.at(0));
    by_ending_[key].push_back(i);
    for (size_t level = 1; level < parts.size(); ++level)
      by_ending_[key = within(parts[level], key)].push_back(i);
    if (parts.size() > 1) folders_.insert(folded_name(parts[1]));
  }
}

std::vector<std::string> ImageIndex::parts_meant_by(const std::string& id) const {
  std::vector<std::string> parts = parts_of_id(id);
  if (parts.empty() || by_ending_.contains(key_of(parts[0]))) return parts;
  // A labelling tool's server puts eight hex digits and a dash before the name of an upload.
  const bool uploaded =
      parts[0].find_first_not_of("0123456789abcdef") == 8 && parts[0][8] == '-' && parts[0].size() > 9;
  return uploaded ? std::vector{parts[0].substr(9)} : parts;
}

std::span<const size_t> ImageIndex::candidates(const std::string& id) const {
  const std::vector<std::string> parts = parts_meant_by(id);
  if (parts.empty()) return {};
  std::span<const size_t> found;
  uint64_t key = key_of(parts[0]);
  for (size_t level = 1; by_ending_.contains(key); ++level) {
    // A folder that the data has must hold the image: its namesake elsewhere is another picture.
    if (level > 1 || parts.size() == 1 || !folders_.contains(folded_name(parts[1])))
      found = by_ending_.at(key);
    if (level == parts.size()) break;
    key = within(parts[level], key);
  }
  return found;
}

std::vector<size_t> ImageIndex::find(const std::string& id, const std::string& beside) const {
  const std::vector<std::string> parts = parts_meant_by(id);
  std::span<const size_t> found = candidates(id);
  if (found.size() < 2) return {found.begin(), found.end()};
  if (!beside.empty()) {
    const std::span<const size_t> near = candidates(beside + '/' + id);
    if (!near.empty() && near.size() < found.size()) found = near;
  }
  std::vector<size_t> best;
  std::pair<int64_t, int> closest{};
  for (const size_t i : found) {
    const auto fit = closeness(parts, parts_of(files_[i]));
    if (fit > closest) best.clear();
    closest = std::max(closest, fit);
    if (fit == closest) best.push_back(i);
  }
  return best;
}

}  // namespace imgnet
