#include "train/average_precision.h"

#include <ATen/ATen.h>

namespace imgnet {

std::array<double, 10> mean_average_precisions(const at::Tensor& probabilities, const at::Tensor& overlaps,
                                               const at::Tensor& targets) {
  const at::Tensor bars = (at::arange(10, at::kDouble) * 0.05 + 0.5).unsqueeze(1);
  const at::Tensor close_enough = overlaps.cpu().ge(bars);
  const at::Tensor recall_levels = (at::arange(101, at::kDouble) * 0.01).expand({10, -1}).contiguous();
  const at::Tensor ranks = at::arange(1, targets.numel() + 1, at::kDouble);
  at::Tensor sum = at::zeros({10}, at::kDouble);
  int64_t present = 0;
  for (int64_t label = 0; label < probabilities.size(1); ++label) {
    const at::Tensor members = targets.cpu().eq(label);
    const auto count = members.sum().item<double>();
    if (count == 0) continue;
    const at::Tensor order =
        probabilities.select(1, label).cpu().argsort(/*stable=*/true, 0, /*descending=*/true);
    const at::Tensor found = close_enough.logical_and(members).index_select(1, order).cumsum(1, at::kDouble);
    // The best precision at that recall or beyond; 0 for a recall that is never reached.
    const at::Tensor best =
        at::constant_pad_nd(std::get<0>((found / ranks).flip(1).cummax(1)).flip(1), {0, 1});
    sum += best.gather(1, at::searchsorted(found / count, recall_levels)).mean(1);
    ++present;
  }
  std::array<double, 10> means{};
  std::copy_n((sum / std::max<int64_t>(present, 1)).const_data_ptr<double>(), means.size(), means.begin());
  return means;
}

}  // namespace imgnet
