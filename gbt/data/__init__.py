"""From users' data to what the kernels read: tables, sorted columns, bins and bundles."""
