#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "data/dataset.h"

namespace imgnet {

// The options that say how a folder is read.
struct ReadingOptions {
  explicit ReadingOptions(const Options& options);

  std::optional<std::string> task, label_column, class_pattern, group;
  std::optional<fs::path> labels;
  bool looks_for_labels;  // in files
  std::optional<int64_t> class_level;
  std::vector<std::string> exclude;
  // Those of the model at hand, if there is one.
  std::vector<std::string> known_classes = {}, possible_tasks = {};

  bool allows(const std::string& name) const;
};

struct Label {
  std::string name;
  Box box = {};
  bool ignored = false;
};

struct Entry {
  std::string path;           // relative to the folder
  std::vector<Label> labels;  // none for an image that shows nothing
  Split split = Split::train;
  std::string group = {};
};

// How far a reader trusts what it found.
enum class Standing : uint8_t {
  doubtful,  // it is offered, but never taken without its option
  fallback,  // it is taken if nothing competes
  sure,
};

// One reading of a folder, as every reader yields it.
struct Manifest {
  std::string layout;    // where the labels come from, in a few words
  std::string selector;  // the options that choose this reading
  std::string task;
  Standing standing = Standing::sure;
  std::vector<Entry> entries = {};
  std::vector<Skipped> skipped = {};
  int64_t unexplained = 0;  // how many of the skipped are images that it can say nothing of
  std::vector<std::string> notes = {}, warnings = {};
  bool letters_keep_case = true;  // a and A are two classes

  // A stray picture here and there leaves nothing in doubt.
  bool explains_all() const { return 10 * unexplained <= unexplained + std::ssize(entries); }
  std::vector<std::string> names() const;
};

// Whether they part the images that they share in the same way, whatever they call the parts.
bool agree(const Manifest& first, const Manifest& second);

// Folds the names into classes: `known_classes`, or else those of the training split.
Dataset to_dataset(Manifest manifest, const fs::path& root, const std::vector<std::string>& known_classes);

// Renumbers the labels to match `classes` by name. An image whose main target is a stranger is an error.
void match_classes(Dataset& dataset, const std::vector<std::string>& classes);

extern const char* const layouts_understood;

}  // namespace imgnet
