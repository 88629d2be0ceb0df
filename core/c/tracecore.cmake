# Defines tracecore_add_library(NAME TARGET triple CLOCK clock ...). docs/c.md lists its options.

function(tracecore_add_library name)
  set(settings CLOCK CLOCK_ADDRESS CLOCK_BITS CLOCK_PERIOD CLOCK_HZ TICK_HZ
    REFERENCE REFERENCE_ADDRESS REFERENCE_BITS REFERENCE_PERIOD REFERENCE_HZ
    BYTES NAMES CORES MODE MEMORY SECTION MASKING)
  set(switches COUNTS_DOWN STOPS_IN_SLEEP REFERENCE_COUNTS_DOWN WRITE_BACK PIC BENEATH_KERNEL)
  cmake_parse_arguments(PARSE_ARGV 1 given "${switches}" "TARGET;${settings}" "CORE_IDS;CLASSES_OFF")
  if(NOT given_TARGET OR NOT given_CLOCK OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Write, for example: tracecore_add_library(${name} TARGET thumbv7em-none-eabi CLOCK dwt)")
  endif()
  if(given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tracecore_add_library: give a value after ${given_KEYWORDS_MISSING_VALUES}")
  endif()
  find_program(TRACECORE_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)

  set(archive "${CMAKE_CURRENT_BINARY_DIR}/lib${name}_c.a")
  list(JOIN given_CORE_IDS "," ids)
  list(JOIN given_CLASSES_OFF "," classes)
  set(environment "TRACECORE_ARCHIVE=${archive}" "TRACECORE_CORE_IDS=${ids}" "TRACECORE_CLASSES_OFF=${classes}")
  foreach(switch IN LISTS switches)
    list(APPEND environment "TRACECORE_${switch}=$<BOOL:${given_${switch}}>")
  endforeach()
  foreach(setting IN LISTS settings)
    list(APPEND environment "TRACECORE_${setting}=${given_${setting}}")
  endforeach()
  set(TRACECORE_CARGO_FOLDER "${CMAKE_CURRENT_BINARY_DIR}/${name}-cargo" CACHE PATH "Where cargo builds")

  # It runs in every build, since only cargo knows whether the library is out of date.
  add_custom_target(${name}-cargo
    COMMAND "${CMAKE_COMMAND}" -E env ${environment}
      "${TRACECORE_CARGO}" build --quiet --release --locked --target ${given_TARGET} --target-dir "${TRACECORE_CARGO_FOLDER}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}"
    BYPRODUCTS "${archive}"
    VERBATIM)
  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}-cargo)
  target_link_libraries(${name} INTERFACE "${archive}")
  target_link_options(${name} INTERFACE "LINKER:--gc-sections")
  if(given_TARGET MATCHES "-none")
    target_link_libraries(${name} INTERFACE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../link/tracecore-place.x")
  endif()
  target_include_directories(${name} INTERFACE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include")
endfunction()
