# Machine-mode firmware, and a kernel above it, on one timeline.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_C_FLAGS "-march=rv64gc -mabi=lp64d -mcmodel=medany --specs=picolibc.specs -O2 -g -std=c99 -Wall -Wextra -Werror")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

include(../../core/c/tracecore.cmake)
set(RINGS TARGET riscv64gc-unknown-none-elf MEMORY handed_over BYTES 65536)
tracecore_add_library(for_firmware ${RINGS} CLOCK mtime CLOCK_ADDRESS 0x200BFF8 BENEATH_KERNEL)
tracecore_add_library(for_kernel ${RINGS} CLOCK sbi)

add_executable(firmware firmware.c)
# Under this one the kernel must stamp with `time`, and so takes a trap inside each of its records.
add_executable(strict-firmware firmware.c)
target_compile_definitions(strict-firmware PRIVATE FORBID_CYCLE)
add_executable(kernel kernel.c)

set(LINK -nostartfiles -T "${CMAKE_SOURCE_DIR}/../riscv64-stages/stage.ld" LINKER:--no-warn-rwx-segments)
foreach(name firmware strict-firmware)
  target_link_libraries(${name} PRIVATE for_firmware)
  target_link_options(${name} PRIVATE ${LINK} LINKER:--defsym=LOAD_ADDRESS=0x80000000)
endforeach()
target_link_libraries(kernel PRIVATE for_kernel)
target_link_options(kernel PRIVATE ${LINK} LINKER:--defsym=LOAD_ADDRESS=0x80200000)
