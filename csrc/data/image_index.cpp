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

std::string stem_of(const std::string& name) { return name.substr(0, name.rfind('.')); }

uint64_t key_of(const std::string& folder, std::string stem) {
  if (is_whole_number(stem)) stem.erase(0, stem.find_first_not_of('0'));
  return hash_text(lowercase(folder + '/' + stem));
}

// The greater, the better.
std::pair<int64_t, int> closeness(const std::vector<std::string>& id, const std::vector<std::string>& file) {
  const auto alike = [](const std::string& a, const std::string& b) { return lowercase(a) == lowercase(b); };
  const int64_t folders =
      std::mismatch(id.begin() + 1, id.end(), file.begin() + 1, file.end(), alike).first - id.begin();
  const int64_t same_folders =
      std::mismatch(id.begin() + 1, id.end(), file.begin() + 1, file.end()).first - id.begin();
  const std::array<bool, 5> matches{id[0] == file[0], id[0] == stem_of(file[0]), alike(id[0], file[0]),
                                    alike(id[0], stem_of(file[0])), stem_of(id[0]) == stem_of(file[0])};
  return {folders + same_folders, static_cast<int>(matches.end() - std::ranges::find(matches, true))};
}

}  // namespace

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

ImageIndex::ImageIndex(const std::vector<std::string>& files) : files_(files) {
  for (size_t i = 0; i < files.size(); ++i) {
    const std::vector<std::string> parts = parts_of(files[i]);
    const std::string stem = named_like_image(parts.at(0)) ? stem_of(parts[0]) : parts[0];
    by_key_.emplace(key_of("", stem), i);
    if (parts.size() == 1) continue;
    by_key_.emplace(key_of(parts[1], stem), i);
    folders_.insert(lowercase(parts[1]));
  }
}

std::vector<size_t> ImageIndex::find(std::string id) const {
  std::ranges::replace(id, '\\', '/');
  const std::vector<std::string> parts = parts_of(without_zero_fraction(id));
  if (parts.empty()) return {};
  const std::string stem = named_like_image(parts[0]) ? stem_of(parts[0]) : parts[0];
  // A folder that the data has must hold the image: its namesake elsewhere is another picture.
  const bool placed = parts.size() > 1 && folders_.contains(lowercase(parts[1]));
  const auto [begin, end] = by_key_.equal_range(key_of(placed ? parts[1] : "", stem));
  std::vector<size_t> best;
  std::pair<int64_t, int> closest{};
  for (auto entry = begin; entry != end; ++entry) {
    const auto found = closeness(parts, parts_of(files_[entry->second]));
    if (found > closest) best.clear();
    closest = std::max(closest, found);
    if (found == closest) best.push_back(entry->second);
  }
  std::ranges::sort(best);
  return best;
}

}  // namespace imgnet
