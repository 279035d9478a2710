#include "data/manifest.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/random.h"
#include "base/text.h"

namespace imgnet {
namespace {

std::optional<std::string> unless(const Json& value, const char* absent) {
  return value == absent ? std::nullopt : std::optional(value.get<std::string>());
}

bool is_one_letter(const std::string& name) {
  return std::ranges::count_if(name, [](char byte) { return (byte & 0xc0) != 0x80; }) == 1;
}

// Each name, and how its class is most often spelt. A spelling that the model knows stays as it is.
std::map<std::string, std::string> usual_spellings(Manifest& manifest,
                                                   const std::vector<std::string>& known_classes) {
  std::map<std::string, std::array<int64_t, 3>> uses;  // in training, in all, and how early
  for (const Entry& entry : manifest.entries) {
    for (const Label& label : entry.labels) {
      auto& counts =
          uses.try_emplace(label.name, std::array<int64_t, 3>{0, 0, -std::ssize(uses)}).first->second;
      counts[0] += entry.split == Split::train ? 1 : 0;
      ++counts[1];
    }
  }
  std::map<std::string, std::vector<std::string>> forms;
  for (const auto& [name, count] : uses) {
    std::string normal = normal_name(name);
    if (normal.size() > 1 && normal.ends_with('.')) normal.pop_back();
    forms[manifest.letters_keep_case && is_one_letter(normal) ? normal : folded_name(normal)].push_back(name);
  }
  const std::set<std::string> known(known_classes.begin(), known_classes.end());
  std::map<std::string, std::string> spellings;
  for (const auto& [key, names] : forms) {
    const std::string& usual =
        *std::ranges::max_element(names, {}, [&](const std::string& name) { return uses[name]; });
    for (const std::string& name : names) {
      spellings[name] = as_utf8(known.contains(name) ? name : usual);
      if (name != usual && !known.contains(name))
        manifest.notes.push_back(fmt::format("the label \"{}\" counts as \"{}\"", name, usual));
    }
  }
  return spellings;
}

// Sorted; with no training split, all.
std::vector<std::string> training_classes(const Dataset& dataset) {
  std::vector<bool> trained(dataset.classes.size());
  for (const Sample& sample : dataset.samples) {
    for (const Target& target : sample.targets) {
      if (sample.split == Split::train && (!target.ignored || &target == sample.main_target()))
        trained[target.label] = true;
    }
  }
  std::set<std::string> names;
  for (size_t label = 0; label < trained.size(); ++label) {
    if (trained[label]) names.insert(dataset.classes[label]);
  }
  if (names.empty()) names.insert(dataset.classes.begin(), dataset.classes.end());
  return {names.begin(), names.end()};
}

uint64_t hash_of_names(const Entry& entry) {
  uint64_t sum = 0;
  for (const Label& label : entry.labels) sum += hash_text(folded_name(label.name));
  return sum;
}

}  // namespace

const char* const layouts_understood =
    "imgnet reads a folder for each class (cat/a.jpg, dog/b.jpg), flat names (cat.0.jpg, dog.0.jpg) or a "
    "table of labels, "
    "either alone or with train, val and test folders. `imgnet train` also reads boxes: VOC, YOLO, COCO or "
    "CSV.";

ReadingOptions::ReadingOptions(const Options& options)
    : task(unless(options["task"], "auto")),
      label_column(unless(options["label_column"], "auto")),
      class_pattern(unless(options["class_pattern"], "none")),
      group(unless(options["group"], "none")),
      looks_for_labels(options["labels"] != "none"),
      exclude(options["exclude"]) {
  if (looks_for_labels) labels = unless(options["labels"], "auto");
  if (options["class_level"] != "auto") class_level = options.integer("class_level");
  if (class_level == 0)
    throw UsageError("class_level counts from 1 for the first folder, or from -1 for the image's own.");
  if ((class_level ? 1 : 0) + (class_pattern ? 1 : 0) + (label_column ? 1 : 0) > 1)
    throw UsageError("choose one of class_level, class_pattern and label_column.");
}

bool ReadingOptions::allows(const std::string& name) const {
  return task ? *task == name : possible_tasks.empty() || std::ranges::count(possible_tasks, name) > 0;
}

std::vector<std::string> Manifest::names() const {
  std::set<std::string> found;
  for (const Entry& entry : entries) {
    for (const Label& label : entry.labels) found.insert(label.name);
  }
  return {found.begin(), found.end()};
}

bool agree(const Manifest& first, const Manifest& second) {
  std::unordered_map<std::string_view, uint64_t> parts;
  for (const Entry& entry : first.entries) parts[entry.path] = hash_of_names(entry);
  std::unordered_map<uint64_t, uint64_t> forwards;
  std::unordered_map<uint64_t, uint64_t> backwards;
  return std::ranges::all_of(second.entries, [&](const Entry& entry) {
    const auto own = parts.find(entry.path);
    const uint64_t other = hash_of_names(entry);
    return own == parts.end() || (forwards.try_emplace(own->second, other).first->second == other &&
                                  backwards.try_emplace(other, own->second).first->second == own->second);
  });
}

Dataset to_dataset(Manifest manifest, const fs::path& root, const std::vector<std::string>& known_classes) {
  const std::map<std::string, std::string> spellings = usual_spellings(manifest, known_classes);
  Dataset dataset{.skipped = std::move(manifest.skipped),
                  .notes = std::move(manifest.notes),
                  .layout = manifest.layout,
                  .warnings = std::move(manifest.warnings),
                  .task = manifest.task};
  const std::string prefix = root / "";
  std::map<std::string, int64_t> uses;
  for (const Entry& entry : manifest.entries) {
    for (const Label& label : entry.labels) ++uses[label.name];
  }
  std::map<std::string, int64_t> numbers;
  for (Entry& entry : manifest.entries) {
    // The largest is the main one, or else the rarest, by which splits keep rare tags on both sides.
    std::ranges::stable_sort(entry.labels, {}, [&](const Label& label) {
      return std::tuple(label.ignored, -area(label.box), is_empty(label.box) ? uses[label.name] : 0);
    });
    Sample sample{prefix + entry.path, {}, entry.split, hash_text(folded_name(entry.group))};
    for (const Label& label : entry.labels) {
      const auto [number, is_new] = numbers.try_emplace(spellings.at(label.name), numbers.size());
      if (is_new) dataset.classes.push_back(number->first);
      const bool repeats =
          is_empty(label.box) && std::ranges::count(sample.targets, number->second, &Target::label) > 0;
      if (!repeats) sample.targets.push_back({number->second, label.box, label.ignored});
    }
    dataset.samples.push_back(std::move(sample));
  }
  match_classes(dataset, known_classes.empty() ? training_classes(dataset) : known_classes);
  return dataset;
}

void match_classes(Dataset& dataset, const std::vector<std::string>& classes) {
  // An exact match comes first, so that "a" and "A" can be two classes.
  std::map<std::string, int64_t> exact;
  std::map<std::string, int64_t> folded;
  for (int64_t label = 0; label < std::ssize(classes); ++label) {
    exact.emplace(classes[label], label);
    folded.emplace(folded_name(classes[label]), label);
  }
  std::vector<int64_t> numbers;
  for (const std::string& name : dataset.classes) {
    const auto alike = folded.find(folded_name(name));
    const int64_t stranger = -1 - static_cast<int64_t>(hash_text(name) >> 1);
    numbers.push_back(exact.contains(name) ? exact[name] : alike != folded.end() ? alike->second : stranger);
  }
  for (Sample& sample : dataset.samples) {
    if (sample.main_target() != nullptr && numbers[dataset.label_of(sample)] < 0) {
      throw Error(
          "{} is of a class \"{}\" that the training images lack (they have: {}).\n"
          "Add training images for it, or leave its images out with --exclude.",
          sample.path, dataset.name_of(sample), listing(classes));
    }
    for (Target& target : sample.targets)
      target.label = target.label < 0 ? target.label : numbers[target.label];
  }
  dataset.classes = classes;
}

}  // namespace imgnet
