/* As tracecore.x, for the scripts of esp-hal. */
SECTIONS { tracecore_sites : { KEEP(*(tracecore_sites)) } > RODATA } INSERT AFTER .rodata;
