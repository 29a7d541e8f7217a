# For a version tag: the binary's archive and the image, both attached to the release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-22.04
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the archive
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          .ci/check-archive "$(cargo +1.95.0 xtask dist)"
      - name: Build the image, and render with it
        run: |
          docker build --file deploy/Dockerfile --tag "hydrant:$TAG" .
          for example in helm kcl; do
            docker run --rm --read-only --tmpfs /tmp --volume "$PWD/examples:/examples:ro" \
              "hydrant:$TAG" render "/examples/$example"
          done
          docker save "hydrant:$TAG" | gzip > "target/dist/hydrant-image-$TAG.tar.gz"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        working-directory: target/dist
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$TAG" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
