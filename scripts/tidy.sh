#!/usr/bin/env bash
# Runs clang-tidy on all the C++ as one file, since parsing torch's headers is most of the cost.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=$(python -c "import sysconfig; print(sysconfig.get_path('platlib'))")
python_headers=$(python -c "import sysconfig; print(sysconfig.get_path('include'))")
# Each program has a main, which the macro renames.
# torch's CPU build has no CUDA headers.
[[ -e $packages/torch/lib/libtorch_cuda.so ]] && cuda=none || cuda='*/cuda/*'
find csrc -name '*.cpp' -not -path "$cuda" | sort | awk '{ printf "#undef main\n#define main main_%d\n#include \"../%s\"\n", NR, $0 }' >build/everything.cpp
clang-tidy --quiet --config-file=.clang-tidy build/everything.cpp -- -std=c++20 -Icsrc -Ibuild/editable/generated \
  -DFMT_HEADER_ONLY -DIMGNET_ISA=generic -DIMGNET_LANES=4 \
  -isystem "$packages/torch/include" -isystem "$packages/torch/include/torch/csrc/api/include" \
  -isystem "$packages/nlohmann_json/include" -isystem "$python_headers" \
  -isystem "$packages/triton/backends/nvidia/include"
