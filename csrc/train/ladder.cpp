#include "train/ladder.h"

#include <ATen/Parallel.h>

#include <cmath>

#include "data/decoding.h"
#include "data/symmetry.h"
#include "models/views.h"
#include "tasks/scoring.h"
#include "train/building.h"
#include "train/rules.h"
#include "train/time_budget.h"

namespace imgnet {
namespace {

// What a rung changes of the planner's options, and what it is made from.
struct Proposal {
  Json changes;
  std::shared_ptr<const Dataset> dataset;
  std::shared_ptr<const Pretrained> pretrained;
};

double seconds_an_image(const TrainedModel& trained, const Dataset& decoded, const Placement& placement) {
  constexpr double long_enough = 0.1;
  const at::NoGradGuard no_grad;
  const c10::Device device = placement.device;
  const ScopedPrecision precision(*trained.model, device,
                                  scoring_precision(*trained.model, device, trained.precision));
  const int64_t batch =
      device.is_cpu() ? 2 * int64_t{at::get_num_threads()} : scoring_batch_size(decoded.shape(), device);
  const at::Tensor images = trained.preprocessing.apply(decoded.pixels.slice(0, 0, batch).to(device));
  trained.model->eval();
  trained.model->features(images).cpu();  // packs the weights
  const Stopwatch stopwatch;
  int64_t count = 0;
  for (; stopwatch.seconds() < long_enough; count += images.size(0)) trained.model->features(images).cpu();
  return stopwatch.seconds() * static_cast<double>(count_views(trained.model->views())) /
         static_cast<double>(count);
}

class Climber {
 public:
  Climber(const Planner& planner, Dataset decoded, at::Tensor arrays, Pretrained pretrained,
          const RunContext& run)
      : base_(planner),
        run_(run),
        processes_(planner.placement().processes),
        arrays_(std::move(arrays)),
        seconds_to_read_(run.stopwatch.seconds()),
        order_(sampling_order(decoded, planner.options()["seed"])),
        kept_proposal_{Json::object(), std::make_shared<Dataset>(std::move(decoded)),
                       std::make_shared<Pretrained>(std::move(pretrained))} {}

  Climb climb() {
    order_.resize(std::min<size_t>(order_.size(), base_.most_head_images()));
    trial_count_ = std::min(rules::images_to_compare_on, std::ssize(order_));
    Rung first = prepare(kept_proposal_, trial_count_);
    if (const int64_t fewer = affordable_images(first); fewer < trial_count_)
      first = prepare(kept_proposal_, trial_count_ = fewer, &first);
    kept_ = std::make_unique<Rung>(std::move(first));
    kept_losses_ = fit_and_judge(*kept_);
    const bool generous = base_.climbs_high();
    for (const auto step :
         {&Climber::try_stronger_backbone, &Climber::try_more_pixels, &Climber::try_more_views}) {
      if (!rules::has_room_to_gain(kept_->score, kept_->judged, base_.options()["time"] > 0)) break;
      if (generous || step == &Climber::try_stronger_backbone) (this->*step)();
    }
    const int64_t count =
        base_.is_open("head_images") ? affordable_images(*kept_, trial_count_) : std::ssize(order_);
    if (count > trial_count_) {
      const Rung trial = *kept_;
      *kept_ = prepare(kept_proposal_, count, &trial);
      fit(*kept_);
    }
    const size_t used = kept_->head->fitted().size();
    if (used < order_.size())
      run_.observer.message(
          fmt::format("note: the time allows the head only {} of the training images", used));
    rungs_[kept_number_]["kept"] = true;
    if (rungs_.size() > 1) run_.observer.message(fmt::format("keeping rung {}", kept_number_ + 1));
    kept_->planner.allow_augmentation(harmless_views_);
    return {std::move(*kept_), rungs_, look_alikes_};
  }

 private:
  // Clocks and last digits differ, so every process follows the leader.
  double agreed(double own) const { return std::stod(processes_.broadcast(fmt::format("{}", own))); }

  // Without a head yet. A `like` rung has the same pace.
  Rung prepare(const Proposal& proposal, int64_t count, const Rung* like = nullptr) const {
    Planner planner = base_.changed(proposal.changes);
    planner.plan_head(*proposal.dataset, count);
    const TrainedModel trained = build_model(planner, *proposal.dataset, proposal.pretrained.get(), run_.job);
    Rung rung = like != nullptr ? *like : Rung{planner, proposal.dataset, trained};
    rung.planner = planner;
    rung.trained = trained;
    if (like == nullptr)
      rung.seconds_an_image = agreed(seconds_an_image(trained, *proposal.dataset, planner.placement()));
    return rung;
  }

  // How many training images a model of that pace has time for, and still be scored and saved.
  int64_t affordable_images(const Rung& rung, int64_t done = 0, double other_seconds = 0) const {
    const double limit = base_.options()["time"];
    if (limit == 0) return std::ssize(order_);
    const Dataset& dataset = *rung.dataset;
    const auto scored =
        static_cast<double>(dataset.indices(Split::val).size() + dataset.indices(Split::test).size());
    const double fitting = kept_ ? 1.5 * kept_->seconds_to_fit : 1;
    const double left =
        limit - run_.stopwatch.seconds() - other_seconds - fitting - seconds_to_save(*rung.trained.model);
    const double more = left / rung.seconds_an_image * static_cast<double>(processes_.size()) - scored;
    const int64_t fewest =
        base_.is_open("head_images") ? rules::fewest_head_images(dataset) : std::ssize(order_);
    const auto count = done + std::lround(std::clamp(agreed(more), 0.0, 1e9));
    return std::min(kept_ ? count : std::max(count, fewest), std::ssize(order_));
  }

  // A better model on far fewer images would be no gain.
  bool is_affordable(const Rung& rung, int64_t done = 0, double other_seconds = 0) const {
    return affordable_images(rung, done, other_seconds) >=
           std::max(trial_count_, std::min(std::ssize(order_), rules::most_cross_validated));
  }

  // The kept rung, were it that much slower.
  Rung slower(double factor) const {
    Rung rung = *kept_;
    rung.seconds_an_image *= factor;
    return rung;
  }

  void fit(Rung& rung) const {
    const std::vector<int64_t> samples(order_.begin(),
                                       order_.begin() + rung.planner.options().integer("head_images"));
    const at::Tensor features =
        run_.features.rows(rung.trained, {rung.planner.options()["weights"], rung.trained.model->views()},
                           *rung.dataset, samples);
    const Stopwatch stopwatch;
    rung.head = std::make_shared<HeadFit>(rung.trained, *rung.dataset, samples, features,
                                          rung.planner.training().loss.balance, run_.observer);
    rung.seconds_to_fit = stopwatch.seconds();
  }

  // Returns each judged image's loss. All rungs leave out the same look-alikes, and so can be compared.
  at::Tensor fit_and_judge(Rung& rung) {
    fit(rung);
    if (rungs_.empty()) look_alikes_ = rung.head->look_alikes();
    const HonestScores scores = rung.head->judge(look_alikes_);
    const Labelling& task = *rung.trained.task->labelling();
    const Options& options = rung.planner.options();
    Json& record = rungs_.emplace_back(Json{{"name", rung.planner.describe_model()}});
    std::string figures = "too few images to score";
    if (rung.judged = std::ssize(scores.samples); rung.judged > 0) {
      const Loader loader(*rung.dataset, task.targets(*rung.dataset), rung.trained.preprocessing, {});
      const Pass pass = scoring_pass(loader, scores.samples);
      const Metrics plain = task.measure(scores.logits, pass);
      const Metrics strict = task.measure(scores.strict, pass);
      rung.score = agreed(strict.balanced_accuracy);
      record.update({{"accuracy", plain.accuracy}, {"strict_accuracy", strict.accuracy}});
      figures = fmt::format("{:.1f}% cross-validated, {:.1f}% without look-alikes", 100 * plain.accuracy,
                            100 * strict.accuracy);
    }
    record.update({{"milliseconds", 1000 * rung.seconds_an_image}, {"kept", false}});
    run_.observer.message(fmt::format("rung {}, {}: {}; {:.1f} ms an image in {}", rungs_.size(),
                                      rung.planner.describe_model(), figures, 1000 * rung.seconds_an_image,
                                      options.text("precision")));
    return task.losses(scores.strict, Labelling::indicators(*rung.dataset, scores.samples));
  }

  // Keeps the rung if it is clearly better, or if it is `trusted` and too few images can judge. Returns
  // whether it is at least no worse.
  bool try_rung(const Proposal& proposal, Rung rung, bool trusted = false) {
    const at::Tensor losses = fit_and_judge(rung);
    const bool comparable = losses.numel() >= fewest_to_choose_by && losses.sizes() == kept_losses_.sizes();
    const bool better = comparable ? rules::is_clearly_better(losses, kept_losses_) : trusted;
    const bool no_worse = comparable && (losses - kept_losses_).mean().item<double>() <= 0;
    if (agreed(better ? 1 : 0) > 0) {
      *kept_ = std::move(rung);
      kept_proposal_ = proposal;
      kept_losses_ = losses;
      kept_number_ = rungs_.size() - 1;
    }
    return agreed(no_worse ? 1 : 0) > 0;
  }

  void skip(const std::string& what) const { run_.observer.message(fmt::format("no time to try {}", what)); }

  // Its images have that shape, if they can all be read again.
  std::optional<Proposal> resized(Proposal proposal, ImageShape shape) const {
    Dataset dataset = *proposal.dataset;
    const PixelFormat format{shape, dataset.range, dataset.coarse_jpeg};
    dataset.pixels = arrays_;
    dataset = decode(std::move(dataset), format, run_.job.fallback, run_.observer);
    if (processes_.any(dataset.samples.size() != proposal.dataset->samples.size())) return {};
    proposal.changes["size"] = {shape.height, shape.width};
    proposal.dataset = std::make_shared<Dataset>(std::move(dataset));
    return proposal;
  }

  void try_stronger_backbone() {
    const std::string& stronger = kind_of(kept_->planner.options()).stronger;
    if (!base_.is_open("model") || stronger.empty()) return;
    constexpr double least_slowdown = 3;  // short of time even for that, the download is spared
    if (!is_affordable(slower(least_slowdown))) return skip(stronger);
    const ModelKind& kind = model_kinds().at(stronger);
    std::optional<Pretrained> weights;
    std::string failure = "another process lacks its weights";
    try {
      weights = find_pretrained(kind.usual_weights, run_.job.fetch_weights);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      failure = std::string(error.what()).substr(0, std::string_view(error.what()).find('\n'));
    }
    if (processes_.any(!weights))
      return run_.observer.message(fmt::format("note: going on without {}: {}", stronger, failure));
    for (const auto& [name, tensor] : kept_proposal_.pretrained->tensors)
      weights->tensors[partner_prefix + name] = tensor;

    Proposal proposal{{{"model", stronger}, {"weights", kind.usual_weights}},
                      kept_proposal_.dataset,
                      std::make_shared<Pretrained>(*std::move(weights))};
    if (kept_->trained.model->readout() != nullptr && base_.is_open("partner"))
      proposal.changes["partner"] = kept_->planner.options()["model"];
    const Rung rung = prepare(proposal, trial_count_);
    if (is_affordable(rung)) return static_cast<void>(try_rung(proposal, rung, /*trusted=*/true));
    const ImageShape own = rung.dataset->shape();
    for (const ImageShape shape :
         base_.is_open("size") ? rules::smaller_shapes(own, kind) : std::vector<ImageShape>()) {
      Rung estimate = rung;
      estimate.seconds_an_image *= static_cast<double>(shape.values()) / static_cast<double>(own.values());
      if (!is_affordable(estimate, 0, seconds_to_read_)) continue;
      if (const auto smaller = resized(proposal, shape)) try_rung(*smaller, prepare(*smaller, trial_count_));
      return;
    }
    skip(stronger);
  }

  void try_more_pixels() {
    if (!base_.is_open("size")) return;
    Dataset originals = *kept_->dataset;
    originals.pixels = arrays_;
    const ImageShape own = kept_->dataset->shape();
    const auto shape = rules::larger_shape(originals, own, run_.job.fallback);
    if (!shape) return;
    constexpr double growth = 1.2;  // attention and cache misses grow faster than the pixels
    const double slowdown =
        std::pow(static_cast<double>(shape->values()) / static_cast<double>(own.values()), growth);
    if (!is_affordable(slower(slowdown), 0, 2 * seconds_to_read_)) return skip("more pixels");
    if (const auto larger = resized(kept_proposal_, *shape))
      try_rung(*larger, prepare(*larger, trial_count_));
  }

  void try_more_views() {
    if (!base_.is_open("views") || kept_->trained.model->readout() == nullptr) return;
    const ImageShape shape = kept_->dataset->shape();
    const bool turns = agreed(shape.height == shape.width && has_no_upright(*kept_->dataset) ? 1 : 0) > 0;
    for (const std::string views : {"turned", "mirrored"}) {
      const int64_t count = count_views(views);
      // The first view's features are at hand.
      if ((count > 2 && !turns) || !is_affordable(slower(static_cast<double>(count)), trial_count_ / count))
        continue;
      Proposal proposal = kept_proposal_;
      proposal.changes["views"] = views;
      if (try_rung(proposal, prepare(proposal, trial_count_))) harmless_views_ = views;
      return;
    }
    skip("more views");
  }

  const Planner& base_;
  const RunContext& run_;
  ProcessGroup processes_;
  at::Tensor arrays_;
  double seconds_to_read_;
  std::vector<int64_t> order_;
  int64_t trial_count_ = 0;  // the first of those, on which rungs are compared
  LookAlikeLists look_alikes_;
  Json rungs_ = Json::array();
  std::string harmless_views_ = "single";

  Proposal kept_proposal_;
  std::unique_ptr<Rung> kept_;
  at::Tensor kept_losses_;
  size_t kept_number_ = 0;
};

}  // namespace

Climb climb_ladder(const Planner& planner, Dataset decoded, const at::Tensor& arrays, Pretrained pretrained,
                   const RunContext& run) {
  return Climber(planner, std::move(decoded), arrays, std::move(pretrained), run).climb();
}

}  // namespace imgnet
