# These need Wine. tools/test-windows runs them.
collect_ignore = ["wine"]
