#include "train/history.h"

#include <fmt/format.h>

#include <cmath>

namespace imgnet {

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
  }
  return rows;
}

std::string describe(const Metrics& metrics) {
  std::string plain = fmt::format("accuracy {:.2f}%, loss {:.4f}", 100 * metrics.accuracy, metrics.loss);
  if (std::abs(metrics.balanced_accuracy - metrics.accuracy) < 0.01) return plain;
  return fmt::format("balanced accuracy {:.2f}%, {}", 100 * metrics.balanced_accuracy, plain);
}

std::string describe(const EpochRecord& record, int64_t epochs) {
  return fmt::format("epoch {}/{}  train: {}{}  {:.1f} s", record.epoch, epochs, describe(record.train),
                     record.val.count > 0 ? "  val: " + describe(record.val) : "", record.seconds);
}

}  // namespace imgnet
