#include "data/masks.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "data/split_names.h"

namespace imgnet {
namespace {

bool names_mask(const std::string& word) {
  static const std::set<std::string> words{"seg",         "segs",  "gt",     "truth",
                                           "groundtruth", "label", "labels", "anno"};
  return words.contains(word) || word.starts_with("mask") || word.starts_with("segment") ||
         word.starts_with("trimap") || word.starts_with("annot");
}

struct ImageName {
  std::string folder, stem, extension;

  explicit ImageName(const std::string& path)
      : folder(path.substr(0, path.rfind('/') + 1)), extension(extension_of(path)) {
    stem = lowercase(path.substr(folder.size(), path.size() - folder.size() - extension.size()));
  }

  // x for x_mask, x_mask_1 and mask_x; else empty.
  std::string photo_stem() const {
    for (size_t end = 0, start = 0; start < stem.size(); start = end + 1) {
      end = std::min(stem.find_first_of("_-. ", start), stem.size());
      if (!names_mask(stem.substr(start, end - start))) continue;
      return start > 0 ? stem.substr(0, start - 1) : stem.substr(std::min(end + 1, stem.size()));
    }
    return "";
  }
};

// Nearly every pixel equals its neighbour, and nearly all have one of a few colours. That leaves room for
// JPEG's ringing.
bool is_flat(const at::Tensor& pixels) {
  const int64_t step = std::max<int64_t>(1, pixels.size(0) / 64);
  const at::Tensor rows = pixels.slice(0, 0, {}, step).to(at::kLong);
  if (rows.size(1) < 2) return false;
  const auto equal = rows.diff(1, 1).abs().amax(2).le(1).to(at::kFloat).mean().item<double>();
  const at::Tensor colours = (rows.div(16, "floor") * at::tensor({256L, 16L, 1L})).sum(2).flatten();
  const auto common = std::get<0>(at::bincount(colours, {}, 8).topk(8)).sum().item<double>();
  return equal > 0.7 && common > 0.93 * static_cast<double>(colours.numel());
}

// Files that their names mark in the same way, each with its photo.
struct Suspects {
  std::vector<size_t> masks, photos;
  bool plainly_named = true;  // else the photos must differ from them in kind
};

class MaskFinder {
 public:
  MaskFinder(const FoundFiles& found, const FallbackDecoder& fallback) : found_(found), fallback_(fallback) {}

  std::vector<size_t> find() const {
    std::vector<size_t> masks;
    for (const auto& [rule, suspects] : suspects_by_rule()) {
      if (mostly_flat(suspects.masks) && (suspects.plainly_named || !mostly_flat(suspects.photos)))
        masks.insert(masks.end(), suspects.masks.begin(), suspects.masks.end());
    }
    return masks;
  }

 private:
  // The word for masks in the innermost folder that has one.
  static std::string mask_word_in(const std::string& folder) {
    const std::vector<std::string> words = words_in_name(folder);
    const auto found = std::find_if(words.rbegin(), words.rend(), names_mask);
    return found != words.rend() ? *found : "";
  }

  std::map<std::string, Suspects> suspects_by_rule() const {
    const std::vector<ImageName> names(found_.images.begin(), found_.images.end());
    std::map<std::string, std::string> folder_words;
    for (const ImageName& name : names) {
      if (!folder_words.contains(name.folder)) folder_words[name.folder] = mask_word_in(name.folder);
    }
    std::unordered_map<std::string, size_t> beside;  // by folder and stem; the first, so x.jpg before x.png
    std::unordered_map<std::string, size_t> elsewhere;  // by stem, outside folders of masks
    for (size_t i = 0; i < names.size(); ++i) {
      beside.try_emplace(names[i].folder + names[i].stem, i);
      if (folder_words.size() > 1 && folder_words[names[i].folder].empty())
        elsewhere.try_emplace(names[i].stem, i);
    }
    std::map<std::string, Suspects> rules;
    for (size_t i = 0; i < names.size(); ++i) {
      const auto suspect = [&](const std::string& rule, bool plain, const auto& photos,
                               const std::string& key) {
        const auto photo = photos.find(key);
        if (photo == photos.end() || photo->second == i) return false;
        rules[rule].masks.push_back(i);
        rules[rule].photos.push_back(photo->second);
        rules[rule].plainly_named = plain;
        return true;
      };
      const ImageName& name = names[i];
      const std::string own = name.photo_stem();
      const std::string& word = folder_words[name.folder];
      // "mask" alone is also a class, of faces that wear one.
      if (!word.empty() && (suspect(word, word != "mask", elsewhere, name.stem) ||
                            suspect(word, word != "mask", elsewhere, own)))
        continue;
      if (!own.empty() && suspect("named", true, beside, name.folder + own)) continue;
      suspect(name.extension, false, beside, name.folder + name.stem);
    }
    return rules;
  }

  bool mostly_flat(const std::vector<size_t>& images) const {
    const size_t tried = std::min<size_t>(images.size(), 9);
    size_t flat = 0;
    for (size_t i = 0; i < tried; ++i) {
      try {
        flat += is_flat(read_image(found_.root / found_.images[images[i * images.size() / tried]], fallback_))
                    ? 1
                    : 0;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): decoding reports the file
      }
    }
    return 2 * flat > tried;
  }

  const FoundFiles& found_;
  const FallbackDecoder& fallback_;
};

}  // namespace

void leave_out_masks(FoundFiles& found, const FallbackDecoder& fallback) {
  const std::vector<size_t> masks = MaskFinder(found, fallback).find();
  if (masks.empty()) return;
  found.notes.push_back(
      fmt::format("left out {} masks, such as {}", masks.size(), found.images[masks.front()]));
  for (const size_t i : masks) found.images[i].clear();
  std::erase(found.images, "");
}

}  // namespace imgnet
