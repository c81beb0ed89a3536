"""What training makes: trees, their ensemble, and the predictor.

Each file imports only those before it: `structure`, `text`, `predictor`, `few_trees`, `tree`,
`linear`, `ensemble`.
"""
