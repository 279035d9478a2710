#include "train/history.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/text.h"

namespace imgnet {
namespace {

std::string describe(const Metrics& metrics) {
  std::string plain = fmt::format("accuracy {:.2f}%, loss {:.4f}", 100 * metrics.accuracy, metrics.loss);
  if (metrics.mean_iou) plain += fmt::format(", mean IoU {:.3f}", *metrics.mean_iou);
  if (std::abs(metrics.balanced_accuracy - metrics.accuracy) < 0.01) return plain;
  return fmt::format("balanced accuracy {:.2f}%, {}", 100 * metrics.balanced_accuracy, plain);
}

}  // namespace

Json history_rows(const History& history) {
  Json rows = Json::array();
  for (const EpochRecord& record : history) {
    const auto if_validated = [&](double value) { return record.val.count > 0 ? Json(value) : Json(); };
    rows.push_back({{"epoch", record.epoch},
                    {"train_loss", record.train.loss},
                    {"train_accuracy", record.train.accuracy},
                    {"val_loss", if_validated(record.val.loss)},
                    {"val_accuracy", if_validated(record.val.accuracy)},
                    {"val_balanced_accuracy", if_validated(record.val.balanced_accuracy)},
                    {"lr", record.rate},
                    {"seconds", record.seconds}});
    if (history.front().train.mean_iou)
      rows.back()["val_mean_iou"] = if_validated(record.val.mean_iou.value_or(0));
  }
  return rows;
}

std::string describe_full(const Json& metrics) {
  if (metrics.contains("training_images")) {
    Json all = metrics;
    all.erase("training_images");
    return fmt::format("{}\n{} of them were trained on, which flatters the score{}", describe_full(all),
                       to_text(metrics["training_images"]),
                       all.contains("unseen") ? "\nthe rest: " + describe_full(all["unseen"]) : "");
  }
  const Metrics main = nlohmann::json(metrics);
  std::string text = describe(main);
  if (metrics.contains("map50")) {
    text += fmt::format(", mAP@0.5 {:.3f}, mAP@0.5:0.95 {:.3f}", metrics["map50"].get<double>(),
                        metrics["map50_95"].get<double>());
  }
  text += fmt::format(" ({} images)", main.count);
  // Accuracy says enough where classes are about equally common.
  if (metrics["majority"].get<double>() * static_cast<double>(metrics["recall"].size()) < 1.2) return text;
  std::multimap<double, std::string> by_recall;
  for (const auto& [name, recall] : metrics["recall"].items())
    by_recall.emplace(recall, name.empty() ? "(nothing)" : name);
  std::vector<std::string> worst_first;
  for (const auto& [recall, name] : by_recall)
    worst_first.push_back(fmt::format("{} {:.1f}%", name, 100 * recall));
  return text + fmt::format("\n  recall: {}; always guessing the commonest class scores {:.1f}%",
                            listing(worst_first), 100 * metrics["majority"].get<double>());
}

std::string describe(const EpochRecord& record, int64_t epochs) {
  return fmt::format("epoch {}/{}  train: {}{}  {:.1f} s", record.epoch, epochs, describe(record.train),
                     record.val.count > 0 ? "  val: " + describe(record.val) : "", record.seconds);
}

}  // namespace imgnet
