#include "train/history.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include <fmt/ranges.h>
#include "base/text.h"
#include "tasks/task.h"

namespace imgnet {
namespace {

// The tasks' own figures, as people know them.
constexpr std::array<std::pair<const char*, const char*>, 5> titles{{{"mean_iou", "mean IoU"},
                                                                     {"map", "mAP"},
                                                                     {"map50", "mAP@0.5"},
                                                                     {"map50_95", "mAP@0.5:0.95"},
                                                                     {"f1", "F1"}}};

std::string describe(const Metrics& metrics, bool of_objects) {
  std::vector<std::string> parts{fmt::format("loss {:.4f}", metrics.loss)};
  if (!of_objects) parts.insert(parts.begin(), fmt::format("accuracy {:.2f}%", 100 * metrics.accuracy));
  for (const auto& [name, title] : titles) {
    if (metrics.more.contains(name))
      parts.insert(parts.end() - (of_objects ? 1 : 0),
                   fmt::format("{} {:.3f}", title, metrics.more.at(name)));
  }
  std::string plain = fmt::format("{}", fmt::join(parts, ", "));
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
    const EpochRecord& start = history.front();
    for (const auto& [name, first] : (start.val.count > 0 ? start.val : start.train).more)
      rows.back()["val_" + name] = record.val.more.contains(name) ? Json(record.val.more.at(name)) : Json();
  }
  return rows;
}

bool is_much_stricter(const Json& metrics) {
  constexpr double usual_gap = 0.03;  // leaving out any neighbours costs up to this much
  return metrics["accuracy"].get<double>() - metrics.value("strict_accuracy", 1.0) > usual_gap;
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
  std::string text = describe(main, main.is_of_objects());
  text += fmt::format(" ({} images{})", main.count,
                      metrics.contains("cross_validated") ? ", cross-validated" : "");
  if (is_much_stricter(metrics))
    text += fmt::format("; strict accuracy {:.2f}%", 100 * metrics["strict_accuracy"].get<double>());
  // Accuracy says enough where classes are about equally common.
  if (!metrics.contains("majority") || !is_unbalanced(metrics["majority"], metrics["recall"].size()))
    return text;
  std::multimap<double, std::string> by_recall;
  for (const auto& [name, recall] : metrics["recall"].items()) by_recall.emplace(recall, shown_label(name));
  std::vector<std::string> worst_first;
  for (const auto& [recall, name] : by_recall)
    worst_first.push_back(fmt::format("{} {:.1f}%", name, 100 * recall));
  return text + fmt::format("\n  recall: {}; always guessing the commonest class scores {:.1f}%",
                            listing(worst_first), 100 * metrics["majority"].get<double>());
}

std::string describe(const History& history, int64_t epochs) {
  const EpochRecord& record = history.back();
  const bool of_objects = history.front().train.is_of_objects();
  return fmt::format("epoch {}/{}{}{}  {:.1f} s", record.epoch, epochs,
                     record.train.count > 0 ? "  train: " + describe(record.train, of_objects) : "",
                     record.val.count > 0 ? "  val: " + describe(record.val, of_objects) : "",
                     record.seconds);
}

}  // namespace imgnet
