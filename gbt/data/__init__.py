"""From users' data to what the kernels read. In the order in which a table passes through:

inputs, columns, schema, conversion    X becomes a `Table` of floats, with NaN for missing
targets, reading, checked              y and the weights join it, in a `Data`
presort, ranked                        exact search gets sorted columns
edges, bundles, storage, bins          histogram search gets bins
"""
