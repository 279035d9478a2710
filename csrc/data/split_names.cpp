#include "data/split_names.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace imgnet {
namespace {

struct ParsedName {
  std::optional<Split> split;  // none if it names several
  std::string rest;            // the words that say something else
};

ParsedName parse_name(const std::string& name) {
  static const std::map<std::string, Split> split_words{
      {"train", Split::train},  {"training", Split::train}, {"trainval", Split::train},
      {"val", Split::val},      {"valid", Split::val},      {"validation", Split::val},
      {"validate", Split::val}, {"dev", Split::val},        {"test", Split::test},
      {"testing", Split::test}, {"eval", Split::test},      {"evaluation", Split::test},
      {"holdout", Split::test}};
  static const std::set<std::string> fillers{"set",     "images", "image", "imgs", "img",   "data",
                                             "dataset", "seg",    "final", "obj",  "split", "photos",
                                             "files",   "folder", "dir",   "v"};
  std::set<Split> splits;
  ParsedName parsed;
  for (std::string word : words_in_name(name)) {
    for (const std::string& filler : fillers) {
      if (word.ends_with(filler) && split_words.contains(word.substr(0, word.size() - filler.size())))
        word.resize(word.size() - filler.size());
    }
    if (split_words.contains(word)) {
      // test-dev is a test.
      if (word != "dev" || splits.empty()) splits.insert(split_words.at(word));
    } else if (!fillers.contains(word)) {
      parsed.rest += word + ' ';
    }
  }
  if (splits.size() == 1) parsed.split = *splits.begin();
  return parsed;
}

}  // namespace

std::vector<std::string> words_in_name(const std::string& name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0)
      spaced += ' ';
    spaced += letter >= 0x80 || std::isalpha(letter) != 0 ? name[i] : ' ';
  }
  return words_of(lowercase(spaced), " ");
}

std::optional<Split> split_in_name(const std::string& name) {
  const ParsedName parsed = parse_name(name);
  return parsed.rest.empty() ? parsed.split : std::nullopt;
}

std::vector<std::optional<Split>> splits_of_siblings(const std::vector<std::string>& names) {
  std::vector<ParsedName> parsed(names.size());
  std::ranges::transform(names, parsed.begin(), parse_name);
  std::map<std::string, std::set<Split>> by_rest;
  for (const auto& [split, rest] : parsed) {
    if (split) by_rest[rest].insert(*split);
  }
  std::vector<std::optional<Split>> splits;
  for (const auto& [split, rest] : parsed) {
    const bool paired = by_rest[rest].size() > 1 && by_rest[rest].contains(Split::train);
    splits.push_back(rest.empty() || paired ? split : std::nullopt);
  }
  return splits;
}

std::optional<Split> split_of_file_name(const fs::path& path) { return parse_name(path.stem()).split; }

std::vector<std::optional<Split>> splits_by_folder(const std::vector<std::string>& paths) {
  const auto folder_of = [](const std::string& path) { return path.substr(0, path.rfind('/') + 1); };
  std::map<std::string, std::optional<Split>> by_folder;  // each ends in a slash
  std::map<std::string, std::vector<std::string>> children;
  for (const std::string& path : paths) {
    for (std::string folder = folder_of(path); !folder.empty() && by_folder.try_emplace(folder).second;) {
      folder.pop_back();
      const std::string parent = folder_of(folder);
      children[parent].push_back(folder.substr(parent.size()));
      folder = parent;
    }
  }
  // A parent comes before its children.
  for (const auto& [parent, names] : children) {
    for (size_t i = 0; const std::optional<Split> own : splits_of_siblings(names))
      by_folder[parent + names[i++] + '/'] = by_folder[parent] ? by_folder[parent] : own;
  }
  std::vector<std::optional<Split>> splits(paths.size());
  std::ranges::transform(paths, splits.begin(),
                         [&](const std::string& path) { return by_folder[folder_of(path)]; });
  return splits;
}

}  // namespace imgnet
