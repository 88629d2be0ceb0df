/* Puts the table of sites after the program's constants, and keeps its texts out of memory. */
SECTIONS { tracecore_sites : { KEEP(*(tracecore_sites)) } } INSERT AFTER .rodata;
SECTIONS { .tracecore.text 0 (INFO) : { KEEP(*(.tracecore.text)) } }
