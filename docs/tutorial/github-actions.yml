# For a repository that `emberling new` made: save this as .github/workflows/model.yml.
# It expects Emberling as a submodule in tools/emberling, and some raw rows in tests/rows.csv.
# The project's default target is the board's, so whatever runs on the host takes `--target host-tuple`.
name: model
on: [push, pull_request]

env:
  # The emulated board with your kind of core: microbit for a Pico, and mps2-an386 for a Pico 2 or an nRF52840.
  BOARD: mps2-an386

jobs:
  # Your own tests against the `sim` board. They need neither Burn nor QEMU.
  simulate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --manifest-path simulation/Cargo.toml --target host-tuple

  # The model on the emulated board, compared with the host bit for bit.
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { submodules: true }
      - id: version
        run: echo "commit=$(git -C tools/emberling rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/bin/emberling
            ~/.cache/emberling
          key: emberling-${{ steps.version.outputs.commit }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --path tools/emberling/host-tools/cli --no-default-features --target host-tuple
      - run: emberling doctor --board $BOARD --install
      - run: emberling verify model.emb --board $BOARD --data tests/rows.csv
