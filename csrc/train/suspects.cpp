#include "train/suspects.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <set>

#include "base/csv.h"

namespace imgnet {
namespace {

void sort_surest_first(std::vector<Suspect>& suspects) {
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::confidence);
}

}  // namespace

std::vector<Suspect> find_suspects(const at::Tensor& logits, const std::vector<int64_t>& samples,
                                   TrainedModel trained, const Dataset& dataset) {
  constexpr size_t most_suspects = 5000;  // a checkpoint's header holds them
  // A moved threshold makes mistakes on purpose.
  trained.threshold = 0.5;
  trained.class_thresholds.clear();
  const Labelling& task = *trained.task->labelling();
  const at::Tensor indicators = Labelling::indicators(dataset, samples);
  const at::Tensor rows = task.is_right(logits, indicators, trained).logical_not().nonzero().flatten();
  const at::Tensor disputed = logits.index_select(0, rows);
  const at::Tensor dissent = task.dissent(disputed, indicators.index_select(0, rows));
  std::vector<Suspect> suspects;
  for (int64_t i = 0; const Prediction& found : task.decode(disputed, trained)) {
    suspects.push_back({samples[rows.const_data_ptr<int64_t>()[i]],
                        fmt::format("{}", fmt::join(task.labels(found), ";")),
                        dissent.const_data_ptr<float>()[i]});
    ++i;
  }
  sort_surest_first(suspects);
  suspects.resize(std::min(suspects.size(), most_suspects));
  return suspects;
}

std::string suspects_table(std::vector<Suspect> suspects, const Dataset& dataset) {
  sort_surest_first(suspects);
  std::string table = fmt::format("{}\n", suspects_header);
  std::set<uint64_t> digests;
  std::set<uint64_t> near_copies;
  for (const Suspect& suspect : suspects) {
    const Sample& sample = dataset.samples.at(suspect.sample);
    const bool new_pixels = digests.insert(sample.digest).second;
    if ((sample.near_copy == 0 || near_copies.insert(sample.near_copy).second) && new_pixels)
      table += csv_line({sample.path, task_of(dataset).label_text(dataset, sample), suspect.suggested,
                         fmt::format("{:.6f}", suspect.confidence)});
  }
  return table;
}

}  // namespace imgnet
