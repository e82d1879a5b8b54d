"""Speed, memory and accuracy, measured side by side. Run each as `python -m benchmarks.NAME`."""
