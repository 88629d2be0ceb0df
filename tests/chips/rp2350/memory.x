MEMORY {
  FLASH : ORIGIN = 0x10000000, LENGTH = 2M
  RAM : ORIGIN = 0x20000000, LENGTH = 512K
}
SECTIONS {
  .start_block : ALIGN(4) { KEEP(*(.start_block)) } > FLASH
} INSERT AFTER .vector_table;
_stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 8);
SECTIONS {
  .end_block : ALIGN(4) { KEEP(*(.end_block)) } > FLASH
} INSERT AFTER .uninit;
