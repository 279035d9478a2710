#!/usr/bin/env bash
# fuzz/run.sh SECONDS [PARSER...]: fuzzes each parser for that long. It needs clang, with its runtime libraries.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
work=build/fuzz
packages=$(python -c "import sysconfig; print(sysconfig.get_path('platlib'))")

python fuzz/seeds.py $work
if [[ ! -x $work/parsers || $(find csrc/{base,image,data,store} fuzz/parsers.cpp -newer $work/parsers) ]]; then
  printf '#include "%s"\n' ../../fuzz/parsers.cpp base/{csv,files,json_lines,pattern,text}.cpp image/orientation.cpp \
    data/label_cells.cpp store/safetensors.cpp >$work/all.cpp
  clang++ -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -DFMT_HEADER_ONLY -Icsrc -isystem "$packages/nlohmann_json/include" -isystem "$packages/torch/include" \
    -isystem "$packages/torch/include/torch/csrc/api/include" $work/all.cpp -o $work/parsers \
    -L"$packages/torch/lib" -Wl,-rpath,"$packages/torch/lib",--allow-shlib-undefined -ltorch_cpu -lc10 -licui18n -licuuc
fi

[[ $# != 0 ]] || set -- safetensors exif csv jsonl cells amat cifar voc yolo yaml coco table
for parser; do
  case $parser in
    amat | cifar | voc | yolo | yaml | coco | table) program=(python fuzz/parsers.py) ;;
    *) program=("$work/parsers") ;;
  esac
  IMGNET_FUZZ=$parser "${program[@]}" "$work/$parser" -max_total_time="$seconds" -max_len=8192 -timeout=3600 \
    -artifact_prefix="$work/$parser-" -print_final_stats=1
done
