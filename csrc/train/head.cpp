#include "train/head.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/linear.h"
#include "machine/crowding.h"
#include "models/readout.h"
#include "train/rules.h"

namespace imgnet {
namespace {

// More rows than these would change the results little, and the time much.
constexpr int64_t rows_to_search_on = 1000;
constexpr int64_t rows_to_calibrate_on = 4000;

at::Tensor rows_where(const std::vector<bool>& wanted) {
  return at::tensor(std::vector<int64_t>(wanted.begin(), wanted.end()), at::kLong).nonzero().flatten();
}

at::Tensor lengths_of(const at::Tensor& rows) { return rows.norm(2, 1).clamp_min(1e-12); }

HonestScores take(const HonestScores& all, const at::Tensor& rows) {
  std::vector<int64_t> samples(rows.numel());
  std::transform(rows.const_data_ptr<int64_t>(), rows.const_data_ptr<int64_t>() + rows.numel(),
                 samples.begin(), [&](int64_t row) { return all.samples[row]; });
  return {samples, all.logits.index_select(0, rows), all.strict.index_select(0, rows),
          all.has_look_alike.index_select(0, rows)};
}

// Calls visit(row, fold) for each row that a fold scores. Folds that score none belong to one new row each.
template <typename Visit>
void for_each_scored(const std::vector<Fold>& folds, const Visit& visit) {
  for (int64_t i = 0; i < std::ssize(folds); ++i) {
    if (folds[i].scored == 0) visit(i, folds[i]);
    for (int64_t place = 0; place < folds[i].scored; ++place) visit(folds[i].left_out[place], folds[i]);
  }
}

at::Tensor has_look_alike(const std::vector<Fold>& folds, int64_t count) {
  at::Tensor any = at::zeros({count}, at::kBool);
  for_each_scored(folds, [&](int64_t row, const Fold& fold) {
    any.data_ptr<bool>()[row] = std::ssize(fold.left_out) > fold.scored;
  });
  return any;
}

at::Tensor nearest_outside(const std::vector<Fold>& folds, const at::Tensor& distances) {
  auto cells = distances.accessor<float, 2>();
  for_each_scored(folds, [&](int64_t row, const Fold& fold) {
    for (const int64_t other : fold.left_out) {
      if (other < cells.size(1)) cells[row][other] = INFINITY;
    }
  });
  return distances.amin(1);
}

// Past all but the strangest hundredth of the held-out images, with more room where they are few.
double familiar_distance(const at::Tensor& distances) {
  const at::Tensor known = distances.masked_select(distances.isfinite());
  if (known.numel() == 0) return std::numeric_limits<float>::max();
  return known.quantile(0.99).item<double>() * (1.03 + 1 / std::sqrt(static_cast<double>(known.numel()))) +
         1e-3;
}

}  // namespace

HonestScores HonestScores::where(const std::function<bool(int64_t)>& wanted) const {
  std::vector<int64_t> rows(samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](int64_t row) { return !wanted(samples[row]); });
  std::ranges::sort(rows, {}, [&](int64_t row) { return samples[row]; });
  return take(*this, at::tensor(rows, at::kLong));
}

HeadFit::HeadFit(const TrainedModel& trained, const Dataset& dataset, std::vector<int64_t> fitted,
                 const at::Tensor& features, bool balanced, Observer& observer)
    : task_(*trained.task->labelling()),
      dataset_(dataset),
      fitted_(std::move(fitted)),
      first_source_parts_(trained.model->feature_sources().front().net->feature_widths().size()),
      balanced_(balanced),
      folds_(dataset, fitted_),
      indicators_(Labelling::indicators(dataset, fitted_)),
      mean_(features.mean(0)) {
  if (!mean_.isfinite().all().item<bool>()) throw Error("the pretrained net's features are not numbers.");
  for (const FeatureSource& source : trained.model->feature_sources())
    std::ranges::copy(source.net->feature_widths(), std::back_inserter(widths_));
  const Readout* const readout = trained.model->readout();
  settings_ = usual_kernel(widths_, /*linear=*/readout == nullptr);

  // Each part gets a mean squared length of 1. The floor keeps a feature that is nearly always 0 from
  // counting for much when it is not.
  const at::Tensor variance = features.sub_(mean_).norm(2, 0).square() / features.size(0);
  std::vector<at::Tensor> scales;
  for (const at::Tensor& part : variance.split_with_sizes(widths_)) {
    const at::Tensor floored = part + 0.1 * part.mean() + 1e-12;
    scales.push_back((floored * (part / floored).sum().clamp_min(1e-3)).rsqrt());
  }
  scale_ = at::cat(scales);
  directions_ = directions_for_look_alikes(features.mul_(scale_));
  look_alikes_ = find_look_alikes(directions_.slice(0, 0, rules::most_cross_validated), directions_, true);
  choose_kernel(features, observer);

  const int64_t room =
      readout != nullptr ? readout->lengths.numel() : rules::exemplars(dataset, features.size(0));
  exemplars_ = features.slice(0, 0, room) * by_feature(settings_.shares).sqrt();
  const auto [kernel, distances] = compare(features);
  observer.throw_if_stopped();
  adapt_to_busy_cores();
  ridge_ = std::make_unique<Ridge>(kernel, indicators_, settings_.penalty);
  const std::vector<Fold> strict = folds_.of_groups(look_alikes_);
  own_ = {{fitted_, as_rough_logits(ridge_->cross_validate(folds_.of_groups())),
           as_rough_logits(ridge_->cross_validate(strict)), has_look_alike(strict, kernel.size(0))},
          nearest_outside(strict, distances)};
  hold_out({}, features.slice(0, 0, 0));
}

at::Tensor HeadFit::by_feature(const at::Tensor& by_part) const {
  return by_part.repeat_interleave(at::tensor(widths_, at::kLong));
}

// By the first net alone and the usual shares, so that they do not depend on the labels.
at::Tensor HeadFit::directions_for_look_alikes(const at::Tensor& standard) const {
  const int64_t width =
      std::reduce(widths_.begin(), widths_.begin() + static_cast<int64_t>(first_source_parts_));
  const at::Tensor weights = by_feature(usual_kernel(widths_, false).shares).sqrt();
  const at::Tensor rows = standard.slice(1, 0, width) * weights.slice(0, 0, width);
  return rows.div_(lengths_of(rows).unsqueeze(1));
}

void HeadFit::choose_kernel(const at::Tensor& standard, Observer& observer) {
  const int64_t count = std::min(rows_to_search_on, standard.size(0));
  LookAlikeLists look_alikes(look_alikes_.begin(), look_alikes_.begin() + count);
  for (std::vector<int64_t>& list : look_alikes)
    std::erase_if(list, [&](int64_t row) { return row >= count; });
  const FoldMaker folds(dataset_, {fitted_.begin(), fitted_.begin() + count});
  settings_ = search_kernel(settings_, standard.slice(0, 0, count).split_with_sizes(widths_, 1),
                            indicators_.slice(0, 0, count), folds.of_groups(look_alikes),
                            rows_where(folds.scorable()), task_, observer);
}

std::pair<at::Tensor, at::Tensor> HeadFit::compare(const at::Tensor& rows) const {
  const at::Tensor lengths = lengths_of(rows.mul_(by_feature(settings_.shares).sqrt()));
  const at::Tensor exemplar_lengths = lengths_of(exemplars_);
  const at::Tensor products = kernels::row_products(rows, exemplars_);
  return {settings_.kernel(products, lengths, exemplar_lengths),
          distances_between(lengths, exemplar_lengths, products / at::outer(lengths, exemplar_lengths))};
}

void HeadFit::hold_out(std::vector<int64_t> samples, at::Tensor features) {
  features = (features - mean_).mul_(scale_);
  const std::vector<Fold> folds = folds_.of_held_out(
      dataset_, samples, find_look_alikes(directions_for_look_alikes(features), directions_, false));
  const auto [kernel, distances] = compare(features);
  held_out_ = {{std::move(samples), as_rough_logits(ridge_->predict(kernel)),
                as_rough_logits(ridge_->predict(kernel, folds)), has_look_alike(folds, kernel.size(0))},
               nearest_outside(folds, distances)};
}

// Some new images will have look-alikes among the training images and some will not, so both count.
Calibration HeadFit::calibration_of(const HonestScores& rough) const {
  const HonestScores some =
      take(rough, at::arange(std::min(rows_to_calibrate_on, std::ssize(rough.samples)), at::kLong));
  return task_.calibration_for(at::cat({some.logits, some.strict}),
                               Labelling::indicators(dataset_, some.samples).repeat({2, 1}),
                               indicators_.sum(0), balanced_);
}

HonestScores HeadFit::judge(const LookAlikeLists& look_alikes) const {
  HonestScores scores = own_.scores;
  if (look_alikes != look_alikes_)
    scores.strict = as_rough_logits(ridge_->cross_validate(folds_.of_groups(look_alikes)));
  scores = take(scores, rows_where(folds_.scorable()));
  const Calibration calibration = calibration_of(scores);
  return {scores.samples, calibration(scores.logits), calibration(scores.strict), scores.has_look_alike};
}

HonestScores HeadFit::install(const TrainedModel& trained,
                              const std::function<bool(int64_t)>& unlearnt) const {
  HonestScores all = held_out_.scores;
  std::vector<bool> honest(all.samples.size(), true);
  for (size_t row = 0; row < fitted_.size(); ++row) {
    all.samples.push_back(fitted_[row]);
    honest.push_back(folds_.scorable()[row] && unlearnt(fitted_[row]));
  }
  for (const auto part : {&HonestScores::logits, &HonestScores::strict, &HonestScores::has_look_alike})
    all.*part = at::cat({all.*part, own_.scores.*part});
  const HonestScores rough = take(all, rows_where(honest));
  const Calibration calibration = calibration_of(rough);

  const at::NoGradGuard no_grad;
  const Layer& head = *trained.model->head();
  const at::Tensor scale = scale_ * by_feature(settings_.shares).sqrt();
  const at::Tensor bias = as_rough_logits(ridge_->mean());
  const at::Tensor weights = (as_rough_logits(ridge_->mean() + ridge_->weights()) - bias).t();
  if (const Readout* const readout = trained.model->readout()) {
    // While some images are held out, it has more room than exemplars.
    const at::Tensor rows = at::arange(readout->lengths.numel(), at::kLong).clamp_max(exemplars_.size(0) - 1);
    const at::Tensor lengths = lengths_of(exemplars_);
    readout->mean.copy_(mean_);
    readout->scale.copy_(scale);
    readout->exemplars.copy_((exemplars_ / lengths.unsqueeze(1)).index_select(0, rows));
    readout->lengths.copy_(lengths.index_select(0, rows));
    readout->sharpness.fill_(settings_.sharpness);
    // With too few honest ones, images that the net has learnt are the next best guide.
    const at::Tensor distances = at::cat({held_out_.distances, own_.distances});
    readout->familiar_within.fill_(familiar_distance(std::ssize(rough.samples) < fewest_to_choose_by
                                                         ? distances
                                                         : distances.index_select(0, rows_where(honest))));
    head.weight.zero_().slice(1, 0, weights.size(1)).copy_(weights);
    head.bias.copy_(bias);
  } else {
    const at::Tensor by_features = weights.mm(exemplars_) * scale;
    head.weight.copy_(by_features);
    head.bias.copy_(bias - by_features.mv(mean_));
  }
  calibration.fold_into(head);
  return {rough.samples, calibration(rough.logits), calibration(rough.strict), rough.has_look_alike};
}

}  // namespace imgnet
