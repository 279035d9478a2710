#include "train/head.h"

#include <algorithm>

#include "base/hardware.h"
#include "infer/predictor.h"
#include "models/network.h"
#include "train/test_loop.h"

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

}  // namespace

Start fit_head(const Classifier& classifier, const Dataset& decoded, const Options& options,
               Observer& observer) {
  const Stopwatch stopwatch;
  const c10::Device device = choose_device(options.text("device"));
  auto& network = dynamic_cast<Network&>(*classifier.model);
  std::vector<int64_t> used;
  std::ranges::merge(decoded.indices(Split::train), decoded.indices(Split::val), std::back_inserter(used));
  network.eval();
  const Pass pass = Loader(decoded, classifier.preprocessing, device)
                        .in_order(used, scoring_batch_size(classifier.preprocessing.shape, device));
  const at::Tensor features = [&] {
    const ScopedTask task(observer, "computing features", 0, pass.size());
    return compute_rows(pass, observer, [&](const Batch& batch) {
      observer.advance(batch.start);
      return network.features(batch.images);
    });
  }();

  // One rate suits every backbone once the features have mean 0 and variance 1.
  Dataset table = decoded.select(used);
  const at::Tensor training =
      features.index_select(0, at::tensor(table.indices(Split::train), at::kLong).to(device));
  const at::Tensor mean = training.mean(0);
  const at::Tensor scale = (training.var(0, /*unbiased=*/false).mean() + 1e-12).rsqrt();
  table.pixels = (features - mean).mul_(scale);

  const auto lone = std::make_shared<LoneHead>(features.size(1), std::ssize(classifier.classes));
  for (const auto& [name, tensor] : lone->state()) tensor.detach().zero_();
  lone->to(device);
  const Classifier on_features{lone, {}, classifier.classes, {{features.size(1), 1, 1}, {}, {}}};
  const Options fitting = head_options(options, training.size(0));
  Silent silent(observer);
  Start start{Trainer(on_features, table, fitting, nullptr, silent).run().history.back(), {}};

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
