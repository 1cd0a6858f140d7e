cmake_minimum_required(VERSION 3.18...4.0)
project(tsetlinkit LANGUAGES CXX)

if(MSVC OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR
    "tsetlinkit cannot be built by ${CMAKE_CXX_COMPILER_ID}: its kernels need the vector extensions "
    "of GCC or Clang. Set CXX to g++ or clang++. On Windows, install it under WSL.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_SOSABI MATCHES "^abi3")
  # On 3.15, CMake picks a suffix that the older Pythons of the wheel's tag would not import.
  set(Python_SOSABI abi3)
endif()
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

nanobind_add_module(_native NB_STATIC NOMINSIZE STABLE_ABI
  native/bindings/module.cpp
  native/core/checks.cpp
  native/core/engine.cpp
  native/core/executor.cpp
  native/core/guided.cpp
  native/core/statistics.cpp
  native/core/thread_group.cpp
  native/kernels/avx2.cpp
  native/kernels/dispatch.cpp
  native/kernels/neon.cpp
  native/kernels/portable.cpp
)
set(TSETLINKIT_PORTABLE_BYTES 16 CACHE STRING "The portable kernel's vector width: 16, 32 or 64")
set_source_files_properties(native/kernels/portable.cpp PROPERTIES
  COMPILE_DEFINITIONS TSETLINKIT_PORTABLE_BYTES=${TSETLINKIT_PORTABLE_BYTES})
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-psabi)
# A fused multiply-add rounds differently, and a seed must give one model on every CPU.
target_compile_options(_native PRIVATE -ffp-contract=off)
target_include_directories(_native PRIVATE native)
target_link_libraries(_native PRIVATE Threads::Threads)

install(TARGETS _native LIBRARY DESTINATION tsetlinkit/_engines)
