/* Stops a link that has put the table of sites in a chip's configuration or in special RAM.
 * Those lie far from the memory that holds the program's constants. */
EXTERN(tracecore_constants_)
ASSERT(DEFINED(__start_tracecore_sites)
         ? (ABSOLUTE(__start_tracecore_sites) - ABSOLUTE(tracecore_constants_) + 0x1000000 & 0xFFFFFFFF) < 0x2000000
         : 1,
       "tracecore: the linker has put the section tracecore_sites far from the program's constants. Link with -Ttracecore.x as well, or on an ESP32 with -Ttracecore-esp.x: in Rust, add the flag -Clink-arg=-Ttracecore.x. Or add this line after .rodata in your own script: tracecore_sites : { KEEP(*(tracecore_sites)) } > FLASH")
