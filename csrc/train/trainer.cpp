#include "train/trainer.h"

#include <cmath>

#include "base/random.h"
#include "data/splits.h"
#include "machine/crowding.h"
#include "tasks/scoring.h"

namespace imgnet {
namespace {

std::vector<int64_t> training_sample(const Dataset& dataset, uint64_t seed, size_t count) {
  std::vector<int64_t> sample = dataset.indices(Split::train);
  Random(seed, Draw::sample).shuffle(sample);
  sample.resize(std::min(sample.size(), count));
  return sample;
}

}  // namespace

Totals::Totals(const Pass& pass)
    : loss_sum(at::zeros({}, pass.labels().options().dtype(at::kDouble))),
      predictions(at::zeros_like(pass.labels())) {}

void Totals::add(const at::Tensor& mean_loss, const at::Tensor& chosen, int64_t start) {
  loss_sum.add_(mean_loss, chosen.numel());
  predictions.narrow(0, start, chosen.numel()).copy_(chosen);
}

Metrics Totals::mean(const Pass& pass) const {
  return Tally(predictions.narrow(0, 0, pass.size()), pass.labels()).metrics(loss_sum / pass.size());
}

Trainer::Trainer(const TrainedModel& trained, const Dataset& dataset, const TrainingPlan& plan,
                 const Placement& placement, const RunFolder* folder, Observer& observer,
                 const std::vector<int64_t>& fold)
    : trained_(trained),
      model_(*trained.model),
      dataset_(with_fold(dataset, fold)),
      plan_(plan),
      folder_(folder),
      observer_(observer),
      device_(placement.device),
      processes_(placement.processes),
      loader_(dataset, trained.task->targets(dataset), trained.preprocessing, placement),
      schedule_(plan.schedule, training_pass(1).steps()),
      optimizer_(plan.schedule.epochs > 0 ? model_.state() : NamedTensors(), plan.optimizer),
      stepper_(trained, trained.task->loss(plan.loss, dataset_, device_), optimizer_, plan, placement),
      totals_(training_pass(1)),
      kept_weights_(model_.state()) {
  // What training cannot change needs no copy.
  for (auto& [name, tensor] : kept_weights_) {
    if (plan.schedule.epochs > 0 && (tensor.requires_grad() || model_.may_change(name)))
      tensor = tensor.detach().clone();
  }
  if (folder != nullptr) position_.data_digest = fingerprint(dataset, trained.task->targets(dataset));
  position_.classes = dataset.classes;
  position_.warnings = dataset.warnings;
}

const Position& Trainer::run(const std::optional<Start>& start) {
  if (processes_.any(folder_ != nullptr && folder_->has_checkpoint())) {
    resume();
  } else {
    follow_leader(model_.state());
    const Start first = start ? *start : score_untrained();
    position_.ladder = first.ladder;
    record(first.record, first.val_outputs);
  }
  const int64_t first = std::ssize(position_.history);
  const ScopedTask task(observer_, "training", schedule_.steps_before(first) + position_.step,
                        schedule_.steps());
  try {
    for (int64_t epoch = first; epoch <= schedule_.epochs() && !out_of_patience(); ++epoch) run_epoch(epoch);
  } catch (const Interrupted&) {
    save_checkpoint();
    throw;
  }
  if (std::ssize(position_.history) <= schedule_.epochs())
    observer_.message(fmt::format("stopped early, after {} epochs without a gain", plan_.patience));
  model_.load_state(kept_weights_);
  return position_;
}

void Trainer::resume() {
  if (folder_ != nullptr) position_ = read_checkpoint(folder_->checkpoint_file(), tensor_groups());
  nlohmann::json::parse(processes_.broadcast(nlohmann::json(position_).dump())).get_to(position_);
  for (const auto& [name, tensors] : tensor_groups()) follow_leader(tensors);
  observer_.message(fmt::format("resuming after epoch {}", position_.history.size() - 1));
}

void Trainer::follow_leader(const NamedTensors& tensors) const {
  for (const auto& [name, tensor] : tensors) processes_.broadcast(tensor);
}

Pace Trainer::measure_pace(double seconds) {
  const Pass pass = training_pass(1);
  int64_t next = 0;
  int64_t cycle = std::max<int64_t>(1, pass.steps() - 1);
  const auto seconds_a_step = [&](double at_least, int64_t fewest) {
    const Stopwatch stopwatch;
    int64_t steps = 0;
    for (; steps < fewest || processes_.any(stopwatch.seconds() < at_least); ++steps) {
      observer_.throw_if_stopped();
      train_step(pass, 1, next++ % cycle);
    }
    totals_.loss_sum.item<double>();  // waits for a GPU
    return stopwatch.seconds() / static_cast<double>(steps);
  };
  model_.train();
  seconds_a_step(0, device_.is_cpu() ? 1 : 4);  // the first steps also take memory and choose kernels
  const bool caches = plan_.augmentation.variants > 0;
  const double first_step = caches ? seconds_a_step(0, std::clamp<int64_t>(cycle - 1, 1, 4)) : 0;
  if (caches) cycle = std::min(cycle, next);
  const double step = seconds_a_step(caches ? seconds / 2 : seconds, 2);

  const int64_t batch_size = scoring_batch_size(trained_.preprocessing.shape, device_);
  const Pass sample =
      loader_.in_order(training_sample(dataset_, plan_.seed, 2 * processes_.size() * batch_size), batch_size);
  const auto seconds_an_image = [&] {
    const Stopwatch stopwatch;
    single_view_outputs(trained_, sample, observer_).cpu();
    return stopwatch.seconds() / static_cast<double>(sample.size());
  };
  const double first_scoring = seconds_an_image();
  const double scoring = seconds_an_image();
  return {step, scoring, pass.steps(), std::max(0.0, first_step - step),
          caches ? std::max(0.0, first_scoring - scoring) : 0};
}

Metrics Trainer::measure(const at::Tensor& outputs, const Pass& pass) const {
  return pass.size() == 0 ? Metrics() : trained_.task->measure(outputs, pass);
}

Pass Trainer::training_pass(int64_t epoch) const {
  return loader_.shuffled(dataset_.indices(Split::train), plan_.batch_size, plan_.augmentation, plan_.seed,
                          epoch);
}

Start Trainer::score_untrained() {
  const Stopwatch stopwatch;
  const Pass sample = loader_.in_order(
      training_sample(dataset_, plan_.seed, untrained_sample_size(trained_.preprocessing.shape)),
      scoring_batch_size(trained_.preprocessing.shape, c10::kCPU));
  model_.adapt_to(sample.batch(0).images);
  follow_leader(model_.state());
  const Metrics train = measure(single_view_outputs(trained_, sample, observer_), sample);
  const Pass val = scoring_pass(loader_, dataset_.indices(Split::val));
  const at::Tensor scores = single_view_outputs(trained_, val, observer_);
  return {{0, train, measure(scores, val), 0, stopwatch.seconds()}, scores};
}

void Trainer::run_epoch(int64_t epoch) {
  const Stopwatch stopwatch;
  const Pass pass = training_pass(epoch).first_steps(schedule_.steps() - schedule_.steps_before(epoch));
  model_.train();
  for (int64_t& step = position_.step; step < pass.steps(); ++step) {
    // All stop at one step, or the leader could be left in the middle of the next.
    if (processes_.any(observer_.stop_requested())) throw Interrupted("interrupted.");
    if (since_checkpoint_.seconds() > seconds_between_checkpoints) save_checkpoint();
    train_step(pass, epoch, step);
    observer_.advance(schedule_.steps_before(epoch) + step + 1);
  }
  EpochRecord finished{epoch, totals_.mean(pass), {}, schedule_.rate(epoch, pass.steps() - 1)};
  at::Tensor scores;
  if ((schedule_.epochs() - epoch) % plan_.validate_every == 0) {
    const Pass val = scoring_pass(loader_, dataset_.indices(Split::val));
    scores = single_view_outputs(trained_, val, observer_);
    finished.val = measure(scores, val);
  }
  totals_.loss_sum.zero_();
  position_.step = 0;
  finished.seconds = stopwatch.seconds();
  record(finished, scores);
}

void Trainer::train_step(const Pass& pass, int64_t epoch, int64_t step) {
  if (device_.is_cpu()) adapt_to_busy_cores();
  Batch batch = pass.batch(step);
  trained_.task->complete(batch, plan_.seed, epoch);
  model_.reseed(Random(plan_.seed, Draw::dropout, epoch, step).bits() + processes_.rank());
  optimizer_.set_rate(schedule_.rate(epoch, step));
  const auto [loss, chosen] = stepper_.step(batch);
  totals_.add(loss, chosen, batch.start);
}

void Trainer::record(const EpochRecord& epoch, const at::Tensor& val_outputs) {
  if (!std::isfinite(epoch.train.loss + epoch.val.loss)) {
    throw Error("the loss stopped being a number in epoch {}.{}\nThe rate is probably too high: lower lr.",
                epoch.epoch,
                folder_ != nullptr && has_kept()
                    ? fmt::format(" {} holds the weights of epoch {}.", folder_->model_file().string(),
                                  position_.kept_epoch)
                    : "");
  }
  const bool keep = beats_kept(epoch);
  if (keep) {
    position_.kept_epoch = epoch.epoch;
    copy_tensors(model_.state(), kept_weights_);
    kept_val_outputs_ = val_outputs;
  }
  position_.history.push_back(epoch);
  // Large files are not written after every short epoch.
  constexpr double quick_save = 0.1;
  constexpr double training_for_each_save = 30;
  const bool soon_outdone = !plan_.keep_best && epoch.epoch > 1 && epoch.epoch < schedule_.epochs();
  if (!soon_outdone || seconds_to_save_ < quick_save ||
      since_checkpoint_.seconds() > training_for_each_save * seconds_to_save_) {
    const Stopwatch stopwatch;
    // The checkpoint comes first: a model file without one marks a run that cannot be resumed.
    save_checkpoint();
    if (folder_ != nullptr && keep) write_model_file(folder_->model_file(), trained_);
    seconds_to_save_ = stopwatch.seconds();
  }
  if (folder_ != nullptr) {
    folder_->write_history(position_.history);
    observer_.history_written(folder_->path());
  }
  observer_.message(describe(position_.history, schedule_.epochs()));
  if (epochs_at_chance() == 3) {
    observer_.message(
        "note: for three epochs the net has scored exactly at chance; "
        "its units may be dead. Try a lower lr, init he, or another seed");
  }
}

// Epoch 0 is worth keeping only where it is a pretrained net with a fitted head.
bool Trainer::has_kept() const {
  return position_.kept_epoch > 0 || (plan_.fitted_head && !position_.history.empty());
}

bool Trainer::beats_kept(const EpochRecord& epoch) const {
  if (epoch.epoch == 0) return plan_.fitted_head;
  if (!has_kept() || !plan_.keep_best) return true;
  const Metrics& kept = position_.history[position_.kept_epoch].val;
  return kept.count < fewest_to_choose_by || (epoch.val.count > 0 && epoch.val.merit() > kept.merit());
}

bool Trainer::out_of_patience() const {
  const int64_t patience = plan_.patience;
  const History& history = position_.history;
  if (patience == 0 || history.size() < 2 || history.back().val.count < fewest_to_choose_by) return false;
  const auto best = std::ranges::max_element(history.begin() + (plan_.fitted_head ? 0 : 1), history.end(), {},
                                             [](const EpochRecord& past) { return past.val.merit(); });
  return history.back().epoch - best->epoch >= patience;
}

int64_t Trainer::epochs_at_chance() const {
  const double chance = 1 / static_cast<double>(trained_.classes.size());
  const auto learning = [&](const EpochRecord& past) {
    return past.epoch == 0 || past.val.count < 100 || past.val.balanced_accuracy != chance;
  };
  const History& history = position_.history;
  return std::find_if(history.rbegin(), history.rend(), learning) - history.rbegin();
}

TensorGroups Trainer::tensor_groups() const {
  return {{"model", model_.state()},
          {"kept", kept_weights_},
          {"optimizer", optimizer_.state()},
          {"totals", {{"loss_sum", totals_.loss_sum}, {"predictions", totals_.predictions}}}};
}

void Trainer::save_checkpoint() {
  if (folder_ != nullptr) write_checkpoint(folder_->checkpoint_file(), position_, tensor_groups());
  since_checkpoint_.restart();
}

}  // namespace imgnet
