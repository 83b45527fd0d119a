"""Random survival forests: libraries grow the trees, and plain arrays keep them."""
