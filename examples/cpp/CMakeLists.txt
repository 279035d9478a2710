cmake_minimum_required(VERSION 3.16)
project(classify LANGUAGES CXX)

find_package(imgnet REQUIRED)
find_package(Threads REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE imgnet::imgnet Threads::Threads)
