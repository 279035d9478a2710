cmake_minimum_required(VERSION 3.25)
project(imgnet LANGUAGES NONE)

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)
  message(FATAL_ERROR "No C++ compiler was found. Install g++ (Fedora: gcc-c++).")
endif()
enable_language(CXX)

option(IMGNET_UNITY "Compile each target as one file: the quickest clean build" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)
include(cmake/Dependencies.cmake)
include_directories(csrc)

# The core and the Python package read one declaration of the options.
set(options_file "${PROJECT_SOURCE_DIR}/python/imgnet/options.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${options_file}")
file(READ "${options_file}" options_json)
file(CONFIGURE OUTPUT generated/options_json.inc CONTENT "R\"json(@options_json@)json\"\n" @ONLY)

# The vector kernels: one source, built for each instruction set, chosen at run time.
set(instruction_sets generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(generic_lanes 4)
set(avx2_lanes 8)
set(avx2_flags -mavx2 -mfma)
set(avx512_lanes 16)
set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
foreach(isa IN LISTS instruction_sets)
  add_library(simd_${isa} OBJECT csrc/kernels/simd/table.cpp)
  target_compile_definitions(simd_${isa} PRIVATE IMGNET_ISA=${isa} IMGNET_LANES=${${isa}_lanes})
  target_compile_options(simd_${isa} PRIVATE -O3 -ffp-contract=fast -fno-math-errno -fno-trapping-math ${${isa}_flags})
  list(APPEND simd_objects $<TARGET_OBJECTS:simd_${isa}>)
endforeach()

list(APPEND core_folders base image kernels data models store infer train)
list(TRANSFORM core_folders REPLACE ".+" "csrc/\\0/*.cpp")
file(GLOB core_sources CONFIGURE_DEPENDS ${core_folders})
add_library(imgnet_core STATIC ${core_sources} ${simd_objects})
target_include_directories(imgnet_core PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(imgnet_core PUBLIC torch_core json_headers
                                  PRIVATE JPEG::JPEG PNG::PNG OpenMP::OpenMP_CXX)

add_executable(dogscats_train csrc/apps/dogscats_train.cpp csrc/apps/console.cpp)
target_link_libraries(dogscats_train PRIVATE imgnet_core)

# pybind11 comes from torch's own headers, so that both sides agree on its version.
file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
Python_add_library(_core MODULE WITH_SOABI ${binding_sources})
target_compile_options(_core PRIVATE -O1)
target_link_libraries(_core PRIVATE imgnet_core "${TORCH_ROOT}/lib/libtorch_python.so")

set_target_properties(_core dogscats_train PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(IMGNET_UNITY)
  set_target_properties(imgnet_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
else()
  # Even with a precompiled header each file costs seconds, so a folder compiles as one.
  set_target_properties(imgnet_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS core_sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_precompile_headers(imgnet_core PRIVATE
    <torch/nn/module.h> <torch/csrc/autograd/custom_function.h> <nlohmann/json.hpp> <fmt/format.h>)
endif()

set_target_properties(_core dogscats_train PROPERTIES INSTALL_RPATH "$ORIGIN/../torch/lib")
install(TARGETS _core dogscats_train DESTINATION imgnet)
file(CONFIGURE OUTPUT generated/_build.py CONTENT "TORCH_RELEASE = \"@TORCH_RELEASE@\"\n" @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/generated/_build.py" DESTINATION imgnet)
