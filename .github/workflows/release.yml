name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  pack:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: The tag, the package and the changelog name one version
        run: |
          version=$(node -p 'require("./package.json").version')
          test "$GITHUB_REF_NAME" = "v$version"
          grep -Fx "## $version" CHANGELOG.md
      - run: npm ci
      - run: npm run quality
      # npm accepts provenance only from the repository that the package names.
      - run: |
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: troth-*.tgz
          if-no-files-found: error

  # A wheel holds native modules, so each platform builds and tries its own.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: '3.10'
      - run: npm ci
      - run: npm run build:python
      - name: The wheel tests a file and a frame
        run: |
          python -m pip install dist-python/troth-*.whl
          troth test examples/shipments/shipments.odcs.yaml
          python -c "import troth; troth.assert_valid([{'id': 1}], troth.infer([{'id': 1}]))"
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist-python/*.whl
          if-no-files-found: error

  # The only job that may publish runs none of the project's code or dependencies.
  publish:
    needs: [ci, pack, wheels]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: package
      # Trusted publishing needs npm 11.5.1 or later, which Node 24 brings.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - name: Publish, a pre-release under the tag "next"
        run: |
          case "$GITHUB_REF_NAME" in *-*) channel=next ;; *) channel=latest ;; esac
          npm publish ./troth-*.tgz --provenance --access public --tag "$channel"
