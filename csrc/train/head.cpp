#include "train/head.h"

#include <algorithm>

#include "base/random.h"
#include "infer/engine.h"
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

Options head_options(const Options& run, int64_t count) {
  constexpr int64_t batch_size = 128;
  constexpr int64_t steps = 400;
  const int64_t epochs = std::max<int64_t>(5, steps / (count / batch_size + 1));
  Options options(Json{{"epochs", epochs},
                       {"batch_size", batch_size},
                       {"lr", 0.003},
                       {"weight_decay", 3},
                       {"weights", "none"},
                       {"keep", "last"},
                       {"validate_every", epochs},
                       {"flip", false},
                       {"precision", "fp32"}});
  for (const char* name : {"seed", "device", "balance"}) options.set(name, run[name]);
  return options;
}

// Balanced, it lies between the classes. Amid the commonest class, it would leave that class's images scoring
// at random.
at::Tensor centre_of(const at::Tensor& training, const Dataset& table, bool balanced) {
  if (!balanced) return training.mean(0);
  const std::vector<int64_t> counts = table.class_counts(Split::train);
  std::vector<float> weights;
  for (const int64_t i : table.indices(Split::train))
    weights.push_back(1 / static_cast<float>(counts[table.samples[i].label] * counts.size()));
  return training.t().mv(at::tensor(weights).to(training.device()));
}

// A linear head gains little past this many images. Rare classes keep theirs.
std::vector<int64_t> images_for_head(const Dataset& decoded, uint64_t seed) {
  constexpr int64_t enough = 20'000;
  constexpr int64_t enough_of_a_class = 50;
  std::vector<int64_t> training = decoded.indices(Split::train);
  std::vector<int64_t> wanted = decoded.class_counts(Split::train);
  for (int64_t& count : wanted) count = std::max(enough_of_a_class, count * enough / std::ssize(training));
  Random(seed, Draw::sample).shuffle(training);
  std::vector<int64_t> used = decoded.indices(Split::val);
  std::ranges::copy_if(training, std::back_inserter(used),
                       [&](int64_t i) { return wanted[decoded.samples[i].label]-- > 0; });
  std::ranges::sort(used);
  return used;
}

}  // namespace

Start fit_head(const Classifier& classifier, const Dataset& decoded, const Options& options,
               const Placement& placement, const RunFolder* folder, Observer& observer) {
  const Stopwatch stopwatch;
  const c10::Device device = placement.device;
  auto& network = dynamic_cast<Network&>(*classifier.model);
  const std::vector<int64_t> used = images_for_head(decoded, options.integer("seed"));
  const std::string key =
      to_text({fingerprint(decoded), options["weights"], options["seed"], classifier.architecture});
  const at::Tensor features =
      compute_features(network, Loader(decoded, classifier.preprocessing, placement), used,
                       scoring_batch_size(decoded.shape(), device),
                       folder != nullptr ? folder->features_file() : fs::path(), key, observer);

  // One rate suits every backbone once the features have mean 0 and variance 1.
  Dataset table = decoded.select(used);
  const at::Tensor training =
      features.index_select(0, at::tensor(table.indices(Split::train), at::kLong).to(device));
  const at::Tensor mean = centre_of(training, table, options.flag("balance"));
  const at::Tensor scale = (training.var(0, /*unbiased=*/false).mean() + 1e-12).rsqrt();
  table.pixels = (features - mean).mul_(scale);

  const auto lone = std::make_shared<LoneHead>(features.size(1), std::ssize(classifier.classes));
  for (const auto& [name, tensor] : lone->state()) tensor.detach().zero_();
  lone->to(device);
  const Classifier on_features{lone, {}, classifier.classes, {{features.size(1), 1, 1}, {}, {}}};
  const Options fitting = head_options(options, training.size(0));
  Silent silent(observer);
  Start start{Trainer(on_features, table, fitting, {device}, nullptr, silent).run().history.back(), {}};

  const at::NoGradGuard no_grad;
  Layer& head = network.head();
  head.weight.copy_(lone->head().weight * scale);
  head.bias.copy_(lone->head().bias - head.weight.mv(mean));
  if (const std::vector<int64_t> val = table.indices(Split::val); !val.empty())
    start.val_scores = head.project(features.index_select(0, at::tensor(val, at::kLong).to(device)));
  start.record.epoch = 0;
  start.record.rate = 0;
  start.record.seconds = stopwatch.seconds();
  return start;
}

}  // namespace imgnet
