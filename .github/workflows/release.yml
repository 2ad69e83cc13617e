# A tag such as v0.1.0 publishes the binaries, the container image and the Action's repository.
name: Release
on:
  push: { tags: ["v*"] }
permissions: {}
concurrency: release
jobs:
  binary:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      OPENSSL_STATIC: 1
      LIBZ_SYS_STATIC: 1
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Build, statically linked
        if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/source" --workdir /source --env TARGET --env OPENSSL_STATIC --env LIBZ_SYS_STATIC \
            rust:1.95-alpine sh -ec '
              apk add --no-cache build-base linux-headers openssl-dev openssl-libs-static pkgconf
              cargo build --locked --release --bin alma --target "$TARGET"'
          file "target/$TARGET/release/alma" | grep -E 'static(-pie|ally) linked'
      - name: Build
        if: runner.os == 'macOS'
        run: cargo build --locked --release --bin alma --target "$TARGET"
      - run: scripts/pack-release "target/$TARGET/release/alma" "$GITHUB_REF_NAME" "$TARGET" dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  image:
    needs: binary
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: amd64 }
          - { runner: ubuntu-24.04-arm, architecture: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write # push the image
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Build and push
        env:
          GH_TOKEN: ${{ github.token }}
          REGISTRY: ${{ vars.REGISTRY }}
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          image="${REGISTRY:?set the variable REGISTRY to the host of the container registry}/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --file deploy/Dockerfile --tag "$image:${GITHUB_REF_NAME#v}-$ARCHITECTURE" .
          docker push "$image:${GITHUB_REF_NAME#v}-$ARCHITECTURE"

  publish:
    needs: [binary, image]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write # make the release
      packages: write # join the two images
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }
      - name: Release the binaries
        run: |
          (cd dist && sha256sum -- *.tar.gz >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" dist/* docs/alma.schema.json --verify-tag --generate-notes
      - name: Join the images under one tag
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Publish the Action's repository
        env:
          GH_TOKEN: ${{ secrets.ACTION_REPOSITORY_TOKEN }}
        run: |
          gh auth setup-git
          scripts/publish-action "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY_OWNER/improve-action" "$GITHUB_REF_NAME" dist/SHA256SUMS \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
