#include "tasks/recall.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace imgnet {
namespace {

std::vector<int64_t> labels_to_draw(const RecallGoals& goals, const at::Tensor& indicators,
                                    const Task& task) {
  constexpr size_t most_curves = 6;
  std::vector<int64_t> labels;
  for (const auto& goal : goals) labels.push_back(goal.first);
  const bool rivals = task.defaults().has_rival_classes;
  if (!labels.empty() || (rivals && indicators.size(1) > 2)) return labels;
  const auto [counts, rarest] = indicators.sum(0).sort(/*stable=*/true, 0, /*descending=*/false);
  for (int64_t i = 0; i < counts.numel() && labels.size() < (rivals ? 1 : most_curves); ++i) {
    if (counts[i].item<double>() > 0) labels.push_back(rarest[i].item<int64_t>());
  }
  return labels;
}

}  // namespace

RecallGoals parse_recall_goals(const std::vector<std::string>& texts, const Task& task,
                               const std::vector<std::string>& classes) {
  if (!texts.empty() && task.labelling() == nullptr)
    throw UsageError("recall is for classes and tags.\nFor a detector, lower threshold.");
  if (texts.size() > 1 && task.defaults().has_rival_classes)
    throw UsageError("recall can favour one class, not {}.", texts.size());
  RecallGoals goals;
  for (const std::string& text : texts) {
    const size_t sign = text.rfind('=');
    const Json share =
        sign == std::string::npos ? Json() : Json::parse(text.substr(sign + 1), nullptr, false);
    if (!share.is_number() || share <= 0 || share > 1)
      throw UsageError("recall is a class and a share up to 1, such as {}=0.95, not \"{}\".", classes.back(),
                       text);
    const auto found = std::ranges::find(classes, folded_name(text.substr(0, sign)), folded_name);
    if (found == classes.end())
      throw UsageError("recall names \"{}\", but the classes are {}.", text.substr(0, sign),
                       listing(classes));
    goals[found - classes.begin()] = share;
  }
  return goals;
}

std::vector<std::string> meet_recall_goals(const RecallGoals& goals, const at::Tensor& logits,
                                           const at::Tensor& indicators, TrainedModel& trained) {
  const Labelling& task = *trained.task->labelling();
  std::vector<std::string> warnings;
  for (const auto& [label, goal] : goals) {
    const at::Tensor found = std::get<0>(
        task.probabilities(logits).select(1, label).masked_select(indicators.select(1, label).gt(0)).sort());
    // A new image is equally likely to fall in any gap between these (split conformal prediction).
    const auto spare_gaps = static_cast<int64_t>((1 - goal) * static_cast<double>(found.numel() + 1) + 1e-9);
    if (spare_gaps == 0)
      warnings.push_back(fmt::format("{} validation images of \"{}\" are too few to promise a recall of {:g}",
                                     found.numel(), trained.classes[label], goal));
    constexpr double just_below = 0.99;
    if (found.numel() > 0)
      task.lower_threshold(
          label, just_below * found[std::clamp<int64_t>(spare_gaps - 1, 0, found.numel() - 1)].item<double>(),
          trained);
  }
  return warnings;
}

Json precision_recall_curves(const RecallGoals& goals, const at::Tensor& logits, const at::Tensor& indicators,
                             const TrainedModel& trained) {
  constexpr int64_t most_points = 100;
  const Labelling& task = *trained.task->labelling();
  const at::Tensor probabilities = task.probabilities(logits.to(at::kDouble));
  const at::Tensor given = task.decide(logits, trained);
  Json curves = Json::object();
  for (const int64_t label : labels_to_draw(goals, indicators, task)) {
    const at::Tensor truth = indicators.select(1, label);
    const at::Tensor ranks =
        truth.index_select(0, probabilities.select(1, label).argsort(/*stable=*/true, 0, /*descending=*/true))
            .nonzero();
    const int64_t count = ranks.size(0);
    if (count == 0) continue;
    const auto point = [&](double hits, double tries) {
      const auto rounded = [](double share) { return std::round(1e4 * share) / 1e4; };
      return Json{rounded(hits / static_cast<double>(count)), rounded(tries > 0 ? hits / tries : 1)};
    };
    Json& own = curves[trained.classes[label]];
    for (int64_t i = 1, points = std::min(count, most_points); i <= points; ++i) {
      const int64_t hits = i * count / points;
      own["curve"].push_back(point(static_cast<double>(hits), ranks[hits - 1].item<double>() + 1));
    }
    own["chosen"] = point((given.select(1, label) * truth).sum().item<double>(),
                          given.select(1, label).sum().item<double>());
  }
  return curves;
}

}  // namespace imgnet
