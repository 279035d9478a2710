#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/simd/table.h"

// Shares the work of Winograd's 3 x 3 convolution among the threads.
namespace imgnet::kernels::winograd {

// The filters, transformed for forward().
at::Tensor pack(const simd::Table& table, const at::Tensor& weight);

// How many values ConvForward::winners needs for each image.
int64_t winner_count(const simd::ConvShape& shape);

void forward(const simd::Table& table, const simd::ConvForward& conv, int64_t images);

// Returns the weight's gradient. The filters and their gradient in `conv` are set here.
at::Tensor backward(const simd::Table& table, simd::ConvBackward conv, const at::Tensor& weight,
                    int64_t images);

}  // namespace imgnet::kernels::winograd
