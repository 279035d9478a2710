#include "tasks/metrics.h"

#include <ATen/ATen.h>

#include <cmath>

namespace imgnet {
namespace {

std::pair<double, double> wilson_interval(double share, double count) {
  constexpr double z = 1.96;
  const double middle = share + z * z / (2 * count);
  const double reach = z * std::sqrt(share * (1 - share) / count + z * z / (4 * count * count));
  const double shrink = 1 + z * z / count;
  return {std::max(0.0, (middle - reach) / shrink), std::min(1.0, (middle + reach) / shrink)};
}

}  // namespace

std::pair<double, double> Metrics::merit() const {
  double score = is_of_objects() ? 0 : balanced_accuracy;
  for (const auto& [name, value] : more) score += value;
  return {score, -loss};
}

void to_json(nlohmann::json& json, const Metrics& metrics) {
  json = {{"accuracy", metrics.accuracy},
          {"balanced_accuracy", metrics.balanced_accuracy},
          {"loss", metrics.loss},
          {"count", metrics.count}};
  json.update(metrics.more);
}

void from_json(const nlohmann::json& json, Metrics& metrics) {
  metrics = {json.at("accuracy"), json.at("balanced_accuracy"), json.at("loss"), json.at("count")};
  const nlohmann::json common = metrics;
  for (const auto& [name, value] : json.items()) {
    if (!common.contains(name) && value.is_number()) metrics.more[name] = value;
  }
}

Tally::Tally(const at::Tensor& chosen, const at::Tensor& labels) {
  const int64_t length = at::maximum(chosen, labels).max().item<int64_t>() + 1;
  count_ = at::bincount(labels.cpu(), {}, length).to(at::kDouble);
  chosen_ = at::bincount(chosen.cpu(), {}, length).to(at::kDouble);
  right_ = at::bincount(labels.cpu(), chosen.eq(labels).to(at::kCPU, at::kDouble), length);
}

double Tally::accuracy() const { return (right_.sum() / count_.sum()).item<double>(); }
double Tally::balanced_accuracy() const { return (right_ / count_).nanmean().item<double>(); }
double Tally::majority() const { return (count_.max() / count_.sum()).item<double>(); }

Metrics Tally::metrics(const at::Tensor& mean_loss) const {
  return {accuracy(), balanced_accuracy(), mean_loss.item<double>(), count_.sum().item<int64_t>()};
}

Json Tally::by_class(const std::vector<std::string>& classes) const {
  Json::object_t recalls;
  const at::Tensor recall = right_ / count_;
  for (int64_t label = 0; label < recall.numel(); ++label) {
    const double value = recall.const_data_ptr<double>()[label];
    if (!std::isnan(value)) recalls.emplace_back(label < std::ssize(classes) ? classes[label] : "", value);
  }
  return {{"majority", majority()}, {"recall", recalls}};
}

Json Tally::in_full(int64_t independent) const {
  const at::Tensor present = count_.masked_select(count_.gt(0));
  const auto classes = static_cast<double>(present.numel());
  const bool unbalanced = is_unbalanced(majority(), present.numel());
  const double score = unbalanced ? balanced_accuracy() : accuracy();
  // How many images, counted alike, would measure as closely as these do with classes weighed equally.
  const double effective = unbalanced ? classes * classes / present.reciprocal().sum().item<double>()
                                      : present.sum().item<double>();
  Json result{{"accuracy", accuracy()},
              {"majority", majority()},
              {"unbalanced", unbalanced},
              {"score", score},
              {"guessing", unbalanced ? 1 / classes : majority()},
              {"interval", wilson_interval(score, std::min(effective, static_cast<double>(independent)))}};
  for (int64_t label = 0; label < count_.numel(); ++label) {
    const auto of = [&](const at::Tensor& counts) { return counts.const_data_ptr<double>()[label]; };
    // JSON writes what is not a number as null.
    result["classes"].push_back({{"count", std::lround(of(count_))},
                                 {"right", std::lround(of(right_))},
                                 {"recall", of(right_) / of(count_)},
                                 {"precision", of(right_) / of(chosen_)},
                                 {"f1", 2 * of(right_) / (of(count_) + of(chosen_))}});
  }
  return result;
}

Json calibration_table(const at::Tensor& confidences, const at::Tensor& right) {
  constexpr int64_t bins = 10;
  const at::Tensor sureness = confidences.to(at::kDouble);
  const at::Tensor bin = (sureness * bins).to(at::kLong).clamp(0, bins - 1);
  const at::Tensor counts = at::bincount(bin);
  const at::Tensor claimed = at::bincount(bin, sureness);
  const at::Tensor hits = at::bincount(bin, right.to(at::kDouble));
  Json table{{"gap", (claimed - hits).abs().sum().item<double>() / static_cast<double>(bin.numel())}};
  for (int64_t i = 0; i < counts.numel(); ++i) {
    if (const auto count = counts[i].item<double>(); count > 0) {
      table["bins"].push_back({{"confidence", claimed[i].item<double>() / count},
                               {"accuracy", hits[i].item<double>() / count},
                               {"count", std::lround(count)}});
    }
  }
  return table;
}

}  // namespace imgnet
