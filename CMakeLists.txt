cmake_minimum_required(VERSION 3.26)
project(gradfit VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(GRADFIT_OPENMP "Use OpenMP where the compiler has it" ON)
option(GRADFIT_WERROR "Treat compiler warnings as errors" OFF)
option(GRADFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Link-time optimisation could move AVX-512 code into functions that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

add_library(common INTERFACE)
target_include_directories(common INTERFACE cpp)
# Double-double arithmetic breaks if the compiler fuses operations by itself.
target_compile_options(common INTERFACE -Wall -Wextra -ffp-contract=off -fno-math-errno
                       $<$<BOOL:${GRADFIT_WERROR}>:-Werror>)
if(GRADFIT_SANITIZE)
  target_compile_options(common INTERFACE -g0 -D_GLIBCXX_ASSERTIONS)
endif()

find_package(xsimd 14 CONFIG QUIET)
if(xsimd_FOUND)
  target_link_libraries(common INTERFACE xsimd)
else()
  # xsimd has no wheel of its own, but pythran's carries the headers.
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE pythran_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  target_include_directories(common SYSTEM INTERFACE ${pythran_folder})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER sources EXCLUDE REGEX "kernels/table.cpp$")
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE common)
# Nearly all of a small file's compile time goes on the standard headers.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 14)
set_source_files_properties(cpp/bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS
  "GRADFIT_VERSION=\"${SKBUILD_PROJECT_VERSION_FULL}\";GRADFIT_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

function(add_kernels isa)
  add_library(kernels_${isa} OBJECT cpp/kernels/table.cpp)
  target_compile_definitions(kernels_${isa} PRIVATE GRADFIT_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  target_link_libraries(kernels_${isa} PRIVATE common)
  target_link_libraries(_core PRIVATE kernels_${isa})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(_core PRIVATE GRADFIT_X86)
  add_kernels(sse2)
  add_kernels(avx2 -mavx2 -mfma)
  # GCC 12's own AVX-512 header trips these two warnings.
  add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
              "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
else()
  add_kernels(neon)
endif()

if(GRADFIT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(_core PRIVATE ${sanitizers} -Og)
  target_link_options(_core PRIVATE ${sanitizers})
  # The sanitizer cannot see masked loads, so the kernels are checked in the set that has none.
  if(TARGET kernels_sse2)
    target_compile_options(kernels_sse2 PRIVATE -fsanitize=address -O1)
  endif()
endif()

if(GRADFIT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

install(TARGETS _core DESTINATION gradfit)
