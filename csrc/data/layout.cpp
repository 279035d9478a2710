#include "data/layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/pattern.h"
#include "base/text.h"
#include "data/folder_tree.h"
#include "data/split_names.h"

namespace imgnet {
namespace {

// The class of an image, or nothing.
using Namer = std::function<std::string(const Place&)>;

// "cat" for cat.12.jpg. Names such as IMG_12.jpg or 2024.05.12.jpg give none.
std::string dotted_class(const Place& place) {
  const fs::path stem = fs::path(place.path).stem();
  const std::string number = stem.extension().string();
  const std::string name = stem.stem().string();
  const bool numbered = number.size() > 1 && number.find_first_not_of("0123456789", 1) == std::string::npos;
  return numbered && name.find('.') == std::string::npos ? name : "";
}

Namer at_level(int64_t level) {
  return [=](const Place& place) {
    const int64_t depth = std::ssize(place.folders);
    // A user may also have counted the wrappers.
    const int64_t index = level < 0       ? depth + level
                          : level > depth ? level - 1 - static_cast<int64_t>(place.wrappers)
                                          : level - 1;
    return index >= 0 && index < depth ? place.folders[index] : "";
  };
}

// What the names of the folders at one level look like.
class LevelNames {
 public:
  void add(const std::string& name) { names_.insert(name); }
  size_t size() const { return names_.size(); }

  // Dates, folds, batches and the like: ways to store images, and seldom what they show.
  bool are_portions() const {
    static const std::set<std::string> words{
        "fold",    "part",    "batch", "shard",  "chunk",   "images", "image",  "img",    "imgs", "set",
        "subset",  "day",     "week",  "month",  "session", "clip",   "video",  "run",    "seq",  "sequence",
        "patient", "subject", "cam",   "camera", "split",   "data",   "folder", "archive"};
    return std::ranges::all_of(names_, [](const std::string& name) {
      const std::vector<std::string> own = words_in_name(name);
      const bool dated = name.size() >= 4 && (name.starts_with("19") || name.starts_with("20")) &&
                         name.find_first_not_of("0123456789") >= 4;
      return dated || std::ranges::any_of(own, [](const std::string& word) { return words.contains(word); });
    });
  }

  // They differ in little but their numbers.
  bool are_numbered() const {
    std::set<std::vector<std::string>> stems;
    size_t with_digits = 0;
    for (const std::string& name : names_) {
      stems.insert(words_in_name(name));
      with_digits += name.find_first_of("0123456789") != std::string::npos ? 1 : 0;
    }
    return 2 * with_digits > names_.size() && 2 * stems.size() <= names_.size();
  }

 private:
  std::set<std::string> names_;
};

// How the first two levels of the training folders stand to each other.
struct Nesting {
  explicit Nesting(const FolderTree& tree) {
    std::map<std::string, std::set<std::string>> parents;
    std::map<std::string, std::set<std::string>> children;
    std::map<std::string, size_t> images_by_child;
    size_t images = 0;
    size_t nested = 0;
    for (const Part& part : tree.parts) {
      for (size_t i = 0; i < part.places.size() && part.split == tree.parts.front().split; ++i) {
        const std::vector<std::string>& folders = part.places[i].folders;
        if (folders.empty()) continue;
        ++images;
        upper.add(folders[0]);
        if (folders.size() < 2) continue;
        ++nested;
        lower.add(folders[1]);
        parents[folders[1]].insert(folders[0]);
        children[folders[0]].insert(folders[1]);
        ++images_by_child[folders[1]];
      }
    }
    size_t in_shared = 0;
    for (const auto& [name, above] : parents) in_shared += above.size() > 1 ? images_by_child[name] : 0;
    const size_t branching =
        std::ranges::count_if(children, [](const auto& entry) { return entry.second.size() > 1; });
    deep = 10 * nested >= 9 * images && branching > 0 && 2 * branching >= upper.size();
    crossed = 2 * in_shared > images;
  }

  LevelNames upper, lower;
  bool deep;     // nearly all images lie in subfolders, of which most folders have several
  bool crossed;  // the folders hold the same subfolders
};

class LayoutReader {
 public:
  LayoutReader(const FoundFiles& found, const ReadingOptions& options)
      : found_(found), options_(options), tree_(find_parts(found, options.known_classes)) {
    for (const std::string& name : options.known_classes) known_.insert(folded_name(name));
  }

  std::vector<Manifest> read() const {
    if (options_.class_pattern) return {by_pattern(*options_.class_pattern)};
    if (options_.class_level) return {by_level(*options_.class_level)};
    std::vector<Manifest> readings = by_folders();
    if (const Manifest& first = readings.front(); first.names().size() < 2 || !first.explains_all()) {
      // Breed_12.jpg. Such a name may as well be a camera's or a day's, so it is only offered.
      Manifest named = by_pattern(R"(^(\D+?)[ _.(-]*\d+\)?\.\w+$)");
      named.standing = Standing::doubtful;
      if (names_classes(named)) readings.push_back(std::move(named));
    }
    add_other_ways(readings);
    return readings;
  }

 private:
  static bool names_classes(const Manifest& reading) {
    const std::vector<std::string> names = reading.names();
    return reading.explains_all() && names.size() > 1 && 2 * names.size() <= reading.entries.size();
  }

  bool has_known_names(const Manifest& reading) const {
    const std::vector<std::string> names = reading.names();
    return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
      return known_.contains(folded_name(name));
    });
  }

  std::vector<Manifest> by_folders() const {
    Manifest first = by_level(1);
    for (const int64_t level : {1, 2, -1}) {
      if (known_.empty()) break;
      if (Manifest reading = by_level(level); has_known_names(reading)) return {std::move(reading)};
    }
    const Nesting nesting(tree_);
    const bool upper_portions = nesting.upper.size() > 0 && nesting.upper.are_portions();
    if (!nesting.deep) {
      if (upper_portions) first.standing = Standing::fallback;
      return {std::move(first)};
    }
    const bool lower_serial =
        nesting.lower.are_portions() ||
        (nesting.lower.are_numbered() && !(nesting.crossed && nesting.upper.are_numbered()));
    if (lower_serial && !upper_portions) return {std::move(first)};
    if (upper_portions && nesting.crossed && !nesting.lower.are_portions()) return {by_level(2)};
    std::vector<Manifest> readings{std::move(first), by_level(2), by_level(-1)};
    if (agree(readings[1], readings[2]) && readings[1].entries.size() == readings[2].entries.size())
      readings.pop_back();
    for (Manifest& reading : readings) reading.standing = Standing::doubtful;
    return readings;
  }

  void add_other_ways(std::vector<Manifest>& readings) const {
    for (const std::vector<std::string>& folders : tree_.other_ways) {
      FoundFiles rest = found_;
      std::string selector;
      for (const std::string& folder : folders) {
        std::erase_if(rest.images, [&](const std::string& image) { return image.starts_with(folder); });
        selector += "--exclude " + shell_quoted("./" + folder) + ' ';
      }
      for (Manifest& reading : LayoutReader(rest, options_).read()) {
        reading.selector.insert(0, selector);
        readings.push_back(std::move(reading));
      }
      for (Manifest& reading : readings) reading.standing = Standing::doubtful;
    }
  }

  Manifest by_pattern(const std::string& expression) const {
    Pattern pattern("class_pattern", expression);
    return label("classes in the files' names", "--class-pattern " + shell_quoted(expression),
                 [&](const Part& /*part*/) -> Namer {
                   return [&](const Place& place) { return pattern.find_in(place.path).value_or(""); };
                 });
  }

  Manifest by_level(int64_t level) const {
    const auto is_flat = [](const Part& part) {
      return std::ranges::all_of(part.places, [](const Place& place) { return place.folders.empty(); });
    };
    const bool by_name =
        is_flat(tree_.parts.front()) && !dotted_class(tree_.parts.front().places.front()).empty();
    const std::string layout = by_name       ? "classes in the files' names"
                               : level == 1  ? "a folder for each class"
                               : level == -1 ? "the images' own folders as classes"
                                             : fmt::format("the folders at level {} as classes", level);
    return label(layout, fmt::format("--class-level {}", level), [&](const Part& part) -> Namer {
      if (!is_flat(part)) return at_level(level);
      const std::string first = dotted_class(part.places.front());
      const bool one_name =
          std::ranges::all_of(part.places, [&](const Place& place) { return dotted_class(place) == first; });
      // With nothing else to tell them apart, the images are of the class that their folder names.
      const std::string& folder = part.places.front().wrapper;
      LevelNames wrapper;
      wrapper.add(folder);
      const bool names_class = part.split == Split::val && !wrapper.are_portions() && !split_in_name(folder);
      const bool own_class =
          part.split == Split::train || names_class || known_.contains(folded_name(folder)) || !first.empty();
      if (one_name && !folder.empty() && own_class && !known_.contains(folded_name(first)))
        return &Place::wrapper;
      return dotted_class;
    });
  }

  Manifest label(const std::string& layout, const std::string& selector,
                 const std::function<Namer(const Part&)>& namer_for) const {
    Manifest manifest{.layout = layout, .selector = selector, .task = "classify", .notes = tree_.notes};
    std::set<std::string> trained = known_;
    for (const Part& part : tree_.parts) {
      const Namer name_of = namer_for(part);
      std::map<std::string, std::vector<std::string>> by_class;
      for (const Place& place : part.places) by_class[name_of(place)].push_back(place.path);
      // test/unknown/1.jpg is how unlabelled images are laid out for tools that demand a class folder.
      const std::string& only = by_class.begin()->first;
      const bool placeholder = part.split == Split::test && !trained.contains(folded_name(only));
      if (part.split != Split::train && by_class.size() == 1 && (only.empty() || placeholder)) {
        manifest.notes.push_back(fmt::format("left out the {} images in {}, which have no labels",
                                             part.places.size(), (found_.root / part.folder).string()));
        continue;
      }
      for (auto& [name, paths] : by_class) {
        std::ranges::sort(paths);
        if (part.split == Split::train) trained.insert(folded_name(name));
        for (std::string& path : paths) {
          if (name.empty()) {
            manifest.skipped.push_back({found_.root / path, "no class in its folder or name"});
            ++manifest.unexplained;
          } else {
            manifest.entries.push_back({std::move(path), {{name}}, part.split});
          }
        }
      }
    }
    return manifest;
  }

  const FoundFiles& found_;
  const ReadingOptions& options_;
  FolderTree tree_;
  std::set<std::string> known_;
};

}  // namespace

std::vector<Manifest> read_layout(const FoundFiles& found, const ReadingOptions& options) {
  return LayoutReader(found, options).read();
}

}  // namespace imgnet
