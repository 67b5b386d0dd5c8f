"""A race of four cars on pymunk's rigid-body solver."""
