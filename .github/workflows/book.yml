name: book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian, for its Golly and Chromium
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Test
        run: bash .ci/run
      - name: Build the site
        run: python do.py book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: _build/html/_sources/**/*.ipynb

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Run both studies, train a model and build the site
        shell: bash
        run: |
          python do.py lattice | cat
          python do.py train objects --tiny --out tiny
          python do.py ball --model objects --model tiny --episodes 20 | cat
          python do.py book intro ball/unseen
      - name: Audit a model of the gas from a file, and a model of the ball through MP4
        shell: bash
        run: |
          python=$(ls .venv/bin/python .venv/Scripts/python.exe 2>/dev/null || true)
          $python -m pip install --quiet --constraint requirements.lock --editable ".[test,video]"
          $python -m pytest --full tests/audit/test_models.py tests/audit/test_folders.py \
            -k "no_fit_disturbs or overwrites_nothing or video_gets or colour_matrix"

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

  # Colab opens notebooks from a branch. These are the site's copies, which install the library.
  colab:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    concurrency: colab
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Start from an empty branch
        run: git switch --orphan colab-notebooks
      - uses: actions/download-artifact@v5
        with:
          name: notebooks
      - name: Replace the branch
        run: |
          git add book
          git -c user.name="github-actions[bot]" \
            -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "The chapters of $GITHUB_SHA, for Colab"
          git push --force origin colab-notebooks
