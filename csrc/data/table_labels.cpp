#include "data/table_labels.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "data/label_table.h"
#include "data/layout.h"

namespace imgnet {
namespace {

class TableJoiner {
 public:
  TableJoiner(const fs::path& folder, const FoundImages& found)
      : root_(fs::canonical(folder)),
        files_(found.files),
        entries_(files_.size()),
        dataset_{folder.string(), {}, {}, found.skipped, {}, {}} {}

  void add(const LabelTable& labels, const ImageIndex& index) {
    const IdTable& table = labels.table();
    const size_t skipped_before = dataset_.skipped.size();
    const std::string beside = table.path.parent_path().lexically_proximate(root_);
    for (const CsvRow& row : table.rows) {
      const std::optional<Split> split = labels.split(row);
      const std::vector<size_t> images = narrow_down(index.find(row[table.ids], beside), table.path, split);
      if (images.size() > 1) {
        throw Error("{}, line {}: {} could be {} or {}.\nGive its folder and extension too.",
                    table.path.string(), row.line, row[table.ids], files_[images[0]], files_[images[1]]);
      }
      if (images.empty()) {
        if (as_utf8(row[table.ids]) != row[table.ids])
          throw Error("{}, line {}, is not UTF-8 text.\nSave the file as CSV UTF-8.", table.path.string(),
                      row.line);
        dataset_.skipped.push_back(
            {row[table.ids],
             fmt::format("in line {} of {}, but there is no such image", row.line, table.path.string())});
      } else if (const std::string label = labels.label(row); !label.empty()) {
        Entry& entry = entries_[images[0]];
        if (!entry.label.empty() && lowercase(entry.label) != lowercase(label)) {
          throw Error("{}, line {}: {} has several labels ({}, {}).\nimgnet learns one label an image.",
                      table.path.string(), row.line, row[table.ids], entry.label, label);
        }
        entry = {label, std::max(entry.split, split), labels.group(row)};
      }
    }
    const size_t lost = dataset_.skipped.size() - skipped_before;
    if (lost > std::max<size_t>(10, table.rows.size() / 10)) {
      dataset_.notes.push_back(fmt::format("{} of the {} rows of {} name no image that is there", lost,
                                           table.rows.size(), table.path.string()));
    }
    used_.push_back(table.path.lexically_proximate(root_));
    if (const std::string heading = labels.label_heading(); !heading.empty() && heading != "label")
      dataset_.notes.push_back(fmt::format("the labels are the column \"{}\" of {}", heading, used_.back()));
  }

  Dataset build() && {
    const std::map<std::string, std::string> spellings = usual_spellings();
    std::map<std::string, int64_t> numbers;
    size_t unlabelled_tests = 0;
    for (size_t i = 0; i < files_.size(); ++i) {
      const Entry& entry = entries_[i];
      const Split by_folder = split_of_file(files_[i]).value_or(Split::train);
      if (!entry.label.empty()) {
        const auto [number, is_new] = numbers.try_emplace(spellings.at(entry.label), numbers.size());
        if (is_new) dataset_.classes.push_back(number->first);
        dataset_.samples.push_back(
            {root_ / files_[i], {{number->second}}, entry.split.value_or(by_folder), entry.group});
      } else if (by_folder == Split::test) {
        ++unlabelled_tests;
      } else {
        dataset_.skipped.push_back({root_ / files_[i], "no label in " + listing(used_)});
      }
    }
    if (dataset_.samples.empty())
      throw Error("no image in {} has a label in {}.", dataset_.name, listing(used_));
    if (unlabelled_tests > 0)
      dataset_.notes.push_back(
          fmt::format("left out {} test images, which have no labels", unlabelled_tests));
    dataset_.layout = "labels in " + listing(used_);
    return std::move(dataset_);
  }

 private:
  struct Entry {
    std::string label;
    std::optional<Split> split;
    uint64_t group = 0;
  };

  // Among namesakes, those beside the table, then those in the row's split.
  std::vector<size_t> narrow_down(std::vector<size_t> images, const fs::path& table,
                                  std::optional<Split> split) const {
    const auto prefer = [&](const auto& suits) {
      if (images.size() > 1 && std::ranges::any_of(images, suits)) std::erase_if(images, std::not_fn(suits));
    };
    prefer([&](size_t i) {
      return (root_ / files_[i]).native().starts_with((table.parent_path() / "").native());
    });
    prefer([&](size_t i) {
      return split_of_file(files_[i]).value_or(Split::train) == split.value_or(Split::train);
    });
    return images;
  }

  // "Cat" and "cat" are one class, spelt as it most often is. Single letters keep their case, which may be
  // the point.
  std::map<std::string, std::string> usual_spellings() {
    std::map<std::string, std::map<std::string, int64_t>> counts;
    for (const Entry& entry : entries_)
      ++counts[entry.label.size() > 1 ? lowercase(entry.label) : entry.label][entry.label];
    std::map<std::string, std::string> spellings;
    for (const auto& [key, forms] : counts) {
      const auto usual = std::ranges::max_element(
          forms, {}, [](const auto& form) { return std::tie(form.second, form.first); });
      for (const auto& form : forms) {
        spellings[form.first] = usual->first;
        if (form.first != usual->first)
          dataset_.notes.push_back(
              fmt::format("the label \"{}\" counts as \"{}\"", form.first, usual->first));
      }
    }
    return spellings;
  }

  fs::path root_;
  const std::vector<std::string>& files_;
  std::vector<Entry> entries_;
  std::vector<std::string> used_;
  Dataset dataset_;
};

}  // namespace

Dataset label_by_tables(const fs::path& folder, const FoundImages& found, std::vector<fs::path> tables,
                        const Options& options) {
  // The first that serves sets the labels' heading, which tells the others' labels from their other columns.
  std::ranges::stable_sort(tables, {}, [](const fs::path& path) {
    return std::pair(split_of_table(path).value_or(Split::train),
                     lowercase(path.stem().native()).find("label") == std::string::npos);
  });
  const ImageIndex index(found.files);
  TableJoiner joiner(folder, found);
  std::optional<std::string> heading;
  std::string first_fault;
  for (const fs::path& path : tables) {
    try {
      const LabelTable labels(IdTable::read(fs::weakly_canonical(fs::absolute(path)), index), options);
      if (!heading) heading = labels.label_heading();
      if (heading == labels.label_heading()) joiner.add(labels, index);
    } catch (const UnsuitableTable& fault) {
      if (first_fault.empty()) first_fault = fault.what();
    }
  }
  if (!heading) throw UnsuitableTable("{}", first_fault);
  return std::move(joiner).build();
}

}  // namespace imgnet
