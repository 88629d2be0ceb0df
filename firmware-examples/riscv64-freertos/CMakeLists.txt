# cmake -B build -D FREERTOS=path/to/FreeRTOS-Kernel && cmake --build build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_ASM_FLAGS "-march=rv64gc -mabi=lp64d -mcmodel=medany --specs=picolibc.specs")
set(CMAKE_C_FLAGS "${CMAKE_ASM_FLAGS} -O2 -g -std=c99 -Wall -Wextra -Werror")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(freertos C ASM)

# The application is that of the example for Cortex-M.
set(PORT "${FREERTOS}/portable/GCC/RISC-V")
add_executable(firmware ../freertos/main.c board.c
  "${FREERTOS}/list.c" "${FREERTOS}/queue.c" "${FREERTOS}/tasks.c" "${FREERTOS}/event_groups.c"
  "${FREERTOS}/portable/MemMang/heap_4.c" "${PORT}/port.c" "${PORT}/portASM.S")
target_include_directories(firmware PRIVATE . "${FREERTOS}/include" "${PORT}"
  "${PORT}/chip_specific_extensions/RISCV_MTIME_CLINT_no_extensions")
target_link_options(firmware PRIVATE -nostartfiles -T "${CMAKE_SOURCE_DIR}/board.ld")

include(../../core/c/tracecore.cmake)
tracecore_add_library(tracecore TARGET riscv64gc-unknown-none-elf CLOCK time BYTES 8192)
target_link_libraries(firmware PRIVATE tracecore)
