#include "train/resumption.h"

#include "data/splits.h"
#include "train/checkpoint.h"

namespace imgnet {
namespace {

// The data may have moved as a whole.
template <typename Row>
size_t shared_prefix(const std::vector<Row>& rows) {
  std::string_view prefix = rows.front().path;
  for (const Row& row : rows)
    prefix = prefix.substr(0, std::ranges::mismatch(prefix, row.path).in1 - prefix.begin());
  return prefix.rfind('/') + 1;
}

// split.csv has the samples in their order, but for the unused ones.
void apply_rows(Dataset& dataset, const std::vector<SplitRow>& rows) {
  const size_t prefix = shared_prefix(rows);
  auto row = rows.begin();
  for (Sample& sample : dataset.samples) {
    const bool listed = row != rows.end() && (rows.size() == dataset.samples.size() ||
                                              sample.path.ends_with(row->path.substr(prefix)));
    sample.split = listed ? (row++)->split : Split::unused;
  }
}

}  // namespace

void restore_splits(Dataset& dataset, const RunFolder* folder, const Team& team) {
  std::string splits;
  if (folder != nullptr) {
    const Position position = read_position(folder->checkpoint_file());
    const std::string& wanted = position.data_digest;
    const std::string found = fingerprint(dataset);
    if (const auto rows = found != wanted ? folder->read_splits() : std::vector<SplitRow>(); !rows.empty())
      apply_rows(dataset, rows);
    dataset.warnings = position.warnings;
    if (fingerprint(dataset) != wanted) {
      throw Error(
          "cannot resume {}: the data differs. It was {}, and is now {}.\nGive the same data, or a new out "
          "folder.",
          folder->path().string(), wanted, found);
    }
    for (const Sample& sample : dataset.samples) splits += static_cast<char>(sample.split);
  }
  splits = team.leaders(splits);
  for (size_t i = 0; i < std::min(splits.size(), dataset.samples.size()); ++i)
    dataset.samples[i].split = static_cast<Split>(splits[i]);
  if (const int64_t leaked = count_leaked(dataset); leaked > 0) {
    dataset.warnings.push_back(
        fmt::format("{} validation or test images are copies of training images, which flatters the score; a "
                    "new run leaves them out",
                    leaked));
  }
}

}  // namespace imgnet
