#pragma once

#include <map>

#include "base/json.h"
#include "tasks/average_precision.h"

namespace imgnet {

// A hit has both boxes. A false alarm has no true one, and a miss no found one and a score of 0.
struct Outcome {
  int64_t image, label;
  float score;
  Box found, truth;
};

// How the objects found in some images compare with the true ones. A hit needs an IoU of 0.5.
class ObjectScores {
 public:
  struct Boxes {
    std::vector<FoundBox> found;
    std::vector<TrueBox> truths;
  };
  using ByClass = std::map<int64_t, Boxes>;

  ObjectScores(ByClass objects, int64_t images);

  // map50 and map50_95, over the classes that have true boxes.
  std::map<std::string, double> mean_average_precisions() const;

  // When only what scores above the threshold is given.
  std::vector<Outcome> outcomes(double threshold) const;

  // For each image, whether it then has a miss or a false alarm.
  std::vector<bool> faulty_images(double threshold) const;

  // The log loss of the scores, for each true object.
  double loss() const;

  // The one that gives the best mean F1 over the classes.
  double best_threshold() const;

  // `mean_precision`, `mean_recall` and `f1` over the classes, the `threshold`, and `classes`, with each
  // one's figures.
  Json by_class(const std::vector<std::string>& names, double threshold) const;

 private:
  struct ClassScores {
    int64_t count;
    double at_half, at_all;
    std::array<double, 101> curve;
  };
  struct Rates {
    double precision = 0, recall = 0, f1 = 0;
  };
  std::map<int64_t, Rates> rates(double threshold) const;

  std::map<int64_t, ClassScores> classes_;
  std::vector<Outcome> outcomes_;
  int64_t images_;
};

}  // namespace imgnet
