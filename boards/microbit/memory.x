/* Checking a signature sets the size of the stack. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  STACK : ORIGIN = 0x20000000, LENGTH = 7K
  RAM   : ORIGIN = 0x20001C00, LENGTH = 9K
}
REGION_ALIAS("SPARE", FLASH);
