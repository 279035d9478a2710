#include "train/resumption.h"

#include "data/splits.h"
#include "tasks/task.h"

#include <set>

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

// The first checkpoints did not name the classes, which were those of the training images' main targets.
std::vector<std::string> classes_in(const std::vector<SplitRow>& rows) {
  std::set<std::string> names;
  for (const SplitRow& row : rows) {
    if (row.split == Split::train && !row.label.empty()) names.insert(row.label);
  }
  return {names.begin(), names.end()};
}

std::string_view hash_in(std::string_view digest) {
  return digest.substr(std::min(digest.find('('), digest.size()));
}

}  // namespace

Resumption::Resumption(const RunFolder* folder, const ProcessGroup& processes)
    : folder_(folder), processes_(processes) {
  if (folder != nullptr) {
    position_ = read_position(folder->checkpoint_file());
    if (position_.classes.empty()) position_.classes = classes_in(folder->read_splits());
  }
  nlohmann::json::parse(processes.broadcast(nlohmann::json(position_).dump())).get_to(position_);
}

void Resumption::restore(Dataset& dataset, const Task& task) const {
  std::string splits;
  if (folder_ != nullptr) {
    const Targets targets = task.targets(dataset);
    const std::string found = fingerprint(dataset, targets);
    const auto differs = [&] {
      return hash_in(fingerprint(dataset, targets)) != hash_in(position_.data_digest);
    };
    if (const auto rows = differs() ? folder_->read_splits() : std::vector<SplitRow>(); !rows.empty())
      apply_rows(dataset, rows);
    if (differs()) {
      throw Error(
          "cannot resume {}: the data differs. It was {}, and is now {}.\nGive the same data, or a new out "
          "folder.",
          folder_->path().string(), position_.data_digest, found);
    }
    for (const Sample& sample : dataset.samples) splits += static_cast<char>(sample.split);
  }
  splits = processes_.broadcast(splits);
  dataset.warnings = position_.warnings;
  for (size_t i = 0; i < std::min(splits.size(), dataset.samples.size()); ++i)
    dataset.samples[i].split = static_cast<Split>(splits[i]);
  if (const int64_t leaked = count_leaked(dataset); leaked > 0) {
    dataset.warn(
        fmt::format("{} validation or test images are copies of training images, which flatters the score; a "
                    "new run leaves them out",
                    leaked));
  }
}

}  // namespace imgnet
