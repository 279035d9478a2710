#include "data/near_copies.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "base/random.h"
#include "data/disjoint_sets.h"
#include "kernels/linear.h"

namespace imgnet {
namespace {

constexpr int64_t side = thumbnail_side;
constexpr int64_t slope_count = 2 * side * (side - 1);
// Correlations. Copies reach the first after any usual change; different photos of one kind almost never
// reach the second.
constexpr double near_copy_likeness = 0.85;
constexpr double look_alike_likeness = 0.6;

// The slopes between neighbouring cells, squashed so that faint texture counts as much as a strong edge, and
// exposure little. Returns the share of them that are more than rounding.
float write_slopes(const Thumbnail& cells, float* slopes) {
  for (int64_t line = 0, i = 0; line < side; ++line) {
    for (int64_t step = 1; step < side; ++step) {
      slopes[i++] = static_cast<float>(cells[line * side + step] - cells[line * side + step - 1]);
      slopes[i++] = static_cast<float>(cells[step * side + line] - cells[(step - 1) * side + line]);
    }
  }
  float total = 0;
  float sloped = 0;
#pragma omp simd reduction(+ : total, sloped)
  for (int64_t i = 0; i < slope_count; ++i) {
    total += std::abs(slopes[i]);
    sloped += std::abs(slopes[i]) > 0 ? 1.F : 0.F;
  }
  const float knee = total / (4 * slope_count) + 0.5F;
#pragma omp simd
  for (int64_t i = 0; i < slope_count; ++i) slopes[i] /= std::abs(slopes[i]) + knee;
  return sloped / slope_count;
}

// What is particular to one image: its slopes, less what the data set has in common, such as a fixed camera's
// view.
struct Fingerprint {
  std::array<int8_t, slope_count> values;
  std::array<uint64_t, (slope_count + 63) / 64> signs{};
  float length, detail;
  uint64_t labels = 0;

  bool sign(int64_t i) const { return (signs[i / 64] >> (i % 64) & 1) != 0; }

  void set(const float* row) {
    constexpr float steps_a_deviation = 32;
    float energy = 1e-12F;
#pragma omp simd reduction(+ : energy)
    for (int64_t i = 0; i < slope_count; ++i) energy += row[i] * row[i];
    const float scale = steps_a_deviation * std::sqrt(slope_count / energy);
#pragma omp simd
    for (int64_t i = 0; i < slope_count; ++i)
      values[i] = static_cast<int8_t>(std::min(std::max(row[i] * scale, -127.F), 127.F));
    for (int64_t i = 0; i < slope_count; ++i) signs[i / 64] |= static_cast<uint64_t>(row[i] > 0) << (i % 64);
    length = std::sqrt(static_cast<float>(dot(*this)) + 1);
  }

  int dot(const Fingerprint& other) const {
    int sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < slope_count; ++i) sum += values[i] * other.values[i];
    return sum;
  }

  double likeness(const Fingerprint& other) const {
    int differing = 0;
    for (size_t i = 0; i < signs.size(); ++i) differing += std::popcount(signs[i] ^ other.signs[i]);
    return differing > 2 * slope_count / 5 ? 0 : static_cast<float>(dot(other)) / (length * other.length);
  }
};

std::vector<Fingerprint> make_fingerprints(const Dataset& dataset, const std::vector<Thumbnail>& thumbnails) {
  const int64_t count = std::ssize(thumbnails);
  const int64_t sampled = std::min<int64_t>(count, 2048);
  const at::Tensor sample = at::empty({sampled, slope_count}, at::kFloat);
  for (int64_t i = 0; i < sampled; ++i)
    write_slopes(thumbnails[i * count / sampled], sample.data_ptr<float>() + i * slope_count);
  // Both shrink for few images, in which a picture and its copies would otherwise pass for what all have in
  // common.
  constexpr double prior_images = 8;
  const at::Tensor mean = sample.sum(0) / (static_cast<double>(sampled) + prior_images);
  const at::Tensor centred = sample - mean;
  const at::Tensor covariance =
      (kernels::matrix_product(centred.t().contiguous(), centred) / sampled).to(at::kDouble);
  const double floor = covariance.trace().item<double>() * prior_images / static_cast<double>(sampled) + 1e-9;
  const at::Tensor identity = at::eye(slope_count, at::kDouble);
  const at::Tensor whitening = at::linalg_solve_triangular(at::linalg_cholesky(covariance + floor * identity),
                                                           identity, /*upper=*/false)
                                   .t()
                                   .to(at::kFloat)
                                   .contiguous();

  std::vector<Fingerprint> fingerprints(count);
  constexpr int64_t chunk = 256;
  at::parallel_for(0, at::divup(count, chunk), 1, [&](int64_t first_chunk, int64_t end_chunk) {
    for (int64_t begin = first_chunk * chunk; begin < std::min(count, end_chunk * chunk); begin += chunk) {
      const at::Tensor slopes = at::empty({std::min(chunk, count - begin), slope_count}, at::kFloat);
      for (int64_t i = 0; i < slopes.size(0); ++i)
        fingerprints[begin + i].detail =
            write_slopes(thumbnails[begin + i], slopes.data_ptr<float>() + i * slope_count);
      const at::Tensor rows = kernels::matrix_product(slopes.sub_(mean), whitening).contiguous();
      for (int64_t i = 0; i < slopes.size(0); ++i) {
        fingerprints[begin + i].set(rows.const_data_ptr<float>() + i * slope_count);
        for (const Target& target : dataset.samples[begin + i].targets)
          fingerprints[begin + i].labels += mix(1, target.label);
      }
    }
  });
  return fingerprints;
}

// Locality-sensitive hashing: in each table, an image meets the last few that share its labels and some of
// its signs. The first table takes no signs, so that a video's frames meet the ones before them.
template <typename Meet>
void meet_candidates(const std::vector<Fingerprint>& fingerprints, int64_t table, const Meet& meet) {
  constexpr int most_met = 6;
  const auto bits = static_cast<int>(std::bit_width(fingerprints.size()));
  std::vector<int64_t> places(slope_count);
  std::iota(places.begin(), places.end(), 0);
  Random(0, Draw::sample, table).shuffle(places);
  decltype(Fingerprint::signs) mask{};
  for (int i = 0; table > 0 && i < bits; ++i) mask[places[i] / 64] |= uint64_t{1} << (places[i] % 64);
  std::vector<int32_t> last(size_t{4} << bits, -1);
  std::vector<int32_t> previous(fingerprints.size());
  for (int32_t i = 0; i < std::ssize(fingerprints); ++i) {
    uint64_t key = fingerprints[i].labels;
    for (size_t word = 0; word < mask.size(); ++word)
      key += mix(word, fingerprints[i].signs[word] & mask[word]);
    previous[i] = std::exchange(last[key & (last.size() - 1)], i);
    for (int32_t other = previous[i], met = 0; other >= 0 && met < most_met; other = previous[other], ++met) {
      if (fingerprints[other].labels == fingerprints[i].labels) meet(i, other);
    }
  }
}

bool nearly_equal(const Thumbnail& first, const Thumbnail& second) {
  int difference = 0;
  for (size_t i = 0; i < first.size(); ++i) difference += (first[i] - second[i]) * (first[i] - second[i]);
  return difference <= std::ssize(first);
}

// A set that is most of its class says only that the class always looks alike, and would leave nothing to
// score. Returns how many images were in such sets.
int64_t mark_sets(Dataset& dataset, DisjointSets& joined, uint64_t Sample::* mark) {
  std::vector<int64_t> totals(dataset.classes.size() + 1);
  for (const Sample& sample : dataset.samples) ++totals[dataset.label_of(sample)];
  int64_t unmarked = 0;
  for (const std::vector<int64_t>& set : joined.sets()) {
    const int64_t size = std::ssize(set);
    const bool whole_class =
        size > 3 && 5 * size > 4 * totals[dataset.label_of(dataset.samples[set.front()])];
    unmarked += whole_class ? size : 0;
    for (const int64_t i : set)
      dataset.samples[i].*mark = size > 1 && !whole_class ? mix(set.front(), size) : 0;
  }
  return unmarked;
}

}  // namespace

std::vector<Thumbnail> make_thumbnails(const at::Tensor& pixels) {
  const int64_t height = pixels.size(1);
  const int64_t width = pixels.size(2);
  const int64_t channels = pixels.size(3);
  std::vector<Thumbnail> thumbnails(std::min(height, width) < side ? 0 : pixels.size(0));
  at::parallel_for(0, std::ssize(thumbnails), 16, [&](int64_t begin, int64_t end) {
    std::vector<int32_t> band(width * channels);
    int32_t* const sums = band.data();
    const int64_t length = std::ssize(band);
    for (int64_t i = begin * side; i < end * side; ++i) {
      const auto [top, bottom] = std::pair(i % side * height / side, (i % side + 1) * height / side);
      std::ranges::fill(band, 0);
      for (int64_t y = top; y < bottom; ++y) {
        const uint8_t* const row = pixels.const_data_ptr<uint8_t>() + (i / side * height + y) * length;
#pragma omp simd
        for (int64_t x = 0; x < length; ++x) sums[x] += row[x];
      }
      for (int64_t cell = 0; cell < side; ++cell) {
        const auto [left, right] =
            std::pair(cell * width / side * channels, (cell + 1) * width / side * channels);
        const auto values = static_cast<int32_t>((bottom - top) * (right - left));
        thumbnails[i / side][i % side * side + cell] =
            (std::reduce(sums + left, sums + right) + values / 2) / values;
      }
    }
  });
  return thumbnails;
}

void find_near_copies(Dataset& dataset, const std::vector<Thumbnail>& thumbnails) {
  if (thumbnails.size() < 2) return;
  const std::vector<Fingerprint> fingerprints = make_fingerprints(dataset, thumbnails);
  DisjointSets copies(fingerprints.size());
  DisjointSets alikes(fingerprints.size());
  std::mutex joining;
  // More find fainter copies in large sets, at a cost in proportion.
  constexpr int64_t tables = 96;
  at::parallel_for(0, tables, 1, [&](int64_t begin, int64_t end) {
    for (int64_t table = begin; table < end; ++table) {
      meet_candidates(fingerprints, table, [&](int64_t i, int64_t other) {
        const double likeness = fingerprints[i].likeness(fingerprints[other]);
        if (likeness < look_alike_likeness) return;
        // Drawings and digits have too little texture to tell a copy from a twin, but by their very pixels.
        const bool telling = std::min(fingerprints[i].detail, fingerprints[other].detail) > 0.5 ||
                             nearly_equal(thumbnails[i], thumbnails[other]);
        const std::scoped_lock lock(joining);
        if (telling) alikes.join(i, other);
        if (telling && likeness >= near_copy_likeness) copies.join(i, other);
      });
    }
  });
  mark_sets(dataset, alikes, &Sample::look_alike);
  if (const int64_t alike = mark_sets(dataset, copies, &Sample::near_copy); alike > 0) {
    dataset.warn(
        fmt::format("{} images are nearly the same as most others of their class, so the scores say little "
                    "of images that differ",
                    alike));
  }
}

}  // namespace imgnet
