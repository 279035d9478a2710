"""Getting data in: folders, archives, downloads and arrays, and a look at them before training."""
