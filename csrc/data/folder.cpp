#include "data/folder.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "data/label_table.h"
#include "data/layout.h"
#include "data/masks.h"
#include "data/table_labels.h"

namespace imgnet {
namespace {

using Readings = std::vector<Manifest>;

// What a reader made of the folder, or why it made nothing.
struct Attempt {
  template <typename Read>
  explicit Attempt(const Read& read) {
    try {
      readings = read();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      fault = error.what();
    }
  }

  Readings readings;
  std::string fault;
};

// Gives the layout's reading what a table adds: the images of a split that has no class folders, and splits
// and groups. Returns whether the table fits it.
bool merge_table(Manifest& layout, const Manifest& table) {
  std::unordered_map<std::string_view, Entry*> entries;
  for (Entry& entry : layout.entries) entries[entry.path] = &entry;
  std::map<std::string, std::string> classes;
  for (const std::string& name : layout.names()) classes[class_key(name)] = name;
  const bool has_splits =
      std::ranges::any_of(layout.entries, [](const Entry& entry) { return entry.split != Split::train; });
  if (table.task != layout.task || !agree(layout, table)) return false;
  std::vector<Entry> added;
  for (const Entry& entry : table.entries) {
    if (entries.contains(entry.path)) continue;
    const auto name = classes.find(class_key(entry.labels.front().name));
    if (name == classes.end() || entry.split == Split::train) return false;
    added.push_back({entry.path, {{name->second}}, entry.split, entry.group});
  }
  for (const Entry& entry : table.entries) {
    if (!entries.contains(entry.path)) continue;
    entries[entry.path]->group = entry.group;
    if (!has_splits) entries[entry.path]->split = entry.split;
  }
  if (added.empty()) return true;
  std::ranges::move(added, std::back_inserter(layout.entries));
  std::erase_if(layout.notes, [](const std::string& note) { return note.ends_with("which have no labels"); });
  layout.notes.insert(layout.notes.end(), table.notes.begin(), table.notes.end());
  layout.layout += ", and " + table.layout;
  return true;
}

class Chooser {
 public:
  Chooser(const fs::path& folder, const FoundFiles& found, const ReadingOptions& options)
      : folder_(folder), found_(found), options_(options) {}

  Manifest choose(const OtherReaders& others) {
    const bool names_folders = options_.class_level || options_.class_pattern;
    if (others && options_.allows("detect") && !names_folders && !options_.label_column &&
        (options_.looks_for_labels || !takes_classes())) {
      Attempt attempt([&] { return others(found_, options_); });
      boxes_ = std::move(attempt.readings);
      fault_ = attempt.fault;
      if (boxes_.size() == 1 && (boxes_[0].explains_all() || !takes_classes() || options_.labels))
        return std::move(boxes_[0]);
      if (boxes_.size() > 1) stop(boxes_);
      if (!fault_.empty() && (options_.labels || !takes_classes())) throw Error("{}", fault_);
    }
    if (!takes_classes())
      throw Error("there are no box labels in {}.\n{}", folder_.string(), layouts_understood);
    Readings layouts = read_layout(found_, options_);
    if (!options_.allows("classify"))
      std::ranges::for_each(layouts, [](Manifest& reading) { reading.task = "tag"; });
    if (names_folders && !options_.labels) return chosen_by_option(std::move(layouts.front()));
    return weigh(std::move(layouts));
  }

 private:
  bool takes_classes() const { return options_.allows("classify") || options_.allows("tag"); }

  bool tells_classes(const Manifest& reading) const {
    return reading.names().size() > (options_.known_classes.empty() ? 1 : 0);
  }

  Manifest chosen_by_option(Manifest reading) const {
    if (!reading.entries.empty()) return reading;
    throw Error("with {}, the images in {} have no labels (the first is {}).", reading.selector,
                folder_.string(), found_.images.front());
  }

  Manifest weigh(Readings layouts) {
    Manifest& layout = layouts.front();
    // Pictures that lie loose beside the class folders leave them in doubt only if they are the greater part.
    const bool plain = layout.standing != Standing::doubtful && tells_classes(layout) &&
                       layout.unexplained <= std::ssize(layout.entries);
    Attempt tables([&] {
      return options_.looks_for_labels
                 ? read_tables(found_, options_, plain ? layout.names() : options_.known_classes)
                 : Readings();
    });
    if (options_.labels || options_.label_column)
      return named_table(std::move(tables), plain ? &layout : nullptr);
    const bool boxes_compete =
        !boxes_.empty() && (!plain || std::ssize(boxes_[0].entries) >= boxes_[0].unexplained);
    if (plain && !boxes_compete && !tables_compete(layout, tables.readings)) return std::move(layout);

    if (!plain && !fault_.empty()) throw Error("{}", fault_);
    const bool no_layout = std::ranges::none_of(layouts, [&](const Manifest& each) {
      return tells_classes(each) && !each.selector.starts_with("--class-pattern");
    });
    if (tables.readings.size() == 1 && boxes_.empty() && tables.readings[0].standing != Standing::doubtful) {
      Manifest& table = tables.readings[0];
      if (no_layout || (table.explains_all() && layout.standing == Standing::fallback))
        return std::move(table);
      // It may show which level the classes are at.
      for (Manifest& each : layouts) {
        if (table.explains_all() && each.explains_all() && merge_table(each, table)) return std::move(each);
      }
      if (table.explains_all() && !plain && table.standing == Standing::sure) return std::move(table);
    }
    Readings all;
    for (Readings* const some : {&boxes_, &layouts, &tables.readings})
      std::ranges::copy_if(*some, std::back_inserter(all),
                           [&](const Manifest& each) { return some == &boxes_ || tells_classes(each); });
    if (all.size() == 1 && !boxes_.empty()) return std::move(boxes_[0]);
    if (!tables.fault.empty() && no_layout) throw Error("{}", tables.fault);
    if (!all.empty()) stop(all);
    if (!layout.entries.empty())
      return std::move(layout);  // of one class, which the caller may have a use for
    throw Error("the {} images in {} have no labels (the first is {}).\n{}", found_.images.size(),
                folder_.string(), found_.images.front(), layouts_understood);
  }

  Manifest named_table(Attempt tables, Manifest* layout) const {
    if (!tables.fault.empty()) throw Error("{}", tables.fault);
    if (tables.readings.empty())
      throw Error("there is no table of labels in {}.\n{}", folder_.string(), layouts_understood);
    Manifest& table = tables.readings.front();
    if (tables.readings.size() > 1 || table.standing == Standing::doubtful) stop(tables.readings);
    const bool held_out_only = std::ranges::count(table.entries, Split::train, &Entry::split) == 0;
    return std::move(held_out_only && layout != nullptr && merge_table(*layout, table) ? *layout : table);
  }

  // A table that agrees with the class folders joins them. One that does not is a rival only if it labels all
  // the images and is plainly about their classes, or if the folders are not.
  static bool tables_compete(Manifest& layout, const Readings& tables) {
    if (std::ranges::any_of(tables, [&](const Manifest& table) { return merge_table(layout, table); }))
      return false;
    const auto is_rival = [&](const Manifest& table) {
      return table.explains_all() &&
             (table.standing == Standing::sure || layout.standing == Standing::fallback);
    };
    if (std::ranges::any_of(tables, is_rival)) return true;
    if (!tables.empty())
      layout.notes.push_back(
          fmt::format("for the {}, pass {}", tables.front().layout, tables.front().selector));
    return false;
  }

  // Not if it holds out a class that it does not train.
  bool can_be_read(const Manifest& reading) const {
    try {
      to_dataset(reading, found_.root, options_.known_classes);
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  [[noreturn]] void stop(const Readings& all) const {
    Readings readings;
    std::ranges::copy_if(all, std::back_inserter(readings),
                         [&](const Manifest& each) { return can_be_read(each); });
    if (readings.empty()) readings = all;
    std::string choices;
    for (const Manifest& reading : readings) {
      std::vector<std::string> names = reading.names();
      const size_t count = names.size();
      names.resize(std::min<size_t>(count, 5));
      choices += fmt::format("\nFor {}, on {} images ({} labels: {}{}), pass {}", printable(reading.layout),
                             reading.entries.size(), count, listing(names),
                             count > names.size() ? ", ..." : "", printable(reading.selector));
    }
    throw Error(
        "{} {}, and imgnet does not guess.{}", folder_.string(),
        readings.size() > 1 ? "can be read in several ways" : "does not show plainly where its labels are",
        choices);
  }

  const fs::path& folder_;
  const FoundFiles& found_;
  const ReadingOptions& options_;
  Readings boxes_;
  std::string fault_;  // of the box readers
};

}  // namespace

Dataset open_folder(const fs::path& folder, ReadingOptions options, const FallbackDecoder& fallback,
                    const OtherReaders& others) {
  FoundFiles found = find_files(folder, options.exclude);
  leave_out_masks(found, fallback);
  if (found.images.empty())
    throw Error("there are no images in {}.\n{}", folder.string(), layouts_understood);
  if (options.labels && !fs::exists(*options.labels) && fs::exists(folder / *options.labels))
    options.labels = folder / *options.labels;
  Manifest manifest = Chooser(folder, found, options).choose(others);
  if (!manifest.explains_all()) {
    manifest.warnings.push_back(
        fmt::format("{} images have no label and are left out, so the scores are of the other {}",
                    manifest.unexplained, manifest.entries.size()));
  }
  manifest.notes.insert(manifest.notes.begin(), found.notes.begin(), found.notes.end());
  manifest.skipped.insert(manifest.skipped.begin(), found.skipped.begin(), found.skipped.end());
  Dataset dataset = to_dataset(std::move(manifest), found.root, options.known_classes);
  dataset.name = folder.string();
  return dataset;
}

}  // namespace imgnet
