#include "train/head.h"

#include <algorithm>

#include "base/random.h"
#include "models/network.h"
#include "train/features.h"

namespace imgnet {
namespace {

class LoneHead : public Network {
 public:
  LoneHead(int64_t features, int64_t classes) { add_head("head", features, classes); }
  at::Tensor features(const at::Tensor& rows) override { return rows; }
};

// Says nothing, but still stops when asked.
class Silent : public Observer {
 public:
  explicit Silent(Observer& inner) : inner_(inner) {}
  bool stop_requested() override { return inner_.stop_requested(); }

 private:
  Observer& inner_;
};

// Strong decay suits features that have variance 1.
TrainingPlan head_plan(const TrainingPlan& run, int64_t count) {
  constexpr int64_t batch_size = 128;
  constexpr int64_t steps = 400;
  const int64_t epochs = std::max<int64_t>(5, steps / (count / batch_size + 1));
  return {.seed = run.seed,
          .batch_size = batch_size,
          .augmentation = {},
          .loss = {.balance = run.loss.balance},
          .optimizer = {.rule = UpdateRule::adamw, .momentum = 0.9, .decay = 3},
          .schedule = {.rates = {0.003}, .shape = ScheduleShape::onecycle, .warmup = 0.15, .epochs = epochs},
          .validate_every = epochs};
}

// Balanced, it lies between the classes. Amid the commonest class, it would leave that class's images scoring
// at random.
at::Tensor centre_of(const at::Tensor& training, const Dataset& table, bool balanced) {
  if (!balanced) return training.mean(0);
  const std::vector<int64_t> counts = table.class_counts(Split::train);
  std::vector<float> weights;
  for (const int64_t i : table.indices(Split::train))
    weights.push_back(1 / static_cast<float>(counts[table.label_of(table.samples[i])] * counts.size()));
  return training.t().mv(at::tensor(weights).to(training.device()));
}

// A linear head gains little past this many images. Rare classes keep theirs.
std::vector<int64_t> images_for_head(const Dataset& decoded, uint64_t seed) {
  constexpr int64_t enough = 20'000;
  constexpr int64_t enough_of_a_class = 50;
  std::vector<int64_t> training = decoded.indices(Split::train);
  std::vector<int64_t> wanted = decoded.label_counts(Split::train);
  for (int64_t& count : wanted) count = std::max(enough_of_a_class, count * enough / std::ssize(training));
  Random(seed, Draw::sample).shuffle(training);
  std::vector<int64_t> used = decoded.indices(Split::val);
  std::ranges::copy_if(training, std::back_inserter(used),
                       [&](int64_t i) { return wanted[decoded.label_of(decoded.samples[i])]-- > 0; });
  std::ranges::sort(used);
  return used;
}

}  // namespace

Start fit_head(const TrainedModel& trained, const Dataset& decoded, const TrainingPlan& plan,
               const std::string& source, const Placement& placement, const RunFolder* folder,
               Observer& observer) {
  const Stopwatch stopwatch;
  const c10::Device device = placement.device;
  const std::vector<int64_t> used = images_for_head(decoded, plan.seed);
  const Targets targets = trained.task->targets(decoded);
  const std::string key = to_text({fingerprint(decoded, targets), source, plan.seed, trained.architecture});
  const at::Tensor features =
      compute_features(*trained.model, Loader(decoded, targets, trained.preprocessing, placement), used,
                       folder != nullptr ? folder->features_file() : fs::path(), key, observer);

  // One rate suits every backbone once the features have mean 0 and variance 1.
  Dataset table = decoded.select(used);
  const at::Tensor training =
      features.index_select(0, at::tensor(table.indices(Split::train), at::kLong).to(device));
  const at::Tensor mean = centre_of(training, table, plan.loss.balance);
  const at::Tensor scale = (training.var(0, /*unbiased=*/false).mean() + 1e-12).rsqrt();
  table.pixels = (features - mean).mul_(scale);

  const auto lone = std::make_shared<LoneHead>(features.size(1), std::ssize(trained.classes));
  for (const auto& [name, tensor] : lone->state()) tensor.detach().zero_();
  lone->to(device);
  const TrainedModel on_features{lone, trained.task, {}, trained.classes, {{features.size(1), 1, 1}, {}, {}}};
  const TrainingPlan fitting = head_plan(plan, training.size(0));
  Silent silent(observer);
  Start start{Trainer(on_features, table, fitting, {device}, nullptr, silent).run().history.back(), {}};

  const at::NoGradGuard no_grad;
  Layer& head = *trained.model->head();
  head.weight.copy_(lone->head()->weight * scale);
  head.bias.copy_(lone->head()->bias - head.weight.mv(mean));
  if (const std::vector<int64_t> val = table.indices(Split::val); !val.empty())
    start.val_outputs = head.project(features.index_select(0, at::tensor(val, at::kLong).to(device)));
  start.record.epoch = 0;
  start.record.rate = 0;
  start.record.seconds = stopwatch.seconds();
  return start;
}

}  // namespace imgnet
