MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 4M
  /* The RAM that QEMU can share with another process. */
  RAM : ORIGIN = 0x21000000, LENGTH = 512K
}
