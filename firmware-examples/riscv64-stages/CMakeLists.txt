# Three boot stages in C, each with a clock of its own, on one timeline.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_C_FLAGS "-march=rv64gc -mabi=lp64d -mcmodel=medany --specs=picolibc.specs -O2 -g -std=c99 -Wall -Wextra -Werror")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(stages C)

include(../../core/c/tracecore.cmake)
set(RINGS TARGET riscv64gc-unknown-none-elf MEMORY handed_over)
tracecore_add_library(on_mtime ${RINGS} CLOCK mtime CLOCK_ADDRESS 0x200BFF8)
tracecore_add_library(on_sbi ${RINGS} CLOCK sbi)
tracecore_add_library(on_time ${RINGS} CLOCK time)

function(add_stage name source library address)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  target_link_options(${name} PRIVATE -nostartfiles
    "LINKER:--defsym=LOAD_ADDRESS=${address},--no-warn-rwx-segments" -T "${CMAKE_SOURCE_DIR}/stage.ld")
endfunction()

add_stage(monitor monitor.c on_mtime 0x80000000)
add_stage(loader loader.c on_sbi 0x80200000)
add_stage(payload payload.c on_time 0x80400000)

# The loader carries the payload in its image.
add_custom_command(OUTPUT payload.bin DEPENDS payload COMMAND "${CMAKE_OBJCOPY}" -O binary payload payload.bin)
set_source_files_properties(loader.c PROPERTIES OBJECT_DEPENDS "${CMAKE_BINARY_DIR}/payload.bin")

# Other first stages. This one reads mtime in halves, and forbids `cycle`.
tracecore_add_library(on_halves ${RINGS} CLOCK 0x200BFF8 CLOCK_BITS 64)
add_stage(strict-monitor monitor.c on_halves 0x80000000)
target_compile_definitions(strict-monitor PRIVATE FORBID_CYCLE)

# This one stamps to the cycle.
tracecore_add_library(on_pair ${RINGS} CLOCK mcycle CLOCK_HZ 1000000000
  REFERENCE mtime REFERENCE_ADDRESS 0x200BFF8 REFERENCE_HZ 10000000)
add_stage(paired-monitor monitor.c on_pair 0x80000000)
target_compile_definitions(paired-monitor PRIVATE ON_MCYCLE)

# The loader refuses this one's trace, since nothing ties its counter to `time`.
tracecore_add_library(on_mcycle ${RINGS} CLOCK mcycle CLOCK_HZ 1000000000)
add_stage(unpaired-monitor monitor.c on_mcycle 0x80000000)
target_compile_definitions(unpaired-monitor PRIVATE ON_MCYCLE)
