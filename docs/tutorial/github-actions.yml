# For a firmware repository that holds a model: save this as .github/workflows/model.yml.
# It expects Emberling as a submodule in emberling/, the model in model.ckpt and some raw rows in tests/rows.csv.
name: model
on: [push, pull_request]

jobs:
  # Your own tests against the `sim` board. They need neither Burn nor QEMU.
  simulate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { submodules: true }
      - run: cargo test

  # The model on an emulated Cortex-M4F, compared with the host bit for bit.
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { submodules: true }
      - id: version
        run: echo "commit=$(git -C emberling rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/bin/emberling
            ~/.cache/emberling
          key: emberling-${{ steps.version.outputs.commit }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --path emberling/host-tools/cli --no-default-features
      - run: emberling doctor --board mps2-an386 --install
      - run: emberling verify model.ckpt --board mps2-an386 --data tests/rows.csv
