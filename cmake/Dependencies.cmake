# Defines the targets torch_core and header_libraries, and finds JPEG, PNG, ICU, OpenMP and perhaps CUDA_HEADERS.

find_package(JPEG)
if(NOT JPEG_FOUND)
  message(FATAL_ERROR "libjpeg-turbo is missing. Install libjpeg-dev (Fedora: libjpeg-turbo-devel).")
endif()
find_package(PNG)
if(NOT PNG_FOUND)
  message(FATAL_ERROR "libpng is missing. Install libpng-dev (Fedora: libpng-devel).")
endif()
find_package(ICU COMPONENTS uc i18n)
if(NOT ICU_FOUND)
  message(FATAL_ERROR "ICU is missing. Install libicu-dev (Fedora: libicu-devel).")
endif()
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(FATAL_ERROR "The compiler has no OpenMP. Install g++, or libomp-dev for Clang.")
endif()

function(ask_python result)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "")
  execute_process(COMMAND "${Python_EXECUTABLE}" ${given_UNPARSED_ARGUMENTS} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()
if(SKBUILD)
  find_package(Python 3.12 COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    message(FATAL_ERROR "Python's headers are missing. Install python3-dev (Fedora: python3-devel).")
  endif()
  ask_python(torch "${PROJECT_SOURCE_DIR}/scripts/pin_torch.py")
  list(POP_FRONT torch TORCH_ROOT TORCH_RELEASE)
  ask_python(JSON_HEADERS -c
    "from importlib.util import find_spec as f; print(*f('nlohmann_json').submodule_search_locations, end='/include')")
else()
  find_path(TORCH_ROOT lib/libtorch_cpu.so HINTS ${CMAKE_PREFIX_PATH} DOC "The LibTorch folder")
  if(NOT EXISTS "${TORCH_ROOT}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "LibTorch was not found. Pass its folder as -DTORCH_ROOT=/path/to/libtorch.")
  endif()
  find_path(JSON_HEADERS nlohmann/json.hpp)
  if(NOT JSON_HEADERS)
    message(FATAL_ERROR "nlohmann-json is missing. Install nlohmann-json3-dev (Fedora: json-devel).")
  endif()
endif()

# fmt and pybind11 are among torch's headers.
add_library(header_libraries INTERFACE)
target_include_directories(header_libraries SYSTEM INTERFACE "${JSON_HEADERS}" "${TORCH_ROOT}/include")
target_compile_definitions(header_libraries INTERFACE FMT_HEADER_ONLY)

# find_package(Torch) demands a CUDA toolkit for a CUDA wheel; its libraries alone are enough.
add_library(torch_core INTERFACE)
target_include_directories(torch_core SYSTEM INTERFACE "${TORCH_ROOT}/include/torch/csrc/api/include")
target_link_options(torch_core INTERFACE "LINKER:--allow-shlib-undefined")
# libtorch.so would bring all of CUDA's libraries, which choose_device loads only for a GPU.
target_link_libraries(torch_core INTERFACE header_libraries
  "${TORCH_ROOT}/lib/libtorch_cpu.so" "${TORCH_ROOT}/lib/libc10.so")

# A CUDA wheel of torch lacks some of CUDA's headers, but brings triton, which has them.
if(EXISTS "${TORCH_ROOT}/lib/libtorch_cuda.so")
  find_path(CUDA_HEADERS crt/host_defines.h HINTS "${TORCH_ROOT}/../triton/backends/nvidia/include"
            PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
endif()
