name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The code is formatted with Debian 12's clang-format, and Ubuntu has Chromium only as a snap.
    container: debian:12
    timeout-minutes: 120
    steps:
      # Without git, the next step would unpack an archive, and the wheel is built from a commit.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates curl git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      # The tests use the real cuDNN and its headers. They need no GPU and no driver.
      - name: Install CUDA and cuDNN
        env:
          CUDNN: 9.19.0.56-1
        run: |
          curl -fsSL -o /tmp/keyring.deb \
              https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i /tmp/keyring.deb
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends \
              cuda-minimal-build-13-0 cuda-cupti-dev-13-0 cuda-nvtx-13-0 cuda-nvrtc-13-0 libcublas-13-0 \
              "libcudnn9-cuda-13=$CUDNN" "libcudnn9-dev-cuda-13=$CUDNN" "libcudnn9-headers-cuda-13=$CUDNN"
      - run: .ci/run
