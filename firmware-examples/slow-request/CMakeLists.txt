# cmake -B build -D FREERTOS=path/to/FreeRTOS-Kernel && cmake --build build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -O2 -g -std=c99 -Wall -Wextra -Werror")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(slow-request C)

# The board and the kernel's settings are those of the first FreeRTOS example.
set(BOARD "${CMAKE_SOURCE_DIR}/../freertos")
set(PORT "${FREERTOS}/portable/GCC/ARM_CM3")
add_executable(firmware "${BOARD}/board.c" main.c
  "${FREERTOS}/list.c" "${FREERTOS}/queue.c" "${FREERTOS}/tasks.c"
  "${FREERTOS}/portable/MemMang/heap_4.c" "${PORT}/port.c")
target_include_directories(firmware PRIVATE "${BOARD}" "${FREERTOS}/include" "${PORT}")
target_link_options(firmware PRIVATE -nostartfiles --specs=nano.specs -T "${BOARD}/board.ld")

include(../../core/c/tracecore.cmake)
tracecore_add_library(tracecore TARGET thumbv7em-none-eabi CLOCK 0x40001004 COUNTS_DOWN BYTES 8192)
target_link_libraries(firmware PRIVATE tracecore)
