#!/usr/bin/env bash
# Builds, tests and benchmarks imgnet on a GPU machine with no network.
#
#   benchmarks/offline_gpu.sh pack   on a connected Debian or Ubuntu machine: fills .offline/
#   benchmarks/offline_gpu.sh run    on the GPU machine, in a copy of the checkout that has .offline/
#   benchmarks/offline_gpu.sh run COMMAND...    builds, then runs that instead of the tests and the benchmark
#
# The GPU machine needs g++, CMake, Ninja, and a Python with torch, scikit-build-core, NumPy, Pillow,
# matplotlib, requests, rich, typer, huggingface_hub, lxml, PyYAML, pytest, pytest-xdist, hypothesis,
# safetensors, timm, Jinja2, onnxscript, onnxruntime and tensorboard, and PyAV for the video tests. The rest is carried;
# GPU_PYTHON is the version of that Python.
set -euo pipefail
cd "$(dirname "$0")/.."
kit=$PWD/.offline
python=${PYTHON:-python3}

pack() {
  mkdir -p "$kit/include" "$kit/lib"
  "$python" -m pip download --quiet --no-deps --dest "$kit/wheels" nlohmann-json pooch platformdirs
  "$python" -m pip download --quiet --no-deps --dest "$kit/wheels" --only-binary :all: \
    --python-version "${GPU_PYTHON:-3.12}" tifffile pi-heif pycocotools
  local arch
  arch=$(g++ -print-multiarch)
  cp -L /usr/include/{jpeglib,jerror,jmorecfg,png,pngconf,pnglibconf,zlib,zconf}.h "/usr/include/$arch/jconfig.h" "$kit/include"
  cp -a "/usr/lib/$arch"/{libjpeg.so*,libpng16.so*,libz.so.*} "$kit/lib"
  ln -sf libz.so.1 "$kit/lib/libz.so"
  cp -rL /usr/include/unicode "$kit/include"
  cp -a "/usr/lib/$arch"/libicu{uc,i18n,data}.so* "$kit/lib"
}

run() {
  # An environment of its own that also sees the machine's packages, so that nothing there is changed.
  local environment=$PWD/build/offline
  "$python" -m venv --without-pip "$environment"
  local packages
  packages=$("$environment/bin/python" -c "import sysconfig; print(sysconfig.get_path('platlib'))")
  "$python" -c "import site; print(*site.getsitepackages(), sep='\n')" >"$packages/machine.pth"
  ln -sfn "$("$python" -c "from importlib.util import find_spec; print(*find_spec('torch').submodule_search_locations)")" "$packages/torch"
  export PATH=$environment/bin:$PATH CMAKE_PREFIX_PATH=$kit LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

  local install=(python -m pip install --quiet --no-index --no-deps --ignore-installed --ignore-requires-python)
  "${install[@]}" "$kit"/wheels/*.whl
  "${install[@]}" --no-build-isolation --editable .
  [[ $# == 0 ]] || exec "$@"
  local status=0
  OMP_NUM_THREADS=2 python -m pytest -q -n logical || status=$?
  python benchmarks/training.py --images 5000
  return $status
}

case ${1:-} in
  pack | run) "$@" ;;
  *) echo "usage: $0 pack|run" >&2 && exit 2 ;;
esac
