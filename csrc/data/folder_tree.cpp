#include "data/folder_tree.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "data/split_names.h"

namespace imgnet {
namespace {

struct Folder {
  std::string path;  // empty, or ending in a slash
  std::string name;
  std::vector<std::string> own_images;
  std::vector<Folder> children;  // by name
  size_t count = 0;              // of the images in it and below

  // `images` all begin with `prefix`, and are sorted.
  Folder(std::string prefix, std::string own_name, std::span<const std::string> images)
      : path(std::move(prefix)), name(std::move(own_name)), count(images.size()) {
    while (!images.empty()) {
      const size_t slash = images.front().find('/', path.size());
      size_t taken = 1;
      if (slash == std::string::npos) {
        own_images.push_back(images.front());
      } else {
        const std::string inner = images.front().substr(0, slash + 1);
        taken = std::ranges::partition_point(
                    images, [&](const std::string& image) { return image.starts_with(inner); }) -
                images.begin();
        children.emplace_back(inner, inner.substr(path.size(), slash - path.size()), images.first(taken));
      }
      images = images.subspan(taken);
    }
    std::ranges::sort(children, {}, &Folder::name);
  }

  std::vector<std::optional<Split>> splits_of_children() const {
    std::vector<std::string> names(children.size());
    std::ranges::transform(children, names.begin(), &Folder::name);
    return splits_of_siblings(names);
  }
};

bool is_named_as(const Folder& folder, const std::set<std::string>& words) {
  const std::vector<std::string> own = words_in_name(folder.name);
  return std::ranges::any_of(own, [&](const std::string& word) { return words.contains(word); });
}

// Pictures about the data, or with no labels.
bool is_aside(const Folder& folder) {
  static const std::set<std::string> words{
      "doc",    "docs",      "assets",  "figure",    "figures",    "figs",        "media",      "static",
      "sample", "samples",   "example", "examples",  "demo",       "screenshots", "results",    "outputs",
      "plots",  "notebooks", "readme",  "unlabeled", "unlabelled", "predict",     "prediction", "pred",
      "extra",  "img",       "imgs",    "images",    "pics"};
  return is_named_as(folder, words);
}

class TreeReader {
 public:
  TreeReader(const FoundFiles& found, const std::vector<std::string>& known_classes) : root_(found.root) {
    for (const std::string& name : known_classes) known_.insert(folded_name(name));
    read(Folder("", found.root.filename(), found.images));
  }

  FolderTree tree() && { return std::move(tree_); }

 private:
  bool is_known(const Folder& folder) const { return known_.contains(folded_name(folder.name)); }

  // Steps into folders that only wrap another, as in pets/pets/train. A cover picture beside it changes
  // nothing.
  const Folder& unwrap(const Folder& outer, bool stop_at_split, size_t* steps = nullptr) const {
    const Folder* folder = &outer;
    while (folder->children.size() == 1 && 20 * folder->own_images.size() <= folder->count) {
      const Folder& only = folder->children.front();
      if (is_known(only) || (stop_at_split && split_in_name(only.name))) break;
      if (steps != nullptr) ++*steps;
      folder = &only;
    }
    return *folder;
  }

  bool has_classes(const Folder& folder) const {
    const Folder& inner = unwrap(folder, false);
    const auto is_dotted = [&](const std::string& image) {
      return std::count(image.begin() + std::ssize(inner.path), image.end(), '.') > 1;
    };
    return inner.children.size() > 1 ||
           (inner.children.empty() && std::ranges::all_of(inner.own_images, is_dotted) && inner.count > 1 &&
            inner.own_images.front().substr(0, inner.own_images.front().find('.', inner.path.size())) !=
                inner.own_images.back().substr(0, inner.own_images.back().find('.', inner.path.size())));
  }

  // "train" is a class of vehicles, unless it lies among other splits, or has classes of its own and most of
  // the images.
  bool holds_splits(const Folder& folder) {
    const std::vector<std::optional<Split>> splits = splits_of(folder);
    const auto train = std::ranges::find(splits, Split::train);
    const int64_t others = std::ranges::count(splits, std::optional<Split>());
    if (others == 0 || train == splits.end()) return others == 0 && !splits.empty();
    const Folder& training = folder.children[train - splits.begin()];
    if (others + 1 < std::ssize(splits)) return has_classes(training) || 2 * others <= std::ssize(splits);
    if (!has_classes(training)) return false;
    std::vector<std::string> rivals;
    size_t rival_images = 0;
    for (const Folder& child : folder.children) {
      if (&child == &training || is_aside(child)) continue;
      rivals.push_back(child.path);
      rival_images += child.count;
    }
    if (3 * rival_images < training.count) return true;
    if (rivals.size() == 1 || rival_images < training.count) tree_.other_ways.push_back(rivals);
    return false;
  }

  std::vector<std::optional<Split>> splits_of(const Folder& folder) const {
    std::vector<std::optional<Split>> splits = folder.splits_of_children();
    for (size_t i = 0; i < splits.size(); ++i)
      splits[i] = is_known(folder.children[i]) ? std::nullopt : splits[i];
    return splits;
  }

  // The first folder, at any depth, that has a training split beside another.
  const Folder* splits_within(const Folder& folder) const {
    const std::vector<std::optional<Split>> splits = splits_of(folder);
    if (std::ranges::count(splits, Split::train) > 0 &&
        std::ranges::count(splits, Split::val) + std::ranges::count(splits, Split::test) > 0)
      return &folder;
    for (const Folder& child : folder.children) {
      if (const Folder* const found = splits_within(child)) return found;
    }
    return nullptr;
  }

  bool is_whole_data_set(const Folder& folder) const {
    const Folder* const holder = splits_within(folder);
    return holder != nullptr && std::ranges::any_of(holder->children, [&](const Folder& child) {
             return split_in_name(child.name) && has_classes(child);
           });
  }

  void read(const Folder& outer) {
    const Folder& folder = unwrap(outer, true);
    leave_out(outer, outer.count - folder.count, "lie outside the data's own folder");
    if (holds_splits(folder)) return read_splits(folder);
    if (const Folder* const main = main_child(folder)) {
      leave_out(folder, folder.count - main->count, fmt::format("lie outside {}", main->path));
      return read(*main);
    }
    if (splits_within(folder) == nullptr) return add_part(outer, Split::train);
    // The splits lie below the classes, or below folds.
    for (const Split split : {Split::train, Split::val, Split::test}) {
      tree_.parts.push_back({folder.path, split, {}});
      collect(folder, {}, split, Split::train, tree_.parts.back().places);
      if (tree_.parts.back().places.empty()) tree_.parts.pop_back();
    }
    if (std::ranges::all_of(folder.children, [&](const Folder& child) { return is_whole_data_set(child); }))
      return;
    for (const Folder& child : folder.children) {
      if (!is_whole_data_set(child)) continue;
      std::vector<std::string>& others = tree_.other_ways.emplace_back();
      for (const Folder& other : folder.children) {
        if (&other != &child) others.push_back(other.path);
      }
    }
  }

  // In a repository, the one folder that holds the data.
  const Folder* main_child(const Folder& folder) const {
    if (folder.children.size() < 2) return nullptr;
    const Folder& main = *std::ranges::max_element(folder.children, {}, &Folder::count);
    if (10 * main.count < 9 * folder.count || !main.own_images.empty() || is_known(main)) return nullptr;
    const bool rest_aside = std::ranges::all_of(
        folder.children, [&](const Folder& child) { return &child == &main || is_aside(child); });
    return rest_aside || is_whole_data_set(main) ? &main : nullptr;
  }

  void read_splits(const Folder& folder) {
    const std::vector<std::optional<Split>> splits = splits_of(folder);
    for (const Split split : {Split::train, Split::val, Split::test}) {
      for (size_t i = 0; i < splits.size(); ++i) {
        if (splits[i] == split) add_part(folder.children[i], split);
      }
    }
    for (size_t i = 0; i < splits.size(); ++i) {
      if (!splits[i]) leave_out(folder.children[i], folder.children[i].count, "belong to no split");
    }
    leave_out(folder, folder.own_images.size(), "belong to no split");
  }

  void add_part(const Folder& outer, Split split) {
    size_t wrappers = 0;
    const Folder& folder = unwrap(outer, false, &wrappers);
    Part part{outer.path, split, {}};
    collect(folder, {}, {}, split, part.places);
    for (Place& place : part.places) {
      place.wrappers = wrappers;
      if ((wrappers > 0 || is_known(folder)) && !split_in_name(folder.name)) place.wrapper = folder.name;
      // Another split may have only one of these, and must not take it for a wrapper.
      if (split == Split::train && !place.folders.empty() && trained_.insert(place.folders.front()).second)
        known_.insert(folded_name(place.folders.front()));
    }
    if (!outer.path.empty()) leave_out(outer, outer.count - folder.count, "lie outside its class folders");
    tree_.parts.push_back(std::move(part));
  }

  // With `wanted`, split folders are followed, and only the images of that split are taken.
  void collect(const Folder& folder, const std::vector<std::string>& above, std::optional<Split> wanted,
               Split split, std::vector<Place>& places) const {
    for (size_t i = 0; i < folder.own_images.size() && wanted.value_or(split) == split; ++i)
      places.push_back({folder.own_images[i], above});
    const bool has_splits = wanted && splits_within(folder) == &folder;
    const std::vector<std::optional<Split>> splits =
        has_splits ? splits_of(folder) : std::vector<std::optional<Split>>(folder.children.size());
    for (size_t i = 0; i < splits.size(); ++i) {
      std::vector<std::string> folders = above;
      if (!splits[i]) folders.push_back(folder.children[i].name);
      collect(folder.children[i], folders, wanted, splits[i].value_or(split), places);
    }
  }

  void leave_out(const Folder& folder, size_t count, const std::string& reason) {
    if (count > 0)
      tree_.notes.push_back(fmt::format("left out the {} images in {}, which {}", count,
                                        (root_ / folder.path).string(), reason));
  }

  fs::path root_;
  std::set<std::string> known_, trained_;
  FolderTree tree_;
};

}  // namespace

FolderTree find_parts(const FoundFiles& found, const std::vector<std::string>& known_classes) {
  return TreeReader(found, known_classes).tree();
}

}  // namespace imgnet
