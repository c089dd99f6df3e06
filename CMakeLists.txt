cmake_minimum_required(VERSION 3.18...3.31)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

project(imbfw LANGUAGES CXX)

foreach(folder core plugins cli)
  if(NOT IS_DIRECTORY "${PROJECT_SOURCE_DIR}/src/imbfw/${folder}")
    message(FATAL_ERROR
      "src/imbfw/${folder} must be a symbolic link to ../../${folder}, but it was checked out as a plain file. "
      "Clone again with `git clone -c core.symlinks=true`, or install from an sdist or a wheel.")
  endif()
endforeach()

option(IMBFW_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
set(IMBFW_CUDA AUTO CACHE STRING "Compile the CUDA kernels: ON, OFF, or AUTO for wherever a working nvcc is found")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Threads REQUIRED)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)  # below pyproject.toml, for `make test-gpu`
find_package(nanobind CONFIG REQUIRED)

# A fused multiply-add rounds differently, so the compiler may never introduce one: see csrc/distance.h.
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE csrc)
target_compile_options(settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")
if(IMBFW_SANITIZE)
  target_compile_options(settings INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-O1;-g1;-fsanitize=address,undefined;-fno-sanitize-recover=all>")
  target_link_options(settings INTERFACE -fsanitize=address,undefined)
  set(keep_symbols NOSTRIP)
endif()

file(GLOB sources CONFIGURE_DEPENDS csrc/cpu/*.cpp csrc/cuda/*.cpp)
nanobind_add_module(_native NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS ${keep_symbols} csrc/module.cpp ${sources})
target_link_libraries(_native PRIVATE settings Threads::Threads)

# The vector kernels are written once and compiled per instruction set; csrc/cpu/machine.cpp picks at run time.
function(add_instruction_set name)
  add_library(${name} OBJECT csrc/cpu/simd/kernels.cpp)
  target_compile_definitions(${name} PRIVATE IMBFW_ISA=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE settings)
  target_link_libraries(_native PRIVATE ${name})
endfunction()

add_instruction_set(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" TARGET_IS_X86)
if(TARGET_IS_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma)
endif()

if(IMBFW_CUDA)
  include(csrc/cuda/build.cmake)
endif()

install(TARGETS _native LIBRARY DESTINATION imbfw)
