"""Parse user files into tables of cells, and those into matrices and pair lists."""
