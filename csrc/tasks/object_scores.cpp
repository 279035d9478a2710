#include "tasks/object_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/suppression.h"

namespace imgnet {
namespace {

template <typename Values, typename Value>
double mean_by(const Values& values, const Value& value) {
  double sum = 0;
  for (const auto& each : values) sum += value(each);
  return sum / std::max(1.0, static_cast<double>(values.size()));
}

}  // namespace

ObjectScores::ObjectScores(ByClass objects, int64_t images) : images_(images) {
  constexpr int bars = 10;  // an IoU of 0.5, 0.55 and so on
  for (auto& [label, boxes] : objects) {
    auto& [found, truths] = boxes;
    std::ranges::stable_sort(found, std::greater(), &FoundBox::score);
    const std::vector<int64_t> matches = match_boxes(found, truths, 0.5);
    std::vector<bool> hit(truths.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (matches[i] >= 0) hit[matches[i]] = true;
      if (matches[i] != excused)
        outcomes_.push_back({found[i].image, label, found[i].score, found[i].box,
                             matches[i] >= 0 ? truths[matches[i]].box : Box()});
    }
    for (size_t i = 0; i < truths.size(); ++i) {
      if (!hit[i] && !truths[i].ignored) outcomes_.push_back({truths[i].image, label, 0, {}, truths[i].box});
    }

    const int64_t count = std::ranges::count(truths, false, &TrueBox::ignored);
    if (count == 0) continue;
    ClassScores& own = classes_[label] = {count, 0, 0, precision_curve(matches, count)};
    own.at_half = mean_by(own.curve, std::identity());
    for (int bar = 0; bar < bars; ++bar)
      own.at_all +=
          mean_by(precision_curve(match_boxes(found, truths, 0.5 + 0.05 * bar), count), std::identity()) /
          bars;
  }
  std::ranges::stable_sort(outcomes_, {},
                           [](const Outcome& each) { return std::pair(each.image, -each.score); });
}

std::map<std::string, double> ObjectScores::mean_average_precisions() const {
  return {{"map50", mean_by(classes_, [](const auto& entry) { return entry.second.at_half; })},
          {"map50_95", mean_by(classes_, [](const auto& entry) { return entry.second.at_all; })}};
}

std::vector<Outcome> ObjectScores::outcomes(double threshold) const {
  std::vector<Outcome> kept;
  for (const Outcome& each : outcomes_) {
    if (each.score > threshold) {
      kept.push_back(each);
    } else if (!is_empty(each.truth)) {
      kept.push_back({each.image, each.label, 0, {}, each.truth});
    }
  }
  return kept;
}

std::vector<bool> ObjectScores::faulty_images(double threshold) const {
  std::vector<bool> faulty(images_);
  for (const Outcome& each : outcomes(threshold)) {
    if (is_empty(each.found) || is_empty(each.truth)) faulty[each.image] = true;
  }
  return faulty;
}

double ObjectScores::loss() const {
  double sum = 0;
  double objects = 0;
  for (const Outcome& each : outcomes_) {
    sum -= std::log(std::max(is_empty(each.truth) ? 1 - each.score : each.score, least_object_score));
    objects += is_empty(each.truth) ? 0 : 1;
  }
  return sum / std::max(1.0, objects);
}

std::map<int64_t, ObjectScores::Rates> ObjectScores::rates(double threshold) const {
  std::map<int64_t, std::pair<double, double>> hits_and_tries;
  for (const Outcome& each : outcomes_) {
    if (each.score <= threshold) continue;
    auto& [hits, tries] = hits_and_tries[each.label];
    hits += is_empty(each.truth) ? 0 : 1;
    ++tries;
  }
  std::map<int64_t, Rates> all;
  for (const auto& [label, scores] : classes_) {
    const auto [hits, tries] = hits_and_tries[label];
    const auto count = static_cast<double>(scores.count);
    all[label] = {hits / std::max(1.0, tries), hits / count, 2 * hits / (count + tries)};
  }
  return all;
}

// Each threshold is judged with its neighbours, since the peak of one alone is mostly luck.
double ObjectScores::best_threshold() const {
  constexpr int steps = 100;
  constexpr int reach = 4;
  std::vector<double> scores(steps);
  for (int step = 0; step < steps; ++step)
    scores[step] =
        mean_by(rates(static_cast<double>(step) / steps), [](const auto& entry) { return entry.second.f1; });
  std::tuple<double, int, int> best{0, 0, steps / 2};
  for (int step = reach + 1; step + reach < steps; ++step) {
    const auto around = scores.begin() + step;
    best = std::max(
        best, {std::accumulate(around - reach, around + reach + 1, 0.0), -std::abs(step - steps / 2), step});
  }
  return static_cast<double>(std::get<2>(best)) / steps;
}

Json ObjectScores::by_class(const std::vector<std::string>& names, double threshold) const {
  const std::map<int64_t, Rates> all = rates(threshold);
  const auto mean = [&](double Rates::* rate) {
    return mean_by(all, [&](const auto& entry) { return entry.second.*rate; });
  };
  Json result{{"mean_precision", mean(&Rates::precision)},
              {"mean_recall", mean(&Rates::recall)},
              {"f1", mean(&Rates::f1)},
              {"threshold", threshold},
              {"classes", Json::object()}};
  for (const auto& [label, scores] : classes_) {
    if (label < 0) continue;
    Json curve;
    for (size_t level = 0; level < scores.curve.size(); level += 5)
      curve.push_back(std::round(1e3 * scores.curve[level]) / 1e3);
    result["classes"][names[label]] = {
        {"count", scores.count},          {"ap50", scores.at_half},
        {"ap50_95", scores.at_all},       {"precision", all.at(label).precision},
        {"recall", all.at(label).recall}, {"precision_by_recall", curve}};
  }
  return result;
}

}  // namespace imgnet
