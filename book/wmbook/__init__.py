"""What only the book needs: its experiments, its figures, its build and its benchmarks."""
