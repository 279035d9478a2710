#include "data/table_labels.h"

#include <algorithm>

#include "base/text.h"
#include "data/label_table.h"
#include "data/split_names.h"

namespace imgnet {
namespace {

class TableJoiner {
 public:
  TableJoiner(const FoundFiles& found, const ImageIndex& index,
              const std::vector<std::optional<Split>>& folder_splits)
      : found_(found), index_(index), folder_splits_(folder_splits), rows_(found.images.size()) {}

  void add(const LabelTable& labels) {
    const IdTable& table = labels.table();
    used_.push_back(table.path.lexically_proximate(found_.root));
    const std::string beside = table.path.parent_path().lexically_proximate(found_.root);
    size_t lost = 0;
    for (const CsvRow& row : table.rows) {
      const std::string& id = row[table.ids];
      const auto where = [&] { return fmt::format("{}, line {}", table.path.string(), row.line); };
      const std::optional<Split> split = labels.split(row);
      const std::vector<size_t> images = narrow_down(index_.find(id, beside), beside, split);
      if (images.size() > 1)
        throw Error(
            "{}: {} could be {} or {}.\nGive its folder and extension too, or leave one out with --exclude.",
            where(), id, found_.images[images[0]], found_.images[images[1]]);
      if (images.empty()) {
        if (as_utf8(id) != id) throw Error("{}, is not UTF-8 text.\nSave the file as CSV UTF-8.", where());
        manifest_.skipped.push_back(
            {id, fmt::format("in line {} of {}, but there is no such image", row.line, table.path.string())});
        ++lost;
        continue;
      }
      Row& own = rows_[images[0]];
      for (const std::string& name : labels.labels(row)) {
        if (std::ranges::count(own.labels, folded_name(name),
                               [](const Label& label) { return folded_name(label.name); }) > 0)
          continue;
        if (!own.labels.empty() && own.table != used_.size())
          throw Error("{}: {} is {}, but {} in {}.\nChoose one table with --labels.", where(), id, name,
                      own.labels[0].name, used_[own.table - 1]);
        if (own.labels.size() == 1 && first_crowded_.empty())
          first_crowded_ =
              fmt::format("{}: {} has several labels ({}, {})", where(), id, own.labels[0].name, name);
        own.labels.push_back({name});
        own.table = used_.size();
      }
      own.listed = true;
      own.split = std::max(own.split, split);
      own.group = labels.group(row);
    }
    if (lost > std::max<size_t>(10, table.rows.size() / 10))
      manifest_.notes.push_back(fmt::format("{} of the {} rows of {} name no image that is there", lost,
                                            table.rows.size(), table.path.string()));
  }

  Manifest build(const LabelTable::Choice& choice, const ReadingOptions& options) && {
    manifest_.layout = "labels in " + listing(used_);
    manifest_.selector = "--label-column " + shell_quoted(choice.name);
    manifest_.standing = choice.standing;
    if (lowercase(choice.name) != "label") manifest_.layout += fmt::format(", column {}", choice.name);
    const bool tags = holds_tags(options);
    manifest_.task = tags ? "tag" : "classify";
    size_t unlabelled_tests = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      Row& row = rows_[i];
      const Split split = row.split.value_or(folder_splits_[i].value_or(Split::train));
      if (row.labels.size() == 1 ||
          (tags && row.listed && !(row.labels.empty() && split == Split::test && !tests_have_labels()))) {
        manifest_.entries.push_back({found_.images[i], std::move(row.labels), split, row.group});
      } else if (!row.labels.empty()) {
        manifest_.skipped.push_back({found_.root / found_.images[i], "several labels in " + listing(used_)});
      } else if (split == Split::test) {
        ++unlabelled_tests;
      } else {
        manifest_.skipped.push_back({found_.root / found_.images[i], "no label in " + listing(used_)});
        ++manifest_.unexplained;
      }
    }
    if (unlabelled_tests > 0)
      manifest_.notes.push_back(
          fmt::format("left out {} test images, which have no labels", unlabelled_tests));
    return std::move(manifest_);
  }

 private:
  struct Row {
    std::vector<Label> labels;
    size_t table = 0;  // that gave them, from 1
    bool listed = false;
    std::optional<Split> split;
    std::string group;
  };

  // A few images with two labels among many with one are as likely slips as tags.
  bool holds_tags(const ReadingOptions& options) {
    const int64_t crowded =
        std::ranges::count_if(rows_, [](const Row& row) { return row.labels.size() > 1; });
    if (!options.allows("classify") || options.task || crowded == 0) return !options.allows("classify");
    const bool many = 20 * crowded >= std::ranges::count(rows_, true, &Row::listed);
    if ((many && options.allows("tag")) || manifest_.standing == Standing::doubtful) return true;
    throw Error(
        "{}, as {} of the images do.\nTo learn several tags an image, pass --task tag{}. To leave those "
        "images out, pass --task classify.",
        first_crowded_, crowded, options.allows("tag") ? "" : " with a model that gives tags");
  }

  bool tests_have_labels() {
    if (!tests_have_labels_) {
      tests_have_labels_ = false;
      for (size_t i = 0; i < rows_.size(); ++i)
        *tests_have_labels_ |=
            rows_[i].table > 0 &&
            rows_[i].split.value_or(folder_splits_[i].value_or(Split::train)) == Split::test;
    }
    return *tests_have_labels_;
  }

  // Among namesakes, those beside the table, then those in the row's split.
  std::vector<size_t> narrow_down(std::vector<size_t> images, const std::string& beside,
                                  std::optional<Split> split) const {
    const auto prefer = [&](const auto& suits) {
      if (images.size() > 1 && std::ranges::any_of(images, suits)) std::erase_if(images, std::not_fn(suits));
    };
    prefer([&](size_t i) { return found_.images[i].starts_with(beside + '/'); });
    prefer(
        [&](size_t i) { return folder_splits_[i].value_or(Split::train) == split.value_or(Split::train); });
    return images;
  }

  const FoundFiles& found_;
  const ImageIndex& index_;
  const std::vector<std::optional<Split>>& folder_splits_;
  std::vector<Row> rows_;
  std::vector<std::string> used_;
  std::string first_crowded_;
  std::optional<bool> tests_have_labels_;
  Manifest manifest_;
};

// Training's first, since its columns are the ones to choose from.
std::vector<LabelTable> open_tables(const FoundFiles& found, const ImageIndex& index,
                                    const ReadingOptions& options) {
  std::vector<fs::path> paths = options.labels
                                    ? std::vector{fs::weakly_canonical(fs::absolute(*options.labels))}
                                    : likely_tables(found);
  std::ranges::stable_sort(paths, {}, [](const fs::path& path) {
    return std::tuple(extension_of(path) == ".txt", split_of_file_name(path).value_or(Split::train),
                      lowercase(path.stem().native()).find("label") == std::string::npos);
  });
  std::vector<LabelTable> tables;
  std::string first_fault;
  for (const fs::path& path : paths) {
    const bool is_text = extension_of(path) == ".txt" && !options.labels;
    if (is_text && !tables.empty() && extension_of(tables.front().table().path) != ".txt") break;
    try {
      tables.emplace_back(IdTable::read(path, index), options);
    } catch (const UnsuitableTable& fault) {
      if (first_fault.empty() && !is_text) first_fault = fault.what();
    } catch (const Error&) {
      if (!is_text) throw;
    }
  }
  if (tables.empty() && !first_fault.empty()) throw UnsuitableTable("{}", first_fault);
  return tables;
}

}  // namespace

std::vector<fs::path> likely_tables(const FoundFiles& found) {
  std::vector<fs::path> tables;
  std::vector<fs::path> texts;
  for (const std::string& file : found.labels) {
    const std::string name = lowercase(file.substr(file.rfind('/') + 1));
    const std::string kind = extension_of(name);
    const auto holds = [&](const char* word) { return name.find(word) != std::string::npos; };
    // A competition's sample of results has the form of labels, but made-up values.
    if (holds("submi") || holds("predict")) continue;
    if (kind == ".csv" || kind == ".tsv" || kind == ".jsonl") tables.push_back(found.root / file);
    if (kind == ".txt" && (holds("label") || holds("annot") || holds("list") || holds("truth") ||
                           split_in_name(fs::path(name).stem())))
      texts.push_back(found.root / file);
  }
  // More are one for each image.
  if (texts.size() <= 20) tables.insert(tables.end(), texts.begin(), texts.end());
  return tables;
}

std::vector<Manifest> read_tables(const FoundFiles& found, const ReadingOptions& options,
                                  const std::vector<std::string>& classes) {
  if (!options.labels && likely_tables(found).empty()) return {};
  const ImageIndex index(found.images);
  std::vector<LabelTable> tables = open_tables(found, index, options);
  std::vector<LabelTable::Choice> choices;
  if (options.label_column) choices = {{*options.label_column, Standing::sure}};
  for (const LabelTable& table : tables) {
    if (!choices.empty() && choices.front().standing != Standing::doubtful) break;
    const std::vector<LabelTable::Choice> own = table.choices(classes);
    if (choices.empty() || (!own.empty() && own.front().standing == Standing::sure)) choices = own;
  }
  constexpr size_t most_offered = 8;
  choices.resize(std::min(choices.size(), most_offered));
  const std::vector<std::optional<Split>> folder_splits = splits_by_folder(found.images);
  std::vector<Manifest> readings;
  for (const LabelTable::Choice& choice : choices) {
    TableJoiner joiner(found, index, folder_splits);
    for (LabelTable& table : tables) {
      if (table.choose(choice.name)) joiner.add(table);
    }
    if (Manifest reading = std::move(joiner).build(choice, options); !reading.entries.empty())
      readings.push_back(std::move(reading));
  }
  if (!readings.empty() || tables.empty() ||
      (extension_of(tables.front().table().path) == ".txt" && !options.labels))
    return readings;
  const IdTable& first = tables.front().table();
  throw UnsuitableTable(
      "{} has no column of labels{} ({}).\nHead it \"label\", or name it with --label-column.",
      first.path.string(), options.label_column ? " called " + *options.label_column : "",
      first.header.empty() ? "it has no header" : "it has: " + listing(first.header));
}

}  // namespace imgnet
