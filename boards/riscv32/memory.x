/* Three parts of the machine's DRAM. Without a BIOS, execution begins at its first byte. */
MEMORY
{
  FLASH : ORIGIN = 0x80000000, LENGTH = 4M
  STACK : ORIGIN = 0x80400000, LENGTH = 256K
  RAM   : ORIGIN = 0x80440000, LENGTH = 3840K
}
REGION_ALIAS("SPARE", FLASH);
