#include "train/transfer.h"

#include "tasks/scoring.h"
#include "train/rules.h"
#include "train/time_budget.h"

namespace imgnet {
namespace {

bool every_image(int64_t /*sample*/) { return true; }

std::function<bool(int64_t)> in_split(const Dataset& dataset, Split split) {
  return [&dataset, split](int64_t i) { return dataset.samples[i].split == split; };
}

std::vector<int64_t> head_images(const Rung& rung) {
  const Options& options = rung.planner.options();
  std::vector<int64_t> samples = sampling_order(*rung.dataset, options["seed"]);
  samples.resize(std::min<size_t>(samples.size(), options["head_images"]));
  return samples;
}

// Of the weights of that epoch.
at::Tensor features_of(const Rung& rung, const std::vector<int64_t>& samples, int64_t epoch,
                       const std::string& views, const RunContext& run) {
  const std::string weights = rung.planner.options()["weights"];
  return run.features.rows(rung.trained, {epoch == 0 ? weights : fmt::format("{} {}", weights, epoch), views},
                           *rung.dataset, samples);
}

std::shared_ptr<HeadFit> fit_head(const Rung& rung, const std::vector<int64_t>& fitted,
                                  const std::vector<int64_t>& held_out, int64_t epoch,
                                  const std::string& views, const RunContext& run) {
  auto head = std::make_shared<HeadFit>(rung.trained, *rung.dataset, fitted,
                                        features_of(rung, fitted, epoch, views, run),
                                        rung.planner.training().loss.balance, run.observer);
  head->hold_out(held_out, features_of(rung, held_out, epoch, views, run));
  return head;
}

// Epoch 0. Its training figures are cross-validated, since the head fits its own images almost exactly.
EpochRecord describe_head(const Rung& rung, const HonestScores& training, const HonestScores& validating) {
  const Task& task = *rung.trained.task;
  const Loader loader(*rung.dataset, task.targets(*rung.dataset), rung.trained.preprocessing, {});
  const auto measure = [&](const HonestScores& scores) {
    return scores.samples.empty() ? Metrics()
                                  : task.measure(scores.logits, scoring_pass(loader, scores.samples));
  };
  return {0, measure(training), measure(validating)};
}

LadderRecord record_findings(const Climb& climb, const HonestScores& training,
                             const HonestScores& validating) {
  const auto& [trained, dataset] = std::tie(climb.kept.trained, *climb.kept.dataset);
  LadderRecord record{
      climb.rungs, {}, {}, find_suspects(training.logits, training.samples, trained, dataset)};
  const at::Tensor right = trained.task->labelling()->is_right(
      validating.strict, Labelling::indicators(dataset, validating.samples), trained);
  for (size_t row = 0; row < validating.samples.size(); ++row) {
    if (validating.has_look_alike.const_data_ptr<bool>()[row])
      record.without_look_alikes.emplace_back(validating.samples[row], right.const_data_ptr<bool>()[row]);
  }
  return record;
}

std::vector<int64_t> choose_fold(Dataset dataset, const Options& options) {
  make_splits(dataset, {options["val_fraction"], 0, options["seed"]});
  return dataset.indices(Split::val);
}

// Whether the time left allows fine-tuning that is worth its start; if so, fits its length to that time.
bool fit_tuning_to_time(Rung& rung, const Dataset& training, const RunContext& run) {
  Planner& planner = rung.planner;
  const auto limit = planner.time_limit();
  if (!limit) return true;
  const Placement placement = planner.placement();
  const double an_image = rung.seconds_an_image / static_cast<double>(placement.processes.size());
  const double refitting = an_image * planner.options().number("head_images") + 2 * rung.seconds_to_fit;
  const double left = *limit - run.stopwatch.seconds() - refitting;
  const double least =
      rules::least_tuning_in_passes + static_cast<double>(training.indices(Split::test).size());
  Length length{0, 0};
  if (!placement.processes.any(left < an_image * least))
    length = length_that_fits(left, rung.trained, training, planner.training(), placement, run.observer);
  planner.set_length(length.epochs > rules::most_tuning_epochs ? Length{rules::most_tuning_epochs, 0}
                                                               : length);
  return planner.options()["epochs"] > 0;
}

}  // namespace

Start begin_transfer(Climb& climb, const RunContext& run) {
  Rung& rung = climb.kept;
  const Dataset& dataset = *rung.dataset;
  const bool cross_validating = rung.planner.options().flag("cross_validate");
  const std::vector<int64_t> val = dataset.indices(Split::val);
  rung.head->hold_out(val, features_of(rung, val, 0, rung.trained.model->views(), run));
  const HonestScores scores = rung.head->install(rung.trained, every_image);
  const HonestScores training = scores.where(in_split(dataset, Split::train));
  const HonestScores validating = cross_validating ? training : scores.where(in_split(dataset, Split::val));
  // More views or pixels change what looks alike, and the strict score should be the one that the rung
  // showed.
  const bool as_judged = cross_validating && climb.look_alikes.size() == rung.head->fitted().size();
  Start start{describe_head(rung, training, validating),
              {},
              record_findings(climb, training, as_judged ? rung.head->judge(climb.look_alikes) : validating)};

  const bool open = rung.planner.options()["epochs"] == "auto";
  rung.planner.plan_tuning(dataset, rung.score, rung.judged);
  if (rung.planner.options()["epochs"] != 0 && cross_validating)
    start.ladder.fold = choose_fold(dataset, rung.planner.options());
  const Dataset tuned_on = with_fold(dataset, start.ladder.fold);
  if (rung.planner.options()["epochs"] == 0 || !fit_tuning_to_time(rung, tuned_on, run)) {
    if (open)
      run.observer.message("fitted the head (epoch 0); to fine-tune as well, raise time or set epochs");
    start.ladder.fold.clear();
  } else {
    if (open) run.observer.message("fitted the head (epoch 0); fine-tuning may still gain");
    // The loop sees one view, and must not be judged on images that its head knows.
    std::vector<int64_t> fitted = rung.head->fitted();
    std::erase_if(fitted, in_split(tuned_on, Split::val));
    const HonestScores first = fit_head(rung, fitted, tuned_on.indices(Split::val), 0, "single", run)
                                   ->install(rung.trained, every_image);
    const HonestScores held_out = first.where(in_split(tuned_on, Split::val));
    start.record = describe_head(rung, first.where(in_split(tuned_on, Split::train)), held_out);
  }
  start.record.seconds = run.stopwatch.seconds();
  return start;
}

Validation finish_transfer(const Rung& rung, const Position& position, const RunContext& run) {
  const Dataset& dataset = *rung.dataset;
  const Dataset tuned_on = with_fold(dataset, position.ladder.fold);
  const int64_t epoch = position.kept_epoch;
  // A linear head has been tuned with the rest.
  if (epoch > 0 && rung.trained.model->readout() == nullptr) return {tuned_on};

  std::shared_ptr<HeadFit> head = rung.head;
  if (head == nullptr || epoch > 0)
    head = fit_head(rung, head_images(rung), dataset.indices(Split::val), epoch, rung.trained.model->views(),
                    run);
  const HonestScores scores =
      head->install(rung.trained, epoch == 0 ? every_image : in_split(tuned_on, Split::val));
  for (const auto& [name, tensor] : rung.trained.model->state()) run.job.processes.broadcast(tensor);

  Validation validation{dataset, {}, rung.planner.options().flag("cross_validate")};
  if (validation.cross_validated) validation.dataset = with_fold(dataset, scores.samples);
  validation.outputs = scores.where(in_split(validation.dataset, Split::val)).logits;
  return validation;
}

}  // namespace imgnet
