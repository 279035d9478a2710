#!/usr/bin/env bash
# repair_wheel.sh WHEEL FOLDER: makes it a manylinux wheel, with libjpeg-turbo, libpng and ICU inside.
# torch brings the rest, and a second OpenMP beside its own would fight it for the cores.
exec auditwheel repair --strip --exclude 'libtorch*' --exclude 'libc10*' --exclude 'libgomp*' --wheel-dir "$2" "$1"
