/* Checking a signature sets the size of the stack. Firmware that learns checks none, and needs the RAM. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  STACK : ORIGIN = 0x20000000, LENGTH = DEFINED(_learns) ? 4608 : 7K
  RAM   : ORIGIN = 0x20000000 + LENGTH(STACK), LENGTH = 16K - LENGTH(STACK)
}
REGION_ALIAS("SPARE", FLASH);
