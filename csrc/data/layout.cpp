#include "data/layout.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/random.h"
#include "base/text.h"

namespace imgnet {
namespace {

// The images under one folder, as paths relative to it.
struct Subtree {
  fs::path folder;
  std::vector<std::string> files;

  std::string name() const { return folder.filename().string(); }

  // By first path component; the images that lie in the folder itself come under "".
  std::map<std::string, Subtree> children() const {
    std::map<std::string, Subtree> result;
    for (const std::string& file : files) {
      const size_t slash = file.find('/');
      const auto [child, is_new] =
          result.try_emplace(slash == std::string::npos ? "" : file.substr(0, slash));
      if (is_new) child->second.folder = child->first.empty() ? folder : folder / child->first;
      child->second.files.push_back(file.substr(slash + 1));
    }
    return result;
  }
};

std::string class_key(const std::string& name) { return lowercase(as_utf8(name)); }

using ClassKeys = std::set<std::string>;
using FilesByClass = std::map<std::string, std::vector<std::string>>;

// "cat" for cat.12.jpg. Names such as IMG_12.jpg or 2024.05.12.jpg give none.
std::string class_in_name(const std::string& file) {
  const fs::path stem = fs::path(file).stem();
  const std::string number = stem.extension().string();
  const std::string name = stem.stem().string();
  const bool numbered = number.size() > 1 && number.find_first_not_of("0123456789", 1) == std::string::npos;
  return numbered && name.find('.') == std::string::npos ? name : "";
}

// Steps into folders that only wrap another, as in pets/pets/train.
Subtree unwrap(Subtree tree, const ClassKeys& known, bool stop_at_split) {
  while (true) {
    auto children = tree.children();
    const std::string& only = children.begin()->first;
    if (children.size() > 1 || only.empty() || known.contains(class_key(only)) ||
        (stop_at_split && split_of_folder(only))) {
      return tree;
    }
    tree = std::move(children.begin()->second);
  }
}

// Images without a label come under "".
FilesByClass label_files(const Subtree& outer, const ClassKeys& known) {
  const Subtree tree = unwrap(outer, known, false);
  const auto children = tree.children();
  const bool flat = children.size() == 1 && children.contains("");
  const bool names_class = tree.folder != outer.folder || known.contains(class_key(tree.name()));
  const std::string own_class = flat && names_class && !split_of_folder(tree.name()) ? tree.name() : "";
  FilesByClass result;
  for (const auto& [name, child] : children) {
    const std::string prefix = child.folder / "";
    for (const std::string& file : child.files)
      result[flat ? class_in_name(file) : name].push_back(prefix + file);
  }
  if (!own_class.empty() && result.size() == 1 && !known.contains(class_key(result.begin()->first))) {
    return {{own_class, result.begin()->second}};
  }
  return result;
}

size_t class_count(const FilesByClass& files) { return files.size() - files.count(""); }

// "train" is a class of vehicles, unless it has classes of its own or lies among other splits.
bool holds_splits(const std::map<std::string, Subtree>& children, const ClassKeys& known) {
  bool only_splits = true;
  for (const auto& [name, child] : children) {
    const auto split = known.contains(class_key(name)) ? std::nullopt : split_of_folder(name);
    if (split == Split::train && class_count(label_files(child, known)) > 1) return true;
    only_splits = only_splits && split.has_value();
  }
  return only_splits;
}

class DatasetBuilder {
 public:
  DatasetBuilder(Dataset empty, const std::vector<std::string>& known_classes) : dataset_(std::move(empty)) {
    for (const std::string& name : known_classes) keys_.insert(class_key(name));
  }

  const ClassKeys& keys() const { return keys_; }

  void add(const Subtree& tree, Split split) {
    const FilesByClass files = label_files(tree, keys_);
    const auto is_known = [&](const auto& entry) { return keys_.contains(class_key(entry.first)); };
    // test/unknown/1.jpg is how unlabelled images are laid out for tools that demand a class folder.
    const bool placeholder =
        split == Split::test && files.size() == 1 && std::ranges::none_of(files, is_known);
    if (class_count(files) == 0 || placeholder) {
      if (split == Split::train) {
        throw Error("the {} images in {} have no labels (the first is {}).\n{}", tree.files.size(),
                    tree.folder.string(), tree.files.front(), layouts_understood);
      }
      leave_out(tree, "have no labels");
      return;
    }
    for (const auto& [name, paths] : files) {
      if (name.empty()) {
        for (const std::string& path : paths)
          dataset_.skipped.push_back({path, "no class in its folder or name"});
        continue;
      }
      const auto [entry, is_new] = labels_.try_emplace(name, labels_.size());
      if (is_new) dataset_.classes.push_back(as_utf8(name));
      if (split == Split::train) keys_.insert(class_key(name));
      for (const std::string& path : paths) dataset_.samples.push_back({path, {{entry->second}}, split});
    }
  }

  void leave_out(const Subtree& tree, const char* reason) {
    dataset_.notes.push_back(fmt::format("left out the {} images in {}, which {}", tree.files.size(),
                                         tree.folder.string(), reason));
  }

  Dataset build() && { return std::move(dataset_); }

 private:
  Dataset dataset_;
  ClassKeys keys_;
  std::map<std::string, int64_t> labels_;
};

}  // namespace

const char* const layouts_understood =
    "imgnet reads a folder for each class (cat/a.jpg, dog/b.jpg), flat names (cat.0.jpg, dog.0.jpg) or a CSV "
    "file of labels, "
    "either alone or with train, val and test folders. `imgnet train` also reads boxes: VOC XML, or YOLO "
    "text with a data.yaml.";

std::optional<Split> split_of_file(const fs::path& relative) {
  for (const fs::path& folder : relative.parent_path()) {
    if (const auto split = split_of_folder(folder)) return split;
  }
  return {};
}

std::optional<Split> split_of_folder(const std::string& folder) {
  static const std::map<std::string, Split> words{
      {"train", Split::train},    {"training", Split::train}, {"val", Split::val},     {"valid", Split::val},
      {"validation", Split::val}, {"test", Split::test},      {"testing", Split::test}};
  static const std::set<std::string> fillers{"", "set", "images", "imgs", "img", "data", "dataset", "seg"};
  const std::string name = lowercase(folder);
  std::optional<Split> split;
  for (size_t start = 0; start < name.size();) {
    const size_t end = std::min(name.find_first_of("_- .0123456789", start), name.size());
    std::string word = name.substr(start, end - start);
    if (word.ends_with("set") && words.contains(word.substr(0, word.size() - 3)))
      word.resize(word.size() - 3);
    if (words.contains(word)) {
      split = words.at(word);
    } else if (!fillers.contains(word)) {
      return {};
    }
    start = end + 1;
  }
  return split;
}

Dataset label_by_layout(const fs::path& folder, const FoundImages& found,
                        const std::vector<std::string>& known_classes) {
  DatasetBuilder builder({folder.string(), {}, {}, found.skipped, {}, {}}, known_classes);
  const Subtree whole{fs::canonical(folder), found.files};
  const auto children = unwrap(whole, builder.keys(), true).children();
  if (holds_splits(children, builder.keys())) {
    for (const Split split : {Split::train, Split::val, Split::test}) {
      for (const auto& [name, child] : children) {
        if (split_of_folder(name) == split) builder.add(child, split);
      }
    }
    for (const auto& [name, child] : children) {
      if (!split_of_folder(name)) builder.leave_out(child, "belong to no split");
    }
  } else {
    builder.add(whole, Split::train);
  }

  Dataset dataset = std::move(builder).build();
  if (dataset.samples.empty())
    throw Error("no image in {} has a label.\n{}", folder.string(), layouts_understood);
  const Sample& first = dataset.samples.front();
  const bool by_name = class_in_name(fs::path(first.path).filename()) == dataset.name_of(first) &&
                       fs::path(first.path).parent_path().filename() != dataset.name_of(first);
  dataset.layout = by_name ? "classes in the files' names" : "a folder for each class";
  match_classes(dataset, known_classes.empty() ? training_classes(dataset) : known_classes);
  return dataset;
}

std::vector<std::string> training_classes(const Dataset& dataset) {
  std::set<std::string> names;
  for (const Sample& sample : dataset.samples) {
    if (sample.split == Split::train && sample.main_target() != nullptr)
      names.insert(dataset.name_of(sample));
  }
  if (names.empty()) names.insert(dataset.classes.begin(), dataset.classes.end());
  return {names.begin(), names.end()};
}

void match_classes(Dataset& dataset, const std::vector<std::string>& classes) {
  // An exact match comes first, so that "a" and "A" can be two classes.
  std::map<std::string, int64_t> exact;
  std::map<std::string, int64_t> caseless;
  for (int64_t label = 0; label < std::ssize(classes); ++label) {
    exact.emplace(classes[label], label);
    caseless.emplace(lowercase(classes[label]), label);
  }
  for (Sample& sample : dataset.samples) {
    for (Target& target : sample.targets) {
      if (target.label < 0) continue;
      const std::string& name = dataset.classes[target.label];
      if (const auto same = exact.find(name); same != exact.end()) {
        target.label = same->second;
      } else if (const auto alike = caseless.find(lowercase(name)); alike != caseless.end()) {
        target.label = alike->second;
      } else if (&target != sample.main_target()) {
        target.label = -1 - static_cast<int64_t>(hash_text(name) >> 1);
      } else {
        throw Error(
            "{} is of a class \"{}\" that the training images lack (they have: {}).\n"
            "Add training images for it, or remove its images.",
            sample.path, name, listing(classes));
      }
    }
  }
  dataset.classes = classes;
}

}  // namespace imgnet
