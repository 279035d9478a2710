#include "data/folder.h"

#include <algorithm>

#include "base/text.h"
#include "data/id_table.h"
#include "data/layout.h"
#include "data/table_labels.h"

namespace imgnet {
namespace {

// A competition's sample of results has the form of labels, but made-up values.
std::vector<fs::path> likely_tables(const fs::path& folder, const FoundImages& found) {
  std::vector<fs::path> tables;
  for (const std::string& table : found.tables) {
    const std::string name = lowercase(fs::path(table).filename().native());
    const auto holds = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (!holds("submi") && !holds("predict")) tables.push_back(folder / table);
  }
  return tables;
}

}  // namespace

Dataset open_folder(const fs::path& folder, const Options& options,
                    const std::vector<std::string>& known_classes) {
  const FoundImages found = find_images(folder);
  if (found.files.empty()) throw Error("there are no images in {}.\n{}", folder.string(), layouts_understood);
  const auto from_tables = [&](const std::vector<fs::path>& tables) {
    Dataset dataset = label_by_tables(folder, found, tables, options);
    match_classes(dataset, known_classes.empty() ? training_classes(dataset) : known_classes);
    return dataset;
  };
  const std::string chosen = options.text("labels");
  if (chosen != "auto" && chosen != "none")
    return from_tables(
        {!fs::exists(chosen) && fs::exists(folder / chosen) ? folder / chosen : fs::path(chosen)});

  const std::vector<fs::path> tables =
      chosen == "auto" ? likely_tables(folder, found) : std::vector<fs::path>();
  if (tables.empty()) return label_by_layout(folder, found, known_classes);
  if (options["label_column"] != "auto") return from_tables(tables);
  std::optional<Dataset> laid_out;
  std::string layout_fault;
  try {
    laid_out = label_by_layout(folder, found, known_classes);
  } catch (const Error& fault) {
    layout_fault = fault.what();
  }
  if (laid_out && laid_out->classes.size() > 1) {
    laid_out->notes.push_back(fmt::format("found {}; to take the labels from {} instead, pass --labels",
                                          laid_out->layout, tables.front().string()));
    return *std::move(laid_out);
  }
  try {
    return from_tables(tables);
  } catch (const UnsuitableTable& fault) {
    if (layout_fault.empty()) throw;
    throw Error("{}\nNor does the layout serve: {}", fault.what(),
                layout_fault.substr(0, layout_fault.find('\n')));
  }
}

}  // namespace imgnet
