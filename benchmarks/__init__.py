"""Each module is a command: `python -m benchmarks.NAME --data DIR [SECTION …]`. They print Markdown."""
