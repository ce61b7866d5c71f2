#!/bin/sh
# Wraps rustc for `cargo c-library`, and leaves no global symbol in the archive but emberling_*.
#
# rustc puts its own sinf, memcpy, __aeabi_fadd and hundreds more into every static library, and a linker would take
# them in place of the user's libm and libgcc. So the archive is linked into one object, in which they become local. The
# runtime keeps using those copies, whose results equal the host's.
set -eu

case " $* " in
*" --crate-name emberling_c "*) "$@" ;;
*) exec "$@" ;;
esac
# The tools below are for ELF.
"$@" --print cfg | grep -Eq '^target_os="(none|linux)"' || exit 0

tools=$("$1" --print target-libdir)/../bin
# objcopy does not find the toolchain's LLVM by itself.
libraries=$("$1" --print sysroot)/lib
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" DYLD_FALLBACK_LIBRARY_PATH="$libraries"
for argument; do
    if [ "${previous-}" = --out-dir ]; then archive=$argument/$("$@" --print file-names); fi
    previous=$argument
done
trap 'rm -f "$archive.o" "$archive.open"' EXIT
"$tools/rust-lld" -flavor gnu --relocatable --force-group-allocation --undefined-glob 'emberling_*' \
    -o "$archive.o" "$archive"

# Rust brings no `ar`. An archive is a header for each member, and objcopy fills in the empty index that is named "/".
header() { printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n' "$1" 0 0 0 644 $(($2)); }
{
    printf '!<arch>\n' && header / 4 && printf '\0\0\0\0'
    header emberling.o/ "$(wc -c <"$archive.o")" && cat "$archive.o"
} >"$archive.open"
"$tools/rust-objcopy" --wildcard --keep-global-symbol 'emberling_*' --strip-debug \
    --remove-section .llvmbc --remove-section .llvmcmd "$archive.open" "$archive"
