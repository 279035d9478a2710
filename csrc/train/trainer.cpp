#include "train/trainer.h"

#include <ATen/autocast_mode.h>

#include <cmath>

#include "base/hardware.h"
#include "base/random.h"
#include "infer/predictor.h"
#include "train/test_loop.h"

namespace imgnet {
namespace {

constexpr double seconds_between_checkpoints = 50;

class ScopedAutocast {
 public:
  ScopedAutocast(c10::DeviceType device, bool bf16)
      : device_(device),
        was_enabled_(at::autocast::is_autocast_enabled(device)),
        previous_type_(at::autocast::get_autocast_dtype(device)) {
    at::autocast::set_autocast_enabled(device, bf16);
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
  }
  ScopedAutocast(const ScopedAutocast&) = delete;
  ScopedAutocast& operator=(const ScopedAutocast&) = delete;
  ~ScopedAutocast() {
    at::autocast::clear_cache();  // its copies of the weights are stale after the step
    at::autocast::set_autocast_enabled(device_, was_enabled_);
    at::autocast::set_autocast_dtype(device_, previous_type_);
  }

 private:
  c10::DeviceType device_;
  bool was_enabled_;
  at::ScalarType previous_type_;
};

}  // namespace

Trainer::Trainer(const Classifier& classifier, const Dataset& dataset, const Options& options,
                 const RunFolder* folder, Observer& observer)
    : classifier_(classifier),
      model_(*classifier.model),
      dataset_(dataset),
      options_(options),
      folder_(folder),
      observer_(observer),
      device_(choose_device(options.text("device"))),
      seed_(options.integer("seed")),
      loader_(dataset, classifier.preprocessing, device_),
      augmentation_(options),
      objective_(options),
      schedule_(options),
      optimizer_(model_, options),
      totals_(training_pass(1)) {
  for (const auto& [name, tensor] : model_.state()) kept_weights_[name] = tensor.detach().clone();
  if (folder != nullptr) position_.data_digest = fingerprint(dataset);
}

const Position& Trainer::run() {
  if (folder_ != nullptr && folder_->has_checkpoint()) {
    position_ = read_checkpoint(folder_->checkpoint_file(), position_.data_digest, tensor_groups());
    observer_.message(fmt::format("resuming after epoch {}", position_.history.size() - 1));
  } else {
    score_untrained();
  }
  const int64_t epochs = options_.integer("epochs");
  const int64_t steps = training_pass(1).steps();
  const int64_t first = std::ssize(position_.history);
  const ScopedTask task(observer_, "training", (first - 1) * steps + position_.step, epochs * steps);
  try {
    for (int64_t epoch = first; epoch <= epochs; ++epoch) run_epoch(epoch);
  } catch (const Interrupted&) {
    if (folder_ == nullptr) throw;
    save_checkpoint();
    throw Interrupted("interrupted.\nTo continue, run it again with --resume --out {}",
                      folder_->path().string());
  }
  model_.load_state(kept_weights_);
  return position_;
}

Metrics Trainer::score_split(Split split) {
  const int64_t batch_size = scoring_batch_size(classifier_.preprocessing.shape);
  return score(model_, loader_.in_order(dataset_.indices(split), batch_size), observer_);
}

Pass Trainer::training_pass(int64_t epoch) const {
  return loader_.shuffled(dataset_.indices(Split::train), options_.integer("batch_size"), augmentation_,
                          seed_, epoch);
}

void Trainer::score_untrained() {
  const Stopwatch stopwatch;
  std::vector<int64_t> sample = dataset_.indices(Split::train);
  Random(seed_, Draw::sample).shuffle(sample);
  sample.resize(std::min<size_t>(sample.size(), 1000));
  const Pass pass = loader_.in_order(sample, scoring_batch_size(classifier_.preprocessing.shape));
  model_.adapt_to(pass.batch(0).images);
  const Metrics train = score(model_, pass, observer_);
  record({0, train, score_split(Split::val), 0, stopwatch.seconds()});
}

void Trainer::run_epoch(int64_t epoch) {
  const Stopwatch stopwatch;
  const Pass pass = training_pass(epoch);
  train_steps(pass, epoch);
  const Metrics train = totals_.mean(pass);
  const Metrics val = score_split(Split::val);
  totals_ = Totals(pass);
  position_.step = 0;
  record({epoch, train, val, schedule_.rate(epoch, pass.steps() - 1, pass.steps()), stopwatch.seconds()});
}

void Trainer::train_steps(const Pass& pass, int64_t epoch) {
  const at::AutoGradMode with_gradients(true);
  const bool bf16 = options_.text("precision") == "bf16";
  model_.train();
  for (int64_t& step = position_.step; step < pass.steps(); ++step) {
    observer_.throw_if_stopped();
    if (since_checkpoint_.seconds() > seconds_between_checkpoints) save_checkpoint();
    const Batch batch = pass.batch(step);
    model_.reseed(Random(seed_, Draw::dropout, epoch, step).bits());
    const at::Tensor scores = [&] {
      const ScopedAutocast autocast(device_.type(), bf16);
      return model_.forward(batch.images);
    }();
    const at::Tensor loss = objective_.loss(scores, batch.targets);
    loss.backward();
    optimizer_.step(schedule_.rate(epoch, step, pass.steps()));
    totals_.add(loss, scores, batch);
    observer_.advance((epoch - 1) * pass.steps() + step + 1);
  }
}

void Trainer::record(const EpochRecord& epoch) {
  if (!std::isfinite(epoch.train.loss + epoch.val.loss)) {
    const bool saved = folder_ != nullptr && position_.kept_epoch > 0;
    throw Error("the loss stopped being a number in epoch {}.{}\nThe rate is probably too high: lower lr.",
                epoch.epoch,
                saved ? fmt::format(" {} holds the weights of epoch {}.", folder_->model_file().string(),
                                    position_.kept_epoch)
                      : "");
  }
  if (beats_kept(epoch)) {
    position_.kept_epoch = epoch.epoch;
    copy_tensors(model_.state(), kept_weights_);
    if (folder_ != nullptr) write_model_file(folder_->model_file(), classifier_);
  }
  position_.history.push_back(epoch);
  save_checkpoint();
  if (folder_ != nullptr) folder_->write_history(position_.history);
  observer_.message(describe(epoch, options_.integer("epochs")));
  if (epochs_at_chance() == 3) {
    observer_.message(
        "note: for three epochs the net has scored exactly at chance; "
        "its units may be dead. Try a lower lr, init he, or another seed");
  }
}

int64_t Trainer::epochs_at_chance() const {
  const double chance = 1 / static_cast<double>(classifier_.classes.size());
  const auto learning = [&](const EpochRecord& past) {
    return past.epoch == 0 || past.val.count < 100 || past.val.balanced_accuracy != chance;
  };
  const History& history = position_.history;
  return std::find_if(history.rbegin(), history.rend(), learning) - history.rbegin();
}

bool Trainer::beats_kept(const EpochRecord& epoch) const {
  if (epoch.epoch == 0) return false;
  if (position_.kept_epoch == 0 || options_.text("keep") == "last" || epoch.val.count < fewest_to_choose_by)
    return true;
  const Metrics& kept = position_.history[position_.kept_epoch].val;
  return std::pair(epoch.val.balanced_accuracy, -epoch.val.loss) >
         std::pair(kept.balanced_accuracy, -kept.loss);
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
